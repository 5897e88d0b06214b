"""The value that a reader of the news would have had on each date."""

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Dates
from outsample.data.spans import Positions


class Releases:
    """Rows of a table in the order in which they came out, ready to spread any of its columns over a calendar.

    Rows must be sorted by asset, then by publication, then by the period they describe.
    """

    def __init__(self, dates: Dates, assets: int, asset: Positions, period: Dates, public: Dates, stale_days: int):
        self._dates, self._assets, self._asset = len(dates), assets, asset
        self.first_row = np.searchsorted(dates, public, side="right")
        """The first bar dated after each row came out."""
        self._expiry = np.searchsorted(dates, public + np.timedelta64(stale_days, "D"), side="right")
        # One rising scale for all assets, so that a single running maximum finds each one's latest period.
        periods, position = np.unique(period, return_inverse=True)
        self._recency = asset * len(periods) + position

    def spread(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Dates by assets. A revision counts from its own publication, and only if no later period is out by then."""
        rows = np.flatnonzero(np.isfinite(values))
        recency = self._recency[rows]
        rows = rows[recency == np.maximum.accumulate(recency)]
        offset = self._asset[rows] * self._dates
        start, stop = offset + self.first_row[rows], offset + self._expiry[rows]
        stop[:-1] = np.minimum(stop[:-1], start[1:])
        # Asset after asset, the timeline alternates between stretches with no value and with one.
        edges = np.r_[0, np.column_stack([start, stop]).ravel(), self._dates * self._assets]
        stretches = np.full(len(edges) - 1, np.nan, np.float32)
        stretches[1::2] = values[rows]
        return np.ascontiguousarray(np.repeat(stretches, np.diff(edges)).reshape(self._assets, self._dates).T)
