"""The options of `allocate`."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from outsample.data.settings import DataSource, ReadOptions
from outsample.judging.ledger.options import LedgerOptions
from outsample.options import Day, flag
from outsample.portfolio.options import CostOptions
from outsample.tasks.options import TaskOptions

WINDOWS = {"intraday": (500, 63), "daily": (500, 63), "weekly": (156, 13), "monthly": (60, 3)}
"""The default periods to estimate from, and between trades."""


class AllocateOptions(TaskOptions, CostOptions, LedgerOptions, ReadOptions):
    """Allocation"""

    task: ClassVar[str] = "allocate"
    positional: ClassVar[tuple[str, ...]] = ("prices",)

    prices: DataSource = Field(description="A price file, or several, or a folder, glob or zip of them.")
    covariance: Literal["shrinkage", "factors", "sample"] = Field(
        "shrinkage", description="Correlations by Ledoit-Wolf shrinkage, from principal components, or as measured."
    )
    components: int | None = Field(None, ge=1, le=100, description="Factors for --covariance factors; 3 by default.")
    expected: DataSource = Field(
        None,
        description="Expected returns from a `rank` run's folder, or from a file of date, ticker and score. By default "
        "they are past means.",
    )
    expected_entry: str | None = Field(
        None, description="Which entry or column of --expected to use; by default its ensemble, or else its first."
    )
    expected_ic: float | None = Field(
        None, gt=0, le=1, description="The correlation assumed between --expected scores and returns; 0.05 by default."
    )
    target_return: float | None = Field(
        None, description="What target_return aims for a year, as 0.08 for 8%; by default what equal weights expect."
    )
    min_weight: float = Field(0, ge=-10, lt=1, description="The least weight of an asset. Below 0 allows short sales.")
    max_weight: float = Field(1, gt=0, le=10, description="The greatest weight of an asset, as 0.1 for 10%.")
    metric: Literal["net_sharpe", "net_mean", "volatility"] = Field(
        "net_sharpe", description="What decides the verdict."
    )
    train: int | None = Field(
        None, ge=5, description="Returns behind each estimate: 500 days, 156 weeks, 60 months or half of a short file."
    )
    trade: int | None = Field(None, ge=1, description="Periods between trades: 63 days, 13 weeks or 3 months.")
    window: Literal["rolling", "expanding"] = Field("rolling", description="Whether estimates keep all earlier data.")
    split: Day | None = Field(
        None, description="Choose weights once, on data through this date, and trade back to them."
    )

    @model_validator(mode="after")
    def _refuse_what_cannot_apply(self) -> Self:
        if self.min_weight >= self.max_weight:
            raise ValueError("--min-weight must be below --max-weight.")
        if self.max_weight > 1 and self.min_weight >= 0:
            raise ValueError("--max-weight is a fraction, and only short sales let it pass 1. Write 5% as 0.05.")
        if self.components and self.covariance != "factors":
            raise ValueError("--components is for --covariance factors. Add that, or drop it.")
        for name in ("expected_entry", "expected_ic") if self.expected is None else ():
            if getattr(self, name) is not None:
                raise ValueError(f"{flag(name)} needs --expected, a `rank` run or a file of scores.")
        if self.split and self.window == "expanding":
            raise ValueError("--split trains once, so --window cannot apply. Drop one of them.")
        return self
