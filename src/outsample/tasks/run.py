"""Run a study file."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import outsample
from outsample.tasks.options import Saved
from outsample.tasks.study_file import StudyOptions, read_study

if TYPE_CHECKING:
    from outsample.results.result import Result


class RunOptions(StudyOptions, Saved):
    """Run a study again."""


def run(study: str | PathLike[str], **overrides: Any) -> "Result":
    """Run the task that a study file names, with its options and any `overrides`."""
    file = read_study(Path(study))
    with file.importing():
        return getattr(outsample, file.options.task)(**{**file.values, **overrides})
