"""Study files: a task and its options, in TOML."""

import os
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

from pydantic import Field, create_model

from outsample.data.settings import DataSource
from outsample.errors import InputError, unknown_name
from outsample.options import Options
from outsample.tasks.options import TaskOptions

TASKS = ("rank", "volatility", "timing", "table", "text", "factors", "cluster", "surface", "allocate", "hedge")
MOST_BYTES = 1_000_000


class ExtendsStudy(Options):
    """The options of a command whose first argument is a study, and which takes some of its task's options too."""

    @classmethod
    def overridable(cls, task: type[TaskOptions]) -> list[str]:
        return list(task.model_fields)

    @classmethod
    def with_options_of(cls, task: type[TaskOptions]) -> type[Self]:
        """These options and the task's, none of which is required, since the file has them."""
        optional: dict[str, Any] = {
            name: (field.annotation, Field(None, description=field.description))
            for name, field in task.model_fields.items()
            if name not in cls.model_fields and name in cls.overridable(task)
        }
        return create_model(cls.__name__, __base__=cls, __doc__=task.__doc__, **optional)


class StudyOptions(ExtendsStudy):
    """The study (any option of its task may follow, and overrides the file)"""

    positional: ClassVar[tuple[str, ...]] = ("study",)

    study: Path = Field(description="A study.toml from a run folder, or one of your own.")


@dataclass(frozen=True)
class StudyFile:
    """A study as written, with its paths made absolute."""

    path: Path
    options: type[TaskOptions]
    values: Mapping[str, Any]

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Let the study name estimators and functions in modules that lie beside it."""
        folder = str(self.path.absolute().parent)
        sys.path.append(folder)
        try:
            yield
        finally:
            sys.path.remove(folder)


def read_study(path: Path) -> StudyFile:
    """Read a study file, or the one in a run folder. Relative paths in it start from its own folder."""
    path = path.expanduser()
    path = path / "study.toml" if path.is_dir() else path
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is over {MOST_BYTES:,} bytes, too large to be a study. Give the study.toml.")
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the path of a study file.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. Correct it there.") from None
    values = {name.lower().replace("-", "_"): value for name, value in values.items()}
    if "task" not in values:
        raise InputError(f'{path} names no task. Add a first line such as: task = "rank".')
    task = str(values.pop("task")).lower()
    if task not in TASKS:
        raise unknown_name(f"task in {path}:", task, TASKS)
    options = getattr(import_module(f"outsample.tasks.{task}.options"), f"{task.capitalize()}Options")
    for name in values.keys() & {*data_fields(options), "out"}:
        values[name] = map_paths(values[name], lambda each: absolute(each, path.parent))
    return StudyFile(path, options, values)


def read_ranking_study(path: Path, command: str) -> StudyFile:
    """For a command that serves `rank` alone."""
    file = read_study(path)
    if file.options.task != "rank":
        raise InputError(f"{file.path} is a {file.options.task} study, and `{command}` takes only rank studies.")
    return file


def data_fields(options: type[Options]) -> list[str]:
    """The options that take files or frames."""
    marker = get_args(DataSource)[1]
    return [name for name, field in options.model_fields.items() if marker in field.metadata]


def map_paths(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to a data option's one source, or to each of several."""
    return [change(each) for each in value] if isinstance(value, list | tuple) else change(value)


def absolute(path: Any, base: Path = Path()) -> Any:
    """A path as absolute text; anything else as it is."""
    return os.path.realpath(base / Path(path).expanduser()) if isinstance(path, str) else path
