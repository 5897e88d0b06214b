"""Puts open, high, low and close on one total-return basis.

Factors run forward from each asset's first bar, so that a later split or dividend changes no earlier price.
"""

import numpy as np

from outsample.data.panel import Grid, Mask
from outsample.data.reading.grids import Bars, row_blocks
from outsample.data.reading.shapes import not_prices
from outsample.data.reading.splits import as_priced, recorded_splits, unrecorded_splits, with_previous
from outsample.errors import InputError

_RANGE = ("open", "high", "low")
_PRICES = ("close", "adj_close")
_MAX_USUAL_RETURN = 0.5
_FIRST_BARS = 20
_MAX_UNADJUSTED_BARS = 20


def to_one_basis(bars: Bars, splits: str, *, surely_prices: bool) -> None:
    """Leaves in `bars.grids` the adjusted `close`, and the source's own as `quoted_close` where that differs."""
    grids = bars.grids
    _drop_impossible(bars, surely_prices=surely_prices)
    if "return_percent" in grids:
        percent = grids.pop("return_percent") / 100
        grids["return"] = np.where(np.isnan(percent), grids.get("return", np.nan), percent)
    if "return" in grids:
        _index_from_returns(bars)
        bars.understood["adjustment"] = "a price index compounded from the returns"
    elif "adj_close" in grids:
        bars.understood["adjustment"] = "by the adjusted close"
    adjusted = grids.pop("adj_close", None)
    if "close" not in grids:
        assert adjusted is not None
        grids["close"] = adjusted
        _drop_ranges_off_basis(bars, np.ones(len(bars.tickers), bool))
        return
    unadjusted = np.ones(len(bars.tickers), bool) if adjusted is None else np.asarray(np.isnan(adjusted).all(axis=0))
    if unadjusted.any():
        _drop_ranges_off_basis(bars, unadjusted)
        factor = _own_factor(bars, unadjusted, splits)
        if adjusted is None and factor is None:
            return
        if factor is not None:
            bars.adjusted_forward.update(np.flatnonzero(unadjusted & (factor[-1] != 1)))
        own = grids["close"] if factor is None else np.multiply(grids["close"], factor, out=factor)
        if adjusted is None:
            adjusted = own
        else:
            np.copyto(adjusted, own, where=unadjusted)
    assert adjusted is not None
    _rescale(bars, adjusted)


def _drop_impossible(bars: Bars, *, surely_prices: bool) -> None:
    grids = bars.grids
    found = {}
    for role in (*_PRICES, *_RANGE):
        if role in grids:
            cells = found[role] = np.flatnonzero((grids[role] <= 0) | (grids[role] == np.inf))
            # Values of -99 and below are codes for a missing price.
            negative = np.count_nonzero((grids[role].flat[cells] < 0) & (grids[role].flat[cells] > -99))
            if role in _PRICES and not surely_prices and negative >= max(5, 0.05 * np.isfinite(grids[role]).sum()):
                raise not_prices(bars.name, f"{negative:,} values are negative")
            grids[role].flat[cells] = np.nan
    void, partial = (
        np.unique(np.concatenate([np.array([], int), *(found[role] for role in roles if role in found)]))
        for roles in (_PRICES, _RANGE)
    )
    for role in set(_PRICES) & set(grids):
        grids[role].flat[void] = np.nan
    bars.report("zero_price", "A close of zero, below zero or without bound is no price: the bar is missing.", void)
    message = "An open, high or low of zero or less is missing. The close of the bar stands."
    bars.report("zero_range", message, np.setdiff1d(partial, void), note=True)
    if "volume" in grids:
        grids["volume"][(grids["volume"] < 0) | (grids["volume"] == np.inf)] = np.nan


def _index_from_returns(bars: Bars) -> None:
    """Compound the returns from the first price. Where a return is missing, the move of the price stands in."""
    grids = bars.grids
    returns = grids.pop("return")
    for cell in np.flatnonzero((returns < -1) | (returns == np.inf))[:1]:
        raise InputError(
            f"{next(bars.places(cell))}: a return of {returns.flat[cell]:g} loses more than everything. If returns "
            "are in percent, say so with --columns return_percent=NAME. Otherwise correct the cell or leave it empty."
        )
    opening = np.abs(returns[:250][~np.isnan(returns[:250])])
    if len(opening) >= 3 and np.median(opening) > _MAX_USUAL_RETURN:
        raise InputError(
            f"{bars.name}: the usual return is {np.median(opening):.2g}, too large for a fraction (0.01 is 1%). If "
            "returns are in percent, say so with --columns return_percent=NAME. If they are gross, subtract 1."
        )
    lost = returns == -1
    if lost.any():
        grids.setdefault("delisting_return", np.full(returns.shape, np.nan))[lost] = -1
    quoted, divisor = grids.get("close"), grids.pop("split_divisor", None)
    level, last_price, nothing = np.full((3, len(bars.tickers)), np.nan)
    over = np.zeros(len(bars.tickers), bool)
    for date, row in enumerate(returns):
        price = nothing if quoted is None else quoted[date]
        comparable = price if divisor is None else price / np.where(divisor[date] > 0, divisor[date], np.nan)
        later = level * np.where(np.isnan(row), comparable / last_price, 1 + row)
        row[:] = np.where(np.isnan(level), np.where(np.isnan(price), 1 + row, price), later)
        over |= lost[date]
        row[over] = np.nan
        has_bar = ~np.isnan(row)
        level, last_price = np.where(has_bar, row, level), np.where(has_bar, comparable, last_price)
    if quoted is not None:
        bars.adjusted_forward.update(np.flatnonzero(~np.isnan(level)))
        quoted[np.isnan(returns) & ~np.isnan(returns).all(axis=0)] = np.nan
    given = grids.get("adj_close")
    grids["adj_close"] = returns if given is None else np.where(np.isnan(returns), given, returns)


