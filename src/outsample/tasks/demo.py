"""A whole study with no files and no network."""

from typing import TYPE_CHECKING, Any

import outsample
from outsample.tasks.options import Saved

if TYPE_CHECKING:
    from outsample.results.result import Result


class DemoOptions(Saved):
    """The demo takes no options of its own."""


def demo(**options: Any) -> "Result":
    """Rank a simulated market with listings, delistings and a planted edge that decays to nothing."""
    market = outsample.simulate_market(edge=0.1, decay=1.0)
    return outsample.rank(market, **dict(DemoOptions.parse(**options)))
