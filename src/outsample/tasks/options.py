"""The options that tasks share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from outsample.options import Day, Options, Several, split_list

MOST_SEEDS = 100


def _listed(value: Any) -> Any:
    """From Python, one estimator or function stands for a list of one, and a dict gives each its name."""
    if isinstance(value, Mapping):
        return [{name: each} for name, each in value.items()]
    return value if value is None or isinstance(value, str | list | tuple) else [value]


def _all_cores(value: Any) -> Any:
    """-1 is how scikit-learn's users ask for the default."""
    return None if str(value) == "-1" else value


def nested_settings(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    params: dict[str, dict[str, Any]] = {}
    for pair in split_list(value):
        key, equals, text = pair.partition("=")
        model, dot, name = key.strip().partition(".")
        if not (equals and dot):
            raise ValueError("write each as model.parameter=value")
        try:
            setting = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            setting = text.strip()
        params.setdefault(model, {})[name] = setting
    return params


Jobs = Annotated[
    PositiveInt | None,
    BeforeValidator(_all_cores),
    Field(description="Cores to use; by default all. Results do not depend on it."),
]
Named = Annotated[Several[Any] | None, BeforeValidator(_listed)]
"""Models or features: text such as `a,b` or `name=a`, objects, or a dict of names and objects."""


class Saved(Options):
    """Running"""

    out: Annotated[Path, AfterValidator(Path.expanduser)] | None = Field(
        None, description="The run folder to write; one that holds a run is refused. The command's default is in runs/."
    )
    jobs: Jobs = None
    progress: bool = Field(True, description="Show progress and the time left.")


class Running(Saved):
    """Running"""

    cache: bool = Field(True, description="Reuse the fits that earlier runs finished, and store new ones.")
    scheduler: str | None = Field(None, description="Fit on the Dask cluster at this address, as tcp://host:8786.")


class TaskOptions(Running):
    """What is tried"""

    task: ClassVar[str]

    models: Named = Field(None, description="Models to try, by name or as package.module:Estimator.")
    params: Annotated[dict[str, dict[str, Any]], BeforeValidator(nested_settings)] = Field(
        {}, description="Models' parameters, as forest.n_estimators=200,boosting.max_depth=4."
    )
    seeds: int = Field(3, ge=1, le=MOST_SEEDS, description="How many seeds each random model is fitted with.")
    start: Day | None = Field(None, description="The first prediction date scored; earlier data still trains.")
    end: Day | None = Field(None, description="The last prediction date scored.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"--start {self.start} is after --end {self.end}. Swap them.")
        return self
