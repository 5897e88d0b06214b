"""From forecasts to a position in the market, and what it earns after costs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outsample.data.panel import Grid
from outsample.judging.scores import Floats
from outsample.problem.problem import RowIndex
from outsample.tasks.timing.options import TimingOptions
from outsample.tasks.timing.pose import Posed
from outsample.tasks.timing.study import Study

_BASIS_POINT = 1e-4
_RISK_AVERSION, _MOST_HELD = 3, 1.5
"""Those of Campbell and Thompson (2008)."""
_HOLD = 1


def sides(outputs: Grid, options: TimingOptions) -> Grid:
    """1 where a rise is forecast, -1 for a fall, and 0 for no view or for hold."""
    if options.target != "classes":
        return np.sign(outputs - (options.target == "sign") / 2).astype(float)
    likeliest = outputs.argmax(axis=-1)
    tied = (outputs == outputs.max(axis=-1, keepdims=True)).sum(axis=-1) > 1
    return np.where(tied, _HOLD, likeliest) - 1.0


def wanted_positions(study: Study, posed: Posed, rows: RowIndex, outputs: Grid) -> Grid:
    """Seeds by rows, in units of capital."""
    options, wanted = study.options, sides(outputs, study.options)
    if options.target == "classes":
        last_order = np.maximum.accumulate(np.where(wanted != 0, np.arange(len(rows)), 0), axis=1)
        wanted = np.take_along_axis(wanted, last_order, axis=1)
    elif options.sizing == "scaled":
        variance = options.horizon * _variance_so_far(study, posed)[rows]
        wanted = np.clip(outputs / (_RISK_AVERSION * np.where(variance > 0, variance, np.inf)), -_MOST_HELD, _MOST_HELD)
    return np.maximum(wanted, 0) if options.long_only else wanted


def _variance_so_far(study: Study, posed: Posed) -> Grid:
    closes = study.market.panel.close[posed.bars, 0].astype(float)
    squares = np.r_[0, (closes[1:] / closes[:-1] - 1) ** 2]
    return _trailing_sum(squares, window := len(posed.folds[0].train)) / np.clip(np.arange(len(closes)), 1, window)


def _trailing_sum(values: Grid, window: int) -> Grid:
    sums = np.cumsum(values, axis=-1)
    sums[..., window:] -= sums[..., :-window].copy()
    return sums


@dataclass(frozen=True, eq=False)
class Book:
    """Seeds by periods. Returns are over cash, and dated by the forecast that set the position."""

    position: Grid
    traded: Grid
    gross: Grid
    net: Floats

    @classmethod
    def of(cls, wanted: Grid, market: Grid, cash: Grid, options: TimingOptions, periods_per_year: float) -> Self:
        """`market` and `cash` are each period's growth. A forecast over h periods sets one of h equal tranches."""
        position = _trailing_sum(wanted, options.horizon) / options.horizon
        gross = position * (market - cash)
        # Fully long needs no rebalancing, but any other weight drifts with the market.
        wealth = cash + gross
        drifted = position * market / np.where(wealth > 0, wealth, np.inf)
        traded = np.abs(position - np.pad(drifted[:, :-1], ((0, 0), (1, 0))))
        costs_bps = options.cost_bps * traded + options.borrow_bps / periods_per_year * np.maximum(-position, 0)
        return cls(position, traded, gross, gross - costs_bps * _BASIS_POINT)
