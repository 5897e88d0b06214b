"""Standardising and imputing for the linear models, a block of rows at a time so that X is never copied whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outsample.models.inputs import Floats

_BLOCK_CELLS = 1 << 16


def row_blocks(table: NDArray[Any]) -> Iterator[slice]:
    """Runs of rows small enough to stay in cache as float64."""
    size = max(256, _BLOCK_CELLS // table.shape[1])
    return (slice(start, start + size) for start in range(0, len(table), size))


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column to mean zero and deviation one. A missing value becomes the mean; a constant column, zeros."""

    mean: Floats
    factor: Floats

    @classmethod
    def learn(cls, table: NDArray[Any], weights: Floats) -> Self:
        # Measuring from a value that occurs keeps a large level from swamping a small spread, and constants exact.
        origin = np.full(table.shape[1], np.nan)
        weight, first, second = np.zeros((3, table.shape[1]))
        for rows in row_blocks(table):
            if np.isnan(origin).any():
                seen = np.fmax.reduce(table[rows][weights[rows] > 0], axis=0, initial=np.nan)
                origin = np.where(np.isnan(origin), seen, origin)
            block = table[rows] - origin
            weight += weights[rows].sum()
            if (missing := np.isnan(block)).any():
                block[missing] = 0
                weight -= weights[rows] @ missing
            first += weights[rows] @ block
            second += weights[rows] @ np.square(block, out=block)
        shift = first / np.where(second > 0, weight, 1)
        # Over all rows, the imputed among them, so that every column ends with the same spread.
        deviation = np.sqrt(np.maximum(0, second - first * shift) / weights.sum())
        return cls(np.nan_to_num(origin) + shift, 1 / np.where(deviation > 0, deviation, np.inf))

    def apply(self, table: NDArray[Any]) -> Floats:
        scaled = np.subtract(table, self.mean, order="C")
        scaled *= self.factor
        scaled[np.isnan(scaled)] = 0
        return scaled

    def times(self, table: NDArray[Any], coefficients: Floats) -> Floats:
        """The scaled table times a vector or matrix."""
        # Not BLAS, whose rounding varies with a row's place in the block: equal rows must tie exactly.
        by_output = np.ascontiguousarray(coefficients.T)
        blocks = (self.apply(table[rows]) for rows in row_blocks(table))
        return np.concatenate([np.einsum("ij,...j->i...", block, by_output) for block in blocks])

    def moments(self, table: NDArray[Any], target: Floats, weights: Floats) -> Floats:
        """Weighted sums of products of the scaled columns, the target and a column of ones, in that order."""
        sums = np.zeros((table.shape[1] + 2,) * 2)
        for rows in row_blocks(table):
            if weights[rows].any():
                block = np.column_stack([self.apply(table[rows]), target[rows], np.ones_like(target[rows])])
                block *= np.sqrt(weights[rows])[:, None]
                sums += block.T @ block
        return sums
