"""The options that say what is studied, and on which folds."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from outsample.data.settings import DataSource, ReadOptions
from outsample.judging.ledger.options import LedgerOptions
from outsample.options import Day, Several, flag
from outsample.tasks.options import TaskOptions


class MovesOptions(TaskOptions, LedgerOptions, ReadOptions):
    """The data and its folds"""

    positional: ClassVar[tuple[str, ...]] = ("data",)

    data: DataSource = Field(description="A yield curve, prices, returns or any table: a file, several, or a folder.")
    kind: Literal["curve", "prices", "returns", "levels", "table"] | None = Field(
        None,
        description="What the data holds; by default the columns tell. A curve and other levels are studied by their "
        "changes, prices by their returns, and returns and tables as they stand.",
    )
    series: Several[str] = Field((), description="Study only these tenors, tickers or columns: 2Y,10Y or 'DGS*'.")
    exclude: Several[str] = Field((), description="Leave out these tenors, tickers or columns.")
    train: int | None = Field(
        None, ge=5, description="Dates in each training window; by default some years, or half of a short file."
    )
    trade: int | None = Field(None, ge=1, description="Dates between refits.")
    window: Literal["rolling", "expanding"] | None = Field(
        None, description="Whether training keeps all earlier data; by default it rolls."
    )
    split: Day | None = Field(None, description="Train once, through this date, and score everything after it.")
    folds: int | None = Field(
        None, ge=2, le=100, description="Shuffled folds, for a table with no dates; 5 by default."
    )

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        for name in ("trade", "window", "folds") if self.split else ():
            if getattr(self, name) is not None:
                raise ValueError(f"--split trains once, so {flag(name)} cannot apply. Drop one of them.")
        if self.split and self.end and self.end <= self.split:
            raise ValueError(f"--end {self.end} leaves nothing to score after --split {self.split}. Move one of them.")
        return self
