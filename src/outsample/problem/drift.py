"""Whether the rows being scored still look like those that trained."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

LARGE_SHIFT = 0.25
"""The usual line in credit scoring; 0.1 is called moderate."""
_BINS = 10


def stability(trained: NDArray[Any], scored: NDArray[Any], *, categories: bool = False) -> tuple[float, bool]:
    """The population stability index of one column, and whether it is both large and beyond chance at 0.1%.

    The bins are tenths of the training values, or their commonest categories and the rest, with one for gaps.
    """
    present = trained[~np.isnan(trained)]
    if categories:
        values, counts = np.unique(present, return_counts=True)
        common = np.sort(values[np.argsort(-counts, kind="stable")[:_BINS]])
        places = [np.where(np.isin(each, common), np.searchsorted(common, each), _BINS) for each in (trained, scored)]
    else:
        edges = np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower") if len(present) else present
        places = [np.searchsorted(edges, each) for each in (trained, scored)]
    by_bin = np.array(
        [
            np.bincount(np.where(np.isnan(each), _BINS + 1, place), minlength=_BINS + 2)
            for each, place in zip((trained, scored), places, strict=True)
        ]
    )
    # Half a row keeps an empty bin's logarithm finite.
    filled = np.maximum(by_bin[:, by_bin.any(axis=0)], 0.5)
    before, after = filled / filled.sum(axis=1, keepdims=True)
    index = float(np.sum((after - before) * np.log(after / before)))
    by_chance = chdtri(max(len(before) - 1, 1), 1e-3) * (1 / len(trained) + 1 / len(scored))
    return index, bool(index > max(LARGE_SHIFT, by_chance))
