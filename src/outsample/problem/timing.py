"""When a signal is traded."""

from typing import Literal

Timing = Literal["next_close", "next_open", "same_close"]


def entry_lag(timing: Timing) -> int:
    """How many dates after its signal a position is opened."""
    return 0 if timing == "same_close" else 1


def incomplete_dates(timing: Timing, horizon: int = 1) -> int:
    """How many of the last signal dates have no complete return over `horizon` periods."""
    return entry_lag(timing) + horizon
