"""The options of `volatility`, with their defaults for each frequency."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from outsample.data.settings import DataSource, ReadOptions
from outsample.judging.ledger.options import LedgerOptions
from outsample.options import Day
from outsample.tasks.frame.windows import first_window
from outsample.tasks.options import TaskOptions

Measure = Literal["returns", "range", "realised"]
Units = Literal["variance", "percent_squared", "volatility", "percent"]


class Windows(NamedTuple):
    """Defaults in bars."""

    horizon: int
    train: int
    trade: int
    har: tuple[int, int, int]
    """The short, middle and long window of the HAR model."""
    year: int
    lookback: int


_DAILY = Windows(horizon=10, train=750, trade=250, har=(1, 5, 22), year=250, lookback=40)
WINDOWS = {
    "intraday": _DAILY,
    "daily": _DAILY,
    "weekly": Windows(horizon=4, train=260, trade=52, har=(1, 4, 13), year=52, lookback=26),
    "monthly": Windows(horizon=3, train=120, trade=12, har=(1, 3, 12), year=36, lookback=24),
}
_SLOWER_WITH_NETWORKS = 5


def _american(value: Any) -> Any:
    return "realised" if str(value).lower() == "realized" else value


class VolatilityOptions(TaskOptions, LedgerOptions, ReadOptions):
    """Volatility"""

    task: ClassVar[str] = "volatility"
    positional: ClassVar[tuple[str, ...]] = ("prices",)

    prices: DataSource = Field(description="Prices or realised variances of one series, or of a panel.")
    measure: Annotated[Measure | None, BeforeValidator(_american)] = Field(
        None,
        description="What volatility is measured from: close-to-close returns, the high-low range, or the file's "
        "realised variance, which is the default where there is one.",
    )
    realised: str | None = Field(
        None, description="The column of realised variance; rv5, rv and realised_variance are found unasked."
    )
    realised_units: Units = Field(
        "variance", description="How that column writes a bar that moved 1%: 0.0001, 1 (squared), 0.01 or 1."
    )
    vix: DataSource = Field(None, description="A file of an implied volatility index, such as the VIX.")
    vix_lag_days: int = Field(
        0, ge=0, le=366, description="Calendar days until a VIX close counts as known: 1 if your market closes first."
    )
    inputs: Literal["plain", "all"] | None = Field(
        None,
        description="What models read: past volatility alone, as HAR does, or all that har_plus reads, which makes "
        "har_plus a baseline. The default is plain, or all with --vix.",
    )
    horizon: int | None = Field(
        None, ge=1, le=2520, description="Bars ahead whose volatility is forecast: 10 days, 4 weeks or 3 months."
    )
    lookback: int | None = Field(
        None, ge=2, le=1000, description="Bars that lstm and transformer read: 40 days, 26 weeks or 24 months."
    )
    metric: Literal["qlike", "rmse"] = Field("qlike", description="What decides the verdict.")
    split: Day | None = Field(None, description="Train through this date, freeze, and score every later one.")
    train: int | None = Field(
        None,
        ge=30,
        description="Bars in the first training window, or in each rolling one: 750 days, 260 weeks or 120 months, "
        "and fewer in a short file. With --split, all unless given.",
    )
    trade: int | None = Field(
        None, ge=1, description="Bars between refits: 250 days, 52 weeks or 12 months; five times that with a network."
    )
    window: Literal["rolling", "expanding"] = Field("expanding", description="Whether training keeps all earlier data.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.realised and self.measure not in (None, "realised"):
            raise ValueError(f"--measure {self.measure} does not use the column that --realised names. Drop one.")
        if self.vix_lag_days and self.vix is None:
            raise ValueError("--vix-lag-days has nothing to delay. Give the index with --vix.")
        if self.split is None:
            return self
        if self.trade:
            raise ValueError("--split trains once and freezes, so there is no refit for --trade to space. Drop one.")
        if self.window == "rolling" and not self.train:
            raise ValueError("With --split, --window rolling needs the window's length. Give --train.")
        for name, day in (("--start", self.start), ("--end", self.end)):
            if day and day <= self.split:
                raise ValueError(f"{name} {day} is not after --split {self.split}, and only later dates are scored.")
        return self

    def resolved(self, frequency: str, *, networks: bool, dates: int, **found: Any) -> Self:
        """With every default that depends on the data filled in, those `found` too. What the user set stands."""
        windows = WINDOWS[frequency]
        trade = windows.trade * (_SLOWER_WITH_NETWORKS if networks else 1)
        defaults = {
            "inputs": "plain" if self.vix is None else "all",
            "horizon": windows.horizon,
            "lookback": windows.lookback,
            **({} if self.split else {"train": first_window(windows.train, windows.trade, dates), "trade": trade}),
            **found,
        }
        return self.model_copy(update={name: each for name, each in defaults.items() if getattr(self, name) is None})
