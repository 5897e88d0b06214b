"""The forward record: what logged predictions went on to achieve, beside the backtest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.panel import Panel
from outsample.results.formats import Heading
from outsample.tasks.target_book import MOST_LATE_SESSIONS

_FEWEST_STRETCHES = 5
_EARLIEST_OPEN = np.timedelta64(13 * 60 + 30, "m")


@dataclass(frozen=True, eq=False)
class Measure:
    """One figure that the backtest and the logged predictions both have for each date or row."""

    heading: Heading
    higher_is_better: bool
    backtest: NDArray[np.floating]
    """In date order, as the mean over seeds."""
    realised: pl.DataFrame
    """`value`, `made_at` and `replayed` for each logged unit whose outcome is in. `live_until`, if it is dated."""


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


def live_until(panel: Panel, bars: NDArray[np.integer], *, from_next_close: bool = False) -> NDArray[np.datetime64]:
    """The time in UTC by which a prediction from each of those bars must be made. A later bar exists for each.

    That is the end of the day on whose close the outcome starts, or else the next opening in New York.
    """
    dates, following = panel.dates[bars], panel.dates[bars + 1]
    if panel.frequency == "intraday":
        return following.astype("M8[us]")
    if from_next_close:
        return (following + np.timedelta64(1, "D")).astype("M8[us]")
    next_session = np.busday_offset(dates.astype("M8[D]"), 1 + MOST_LATE_SESSIONS[panel.frequency], roll="backward")
    day = following if panel.frequency == "daily" else next_session
    return (day + _EARLIEST_OPEN).astype("M8[us]")


def records(measure: Measure) -> Iterator[Record]:
    """A prediction is live if it was no replay and was made before its outcome began to show."""
    realised, backtest = measure.realised.filter(pl.col("value").is_finite()), measure.backtest
    live = ~pl.col("replayed")
    if "live_until" in realised.columns:
        live &= pl.col("made_at").dt.replace_time_zone(None) < pl.col("live_until")
    backtest = backtest[np.isfinite(backtest)].astype(np.float64)
    for is_live in (True, False):
        values = realised.filter(live == is_live)["value"].to_numpy()
        if count := len(values):
            totals, sign = np.cumsum(np.r_[0, backtest]), 1 if measure.higher_is_better else -1
            worse = sign * (totals[count:] - totals[:-count]) < sign * values.sum()
            share = float(worse.mean()) if len(backtest) >= _FEWEST_STRETCHES * count else None
            yield Record(measure.heading, is_live, count, float(values.mean()), float(backtest.mean()), share)
