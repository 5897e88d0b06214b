"""The least that a forecast may be."""

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Grid

_CALMEST_ONE_IN = 100
_MOST_DATES = 1000


def floors(month: Grid, year_bars: int) -> NDArray[np.float32]:
    """For each asset, half the first percentile of its monthly volatility, from training dates by assets.

    Under a year of history may be all crisis, so such an asset's floor is at most the typical one.
    """
    # Windows of neighbouring dates are nearly the same, so an even sample gives the percentile.
    step = -(-len(month) // _MOST_DATES)
    ordered = np.sort(np.ascontiguousarray(month[::step].T))
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    own = ordered[np.arange(len(ordered)), counts // _CALMEST_ONE_IN] / 2
    return np.where(counts * step >= year_bars, own, np.fmin(own, np.nanmedian(own))).astype(np.float32)
