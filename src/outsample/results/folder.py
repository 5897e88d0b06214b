"""The run folder: written whole, and never over another run."""

import json
import math
import os
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from polars import read_parquet_metadata
from polars.exceptions import PolarsError

from outsample.errors import InputError

FORMAT_VERSION = 1
STUDY, SUMMARY, PREDICTIONS, EVIDENCE, REPORT = RUN_FILES = (
    "study.toml",
    "summary.json",
    "predictions.parquet",
    "evidence.parquet",
    "report.html",
)
INPUTS = "inputs"
"""The subfolder for data that was given in memory, without which the study could not run again."""
EXPORTS = "exports"
"""The subfolder for a task's further tables, such as factor scores."""
DESK, TRADING = "desk", "trading"
"""The subfolders in which `predict` keeps its models and log, and `trade` its journal. They belong to one run."""


def check_free(folder: Path) -> None:
    """Refuse a folder that a run could not be saved to. Tasks call this before they train."""
    held = [name for name in (*RUN_FILES, INPUTS, EXPORTS, DESK, TRADING) if os.path.lexists(folder / name)]
    if held:
        # A journal is the only record of which positions a strategy owns.
        remedy = ": this one holds a trading journal." if TRADING in held else ", or delete that run first."
        raise InputError(
            f"{folder} already holds another run ({', '.join(held)}), which is never overwritten. "
            f"Choose another --out{remedy}"
        )
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"--out {folder} cannot be a folder, because {nearest} is a file. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"--out {folder} cannot be written: no permission in {nearest}. Choose another --out.")


@contextmanager
def writing(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only once all of them are written."""
    check_free(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
            yield Path(scratch)
            check_free(folder)
            # The summary goes last: a folder that has one is complete.
            for path in sorted(Path(scratch).iterdir(), key=lambda path: path.name == SUMMARY):
                path.rename(folder / path.name)
    except (OSError, PolarsError) as error:
        raise InputError(
            f"The run cannot be saved to {folder}: {error}. Free some space or choose another --out, and run it "
            "again: the fits that were stored are not repeated."
        ) from None


def plain(value: Any) -> Any:
    """A value as strict JSON holds it: NumPy's types become Python's, and NaN becomes null."""
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def checksums(study: Mapping[str, Any]) -> dict[str, str]:
    """Of each option, as a study file holds it. They are kept with the evidence, since that file invites edits."""
    written = {name: json.dumps(value, sort_keys=True, default=str) for name, value in study.items()}
    return {name: f"{zlib.crc32(text.encode()):08x}" for name, text in written.items()}


def judged_checksums(folder: Path) -> dict[str, str]:
    """The `checksums` of the study that a run's evidence came from."""
    try:
        return json.loads(read_parquet_metadata((folder / EVIDENCE).read_bytes())[STUDY])
    except (OSError, PolarsError, KeyError):
        raise InputError(f"{folder / EVIDENCE} is missing or damaged. Run the study again.") from None


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary of a finished run, in a format that this version knows."""
    try:
        summary = json.loads((folder / SUMMARY).read_text("utf-8"))
        version = summary["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a finished run: its {SUMMARY} cannot be read ({error}).") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{folder} has format {version}, and this Outsample reads up to {FORMAT_VERSION}. Upgrade it.")
    return summary
