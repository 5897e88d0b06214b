"""A broker with no account behind it. Its clock is the data's last bar, and it fills at the data's own prices."""

import math
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path

import numpy as np

from outsample.errors import InputError
from outsample.trading.broker import Execution, Listed, Order, Quote, Snapshot
from outsample.trading.prices import Prices
from outsample.trading.reconciliation import simple_ratio
from outsample.trading.sessions import SETTLING, Calendar
from outsample.trading.store import exclusively

_SCHEMA = """
CREATE TABLE stocks (
    instrument INTEGER PRIMARY KEY, ticker TEXT NOT NULL UNIQUE, shares INTEGER NOT NULL DEFAULT 0, day TEXT, price REAL
);
CREATE TABLE orders (
    number INTEGER PRIMARY KEY, ref TEXT NOT NULL, instrument INTEGER NOT NULL REFERENCES stocks,
    shares INTEGER NOT NULL, kind TEXT NOT NULL, session TEXT NOT NULL, state TEXT NOT NULL, price REAL, commission REAL
);
CREATE INDEX orders_by_session ON orders (session);
CREATE TABLE clock (day TEXT NOT NULL);
"""
_SMALLEST_SPLIT = 1.2
"""A smaller gap between the adjusted and the quoted move is taken for dividends."""
_BARS_UNTIL_DELISTED = 10


