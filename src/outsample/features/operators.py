"""The vocabulary of expressions: fields, and functions with the arguments they take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from outsample.data.panel import Frequency, Panel
from outsample.features import cells, cross_section, windows
from outsample.features.fields import CLOSE, GAP_BARS, MEMBER
from outsample.features.graph import Kind, Node, constant, grid, shift, step

MAX_BARS = 10_000


@dataclass(frozen=True)
class Setting:
    """An argument that must be a plain number."""

    low: float
    high: float
    whole: bool
    lookback: Callable[[float], int] = lambda _: 0


SETTINGS = {
    "bars": Setting(0, MAX_BARS, whole=True, lookback=int),
    "window": Setting(1, MAX_BARS, whole=True, lookback=lambda window: int(window) - 1),
    "half_life": Setting(0.1, 800, whole=False, lookback=lambda bars: math.ceil(bars) - 1),
    "share": Setting(0, 1, whole=False),
    "tail": Setting(0, 0.5, whole=False),
    "buckets": Setting(2, 1000, whole=True),
}


@dataclass(frozen=True)
class Function:
    build: Callable[..., Node]
    arguments: str
    """Names, as the manual gives them. Those in `SETTINGS` are numbers and the rest are series."""
    least_window: int = 1


def compare(test: np.ufunc, x: Node, y: Node) -> Node:
    return step(cells.compare, step(cells.subtract, x, y), constant(0), test)


def lag(x: Node, bars: int, *, gap_bars: int) -> Node:
    return shift(windows.bridged(x, CLOSE, gap_bars), bars) if bars else x


def pct_change(x: Node, bars: int, *, gap_bars: int) -> Node:
    return step(cells.subtract, step(cells.divide, x, lag(x, bars, gap_bars=gap_bars)), constant(1))


def _members() -> Node:
    """1 for members with a bar, and missing for the rest."""
    return step(cells.keep, step(cells.divide, MEMBER, MEMBER), CLOSE)


def _among_members(x: Node) -> Node:
    return step(cells.keep, x, _members())


def _per_date(kernel: Callable[..., None], x: Node, *settings: object) -> Node:
    return step(kernel, _among_members(x), *settings, kind=Kind.DATES)


def _neutralise(x: Node, groups: Node) -> Node:
    return _per_date(cross_section.neutralised, x, step(cells.keep, groups, _among_members(x)))


def scaled(x: Node, scale: str) -> Node:
    """`x` as a per-date `zscore` or `rank`, unless it is market-wide."""
    if scale == "zscore":
        if x.kernel is cross_section.zscores:
            return x
        result = _per_date(cross_section.zscores, x)
    else:
        # Values that differ by rounding alone should tie, as they would in the stored feature.
        x = step(cells.single_precision, x)
        result = _per_date(cross_section.rank_shares, x, True)
    return step(cross_section.unless_market_wide, result, _among_members(x), _members(), kind=Kind.DATES)


def functions(frequency: Frequency) -> dict[str, Function]:
    gap_bars = GAP_BARS[frequency]
    lagged = partial(lag, gap_bars=gap_bars)
    return {
        "abs": Function(partial(step, np.absolute), "x"),
        "sign": Function(partial(step, np.sign), "x"),
        "sqrt": Function(partial(step, np.sqrt), "x"),
        "log": Function(partial(step, cells.log), "x"),
        "exp": Function(partial(step, cells.exp), "x"),
        "min": Function(partial(step, cells.minimum), "x, y"),
        "max": Function(partial(step, cells.maximum), "x, y"),
        "clip": Function(lambda x, low, high: step(cells.minimum, step(cells.maximum, x, low), high), "x, low, high"),
        "share": Function(partial(step, cells.share), "part, whole"),
        "where": Function(partial(step, cells.where), "condition, then, otherwise"),
        "fill_missing": Function(partial(step, cells.fill_missing), "x, fallback"),
        "lag": Function(lagged, "x, bars"),
        "delta": Function(lambda x, bars: step(cells.subtract, x, lagged(x, bars)), "x, bars"),
        "pct_change": Function(partial(pct_change, gap_bars=gap_bars), "x, bars"),
        "ts_sum": Function(windows.ts_sum, "x, window"),
        "ts_mean": Function(windows.ts_mean, "x, window"),
        "ts_std": Function(windows.ts_std, "x, window", least_window=2),
        "ts_skew": Function(windows.ts_skew, "x, window", least_window=3),
        "ts_min": Function(windows.ts_min, "x, window"),
        "ts_max": Function(windows.ts_max, "x, window"),
        "ts_argmin": Function(windows.ts_argmin, "x, window"),
        "ts_argmax": Function(windows.ts_argmax, "x, window"),
        "ts_rank": Function(windows.ts_rank, "x, window"),
        "ts_median": Function(partial(windows.ts_quantile, share=0.5), "x, window"),
        "ts_quantile": Function(windows.ts_quantile, "x, window, share"),
        "ts_cov": Function(windows.ts_cov, "x, y, window", least_window=2),
        "ts_corr": Function(windows.ts_corr, "x, y, window", least_window=2),
        "ts_beta": Function(windows.ts_beta, "y, x, window", least_window=2),
        "ts_slope": Function(windows.ts_slope, "x, window", least_window=2),
        "ts_r2": Function(windows.ts_r2, "x, window", least_window=2),
        "ts_residual": Function(windows.ts_residual, "x, window", least_window=2),
        "ts_ewma": Function(windows.ts_ewma, "x, half_life"),
        "cs_rank": Function(lambda x: _per_date(cross_section.rank_shares, x, False), "x"),
        "cs_zscore": Function(partial(_per_date, cross_section.zscores), "x"),
        "cs_mean": Function(lambda x: _per_date(cross_section.moment, x, 0), "x"),
        "cs_std": Function(lambda x: _per_date(cross_section.moment, x, 1), "x"),
        "cs_bucket": Function(partial(_per_date, cross_section.buckets), "x, buckets"),
        "cs_winsorise": Function(partial(_per_date, cross_section.winsorised), "x, tail"),
        "cs_neutralise": Function(_neutralise, "x, groups"),
    }


def field(name: str, panel: Panel) -> Node:
    """One of `fields.FIELDS`, which the panel has."""
    quoted = CLOSE if panel.quoted_close is None else grid("panel", "quoted_close")
    if name == "returns":
        return pct_change(CLOSE, 1, gap_bars=GAP_BARS[panel.frequency])
    if name == "dollar_volume":
        return step(np.multiply, quoted, grid("panel", "volume"))
    return quoted if name == "traded_close" else grid("panel", name)
