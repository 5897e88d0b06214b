"""Scores to returns in one call, and what to compare them with."""

from collections.abc import Sequence

import numpy as np

from outsample.data.panel import Grid, Mask
from outsample.portfolio.ledger import Backtest, Series, trade
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions
from outsample.portfolio.targets import plan


def backtest(
    market: Market, scores: Grid, options: BookOptions, dates: slice = slice(None), *, weights: bool = False
) -> Backtest:
    """Trade `scores` on the signal dates `dates`. The market sets timing and costs, and `options` the book."""
    return trade(market, plan(market, scores, options, dates), weights=weights)


def universe_returns(market: Market, dates: slice = slice(None), ranked: Mask | None = None) -> Series:
    """What equal weights in the `ranked` names earn before costs; by default, in the members that have a bar."""
    panel = market.panel
    no_view = np.where(panel.member & panel.has_bar if ranked is None else ranked, np.float32(0), np.float32("nan"))
    return backtest(market, no_view, BookOptions.parse(long_only=True), dates).gross


def capacity_curve(result: Backtest, capitals: Sequence[float]) -> Series | None:
    """The mean net return at each amount of capital a side. None if the prices have no volume."""
    if result.unit_impact is None:
        return None
    return (result.net + result.impact).mean() - result.unit_impact.mean() * np.sqrt(capitals)


def capacity(result: Backtest) -> float | None:
    """The capital a side at which impact takes the last of the mean net return; 0 if other costs already have."""
    if result.unit_impact is None or not result.unit_impact.any():
        return None
    return float(max((result.net + result.impact).mean(), 0) / result.unit_impact.mean()) ** 2


def drawdown(returns: Series) -> Series:
    """How far the running total stands below its high, in units of the fixed capital."""
    total = np.cumsum(returns)
    return total - np.maximum.accumulate(np.maximum(total, 0))
