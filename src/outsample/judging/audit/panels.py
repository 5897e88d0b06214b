"""The altered panels on which the audit computes features again."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Mask, Panel

COMB_DATES = 256
_HOLE_DATES = 24


def window(panel: Panel, dates: slice) -> Panel:
    """Those dates alone, with every asset. Nothing is copied."""
    return on_calendar_of(panel, _altered(panel, lambda array: array[dates]))


def on_calendar_of(whole: Panel, part: Panel) -> Panel:
    """`part`, with the frequency and the periods a year of `whole`. Annualising by them is no leak."""
    vars(part).update(frequency=whole.frequency, periods_per_year=whole.periods_per_year)
    return part


def blanked(panel: Panel, cells: Mask) -> Panel:
    """With nothing known in `cells`: no bar, no membership and no characteristic."""

    def blank(array: NDArray[Any]) -> NDArray[Any]:
        if array.ndim == 1:
            return array
        return array & ~cells if array.dtype == bool else np.where(cells, np.nan, array)

    return _altered(panel, blank)


def rescaled(panel: Panel) -> Panel:
    """As if each asset were to split, or reverse split, after the last date."""
    rng, assets = np.random.default_rng(0), len(panel.tickers)
    # Powers of two change no digit of a ratio, so that ties stay ties.
    factors = np.exp2(rng.permutation(np.resize([-4, 4, -1, 1, -3, 3, -2, 2], assets))).astype(np.float32)
    by = dict.fromkeys(("open", "high", "low", "close"), factors)
    if not panel.as_traded:
        by |= {"quoted_close": factors, "volume": 1 / factors}
    grids = {name: grid * factor for name, factor in by.items() if (grid := getattr(panel, name)) is not None}
    return replace(panel, **grids)


def comb(panel: Panel, turn: int) -> Mask:
    """A short hole every `COMB_DATES`, on other dates for each asset and `turn`, until each date has preceded one."""
    dates, assets = panel.shape
    # An odd step visits every offset, and keeps the holes of neighbours apart.
    offsets = (np.arange(assets) + turn * assets) * 37 + turn * assets // COMB_DATES
    period = (np.arange(COMB_DATES)[:, None] + offsets) % COMB_DATES < _HOLE_DATES
    return period[np.arange(dates) % COMB_DATES]


def staircase(panel: Panel, first: int, turn: int) -> Mask:
    """Each asset's future, from a date of its own on which it is listed."""
    dates = len(panel.dates)
    starts = np.maximum(np.argmax(panel.has_bar, axis=0), first)
    stops = np.maximum(dates - np.argmax(panel.has_bar[::-1], axis=0), starts + 1)
    return np.arange(dates)[:, None] > np.random.default_rng(turn).integers(starts, stops)


def _altered(panel: Panel, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Panel:
    values = {each.name: getattr(panel, each.name) for each in fields(panel)}
    arrays: dict[str, Any] = {name: change(value) for name, value in values.items() if isinstance(value, np.ndarray)}
    characteristics = {name: change(grid) for name, grid in panel.characteristics.items()}
    return replace(panel, characteristics=characteristics, source=replace(panel.source, arguments={}), **arrays)
