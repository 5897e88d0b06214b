"""The options of `hedge`."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from outsample.data.settings import DataSource, ReadOptions
from outsample.judging.ledger.options import LedgerOptions
from outsample.options import Day
from outsample.tasks.options import TaskOptions

FEWEST_EPISODES = 100
_MOST_PATH_BARS = 30_000_000


class HedgeOptions(TaskOptions, LedgerOptions, ReadOptions):
    """Hedging"""

    task: ClassVar[str] = "hedge"
    positional: ClassVar[tuple[str, ...]] = ("prices",)

    prices: DataSource = Field(description="Prices of the option's underlying.")
    ticker: str | None = Field(None, description="Which series to use, where the file has several.")
    vix: DataSource = Field(
        None, description="A file of its implied volatility, such as the VIX. By default, trailing volatility serves."
    )
    vix_lag_days: int = Field(
        0, ge=0, le=366, description="Calendar days until a VIX close counts as known: 1 if your market closes first."
    )
    option: Literal["call", "put"] = Field("call", description="The European option that is sold at every bar.")
    moneyness: float = Field(1, ge=0.5, le=2, description="Its strike, as a multiple of the price at the sale.")
    horizon: int = Field(21, ge=2, le=504, description="Its life, in bars. The hedge may trade at each close.")
    cost_bps: float = Field(5, ge=0, le=1000, description="The cost of each unit of the underlying traded.")
    metric: Literal["cvar", "rms_pnl"] = Field(
        "cvar",
        description="What is minimised and decides: the mean loss in the worst 5% of episodes, or the root mean "
        "square of the total P&L.",
    )
    paths: Literal["resampled", "simulated"] = Field(
        "resampled", description="Training paths: earlier weeks put end to end, or lognormal at earlier volatilities."
    )
    n_paths: int = Field(30_000, ge=500, description="How many training paths are made.")
    split: Day | None = Field(None, description="Train through this date, freeze, and score every later one.")
    train: int | None = Field(
        None,
        ge=FEWEST_EPISODES,
        description="Bars in the first training window, or in each rolling one: 2,520, or half of a shorter file.",
    )
    trade: int | None = Field(None, ge=1, description="Bars between refits; by default 2,520.")
    window: Literal["rolling", "expanding"] = Field("expanding", description="Whether training keeps all earlier data.")

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.n_paths * self.horizon > _MOST_PATH_BARS:
            raise ValueError(f"--n-paths times --horizon is over {_MOST_PATH_BARS:,}, the limit. Use fewer paths.")
        if self.vix_lag_days and self.vix is None:
            raise ValueError("--vix-lag-days has nothing to delay. Give the index with --vix.")
        if self.split and (self.train or self.trade or self.window == "rolling"):
            raise ValueError("--split trains once, on all that came before. Drop it, or --train, --trade and --window.")
        if self.split and any(day and day <= self.split for day in (self.start, self.end)):
            raise ValueError(f"Only dates after --split {self.split} are scored. Choose a later --start and --end.")
        return self
