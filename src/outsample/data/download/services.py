"""Everything outside this process that a download touches, and the patience to deal with it."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Protocol, TypeVar

import polars as pl

from outsample.errors import InputError

T = TypeVar("T")

_WAITS_AFTER_A_FAULT_S = (1, 3, 9)
_WAITS_WHEN_THROTTLED_S = (15, 60, 180)
_LONGEST_WAIT_S = 300


class Unavailable(Exception):
    """The service failed in a way that may pass, and that says nothing about the thing asked for."""


class Throttled(Unavailable):
    """The service wants fewer requests."""

    def __init__(self, reason: str = "too many requests", wait_s: float = 0) -> None:
        super().__init__(reason)
        self.wait_s = wait_s


class Absent(Exception):
    """The service answered, and has nothing under that name."""


class Quotes(Protocol):
    """A source of prices. Each method raises `Unavailable` rather than return something partial."""

    name: str

    def history(self, symbol: str, start: date | None, stop: date) -> pl.DataFrame:
        """Daily bars before `stop`: date, open, high, low, close, adj_close, volume. Raises `Absent` if none."""

    def check_service(self) -> None:
        """Ask for a symbol that certainly exists, and raise `Throttled` if even that is said not to."""

    def chain(self, symbol: str) -> pl.DataFrame:
        """The present quotes of every listed option. Raises `Absent` if none."""


@dataclass(frozen=True)
class Services:
    """The real services by default. Tests put loopback servers and fakes here."""

    members: str = "https://raw.githubusercontent.com/fja05680/sp500/master/sp500_ticker_start_end.csv"
    treasury: str = (
        "https://home.treasury.gov/resource-center/data-chart-center/interest-rates/daily-treasury-rates.csv/"
        "{name}/all?type=daily_treasury_yield_curve&field_tdr_date_value={name}&page&_format=csv"
    )
    fred: str = "https://fred.stlouisfed.org/graph/fredgraph.csv?id={name}"
    french: str = "https://mba.tuck.dartmouth.edu/pages/faculty/ken.french/ftp/{name}_CSV.zip"
    vix: str = "https://cdn.cboe.com/api/global/us_indices/daily_prices/VIX_History.csv"
    quotes: Quotes | None = None
    """Yahoo Finance unless given."""
    sleep: Callable[[float], None] = time.sleep
    today: Callable[[], date] = lambda: datetime.now(UTC).date()
    """In UTC, where a new day begins only after every exchange has closed the last."""

    def patiently(self, subject: str, ask: Callable[[], T]) -> T:
        """Ask again after ever longer waits, and at last tell the user how to go on."""
        attempt = 0
        while True:
            try:
                return ask()
            except Unavailable as fault:
                waits = _WAITS_WHEN_THROTTLED_S if isinstance(fault, Throttled) else _WAITS_AFTER_A_FAULT_S
                if attempt == len(waits):
                    raise InputError(
                        f"Could not download {subject}: {fault}. What arrived so far is kept: run the same command "
                        "later to resume."
                    ) from None
                wait_s: float = waits[attempt]
                if isinstance(fault, Throttled):
                    wait_s = min(max(wait_s, fault.wait_s), _LONGEST_WAIT_S)
                    print(f"Throttled on {subject}; waiting {wait_s:.0f} s.", file=sys.stderr)
                self.sleep(wait_s)
                attempt += 1
