"""Two whole studies with no files and no network."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group
from rich.text import Text

import outsample
from outsample.display import Printable
from outsample.tasks.options import Saved

if TYPE_CHECKING:
    from outsample.results.result import Result

_VOLATILITY_FOLDER = "volatility"


class DemoOptions(Saved):
    """The demo takes no options of its own."""


@dataclass(frozen=True, eq=False, repr=False)
class Demo(Printable):
    """Both results. The ranking study is saved in the run folder, and the other in a folder within it."""

    volatility: "Result"
    rank: "Result"
    out: Path | None

    def __rich__(self) -> Group:
        # The command itself ends by naming the report in the run folder, which is the second study's.
        report = [Text(f"\nReport: {self.out / _VOLATILITY_FOLDER / 'report.html'}")] if self.out else []
        return Group(
            Text("1. Real data: how much will the S&P 500 move?\n", "bold underline"),
            self.volatility,
            *report,
            Text("\n2. A simulated market with a planted edge: which stocks beat the others?\n", "bold underline"),
            self.rank,
        )


def demo(**options: Any) -> Demo:
    """Forecast the S&P 500's volatility, and rank a simulated market whose planted edge decays to nothing.

    The index, from 1999 to 2018, is the sample that the arch package ships.
    """
    parsed = DemoOptions.parse(**options)
    ranked = outsample.rank(outsample.simulate_market(edge=0.1, decay=1.0), **dict(parsed))
    index = str(files("arch") / "data" / "sp500" / "sp500.csv.gz")
    inner = dict(parsed) | {"out": parsed.out and parsed.out / _VOLATILITY_FOLDER}
    return Demo(outsample.volatility(index, models="har_plus,boosting", **inner), ranked, parsed.out)
