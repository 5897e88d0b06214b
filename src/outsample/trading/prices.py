"""The prices that shares really trade at. A panel's own are adjusted, and would size orders wrongly."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from outsample.data.panel import Grid, Panel
from outsample.data.tickers import match_tickers
from outsample.trading.sessions import Kind, as_day

_VOLUME_BARS = 20
_SESSIONS_IN_A_BAR = {"daily": 1, "weekly": 5, "monthly": 21}


@dataclass(frozen=True, eq=False)
class Prices:
    panel: Panel

    @property
    def day(self) -> date:
        return as_day(self.panel.dates[-1])

    @property
    def is_index(self) -> bool:
        """Whether the data has only returns, so that its levels say nothing of what a share costs."""
        return self.panel.quoted_close is None and "index" in self.panel.source.understood.get("adjustment", "")

    @property
    def quoted(self) -> Grid:
        return self.panel.close if self.panel.quoted_close is None else self.panel.quoted_close

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {ticker: column for column, ticker in enumerate(self.panel.tickers)}

    def column(self, ticker: str) -> int | None:
        if ticker not in self._columns:
            self._columns[ticker] = int(match_tickers([ticker], self.panel.tickers)[0])
        return None if self._columns[ticker] < 0 else self._columns[ticker]

    def row(self, day: date) -> int:
        """The first bar on or after `day`; one past the end if there is none."""
        return int(np.searchsorted(self.panel.dates, np.datetime64(day)))

    def at(self, ticker: str, row: int = -1, kind: Kind = "close") -> float | None:
        """The price of a share at a bar's close or open. A market order gets the open, where the data has opens."""
        column = self.column(ticker)
        if column is None:
            return None
        price = float(self.quoted[row, column])
        if kind == "open" or (kind == "market" and self.panel.open is not None):
            opening = np.nan if self.panel.open is None else self.panel.open[row, column]
            price *= float(opening / self.panel.close[row, column])
        return price if price > 0 else None

    def money_traded(self, ticker: str) -> float | None:
        """The median over recent bars, per session. Unlike a count of shares, it is the same across a split."""
        column = self.column(ticker)
        if column is None or self.panel.volume is None or self.is_index:
            return None
        money = self.quoted[-_VOLUME_BARS:, column] * self.panel.volume[-_VOLUME_BARS:, column]
        money = money[~np.isnan(money)]
        return float(np.median(money)) / _SESSIONS_IN_A_BAR[self.panel.frequency] if len(money) else None
