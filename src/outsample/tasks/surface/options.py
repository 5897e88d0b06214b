"""The options of `surface`, and of `implied`, which queries a fitted one."""

from datetime import date
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, TypeAdapter, model_validator

from outsample.data.chains.options import ChainOptions
from outsample.data.settings import DataSource
from outsample.judging.ledger.options import LedgerOptions
from outsample.options import Day, Options, Several
from outsample.tasks.options import TaskOptions

MOST_QUERIES = 1_000_000


def _listed(value: Any) -> Any:
    """From Python, one value stands for a list of one, and an array for a list."""
    if isinstance(value, str):
        return value
    return list(value) if hasattr(value, "__len__") else [value]


def _day_or_days(value: Any) -> date | float:
    try:
        days = float(str(value).lower().removesuffix("d"))
    except ValueError:
        try:
            return TypeAdapter(Day).validate_python(value)
        except ValueError:
            raise ValueError("write a date as YYYY-MM-DD, or a number of days") from None
    if not 0 < days <= 36_500:
        raise ValueError("a number of days must be above 0 and within 100 years; write a date as YYYY-MM-DD")
    return days


class QueryOptions(Options):
    """Where to read the surface"""

    strike: Annotated[Several[PositiveFloat], BeforeValidator(_listed)] = Field(
        (), description="Strikes to give the volatility and prices at; by default each expiry's forward."
    )
    expiry: Annotated[Several[Annotated[Any, BeforeValidator(_day_or_days)]], BeforeValidator(_listed)] = Field(
        (), description="Dates, or numbers of days, listed or not; by default the chain's own expiries."
    )

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if len(self.strike) * len(self.expiry) > MOST_QUERIES:
            raise ValueError(f"Every strike is read at every expiry, and the limit is {MOST_QUERIES:,}. Ask for fewer.")
        return self


class SurfaceOptions(TaskOptions, QueryOptions, LedgerOptions, ChainOptions):
    """Volatility surface"""

    task: ClassVar[str] = "surface"
    positional: ClassVar[tuple[str, ...]] = ("chain",)

    chain: DataSource = Field(description="An option chain: a Cboe download, yfinance's columns or a plain table.")
    metric: Literal["rmse", "rmse_all"] = Field(
        "rmse", description="What decides: the error on quotes of 7 days and 0.05 delta or more, or on all of them."
    )
    holdout: float = Field(0.2, ge=0.05, le=0.5, description="The share of each expiry's strikes that is held out.")

    @model_validator(mode="after")
    def _undated(self) -> Self:
        for name in ("start", "end", "seal", "open_seal"):
            if getattr(self, name):
                raise ValueError(
                    f"--{name.replace('_', '-')} does not apply: a chain is one moment's quotes, with no dates to "
                    "score. To choose the day of a file that has several, use --as-of."
                )
        return self


class ImpliedOptions(QueryOptions):
    """The surface"""

    positional: ClassVar[tuple[str, ...]] = ("run",)

    run: DataSource = Field(description="The folder of a `surface` run.")
    entry: Literal["spline", "svi"] | None = Field(None, description="Which surface; by default the more accurate.")
