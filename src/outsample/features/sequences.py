"""Windows of recent bars, cut from shared series a batch at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Grid, Mask

Positions = NDArray[np.integer[Any]] | slice


@dataclass(frozen=True, eq=False)
class Sequences:
    """Stands in for an array of rows by steps by channels, in which neighbouring rows share all but one step."""

    series: NDArray[np.float32]
    """Steps by channels: one asset's bars after another's."""
    ends: NDArray[np.int64]
    """Each row's own step in `series`."""
    length: int

    @classmethod
    def of(cls, channels: Sequence[Grid], rows: Mask, length: int) -> Self:
        """A row for each true cell of `rows`, by date and then asset, that sees its own bar and those before it.

        Every array is dates by assets, or dates alone for one series. Steps before the first date are NaN.
        """
        if any(grid.shape != rows.shape for grid in channels):
            raise ValueError(f"Every channel must have the shape of rows, {rows.shape}.")
        cells = rows.reshape(len(rows), -1)
        padded = np.full((cells.shape[1], length - 1 + len(cells)), np.nan, np.float32)
        dates, assets = np.nonzero(cells)
        seen, ends = _steps_seen(assets * padded.shape[1] + dates + length - 1, length, padded.size)
        series = np.empty((np.count_nonzero(seen), len(channels)), np.float32)
        for at, grid in enumerate(channels):
            padded[:, length - 1 :] = grid.reshape(cells.shape).T
            series[:, at] = padded.ravel()[seen]
        series[np.isinf(series)] = np.nan
        series.flags.writeable = False
        return cls(series, ends, length)

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, rows: Positions | Mask) -> Self:
        return replace(self, ends=self.ends[rows])

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), self.length, self.series.shape[1]

    def batch(self, rows: Positions = slice(None)) -> NDArray[Any]:
        """Those rows as an array, oldest step first."""
        return np.asarray(self.series).take(self.ends[rows, None] + np.arange(1 - self.length, 1), axis=0)

    def digest(self) -> str:
        """A hash of what these rows see. Other dates and other assets in the shared series do not change it."""
        seen, ends = _steps_seen(self.ends, self.length, len(self.series))
        hashed = hashlib.sha256(f"{type(self).__name__}{self.shape}".encode())
        hashed.update(ends.tobytes())
        hashed.update(np.asarray(self.series).compress(seen, axis=0).tobytes())
        return hashed.hexdigest()


def _steps_seen(ends: NDArray[np.int64], length: int, steps: int) -> tuple[Mask, NDArray[np.int64]]:
    """Which steps lie in some window, and where each window ends among those alone."""
    edges = np.zeros(steps + 1, np.int32)
    edges[ends + 1 - length] += 1
    edges[ends + 1] -= 1
    seen = np.cumsum(edges[:-1], out=edges[:-1]) > 0
    return seen, np.cumsum(seen, out=edges[:-1])[ends].astype(np.int64) - 1
