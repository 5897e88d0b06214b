"""Whether the inputs being scored still look like those that a saved model learned from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.problem.drift import stability
from outsample.problem.problem import Problem, RowIndex

RECENT_DATES = 20
"""Dated rows are compared over this many dates, since on any one of them all names move together."""
_SAMPLE, _STRETCH_SAMPLE, _MOST_STRETCHES = 5000, 1000, 40


@dataclass(frozen=True, eq=False)
class Reference:
    """A sample of the training inputs."""

    inputs: str
    sample: NDArray[Any]
    usual: NDArray[np.float64]
    """By column, the largest index that a stretch of the training dates had itself."""

    @classmethod
    def of(cls, problem: Problem, train: RowIndex, inputs: str) -> Self | None:
        """None for a model that learns nothing, or that reads windows or images."""
        values = problem.inputs[inputs].values
        if not len(train) or not isinstance(values, np.ndarray):
            return None
        sample = np.asarray(values[some_of(train, _SAMPLE)])
        usual = np.zeros(sample.shape[1])
        if problem.known_at is not None:
            starts = np.unique(problem.known_at[train], return_index=True)[1][RECENT_DATES::RECENT_DATES]
            stretches = np.split(train, starts)[:-1]
            for rows in stretches[:: -(-len(stretches) // _MOST_STRETCHES) or 1]:
                usual = np.maximum(usual, _indices(sample, values[some_of(rows, _STRETCH_SAMPLE)])[0])
        return cls(inputs, sample, usual)

    def drift(self, problem: Problem, rows: RowIndex) -> pl.DataFrame:
        """Each input's population stability index over `rows`, largest first."""
        columns = problem.inputs[self.inputs]
        index, large = _indices(self.sample, columns.values[some_of(rows, _SAMPLE)])
        found = {"input": columns.names, "index": index, "drifted": (large > 0) & (index > self.usual)}
        return pl.DataFrame(found).sort("index", descending=True, maintain_order=True)


def some_of(rows: RowIndex, most: int) -> RowIndex:
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _indices(trained: NDArray[Any], scored: NDArray[Any]) -> NDArray[np.float64]:
    return np.array([stability(before, after) for before, after in zip(trained.T, scored.T, strict=True)]).T
