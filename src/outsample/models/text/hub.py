"""Finding a pretrained model: a local folder or a Hugging Face name, with safetensors weights and no code."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from outsample.errors import InputError
from outsample.extras import require

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_FILES = ("config.json", "model*.safetensors*", "tokenizer*", "special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = ("vocab.*", "merges.txt", "*.model")
_CONVERTER, _CONVERSION = "SFconvertbot", "Adding `safetensors` variant of this model"


@dataclass(frozen=True)
class Pretrained:
    """A model's files on this machine."""

    name: str
    """Its name on the hub, or the absolute path of its folder."""
    folder: Path
    revision: str
    """The hub's commit, or a hash of the folder's files."""

    @property
    def spec(self) -> str:
        """What finds the same weights again."""
        return self.name if Path(self.name) == self.folder else f"{self.name}@{self.revision}"

    @cached_property
    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "config.json").read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{self.name} has no usable config.json ({error}). Give a saved model's folder.") from None

    @property
    def labels(self) -> tuple[str, ...]:
        """What each output means, by the model's own `id2label`."""
        if not any("SequenceClassification" in each for each in self.config.get("architectures") or ()):
            raise InputError(
                f"{self.name} is not a text classifier. Name one that is, or train on labelled text with "
                f"--models embeddings --encoder {self.name}."
            )
        named = self.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        if len(named) < 2 or self.config.get("problem_type") in ("regression", "multi_label_classification"):
            raise InputError(f"{self.name} does not choose one class among several. Name a classifier that does.")
        return tuple(str(named[key]) for key in sorted(named, key=int))


def locate(spec: str) -> Pretrained:
    """A folder, `owner/name` or `owner/name@revision`. A model that was downloaded before needs no network."""
    path = Path(spec).expanduser()
    if path.is_dir():
        return _checked(Pretrained(str(path.resolve()), path.resolve(), _hash_of(path)))
    if spec.startswith((".", "~")) or path.is_absolute():
        raise InputError(
            f"{spec}: there is no such folder. Give a saved model's folder, or a name such as owner/model."
        )
    name, _, revision = spec.partition("@")
    hub = require("huggingface_hub", "A pretrained model")
    try:
        folder = _downloaded_before(hub, name, revision) or _download(hub, name, revision)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"{name} could not be fetched from Hugging Face ({cause}). Check the name and the connection, or give "
            "the folder of a saved model."
        ) from None
    return _checked(Pretrained(name, folder, folder.name))


def _has_weights(folder: Path) -> bool:
    return any((folder / name).exists() for name in _WEIGHTS)


def _checked(model: Pretrained) -> Pretrained:
    if not _has_weights(model.folder):
        raise InputError(
            f"{model.name} has no model.safetensors, and weights in other formats can run code when loaded. If you "
            "trust it, load it with transformers, call save_pretrained(FOLDER), and give that folder."
        )
    if "auto_map" in model.config:
        raise InputError(f"{model.name} needs code of its own, which is never run. Choose another model.")
    return model


def _hash_of(folder: Path) -> str:
    hashed = hashlib.sha256()
    for path in sorted({path for pattern in (*_FILES, *_VOCABULARIES) for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            hashed.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return hashed.hexdigest()


def _downloaded_before(hub: Any, name: str, revision: str) -> Path | None:
    config = hub.try_to_load_from_cache(name, "config.json", revision=revision or None)
    if not isinstance(config, str):
        return None
    # Converted weights are in a snapshot beside that of the main branch.
    folders = [Path(config).parent, *([] if revision else sorted(Path(config).parents[1].iterdir()))]
    return next((each for each in folders if _has_weights(each) and any(each.glob("tokenizer*"))), None)


def _download(hub: Any, name: str, revision: str) -> Path:
    def snapshot(at: str) -> Path:
        return Path(hub.snapshot_download(name, revision=at or None, allow_patterns=[*_FILES, *_VOCABULARIES]))

    folder = snapshot(revision)
    if revision or _has_weights(folder):
        return folder
    # Older models get their safetensors in a pull request from the hub's own converter, which transformers also uses.
    for each in hub.get_repo_discussions(name, author=_CONVERTER, discussion_type="pull_request"):
        if each.author == _CONVERTER and each.title == _CONVERSION:
            return snapshot(each.git_reference)
    return folder
