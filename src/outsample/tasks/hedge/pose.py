"""Prices as episodes: an option is sold at every bar, and its outcome is known at its expiry."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from outsample.data.health import implausible_ticks
from outsample.data.panel import Dates, Grid, Mask, Panel
from outsample.data.tickers import match_tickers
from outsample.errors import InputError, unknown_name
from outsample.options import day_after
from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Fold, Schedule, dated_fold, walk_forward
from outsample.tasks.frame.vix import VIX
from outsample.tasks.hedge.options import FEWEST_EPISODES, HedgeOptions

DECAY = 0.94
_WARM_UP_BARS = 20
_USUAL_BARS = 2520
_PERCENT_FROM = 2
"""An implied volatility whose median is above this is written in percent, as the VIX is."""


def chosen_asset(panel: Panel, ticker: str | None) -> int:
    if ticker is None:
        if len(panel.tickers) > 1:
            raise InputError(
                f"{panel.source.name} has {len(panel.tickers):,} series, and an option has one underlying. "
                f"Choose it, as with --ticker {panel.tickers[0]}."
            )
        return 0
    asset = int(match_tickers([ticker], panel.tickers)[0])
    if asset < 0:
        raise unknown_name("ticker", ticker, panel.tickers[:30])
    return asset


@dataclass(frozen=True, eq=False)
class Posed:
    problem: Problem
    sold: Dates
    expires: Dates
    doubted: Mask
    """Episodes with an implausible tick in them."""
    folds: list[Fold]
    options: HedgeOptions
    """With the windows that were used."""

    @classmethod
    def of(cls, panel: Panel, asset: int, options: HedgeOptions) -> Self:
        bars, width = np.flatnonzero(panel.has_bar[:, asset]), options.horizon + 1
        if len(bars) < _WARM_UP_BARS + FEWEST_EPISODES + 2 * width:
            raise InputError(
                f"Too little history: {panel.tickers[asset]} has {len(bars):,} bars, and training on "
                f"{FEWEST_EPISODES} options of {options.horizon} bars and scoring one takes more. Use a longer file."
            )
        dates, close = panel.dates[bars], panel.close[bars, asset].astype(float)
        volatility = _implied(panel, bars, asset) if VIX in panel.characteristics else _trailing(close)
        prices, levels, ticks = (
            sliding_window_view(each, width) for each in (close, volatility, implausible_ticks(panel)[bars, asset])
        )
        kept = levels[:, 0] > 0
        if options.end:
            kept &= dates[: len(kept)] < np.datetime64(day_after(options.end))
        first = np.flatnonzero(kept)
        names = tuple(f"{what}_{bar}" for what in ("price", "volatility") for bar in range(width))
        # An option once sold is hedged to its end, on the latest volatility there is.
        levels = sliding_window_view(pl.Series(volatility).fill_nan(None).forward_fill().to_numpy(), width)
        table = np.hstack([prices[first] / prices[first, :1], levels[first]])
        sold, expires = dates[first], dates[first + options.horizon]
        problem = Problem({"features": Columns(table, names)}, known_at=sold, label_known_at=expires)
        return cls(problem, sold, expires, ticks[first].sum(axis=1) > 0, *_folds(problem, sold, expires, options))


def _implied(panel: Panel, bars: np.ndarray, asset: int) -> Grid:
    index = panel.characteristics[VIX][bars, asset].astype(float)
    known = index[~np.isnan(index)]
    return index / (100 if len(known) and np.median(known) > _PERCENT_FROM else 1) / np.sqrt(panel.periods_per_year)


def _trailing(close: Grid) -> Grid:
    squares = pl.Series(np.diff(np.log(close)) ** 2)
    volatility = np.append(np.nan, squares.ewm_mean(alpha=1 - DECAY, min_samples=_WARM_UP_BARS).sqrt().to_numpy())
    return np.where(volatility > 0, volatility, np.nan)


def _folds(problem: Problem, sold: Dates, expires: Dates, options: HedgeOptions) -> tuple[list[Fold], HedgeOptions]:
    start = np.datetime64(options.start) if options.start else None
    if options.split:
        after = np.datetime64(day_after(options.split))
        test = np.flatnonzero(sold >= (after if start is None else start))
        if not len(test):
            raise InputError(f"No option sold after --split {options.split} expires within the data. Split earlier.")
        folds = [dated_fold(problem, np.flatnonzero(expires < after), test)]
    else:
        earlier = len(sold) // 2 if start is None else int(np.searchsorted(sold, start))
        train = options.train or max(min(_USUAL_BARS, earlier), FEWEST_EPISODES + options.horizon)
        trade = options.trade or _USUAL_BARS
        folds = walk_forward(problem, Schedule(train, trade, options.window == "expanding", start))
        options = options.model_copy(update={"train": train, "trade": trade})
    if len(folds[0].train) < FEWEST_EPISODES:
        raise InputError(
            f"Only {len(folds[0].train):,} options expire before scoring begins, and training takes {FEWEST_EPISODES}. "
            "Use a later --split, a larger --train or a shorter --horizon."
        )
    return folds, options
