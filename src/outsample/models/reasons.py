"""Reason codes: how much of a row's score each of its columns accounts for, under any model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.models.binning import Floats32
from outsample.models.inputs import Floats

_BLOCK_ROWS = 50_000


def effects(strength: Callable[[Floats32], Floats], table: Floats32, typical: Floats32) -> Floats:
    """Rows by columns: the effect of each value, against the typical row's, on the row's strongest output.

    It is the mean of two changes: from the typical row given this one value, and to this row from itself without it.
    That is the exact Shapley value wherever columns interact at most in pairs, at the cost of two scores a cell.
    """
    blocks = (table[first : first + _BLOCK_ROWS] for first in range(0, len(table), _BLOCK_ROWS))
    return np.concatenate([np.zeros((0, table.shape[1])), *(_of_block(strength, each, typical) for each in blocks)])


def _of_block(strength: Callable[[Floats32], Floats], table: Floats32, typical: Floats32) -> Floats:
    own, usual = strength(table), strength(typical[None].copy())[0]
    output, found = own.argmax(axis=1), np.zeros(table.shape)
    for column, value in enumerate(typical):
        rows = np.flatnonzero(table[:, column] != value)
        if np.isnan(value) or not len(rows):
            continue
        values, place = np.unique(table[rows, column], return_inverse=True)
        without, alone, wanted = table[rows], np.tile(typical, (len(values), 1)), output[rows]
        without[:, column], alone[:, column] = value, values
        lost = own[rows, wanted] - strength(without)[np.arange(len(rows)), wanted]
        found[rows, column] = (lost + strength(alone)[place, wanted] - usual[wanted]) / 2
    return found


def leading(pushes: Floats, count: int) -> NDArray[Any]:
    """Each row's columns that push hardest, and -1 where fewer than `count` push at all."""
    order = np.argsort(-pushes, axis=1, kind="stable")[:, :count]
    # Far below any effect that matters, and above the rounding of a score.
    return np.where(np.take_along_axis(pushes, order, axis=1) > 1e-9 * np.abs(pushes).sum(axis=1)[:, None], order, -1)
