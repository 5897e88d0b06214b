"""What an expression can read from a panel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.data.panel import Frequency, Panel
from outsample.features.graph import grid

GAP_BARS: dict[Frequency, int] = {"intraday": 5, "daily": 5, "weekly": 2, "monthly": 1}
"""How many missing bars in a row a lag looks across."""

FIELDS = ("open", "high", "low", "close", "volume", "returns", "dollar_volume", "traded_close")

CLOSE = grid("panel", "close")
MEMBER = grid("panel", "member")
BAR_NUMBER = grid("bar_number")


def why_absent(field: str, panel: Panel) -> str | None:
    """Why this panel cannot supply one of `FIELDS`, with the remedy; None if it can."""
    if field == "traded_close" and not panel.as_traded:
        return (
            "These prices are not known to be as traded, and the level of an adjusted price reveals later splits. "
            "Use a ratio of prices, or dollar_volume."
        )
    column = "volume" if field == "dollar_volume" else field
    if column in ("open", "high", "low", "volume") and getattr(panel, column) is None:
        return f"The prices have no {column} column. Add one, or leave this feature out."
    return None


def read_grid(key: tuple[str, ...], panel: Panel) -> NDArray[Any]:
    """The values behind a `graph.grid` node."""
    if key == BAR_NUMBER.settings:
        return np.broadcast_to(np.arange(len(panel.dates), dtype=np.float64)[:, None], panel.shape)
    place, name = key
    return getattr(panel, name) if place == "panel" else panel.characteristics[name]
