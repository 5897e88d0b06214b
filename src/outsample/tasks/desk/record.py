"""The forward record: what logged predictions went on to achieve, beside the backtest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.results.formats import Heading

_FEWEST_STRETCHES = 5


@dataclass(frozen=True, eq=False)
class Measure:
    """One figure that the backtest and the logged predictions both have for each date or row."""

    heading: Heading
    higher_is_better: bool
    backtest: NDArray[np.floating]
    """In date order, as the mean over seeds."""
    realised: pl.DataFrame
    """`value`, `made_at` and `replayed` for each logged unit whose outcome is in. `known_at` says when it came."""


@dataclass(frozen=True)
class Record:
    """One measure, for live predictions or for those made after the fact."""

    heading: Heading
    live: bool
    units: int
    forward: float
    backtest: float
    share_worse: float | None
    """Of the backtest's stretches of as many units, those that did worse. None if it is too short to have several."""


def records(measure: Measure) -> Iterator[Record]:
    """A prediction is live if it was no replay and was made by the day on which its outcome came."""
    realised, backtest = measure.realised.filter(pl.col("value").is_finite()), measure.backtest
    live = ~pl.col("replayed")
    if "known_at" in realised.columns:
        live &= pl.col("made_at").dt.date() <= pl.col("known_at").cast(pl.Date)
    backtest = backtest[np.isfinite(backtest)].astype(np.float64)
    for is_live in (True, False):
        values = realised.filter(live == is_live)["value"].to_numpy()
        if count := len(values):
            totals, sign = np.cumsum(np.r_[0, backtest]), 1 if measure.higher_is_better else -1
            worse = sign * (totals[count:] - totals[:-count]) < sign * values.sum()
            share = float(worse.mean()) if len(backtest) >= _FEWEST_STRETCHES * count else None
            yield Record(measure.heading, is_live, count, float(values.mean()), float(backtest.mean()), share)