class PaperBroker:
    """Every order fills whole, pays `cost_bps`, and can be a short. A name with no bar that day does not trade."""

    def __init__(self, path: Path, prices: Prices, cost_bps: float) -> None:
        self._path, self._prices, self._cost_bps = path, prices, cost_bps
        self.calendar = Calendar.of_bars(prices.panel)

    @contextmanager
    def connected(self, last_number: int) -> Iterator[None]:
        with exclusively(self._path, _SCHEMA) as self._database:
            used = self._database.execute("SELECT max(number) FROM orders").fetchone()[0]
            self._number: int = max(last_number, used or 0)
            with self._database:
                self._advance()
            yield

    def now(self) -> datetime:
        return self.calendar.closes[len(self._prices.panel.dates) - 1] + SETTLING

    def pause(self) -> None:
        """Nothing here lags."""

    def look(self) -> Snapshot:
        rows = self._database.execute(
            "SELECT * FROM orders WHERE session IN (SELECT DISTINCT session FROM orders ORDER BY session DESC LIMIT 2)"
        ).fetchall()
        held = self._database.execute("SELECT * FROM stocks WHERE shares").fetchall()
        return Snapshot(
            {row["instrument"]: row["shares"] for row in held},
            {row["ref"]: Listed(row["instrument"], row["state"]) for row in rows},
            [
                Execution(row["ref"], 1, row["ref"], row["instrument"], row["shares"], row["price"], row["commission"])
                for row in rows
                if row["state"] == "filled"
            ],
            {row["instrument"]: row["ticker"] for row in held},
        )

    def worth_dollars(self) -> None:
        """It lends whatever is asked."""

    def identify(self, tickers: Collection[str]) -> dict[str, int]:
        known = {ticker for ticker in tickers if self._prices.column(ticker) is not None}
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO stocks (ticker) VALUES (?)", zip(sorted(known)))
        return {
            row[0]: row[1] for row in self._database.execute("SELECT ticker, instrument FROM stocks") if row[0] in known
        }

    def quotes(self, instruments: Collection[int]) -> dict[int, Quote]:
        tickers = dict(map(tuple, self._database.execute("SELECT instrument, ticker FROM stocks")))
        return {each: Quote(self._prices.at(tickers[each]), shortable_shares=math.inf) for each in instruments}

    def new_number(self) -> int:
        self._number += 1
        return self._number

    def send(self, orders: Sequence[Order]) -> dict[str, str]:
        with self._database:
            for order in orders:
                self._database.execute(
                    "INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, 'working', NULL, NULL)",
                    (order.number, order.ref, order.instrument, order.shares, order.kind, str(order.session)),
                )
                self._remember_price(order.instrument, order.ticker)
        return {}

    def cancel(self, orders: Sequence[Order]) -> set[str]:
        refs = {order.ref for order in orders}
        with self._database:
            query = "UPDATE orders SET state = 'cancelled' WHERE ref = ? AND state = 'working'"
            self._database.executemany(query, zip(refs))
        return refs

    def is_refusal(self, said: str) -> bool:
        return False

    def _advance(self) -> None:
        """Run the market up to the last bar: fills first, in the shares that they were ordered in, then splits."""
        database, today = self._database, str(self._prices.day)
        reached = database.execute("SELECT max(day) FROM clock").fetchone()[0] or ""
        if today < reached:
            raise InputError(
                f"The data ends on {today}, and the paper account has already reached {reached}. Give data that runs "
                f"at least that far, or start another paper account with --journal FOLDER."
            )
        due = database.execute(
            """SELECT number, orders.shares, kind, session, instrument, ticker, stocks.shares AS held, day, stocks.price
            FROM orders JOIN stocks USING (instrument) WHERE state = 'working' AND session <= ?""",
            (today,),
        )
        for order in due.fetchall():
            self._fill(order)
        for stock in database.execute("SELECT * FROM stocks WHERE shares").fetchall():
            if self._prices.at(stock["ticker"]):
                shares = math.trunc(round(stock["shares"] * self._split(stock, -1), 6))
                database.execute("UPDATE stocks SET shares = ? WHERE instrument = ?", (shares, stock["instrument"]))
                self._remember_price(stock["instrument"], stock["ticker"])
        if today > reached and database.execute("SELECT 1 FROM orders").fetchone():
            database.execute("INSERT INTO clock VALUES (?)", (today,))

    def _fill(self, order: sqlite3.Row) -> None:
        row = self._prices.row(date.fromisoformat(order["session"]))
        price = self._prices.at(order["ticker"], row, order["kind"])
        if price:
            price *= self._split(order, row)
        elif order["shares"] == -order["held"]:
            price = self._final_price(order, row)
        if price is None:
            self._database.execute("UPDATE orders SET state = 'cancelled' WHERE number = ?", (order["number"],))
            return
        self._database.execute(
            "UPDATE orders SET state = 'filled', price = ?, commission = ? WHERE number = ?",
            (price, abs(order["shares"]) * price * self._cost_bps / 10_000, order["number"]),
        )
        query = "UPDATE stocks SET shares = shares + ? WHERE instrument = ?"
        self._database.execute(query, (order["shares"], order["instrument"]))

    def _final_price(self, stock: sqlite3.Row, row: int) -> float | None:
        """What a holder gets once prices have ended, as in the backtest. None while it may be only a gap."""
        panel, column = self._prices.panel, self._prices.column(stock["ticker"])
        bars = np.flatnonzero(panel.has_bar[: row + 1, column]) if column is not None else np.empty(0)
        if not len(bars):
            gone = row - self._prices.row(date.fromisoformat(stock["day"]))
            return stock["price"] if gone >= _BARS_UNTIL_DELISTED else None
        last = int(bars[-1])
        change = np.nan if panel.delisting_return is None or last == row else panel.delisting_return[last + 1, column]
        if np.isnan(change) and row - last < _BARS_UNTIL_DELISTED:
            return None
        return float(self._prices.quoted[last, column] * self._split(stock, last) * (1 + np.nan_to_num(change)))

    def _split(self, stock: sqlite3.Row, row: int) -> float:
        """The shares at bar `row` for each one at the remembered price, whether or not the file restates its past."""
        if stock["day"] is None:
            return 1
        panel, column = self._prices.panel, self._prices.column(stock["ticker"])
        then = self._prices.row(date.fromisoformat(stock["day"]))
        growth = panel.close[row, column] / panel.close[then, column]
        ratio = float(growth * stock["price"] / self._prices.quoted[row, column])
        return float(simple_ratio(ratio)) if max(ratio, 1 / ratio) >= _SMALLEST_SPLIT else 1

    def _remember_price(self, instrument: int, ticker: str) -> None:
        if price := self._prices.at(ticker):
            row = (str(self._prices.day), price, instrument)
            self._database.execute("UPDATE stocks SET day = ?, price = ? WHERE instrument = ?", row)
