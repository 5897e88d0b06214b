"""All that a task hands over to be judged."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Evidence:
    """Values by entry, seed and unit, with the statistic that sums them up and what to resample."""

    metric: str
    """The name of the statistic in `summary.json`, such as `net_mean`."""
    values: Mapping[str, NDArray[np.float64]]
    """For each entry, seeds by units. An entry that ignores its seed has one row. No NaN."""
    baselines: tuple[str, ...]
    """The entries to beat; every other entry is a model."""
    units: NDArray[Any]
    """What each column is: a date, or a row number. Columns that share a date stay together in its block."""
    higher_is_better: bool = True
    statistic: Literal["mean", "sharpe", "rms", "cvar"] = "mean"
    """`sharpe` is annualised, `rms` is the root mean square, and `cvar` is the mean of the worst 5% of units."""
    resample: Literal["blocks", "groups", "rows"] = "blocks"
    groups: NDArray[Any] | None = None
    """The group of each unit, when groups are resampled."""
    overlap: int = 1
    """How many consecutive dates share one outcome: the horizon."""
    periods_per_year: float = 1.0

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(name for name in self.values if name not in self.baselines)
