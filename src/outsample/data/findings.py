"""What reading and checking a data set turned up."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One kind of oddity, what was done about it, and where it occurs."""

    kind: str
    """A stable snake_case name, such as `zero_price`."""
    message: str
    """One or two plain sentences: what was seen and how it is treated."""
    count: int = 1
    places: tuple[str, ...] = ()
    """Where to look, worst first, such as `RAD 2000-01-03 +2,023%`."""
    severity: Literal["note", "warning"] = "warning"
