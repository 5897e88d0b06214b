"""How scores become a book, and what it costs to run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from outsample.data.settings import DataSource
from outsample.options import Options, Several
from outsample.problem.timing import Timing


class CostOptions(Options):
    """Trading and its costs"""

    entry: Timing = Field(
        "next_close", description="When a signal is traded. same_close reproduces papers and cannot be traded."
    )
    cost_bps: float = Field(5, ge=0, description="Commission on each unit traded, in basis points.")
    spread_bps: float = Field(0, ge=0, description="Bid-ask spread in basis points; each trade pays half.")
    spreads: DataSource = Field(
        None, description="A file of ticker, spread_bps and optionally date; other names pay --spread-bps."
    )
    borrow_bps: float = Field(25, ge=0, description="Fee on shorts, in basis points a year.")
    borrow_fees: DataSource = Field(
        None, description="A file of ticker, borrow_bps and optionally date; other names pay --borrow-bps."
    )
    capital: float = Field(
        0, ge=0, description="Money on each side, in the prices' currency, for market impact; 0 for no impact."
    )
    impact: float = Field(
        1, gt=0, description="Impact of trading one period's whole volume, in units of that period's volatility."
    )


class BookOptions(CostOptions):
    """The book"""

    horizon: int = Field(1, ge=1, le=10_000, description="Periods that each signal is held, in overlapping tranches.")
    book: Literal["top", "quantile", "score"] = Field(
        "top", description="Hold the --top names a side, a --quantile of them, or all in proportion to their score."
    )
    top: int = Field(10, ge=1, le=1_000_000, description="Names on each side of the top book.")
    quantile: float = Field(0.1, gt=0, le=0.5, description="Share of the names on each side of the quantile book.")
    long_only: bool = Field(False, description="Hold no shorts, and compare with the equal-weight universe.")
    neutral: Several[Literal["sector", "beta"]] = Field(
        (), description="Take no view on sector (needs dated --sectors), on beta, or on either: sector,beta."
    )
    sectors: DataSource = Field(
        None, description="A file of ticker, sector and, for a sector-neutral book, the date each label was known."
    )
    rebalance: int = Field(1, ge=1, le=10_000, description="Periods between trades.")
    smoothing: float = Field(
        0, ge=0, le=10_000, description="Half-life, in periods, of a moving average of each name's rank; 0 for none."
    )
    buffer: float = Field(
        0, ge=0, le=10_000, description="How far a held name may slip: with 1, a top-10 name stays while in the top 20."
    )
    cost_aware: bool = Field(
        False, description="Choose rebalance, smoothing and buffer for each fold from earlier net returns."
    )

    @model_validator(mode="after")
    def _refuse_books_that_cannot_be_built(self) -> Self:
        if "sector" in self.neutral and self.sectors is None:
            raise ValueError("--neutral sector needs --sectors, a file of date, ticker and sector.")
        if "beta" in self.neutral and self.long_only:
            raise ValueError("--neutral beta balances longs against shorts. Drop it, or drop --long-only.")
        if self.book == "score" and self.buffer:
            raise ValueError("--buffer keeps names in a top or quantile book. With --book score, use --smoothing.")
        return self

    @property
    def names_needed(self) -> int:
        """The fewest ranked names that fill the book. On a date with fewer, it holds what there is."""
        return (self.top if self.book == "top" else 1) * (1 if self.long_only else 2)
