"""Yahoo Finance through yfinance, with its failures sorted into those that pass and those that do not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import polars as pl

from outsample.data.download.services import Absent, Throttled, Unavailable
from outsample.extras import require

_ALWAYS_LISTED = "SPY"
_BAR_COLUMNS = ("Open", "High", "Low", "Close", "Adj Close", "Volume")
_QUOTE_COLUMNS = {
    "strike": "strike",
    "bid": "bid",
    "ask": "ask",
    "last": "lastPrice",
    "volume": "volume",
    "open_interest": "openInterest",
}


def yahoo_symbol(ticker: str) -> str:
    """BRK.B is BRK-B at Yahoo, while the .L of VOD.L names an exchange and stays."""
    return re.sub(r"[./ ]([A-C])$", r"-\1", ticker.upper())


class Yahoo:
    """One request a symbol: `yfinance.download` hides failures, so that throttled and delisted look alike."""

    def __init__(self) -> None:
        self._yfinance = require("yfinance", "Downloading")
        self.name = f"Yahoo Finance through yfinance {self._yfinance.__version__}"

    def history(self, symbol: str, start: date | None, stop: date) -> pl.DataFrame:
        since = {"start": str(start)} if start else {"period": "max"}
        with self._ticker(symbol) as ticker:
            bars = ticker.history(**since, end=str(stop), auto_adjust=False, actions=False)
            if bars.empty:
                raise Absent
            # The index is in the exchange's zone; in UTC, Tokyo's bars would fall on the day before.
            days = bars.index.tz_localize(None).to_numpy().astype("datetime64[D]")
            values = {name.lower().replace(" ", "_"): _numbers(bars[name]) for name in _BAR_COLUMNS}
        return pl.DataFrame({"date": days, **values}, nan_to_null=True)

    def check_service(self) -> None:
        try:
            with self._ticker(_ALWAYS_LISTED) as ticker:
                if ticker.history(period="5d").empty:
                    raise Absent
        except Absent:
            raise Throttled(f"it has no prices even for {_ALWAYS_LISTED}, so it is refusing requests") from None

    def chain(self, symbol: str) -> pl.DataFrame:
        sides = []
        with self._ticker(symbol) as ticker:
            for expiry in ticker.options:
                calls, puts, underlying = ticker.option_chain(expiry)
                if underlying is None:
                    raise Unavailable(f"the options expiring on {expiry} are listed and were not sent")
                sides += [_side(calls, "call", expiry, underlying), _side(puts, "put", expiry, underlying)]
        if not sum(map(len, sides)):
            raise Absent
        return pl.concat(sides)

    @contextmanager
    def _ticker(self, symbol: str) -> Iterator[Any]:
        yfinance, errors = self._yfinance, self._yfinance.exceptions
        hidden, yfinance.config.debug.hide_exceptions = yfinance.config.debug.hide_exceptions, False
        try:
            yield yfinance.Ticker(yahoo_symbol(symbol))
        except errors.YFRateLimitError:
            raise Throttled from None
        except errors.YFTickerMissingError:
            raise Absent from None
        # Network faults are OSErrors; the rest is how yfinance meets a web page or a reply of another shape.
        except (errors.YFException, OSError, ValueError, LookupError, TypeError) as error:
            if getattr(getattr(error, "response", None), "status_code", None) == 404:
                raise Absent from None
            raise Unavailable(f"{type(error).__name__}: {error}") from None
        finally:
            yfinance.config.debug.hide_exceptions = hidden
            # yfinance remembers replies, failed ones too, and would answer a second attempt from memory.
            yfinance.data.YfData.cache_get.cache_clear()


def _numbers(column: Any) -> np.ndarray:
    return column.to_numpy(dtype=float, na_value=np.nan)


def _side(quotes: Any, kind: str, expiry: str, underlying: dict[str, Any]) -> pl.DataFrame:
    # Yahoo's own implied volatility is left behind: it is computed from stale trades and empty quotes too.
    numbers = pl.DataFrame(
        {ours: _numbers(quotes[theirs]) for ours, theirs in _QUOTE_COLUMNS.items()}, nan_to_null=True
    )
    seconds = underlying.get("regularMarketTime")
    return numbers.select(
        pl.lit(datetime.fromtimestamp(seconds, UTC) if seconds else datetime.now(UTC)).alias("quote_time"),
        pl.lit(underlying.get("regularMarketPrice"), pl.Float64).alias("underlying_price"),
        pl.Series("contract", quotes["contractSymbol"].tolist(), pl.String),
        pl.lit(date.fromisoformat(expiry)).alias("expiry"),
        pl.lit(kind).alias("type"),
        pl.all(),
    )
