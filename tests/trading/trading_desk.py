"""Small books, and the three commands aimed at a fake TWS."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fake_tws import PATIENCE_SECONDS, FakeTws, Stock

from outsample.data.panel import Panel, Source
from outsample.tasks.target_book import TargetBook
from outsample.trading.commands import flatten, reconcile, trade_book
from outsample.trading.options import TradeOptions

PRICES = {"AAA": 100.0, "BBB": 50.0, "CCC": 20.0, "DDD": 200.0, "EEE": 10.0, "FFF": 40.0}
WEIGHTS = {"AAA": 0.3, "BBB": 0.2, "CCC": -0.3, "DDD": -0.2}
SHARES = {"AAA": 300, "BBB": 400, "CCC": -1500, "DDD": -100}
"""What `WEIGHTS` of 100,000 buy at `PRICES`."""


def stocks():
    return [Stock(number, symbol, price) for number, (symbol, price) in enumerate(PRICES.items(), 101)]


def flat_panel(day, prices=PRICES, volume=1e7, **changes):
    """Thirty weekdays up to `day`, at prices that never move."""
    dates = np.busday_offset(np.datetime64(day), np.arange(-29, 1))
    close = np.tile(np.array(list(prices.values()), float), (30, 1))
    grids = {"dates": dates, "close": close, "open": close, "volume": np.full(close.shape, volume)}
    return Panel(tickers=tuple(prices), member=close > 0, source=Source("test prices"), **grids | changes)


def book(day="2024-06-03", weights=WEIGHTS, panel=None, **changes):
    panel = panel or flat_panel(day)
    terms = {"rebalances": True, "entry": "next_close", "model": "forest", "verdict": "beats", "tradeable": True}
    return TargetBook(
        panel.dates[-1], weights, simulated=changes.pop("simulated", False), cost_bps=5, panel=panel, **terms | changes
    )


@dataclass
class Strategy:
    """Every command carries the fake's own port."""

    tws: FakeTws
    run: Path

    def _aimed(self, options):
        aim = {"run": self.run, "account": self.tws.accounts[0], "timeout_seconds": PATIENCE_SECONDS}
        return aim | options | {"host": "127.0.0.1", "port": self.tws.port}

    def trade(self, target=None, **options):
        return trade_book(target or book(), TradeOptions.parse(**self._aimed({"capital": 1e5, "send": True} | options)))

    def flatten(self, **options):
        return flatten(**self._aimed({"send": True} | options))

    def reconcile(self, **options):
        return reconcile(**self._aimed(options))

    def ask(self, query):
        """Read the journal as any SQLite client would."""
        with closing(sqlite3.connect(self.run / "trading" / f"{self.tws.accounts[0]}.sqlite")) as journal:
            return journal.execute(query).fetchall()
