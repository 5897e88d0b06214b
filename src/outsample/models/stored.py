"""A fitted model as a folder: its structure in JSON and its arrays in safetensors."""

import hashlib
import json
import shutil
import uuid
import warnings
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import safetensors.numpy

from outsample.errors import InputError
from outsample.models.packing import put_together, take_apart
from outsample.models.trust import Trust, UntrustedError

FORMAT_VERSION = 1
_STRUCTURE, _ARRAYS = "model.json", "arrays.safetensors"
_LIBRARIES = (
    *("outsample", "numpy", "scipy", "scikit-learn", "numba", "llvmlite", "lightgbm", "polars", "arch", "optuna"),
    *("torch", "transformers", "tokenizers", "skfolio", "cvxpy-base", "clarabel"),
)


class NeedsPickleError(InputError):
    """The estimator holds something that only pickle could store."""


@cache
def library_versions() -> dict[str, str]:
    """Of the installed libraries that a fit's numbers can depend on."""
    found = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def save_model(estimator: Any, folder: Path | str, like: Any = None) -> Path:
    """Write a fitted estimator to a new folder, whole or not at all. `like` is as in `load_model`."""
    folder = Path(folder)
    try:
        nodes, arrays = take_apart(estimator, Trust(estimator if like is None else like))
    except UntrustedError as error:
        raise NeedsPickleError(
            f"The model cannot be saved without pickle, since it holds {error}. Keep what it learns as numbers, "
            "arrays, lists, dicts and scikit-learn estimators, or convert it in `__getstate__` and `__setstate__`."
        ) from None
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty, and a saved model is never overwritten. Choose a new folder.")
    tensors = safetensors.numpy.save(arrays)
    head = {"format_version": FORMAT_VERSION, "libraries": library_versions(), "sha256": _checksum(nodes, tensors)}
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    try:
        draft.mkdir(parents=True)
        (draft / _ARRAYS).write_bytes(tensors)
        (draft / _STRUCTURE).write_text(json.dumps({**head, "nodes": nodes}))
        with suppress(FileNotFoundError):
            folder.rmdir()
        draft.rename(folder)
    except OSError as error:
        raise InputError(f"The model cannot be saved to {folder}: {error.strerror}. Choose another folder.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def load_model(folder: Path | str, like: Any = None) -> Any:
    """The estimator that `save_model` wrote. For one with classes or functions of your own, pass an unfitted `like`."""
    folder = Path(folder)
    damaged = InputError(f"The model in {folder} is damaged. Fit and save it again.")
    try:
        stored, tensors = json.loads((folder / _STRUCTURE).read_bytes()), (folder / _ARRAYS).read_bytes()
        written_as = stored["format_version"]
        intact = written_as == FORMAT_VERSION and stored["sha256"] == _checksum(stored["nodes"], tensors)
        libraries = dict(stored["libraries"]) if intact else {}
    except OSError as error:
        raise InputError(f"No model can be read from {folder}: {error.strerror}. Check the folder's name.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    if written_as != FORMAT_VERSION:
        newer = isinstance(written_as, int) and written_as > FORMAT_VERSION
        raise InputError(
            f"The model in {folder} has format {written_as}, and this Outsample reads format {FORMAT_VERSION}. "
            + ("Upgrade Outsample." if newer else "Fit and save it again.")
        )
    if not intact:
        raise damaged
    now = library_versions()
    if changed := [f"{name} {then}" for name, then in libraries.items() if now.get(name, then) != then]:
        warnings.warn(f"The model in {folder} was saved with {', '.join(changed)}; it may now differ.", stacklevel=2)
    try:
        return put_together(stored["nodes"], safetensors.numpy.load(tensors), Trust(like))
    except UntrustedError as error:
        raise InputError(
            f"The model in {folder} holds {error}, which is not loaded on a file's word. If that is yours, pass an "
            "unfitted copy of the estimator: load_model(folder, like=MyEstimator())."
        ) from None
    except Exception as error:
        raise damaged from error


def _checksum(nodes: Any, tensors: bytes) -> str:
    return hashlib.sha256(json.dumps(nodes).encode() + tensors).hexdigest()
