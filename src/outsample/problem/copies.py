"""Rows that repeat one another, which must stay on one side of every split."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BY_CHANCE_ROWS, _COMMON_SHARE, _COMMON_ROWS = 10, 0.1, 20


def same_rows(frame: pl.DataFrame) -> NDArray[np.intp]:
    """For each row, the position of the first that equals it in every column."""
    # Two of a million distinct rows share a 64-bit hash once in 40 million tables, and then only share a fold.
    hashes = frame.hash_rows().to_numpy()
    ordered = np.sort(hashes)
    first = np.arange(len(frame))
    rows = np.flatnonzero(pl.Series(hashes).is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode()))
    _, earliest, place = np.unique(hashes[rows], return_index=True, return_inverse=True)
    first[rows] = rows[earliest[place]]
    return first


def copied_rows(frame: pl.DataFrame) -> NDArray[np.intp]:
    """As `same_rows`, but rows that agree by chance stay separate.

    In a table of a few coarse columns every row has equals, and keeping those together would hide whole kinds of row
    from training. A row is such a kind if independent columns would give it ten times, or a tenth of the table is it.
    """
    first = same_rows(frame)
    sizes = np.bincount(first)
    repeated = np.flatnonzero(sizes > 1)
    expected = np.full(len(repeated), float(len(frame)))
    for column in frame:
        if not (expected >= _BY_CHANCE_ROWS).any():
            break
        expected *= column.to_frame().select(pl.len().over(pl.first())).to_series().to_numpy()[repeated] / len(frame)
    common = (expected >= _BY_CHANCE_ROWS) | (sizes[repeated] > max(_COMMON_SHARE * len(frame), _COMMON_ROWS))
    return np.where(np.isin(first, repeated[common]), np.arange(len(frame)), first)
