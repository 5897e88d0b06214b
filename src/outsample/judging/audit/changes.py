"""Whether the past changed between two runs, and the test that reruns any pipeline on data that is cut off."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Dates, Mask
from outsample.display import counted
from outsample.errors import InputError
from outsample.judging.audit.checks import Check

Values = NDArray[np.float32]

TOLERANCE = 1e-5
"""A smaller relative difference is rounding: sums and matrix products round differently on arrays of another shape."""
_SAMPLE = 10_007


def as_values(values: NDArray[Any]) -> Values:
    """As a model would read them: single precision, and missing where not finite."""
    with np.errstate(over="ignore"):
        single = np.array(values, np.float32, order="C")
    single[np.isinf(single)] = np.nan
    return single


def typical_size(values: Values) -> float:
    """The upper quartile of the sizes that are not zero, from a sample."""
    sizes = np.abs(values.flat[np.random.default_rng(0).integers(values.size, size=_SAMPLE)])
    sizes = sizes[sizes > 0]
    return float(np.quantile(sizes, 0.75)) if len(sizes) else 0.0


def changed(before: Values, after: Values, tolerance: float = TOLERANCE) -> Mask:
    """The cells that differ by more than rounding, or are missing on one side alone."""
    differ = before.view(np.uint32) != after.view(np.uint32)
    if differ.any():
        old, new = before[differ], after[differ]
        with np.errstate(over="ignore"):
            far = np.abs(new - old) > tolerance * np.maximum(np.abs(old), typical_size(before))
        differ[differ.copy()] = far | (np.isnan(old) != np.isnan(new))
    return differ


@dataclass(frozen=True, eq=False)
class Output:
    """What one stage of a pipeline gave, by date and column."""

    dates: Dates
    columns: Sequence[str]
    values: Values

    def describe(self, after: Values, cells: Mask) -> str:
        """The number of changed `cells`, with the latest as an example."""
        day = np.flatnonzero(cells.any(axis=1))[-1]
        column = int(np.argmax(cells[day]))
        old, new = (f"{each[day, column]:.6g}".replace("nan", "missing") for each in (self.values, after))
        count = counted(int(np.count_nonzero(cells)), "value")
        return f"{count} changed ({self.columns[column]} on {self.dates[day]}: from {old} to {new})"

    def change_in(self, rerun: "Output") -> str | None:
        """How `rerun` differs on the dates and columns that both have; None if it does not."""
        dates, own_days, days = np.intersect1d(self.dates, rerun.dates, return_indices=True)
        names, own_columns, columns = np.intersect1d(self.columns, rerun.columns, return_indices=True)
        shared = Output(dates, names.tolist(), self.values[np.ix_(own_days, own_columns)])
        after = rerun.values[np.ix_(days, columns)]
        cells = changed(shared.values, after)
        return shared.describe(after, cells) if cells.any() else None


@dataclass(frozen=True)
class Stage:
    """A step of a pipeline, named to follow "in", and the entries that rest on it."""

    name: str
    entries: tuple[str, ...]


Outputs = Mapping[Stage, Output]


def cut_off(
    name: str, scope: str, whole: Outputs, pipeline: Callable[[np.datetime64], Outputs], cuts: Dates
) -> list[Check]:
    """Rerun `pipeline` on the data as it stood on each of `cuts`, and require that it gives the past of `whole`.

    Stages come in the order in which they run, so only the first to change is named for an entry.
    """
    checks: list[Check] = []
    settled: set[str] = set()
    ran, refusal = [], "there is no date to cut at."
    for last in cuts:
        try:
            rerun = pipeline(last)
        except InputError as error:
            refusal = str(error)
            continue
        ran.append(str(last))
        again: Outputs = {}
        for stage, output in whole.items():
            if settled.issuperset(stage.entries) or not (change := output.change_in(rerun[stage])):
                continue
            settled.update(stage.entries)
            again = again or pipeline(last)
            if rerun[stage].change_in(again[stage]):
                detail = (
                    f"Two runs on the same data differ in {stage.name}, so a leak there cannot be told from chance. "
                    "Give each random step a seed; an estimator gets its own as `random_state`."
                )
                checks.append(Check(name, "not checked", detail, stage.entries))
            else:
                detail = f"The future leaks into {stage.name}: with the data cut off after {last}, {change}."
                checks.append(Check(name, "failed", detail, stage.entries))
    rest = tuple(dict.fromkeys(entry for stage in whole for entry in stage.entries if entry not in settled))
    if not ran:
        return [Check(name, "not checked", f"The audit could not rerun {scope} on cut-off data: {refusal}", rest)]
    passed = Check(name, "passed", f"Nothing changed in {scope} with the data cut off after {', '.join(ran)}.", rest)
    return [*checks, passed] if rest else checks
