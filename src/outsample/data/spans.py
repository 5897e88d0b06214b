"""Runs, windows and medians in a grid of dates by assets, found without visiting each asset in turn."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Grid, Mask

Positions = NDArray[np.intp]


class Spans(NamedTuple):
    """Rows `start` to `stop - 1` of column `asset`, ordered by asset and then by date."""

    asset: Positions
    start: Positions
    stop: Positions

    @property
    def length(self) -> Positions:
        return self.stop - self.start

    def where(self, keep: Mask | Positions) -> "Spans":
        return Spans(self.asset[keep], self.start[keep], self.stop[keep])

    def between(self) -> "Spans":
        """The holes between consecutive spans of one asset."""
        return Spans(self.asset[1:], self.stop[:-1], self.start[1:]).where(self.asset[1:] == self.asset[:-1])

    def outline(self) -> "Spans":
        """One span an asset, from its first start to its last stop."""
        first = np.diff(self.asset, prepend=-1) != 0
        return Spans(self.asset[first], self.start[first], self.stop[np.roll(first, -1)])

    def open_on_each_date(self, dates: int) -> Positions:
        change = np.bincount(self.start, minlength=dates + 1) - np.bincount(self.stop, minlength=dates + 1)
        return np.cumsum(change)[:dates]


def cells(mask: Mask) -> tuple[Positions, Positions]:
    """The rows and columns of the true cells; several times as fast as `np.nonzero` on a sparse grid."""
    row, asset = np.divmod(np.flatnonzero(mask), max(mask.shape[1], 1))
    return row, asset


def gather(grid: Grid, rows: Positions, asset: Positions) -> NDArray[np.float64]:
    """Several rows of each of `asset`; NaN for those outside the grid."""
    inside = (rows >= 0) & (rows < len(grid))
    return np.where(inside, grid[np.where(inside, rows, 0), asset[:, None]], np.nan).astype(np.float64)


def row_medians(grid: Grid) -> Grid:
    """The median of each row's numbers, or NaN. `np.nanmedian` is many times slower and warns on empty rows."""
    ordered, counts = np.sort(grid, axis=1), np.count_nonzero(~np.isnan(grid), axis=1)
    each = np.arange(len(grid))
    return ordered[each, np.maximum(counts - 1, 0) // 2] / 2 + ordered[each, counts // 2] / 2


def spans(mask: Mask) -> Spans:
    """Every run of true cells down a column."""
    edges = np.zeros((len(mask) + 1, mask.shape[1]), bool)
    edges[:-1] = mask
    edges[1:] ^= mask
    row, asset = cells(edges)
    order = np.argsort(asset, kind="stable")
    return Spans(asset[order[::2]], row[order[::2]], row[order[1::2]])
