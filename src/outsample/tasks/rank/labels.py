"""What models learn about the return that a position really earns."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Grid, Mask
from outsample.data.spans import row_medians
from outsample.features.cross_section import rank_rows
from outsample.problem.holding import HoldingReturns


def labels_of(held: HoldingReturns, rows: Mask, names: Iterable[str]) -> dict[str, NDArray[np.float32]]:
    """Each named label, for the cells of `rows`; NaN where there is none."""
    # Only outcomes known on schedule set a date's median or mean: one that waits out a gap would bring its future in.
    peers = np.where(rows & held.on_time, held.returns, np.float32("nan"))
    counts = np.count_nonzero(~np.isnan(peers), axis=1)[:, None]

    def label(name: str) -> Grid:
        if name == "median":
            lead = held.returns - row_medians(peers)[:, None]
            return np.where(np.isnan(lead), lead, lead > 0)
        if name == "excess":
            # A running sum adds in ticker order whatever the width, so a later listing cannot change the rounding.
            totals = np.nancumsum(peers, axis=1, dtype=np.float64)[:, -1:]
            return held.returns - totals / np.where(counts, counts, np.nan)
        if name == "rank":
            return (rank_rows(peers) - 0.5) / np.maximum(counts, 1) - 0.5
        return held.returns

    return {name: label(name)[rows].astype(np.float32, copy=False) for name in names}
