"""What a ranking study would hold next: the link between `predict` and `trade`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from outsample.data.panel import Panel
from outsample.judging.judgement import Verdict

MOST_LATE_SESSIONS = {"daily": 0, "weekly": 1, "monthly": 5}
"""By how much a book may miss the study's own trade, and still count as that trade."""


@dataclass(frozen=True, eq=False)
class TargetBook:
    """The book that the backtest would trade to on the signal of `date`."""

    date: np.datetime64
    """The last bar that the signal used."""
    weights: Mapping[str, float]
    """By ticker, a signed fraction of one side's capital. A name that is absent is not held."""
    rebalances: bool
    """False on a date when the study's book is left to drift."""
    entry: Literal["next_close", "next_open", "same_close"]
    model: str
    verdict: Verdict | None
    """None for a baseline."""
    tradeable: bool
    simulated: bool
    cost_bps: float
    """The cost that the study assumed on each unit traded."""
    panel: Panel
    """The data as of `date`."""

    @property
    def frequency(self) -> str:
        return self.panel.frequency
