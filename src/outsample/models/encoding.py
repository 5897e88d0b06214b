"""Columns of numbers and categories to the numbers that a model reads, learned from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outsample.models.binning import Floats32, even_sample
from outsample.models.rules import Level

Levels = tuple[tuple[str, ...] | None, ...]
"""For each column, None for numbers, or the categories that its values 0, 1, ... stand for.

NaN is a missing category, and the number after the last is one that has no name here.
"""

_MOST_INDICATORS, _FEWEST_FOR_INDICATOR = 24, 5
_PRIOR_ROWS, _PARTS = 20, 5
_SAMPLE_ROWS = 50_000
_FENCE_SPANS = 3


@dataclass(frozen=True, eq=False)
class Encoding:
    """The numeric columns, then a few columns for each category, then for `complete` models one for each gap."""

    numbers: NDArray[np.intp]
    lookups: dict[int, Floats32]
    """For each column of categories: its values, the unnamed one and the missing one, by what each becomes."""
    indicators: dict[int, NDArray[np.intp]]
    """Of the columns that become indicators, the value that each indicator marks."""
    bounds: Floats32 | None
    """For `complete` models, three rows: each number's floor, the median that fills its gaps, and its ceiling."""
    gappy: NDArray[np.intp]

    @classmethod
    def learn(
        cls,
        table: Floats32,
        levels: Levels,
        targets: NDArray[Any] | None,
        groups: NDArray[Any] | None = None,
        *,
        complete: bool = False,
        fenced: bool = False,
    ) -> tuple[Self, Floats32]:
        """The encoding, and the training rows under it. `targets` are rows by outputs.

        A column with few categories becomes indicators. One with many becomes each category's rarity and mean target;
        without targets, every one becomes its rarity alone. `complete` fills gaps, and `fenced` pulls in far outliers.
        """
        numbers = np.flatnonzero([each is None for each in levels])
        lookups, indicators, own = {}, {}, {}
        for column, names in enumerate(levels):
            if names is None:
                continue
            size = len(names) + 2
            codes = _codes(table[:, column], size)
            counts = np.bincount(codes, minlength=size)
            if targets is None:
                lookups[column] = _rarity(counts)
            elif np.count_nonzero(counts) <= _MOST_INDICATORS:
                marked = np.flatnonzero(counts >= min(_FEWEST_FOR_INDICATOR, counts.max()))
                lookups[column], indicators[column] = np.float32(1) * (np.arange(size)[:, None] == marked), marked
            else:
                lookups[column] = _means(codes, size, targets, targets.mean(axis=0))
                own[column] = _means_of_other_rows(codes, size, targets, groups)
        bounds, gappy = None, numbers[:0]
        if complete:
            bounds = _bounds(table[even_sample(len(table), _SAMPLE_ROWS)][:, numbers], fenced)
            gappy = np.intersect1d(numbers, np.flatnonzero(np.isnan(table).any(axis=0)))
        encoding = cls(numbers, lookups, indicators, bounds, gappy)
        return encoding, encoding._encode(table, own)

    def apply(self, table: Floats32) -> Floats32:
        return self._encode(table, {})

    def _encode(self, table: Floats32, ready: dict[int, Floats32]) -> Floats32:
        numbers = table.take(self.numbers, axis=1) if self.lookups else table
        if self.bounds is not None:
            numbers = np.clip(numbers, self.bounds[0], self.bounds[2])
            np.copyto(numbers, self.bounds[1], where=np.isnan(numbers))
        categories = [
            ready[column] if column in ready else lookup.take(_codes(table[:, column], len(lookup)), axis=0)
            for column, lookup in self.lookups.items()
        ]
        if not categories and not len(self.gappy):
            return numbers
        return np.hstack([numbers, *categories, np.isnan(table[:, self.gappy])], dtype=np.float32)

    @property
    def sources(self) -> NDArray[np.intp]:
        """The column behind each encoded one."""
        widths = [lookup.shape[1] for lookup in self.lookups.values()]
        return np.concatenate([self.numbers, np.repeat([*self.lookups], widths), self.gappy]).astype(np.intp)

    def names(self, columns: Sequence[str], levels: Levels, targets: Sequence[str]) -> list[str | Level]:
        """The encoded columns in the user's words. `targets` names the mean of each output, as "rate of fraud"."""
        names: list[str | Level] = [columns[each] for each in self.numbers]
        for column in self.lookups:
            if column in self.indicators:
                values = (*(levels[column] or ()), "new", "missing")
                names += [Level(columns[column], values[each]) for each in self.indicators[column]]
            else:
                names += [f"{measure} of this {columns[column]}" for measure in ("rarity", *targets)]
        return names + [Level(columns[each], "missing") for each in self.gappy]


def typical_row(table: Floats32, levels: Levels) -> Floats32:
    """Each number's median, which is a value that occurs, and each column's commonest category."""
    sample, typical = table[even_sample(len(table), _SAMPLE_ROWS)], np.full(len(levels), np.nan, np.float32)
    for column, names in enumerate(levels):
        present = np.sort(sample[~np.isnan(sample[:, column]), column])
        if len(present):
            typical[column] = present[len(present) // 2] if names is None else np.bincount(present.astype(int)).argmax()
    return typical


def _codes(values: Floats32, size: int) -> NDArray[np.intp]:
    return np.where(np.isnan(values), size - 1, values).astype(np.intp)


def _rarity(counts: NDArray[Any]) -> Floats32:
    """Minus the log of each category's share of the rows."""
    return np.log((counts.sum() + 1) / (counts[:, None] + 0.5)).astype(np.float32)


def _means(codes: NDArray[np.intp], size: int, targets: NDArray[Any], prior: NDArray[Any]) -> Floats32:
    """Each category's rarity, and its mean target drawn toward that of all rows (Micci-Barreca 2001)."""
    counts = np.bincount(codes, minlength=size)
    sums = np.column_stack([np.bincount(codes, each, size) for each in targets.T])
    means = (sums + _PRIOR_ROWS * prior) / (counts[:, None] + _PRIOR_ROWS)
    return np.hstack([_rarity(counts), means], dtype=np.float32)


def _means_of_other_rows(
    codes: NDArray[np.intp], size: int, targets: NDArray[Any], groups: NDArray[Any] | None
) -> Floats32:
    """A mean that held the row's own target, or its group's, would let the model read the answer from it."""
    group = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    part = (np.random.default_rng(0).permutation(group.max() + 1) % _PARTS)[group]
    encoded, prior = np.empty((len(codes), 1 + targets.shape[1]), np.float32), targets.mean(axis=0)
    for number in range(_PARTS):
        inside = part == number
        encoded[inside] = _means(codes[~inside], size, targets[~inside], prior)[codes[inside]]
    return encoded


def _bounds(sample: Floats32, fenced: bool) -> Floats32:
    """One ratio with a denominator near zero would otherwise set a whole column's scale."""
    bounds = np.tile(np.array([[-np.inf], [0], [np.inf]], np.float32), sample.shape[1])
    for column, values in enumerate(sample.T):
        if len(present := np.sort(values[~np.isnan(values)])):
            low, bounds[1, column], high = np.quantile(present, [0.05, 0.5, 0.95])
            if fenced and high > low:
                bounds[::2, column] = low - _FENCE_SPANS * (high - low), high + _FENCE_SPANS * (high - low)
    return bounds
