"""Finding a pretrained model: a local folder or a Hugging Face name, with safetensors weights and no code."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from outsample.errors import InputError
from outsample.extras import check_installed, require
from outsample.home import home

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_FILES = ("config.json", "model*.safetensors*", "tokenizer*", "special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = ("vocab.*", "merges.txt", "*.model")
_CONVERTER, _CONVERSION = "SFconvertbot", "Adding `safetensors` variant of this model"
_KERNEL = re.compile(r'_implementation\w*": (\{[^}]*)?"[^"]*/')


@dataclass(frozen=True)
class Pretrained:
    """A model's files on this machine."""

    name: str
    """Its name on the hub, or the absolute path of its folder."""
    folder: Path
    revision: str
    """The hub's commit, or a hash of the folder's files."""
    converted: bool = False
    """Whether that commit was chosen here, from a pull request of the hub's converter."""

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
    # The hub's client comes with transformers, which is the one to ask for.
    check_installed("transformers", "A pretrained model")
    hub = require("huggingface_hub", "A pretrained model")
    try:
        folder = asked = _snapshot(hub, name, revision)
        if not revision and not _has_weights(asked) and (commit := _conversion_of(hub, name, asked.name)):
            folder = _snapshot(hub, name, commit)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"{name} could not be fetched from Hugging Face ({cause}). Check the name and the connection, or give "
            "the folder of a saved model."
        ) from None
    return _checked(Pretrained(name, folder, folder.name, folder != asked))


def _has_weights(folder: Path) -> bool:
    return any((folder / name).exists() for name in _WEIGHTS)


def _checked(model: Pretrained) -> Pretrained:
    if not _has_weights(model.folder):
        raise InputError(
            f"{model.name} has no model.safetensors, and weights in other formats can run code when loaded. If you "
            "trust it, load it with transformers, call save_pretrained(FOLDER), and give that folder."
        )
    # transformers fetches and imports an attention kernel that a configuration names as owner/repository.
    if "auto_map" in model.config or _KERNEL.search(json.dumps(model.config)):
        raise InputError(f"{model.name} needs code of its own, which is never run. Choose another model.")
    return model


def _hash_of(folder: Path) -> str:
    hashed = hashlib.sha256()
    for path in sorted({path for pattern in (*_FILES, *_VOCABULARIES) for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            hashed.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return hashed.hexdigest()


def _snapshot(hub: Any, name: str, revision: str) -> Path:
    """That revision and no other: the cache may also hold anyone's pull request."""
    config = hub.try_to_load_from_cache(name, "config.json", revision=revision or None)
    if isinstance(config, str):
        folder = Path(config).parent
        whole = _has_weights(folder) and any(folder.glob("tokenizer*"))
        if whole or (not revision and _note_of(folder.name).exists()):
            return folder
    return Path(hub.snapshot_download(name, revision=revision or None, allow_patterns=[*_FILES, *_VOCABULARIES]))


def _note_of(main: str) -> Path:
    return home() / "text" / f"{main}.converted"


def _conversion_of(hub: Any, name: str, main: str) -> str | None:
    """The commit in which the hub's own converter adds safetensors to `main`, as it does for older models.

    Anyone can open a pull request, and an earlier conversion holds earlier weights.
    """
    if (note := _note_of(main)).exists() and (commit := note.read_text().strip()):
        return commit
    for each in hub.get_repo_discussions(name, author=_CONVERTER, discussion_type="pull_request"):
        if (each.author, each.title, each.status) == (_CONVERTER, _CONVERSION, "open"):
            commits = [str(one.commit_id) for one in hub.list_repo_commits(name, revision=each.git_reference)]
            if commits[1:2] == [main]:
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_text(commits[0])
                return commits[0]
    return None