def _own_factor(bars: Bars, assets: Mask, choice: str) -> Grid | None:
    """What to multiply the close of `assets` by, from the file's own columns and from what the user said of splits."""
    grids, close = bars.grids, bars.grids["close"]
    used = [role for role in ("split", "dividend", "split_divisor", "adjustment_factor") if role in grids]
    vouched = bars.assets_of(chunk for chunk in bars.chunks if chunk.shape.vouched)
    for role in {"split_divisor", "adjustment_factor"} & set(used):
        vouched |= (grids[role] > 0).any(axis=0)
    assumed = unrecorded_splits(bars, assets & ~vouched, choice) if (assets & ~vouched).any() else []
    source = (
        f"from the columns for {', '.join(used)}" if used else "none given, so prices are taken as already adjusted"
    )
    bars.understood.setdefault("adjustment", "for the splits assumed below" if assumed and not used else source)
    if not used and not assumed:
        return None
    steps = np.ones(close.shape)
    for each in assumed:
        steps.flat[each.cell] = each.ratio
    if "split" in grids:
        recorded_splits(bars, grids.pop("split"), steps)
    if "dividend" in grids:
        dividend = grids.pop("dividend")
        for rows, previous in with_previous(close):
            paid = dividend[rows] / np.where(np.isnan(close[rows]), previous - dividend[rows], close[rows])
            steps[rows] *= 1 + np.where((paid > 0) & (paid < np.inf), paid, 0)
    for role, power in (("split_divisor", -1), ("adjustment_factor", 1)):
        if role in grids:
            level = grids.pop(role)
            level[~(level > 0)] = np.nan
            for (rows, previous), (_, last_close) in zip(with_previous(level), with_previous(close), strict=True):
                step = np.nan_to_num((level[rows] / previous) ** power, nan=1)
                for cell in np.flatnonzero(np.abs(step - 1) > 0.1):
                    step.flat[cell] = as_priced(step.flat[cell], float(close[rows].flat[cell] / last_close.flat[cell]))
                steps[rows] *= step
    return np.cumprod(steps, axis=0, out=steps)


def _outside(close: Grid, low: Grid, high: Grid) -> Mask:
    return (close < low * 0.999) | (close > high * 1.001)


def _drop_ranges_off_basis(bars: Bars, assets: Mask) -> None:
    """With only an adjusted close, a range as traded cannot be rescaled. The first bars show it, where it is widest."""
    grids = bars.grids
    if "high" not in grids or "low" not in grids:
        return
    first = np.isfinite(grids["close"]).argmax(axis=0)
    rows = np.minimum(first + np.arange(_FIRST_BARS)[:, None], len(bars.dates) - 1)
    close, low, high = (np.take_along_axis(grids[role], rows, axis=0) for role in ("close", "low", "high"))
    fresh = np.diff(rows, axis=0, prepend=-1) > 0
    apart = (_outside(close, low, high) & fresh).sum(axis=0)
    off = np.flatnonzero(assets & (apart >= 3) & (2 * apart > (np.isfinite(close + low + high) & fresh).sum(axis=0)))
    for role in set(_RANGE) & set(grids):
        grids[role][:, off] = np.nan
    message = (
        "The close is adjusted but open, high and low are not, and there is no unadjusted close to rescale them by. "
        "They are left out for these assets."
    )
    bars.report("mixed_basis", message, first[off] * len(bars.tickers) + off)


def _rescale(bars: Bars, adjusted: Grid) -> None:
    grids, quoted = bars.grids, bars.grids["close"]
    ranges = [grids[role] for role in _RANGE if role in grids]
    differs = False
    lacking = []
    for rows in row_blocks(quoted):
        factor = adjusted[rows] / quoted[rows]
        unknown = np.isnan(factor)
        lacking.append(rows.start * quoted.shape[1] + np.flatnonzero(unknown & ~np.isnan(quoted[rows])))
        if "high" in grids and "low" in grids:
            # Some files adjust the range too, and leave only the close as traded.
            low, high = grids["low"][rows], grids["high"][rows]
            if (doubtful := _outside(quoted[rows], low, high) | (unknown & ~np.isnan(adjusted[rows]))).any():
                fits = ~_outside(adjusted[rows][doubtful], low[doubtful], high[doubtful])
                factor[doubtful] = np.where(fits, 1, factor[doubtful])
        differs = differs or not np.array_equal(adjusted[rows], quoted[rows], equal_nan=True)
        for grid in ranges:
            # A high that equals the close must still equal it after rounding.
            at_close = grid[rows] == quoted[rows]
            grid[rows] *= factor
            np.copyto(grid[rows], adjusted[rows], where=at_close & (factor != 1))
    cells = np.concatenate(lacking)
    per_asset = np.bincount(cells % quoted.shape[1], minlength=1)
    if per_asset.max() > _MAX_UNADJUSTED_BARS:
        cell = cells[cells % quoted.shape[1] == per_asset.argmax()][0]
        raise InputError(
            f"{next(bars.places(cell))}: {bars.label(cell)} has a close but no adjusted close, and so have "
            f"{per_asset.max() - 1:,} more of its bars, while the rest have both. The two cannot join. Fill in the "
            "adjusted close, or ignore that column with --columns adj_close=."
        )
    bars.report("no_adjusted_close", "A bar with a close but no adjusted close is treated as missing.", cells)
    grids["close"] = adjusted
    if differs:
        grids["quoted_close"] = quoted
