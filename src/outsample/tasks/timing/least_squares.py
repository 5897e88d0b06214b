"""Least squares refitted on every fold, from running sums: the cost of one fit, however many folds there are."""

from collections.abc import Iterator, Sequence

import numpy as np

from outsample.data.panel import Grid
from outsample.problem.splits import Fold

_CELLS_AT_ONCE = 1 << 20
_COLLINEAR = 1e-12


def running_mean(target: Grid, folds: Sequence[Fold]) -> Grid:
    """For each test row, the mean of its fold's training rows that have a value. `target` may have columns."""
    first, stop = np.array([(fold.train[0], fold.train[-1] + 1) for fold in folds]).T
    sums, counts = (np.insert(np.cumsum(each, 0), 0, 0, 0) for each in (np.nan_to_num(target), np.isfinite(target)))
    means = (sums[stop] - sums[first]) / np.maximum(counts[stop] - counts[first], 1)
    return np.repeat(means, [len(fold.test) for fold in folds], axis=0)


def refitted_forecasts(values: Grid, target: Grid, folds: Sequence[Fold], *, fewest_complete: int = 0) -> Grid:
    """What `OLS` would forecast for each test row, given folds whose training rows are consecutive and move forward.

    With `fewest_complete`, rows that lack an input are left out in place of being filled in, and there is no forecast
    for such a row, nor before that many complete ones have been seen.
    """
    present, width = np.isfinite(values), values.shape[1]
    # Measuring from a value that occurs keeps a large level from swamping a small spread.
    shifted = np.where(present, values - values[present.argmax(axis=0), np.arange(width)].astype(float), 0)
    used = present.sum(axis=1) >= (width if fewest_complete else 0)
    rows = np.column_stack([shifted, present, np.nan_to_num(target), np.ones(len(values))]) * used[:, None]
    forecasts, step = [], max(_CELLS_AT_ONCE // rows.shape[1] ** 2, 1)
    sums = _training_sums(rows, folds)
    for first in range(0, len(folds), step):
        some = folds[first : first + step]
        moments = np.array([next(sums) for _ in some])
        means, slopes, levels = _solve(moments, width)
        test = np.concatenate([fold.test for fold in some])
        at = np.repeat(np.arange(len(some)), [len(fold.test) for fold in some])
        forecast = levels[at] + np.sum((shifted[test] - means[at]) * present[test] * slopes[at], axis=1)
        forecasts.append(np.where(used[test] & (moments[at, -1, -1] >= fewest_complete), forecast, np.nan))
    return np.concatenate(forecasts)


def _training_sums(rows: Grid, folds: Sequence[Fold]) -> Iterator[Grid]:
    """A rolling window is summed afresh, since taking rows away would leave their rounding behind."""
    first, stop, total = -1, 0, np.zeros((rows.shape[1],) * 2)
    for fold in folds:
        if fold.train[0] != first:
            first = stop = int(fold.train[0])
            total = np.zeros_like(total)
        added = rows[stop : (stop := int(fold.train[-1]) + 1)]
        total = total + added.T @ added
        yield total


def _solve(moments: Grid, width: int) -> tuple[Grid, Grid, Grid]:
    """For each fold: the inputs' means, which also fill their gaps, the slopes, and the target's mean."""
    x, seen = slice(width), slice(width, 2 * width)
    means = moments[:, x, -1] / np.maximum(moments[:, seen, -1], 1)
    levels = moments[:, -2, -1] / np.maximum(moments[:, -1, -1], 1)
    with_all = moments[:, x] - means[:, :, None] * moments[:, seen]
    gram = with_all[:, :, x] - with_all[:, :, seen] * means[:, None]
    squares = np.diagonal(gram, axis1=1, axis2=2)
    varies = squares > _COLLINEAR * np.diagonal(moments, axis1=1, axis2=2)[:, x]
    factor = 1 / np.sqrt(np.where(varies, squares, np.inf))
    inverse = np.linalg.pinv(gram * factor[:, :, None] * factor[:, None], rtol=_COLLINEAR, hermitian=True)
    return means, factor * np.einsum("fij,fj->fi", inverse, factor * with_all[:, :, -2]), levels
