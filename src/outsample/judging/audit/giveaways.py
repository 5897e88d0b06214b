"""Columns of a table that give its target away: copies of it, and facts recorded only once it was known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from outsample.problem.classification import Sweep

_MOST_AUC, _MOST_KS = 0.98, 0.9
"""For one column alone. The strongest honest column of the card fraud data has 0.95 and 0.84."""
_MOST_EXPLAINED_OF_CLASSES, _MOST_EXPLAINED_OF_RANKS = 0.9, 0.97
_FEWEST_ROWS, _MOST_BINS = 20, 64
_STRAY_SHARE, _TELLING_SHARE = 0.001, 0.2
_SAMPLE_ROWS = 50_000


class Outcome:
    """A sample of the labels, to hold each column against. What a column explains is measured on other groups' rows."""

    def __init__(self, labels: NDArray[Any], classes: tuple[str, ...], groups: NDArray[Any]) -> None:
        rng, self._classes = np.random.default_rng(0), classes
        # Two classes are sampled apart, so that a rare one is kept whole.
        sides = [np.flatnonzero(labels == each) for each in (0, 1)] if len(classes) == 2 else [np.arange(len(labels))]
        self.rows = np.sort(np.concatenate([rng.permutation(each)[: _SAMPLE_ROWS // len(sides)] for each in sides]))
        self._labels = labels = labels[self.rows]
        self._targets = labels[:, None] == np.unique(labels) if classes else rankdata(labels)[:, None]
        group = np.unique(groups[self.rows], return_inverse=True)[1]
        self._half = (rng.permutation(group.max() + 1) % 2 == 0)[group]

    def given_away_by(self, values: NDArray[Any], *, categories: bool) -> str | None:
        """How a column, on the sampled `rows`, gives the target away; None if it does not."""
        fitted = self._means_of_other_half(_cells(values, categories))
        if len(self._classes) == 2:
            return self._two_classes(values, fitted[:, 1], categories)
        spread = np.sum((self._targets - self._targets.mean(axis=0)) ** 2)
        explained = 1 - np.sum((self._targets - fitted) ** 2) / spread
        if not self._classes and not categories and not np.isnan(values).any() and np.ptp(values):
            explained = max(explained, np.corrcoef(rankdata(values), self._targets[:, 0])[0, 1] ** 2)
        limit = _MOST_EXPLAINED_OF_CLASSES if self._classes else _MOST_EXPLAINED_OF_RANKS
        return f"alone it explains {explained:.1%} of the target" if explained >= limit else None

    def _means_of_other_half(self, cells: NDArray[np.intp]) -> NDArray[np.float64]:
        fitted, size = np.empty(self._targets.shape), cells.max() + 1
        for half in (self._half, ~self._half):
            counts = np.bincount(cells[half], minlength=size)[:, None]
            sums = np.column_stack([np.bincount(cells[half], each[half], size) for each in self._targets.T])
            fitted[~half] = np.where(counts > 0, sums / np.maximum(counts, 1), self._targets.mean(axis=0))[cells[~half]]
        return fitted

    def _two_classes(self, values: NDArray[Any], fitted: NDArray[np.float64], categories: bool) -> str | None:
        positive = self._labels == 1
        scores = [fitted] if categories else [fitted, np.nan_to_num(values, nan=-np.inf)]
        sweeps = [Sweep.of(each, positive) for each in scores]
        # Only the values themselves may run either way: fitted means that run backward have learned nothing.
        auc = max(sweeps[0].auc, *(0.5 + abs(each.auc - 0.5) for each in sweeps[1:]), 0.5)
        ks, rarer = sweeps[-1].ks, min(positive.sum(), (~positive).sum())
        # A few positive rows can come near the top of a column by luck, so those must be at the very top.
        if (auc >= _MOST_AUC or ks >= _MOST_KS) if rarer >= _FEWEST_ROWS else auc > 0.999 and rarer >= _FEWEST_ROWS / 4:
            return f"alone it tells the classes apart with an AUC of {auc:.3f}"
        usual, counts = np.unique(values[~positive], return_counts=True)
        filled = ~np.isnan(values)
        for departs, side in ((values != usual[counts.argmax()], 1), (filled, 1), (~filled, 1), (filled, 0)):
            own, others = departs[self._labels == side], departs[self._labels != side]
            enough = min(own.sum(), len(others) * own.mean()) >= _FEWEST_ROWS and own.mean() >= _TELLING_SHARE
            if enough and others.mean() <= _STRAY_SHARE:
                return (
                    f"it is the same in nearly every row of class {self._classes[1 - side]} and differs in "
                    f"{own.mean():.0%} of those of class {self._classes[side]}, as if recorded after the outcome"
                )
        return None


def _cells(values: NDArray[Any], categories: bool) -> NDArray[np.intp]:
    """A cell for each value where they are few, and otherwise quantiles. Gaps come last."""
    distinct, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    bins = min(max(len(values) // _FEWEST_ROWS, 2), _MOST_BINS)
    if categories or len(distinct) <= max(bins, _FEWEST_ROWS):
        return place
    return np.where(np.isnan(distinct), bins, (np.cumsum(counts) - counts // 2 - 1) * bins // len(values))[place]
