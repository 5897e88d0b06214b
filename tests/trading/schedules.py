"""Seeded fault schedules: two troubled sessions and a calm one, judged from the fake server's own books."""

import logging
import random
import re
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from unittest.mock import patch

from fake_tws import OPEN, FakeTws
from ib_async.client import Client
from trading_desk import PRICES, Strategy, book, stocks

from outsample.errors import InputError
from outsample.trading import interactive_brokers
from outsample.trading.desk import Desk
from outsample.trading.journal import Journal

DAYS = ("2024-06-03", "2024-06-04", "2024-06-05", "2024-06-06")
OUTSIDE = {"AAA": 700, "FFF": -50}
LINK_FAULTS = ("drop before", "drop after", "drop midway", 1100, 1101, 1102, 2110)
ORDER_FAULTS = (
    "reject", "false cancel", "part", "part then cancel", "hidden", "warning", "odd status", "id used",
    "drop before", "drop after",
)  # fmt: skip
_SHORT_TIMEOUT_S = 0.08


class Crash(BaseException):
    """Nothing catches it, and nothing is written or sent on its way out: it stands for the death of the process."""


@dataclass
class Record:
    faults: Counter = field(default_factory=Counter)
    orders: int = 0
    duplicates: list = field(default_factory=list)
    lost: list = field(default_factory=list)
    missed: list = field(default_factory=list)
    """Where the book was not reached, or something of others' was touched."""
    declarations: int = 0

    @property
    def failures(self):
        return [*self.duplicates, *self.lost, *self.missed]


class Schedule:
    def __init__(self, seed, tws, folder):
        self.random, self.tws, self.record = random.Random(seed), tws, Record()
        self.strategy = Strategy(tws, folder / "run")
        self.entry = self.random.choice(["next_close", "next_open"])
        for symbol, shares in OUTSIDE.items():
            tws.move(symbol, shares)
        self.theirs = tws.foreign_order("BBB", 10)
        tws.on_order = self.check_order

    def play(self):
        for number, day in enumerate(DAYS[1:]):
            troubled = day != DAYS[-1]
            self.choose_book(DAYS[number])
            self.tws.at(f"{day} {'15:00' if self.entry == 'next_close' else '09:00'}")
            for _ in range(self.random.randint(1, 2) if troubled else 0):
                self.troubled_run()
            # Now and then nobody notices the trouble before the auction.
            if not troubled or self.random.random() < 0.7:
                self.calmly(self.trade)
                self.check_book(day)
            self.auction(troubled)
            self.tws.at(f"{day} 18:00")
            if not troubled or self.random.random() < 0.5:
                self.calmly(self.strategy.reconcile)
            else:
                self.record.faults["fills unread at midnight"] += 1
        self.check_journal()

    def choose_book(self, day):
        names = self.random.sample(list(PRICES), 4)
        sides = [(1 if OUTSIDE[name] > 0 else -1) if name in OUTSIDE else self.random.choice([1, -1]) for name in names]
        self.target = {name: side * self.random.randint(2, 100) for name, side in zip(names, sides, strict=True)}
        weights = {name: shares * PRICES[name] / 1e5 for name, shares in self.target.items()}
        self.book = book(day, weights, entry=self.entry)

    def ours(self, symbol=None):
        return [each for each in self.tws.tickets if each is not self.theirs and symbol in (None, each.stock.symbol)]

    def owned(self, symbol):
        return self.tws.held().get(symbol, 0) - OUTSIDE.get(symbol, 0)

    def committed(self, symbol):
        return self.owned(symbol) + sum(each.shares - each.filled for each in self.ours(symbol) if each.status in OPEN)

    def check_order(self, ticket):
        """An order may only narrow the gap that is left to the target, with nothing else live in its name."""
        symbol = ticket.stock.symbol
        self.record.orders += 1
        gap = self.target.get(symbol, 0) - self.owned(symbol)
        repeated = any(each.ref == ticket.ref or each.status in OPEN for each in self.ours(symbol))
        if repeated or not min(gap, 0) <= ticket.shares <= max(gap, 0):
            self.record.duplicates.append(f"{ticket.ref}: {ticket.shares:+} on {self.committed(symbol)}")
        if not self.strategy.ask(f"SELECT 1 FROM orders WHERE ref = '{ticket.ref}'"):
            self.record.lost.append(f"{ticket.ref} arrived before it was journalled")

    def check_book(self, day):
        self.tws.idle()
        reached = {symbol: shares for symbol in PRICES if (shares := self.committed(symbol))}
        if reached != self.target:
            self.record.missed.append(f"{day}: {reached} for {self.target}")

    def check_journal(self):
        filled = dict(self.strategy.ask("SELECT ref, filled FROM progress"))
        self.record.lost += [f"{each.ref} is not in the journal" for each in self.ours() if each.ref not in filled]
        unsettled = self.strategy.ask("SELECT ref FROM orders WHERE state IN ('journalled', 'working', 'unwanted')")
        self.record.lost += [f"{ref} was never settled" for (ref,) in unsettled]
        owned = {symbol: shares for symbol in PRICES if (shares := self.owned(symbol))}
        if not self.strategy.reconcile().positions == owned == self.target:
            self.record.missed.append(f"the strategy ends with {owned} for {self.target}")
        if self.theirs.status not in OPEN:
            self.record.missed.append("another client's order was cancelled")

    def trade(self, **options):
        return self.strategy.trade(self.book, max_net=5, shared_account=True, **options)

    def troubled_run(self):
        draw, requests = self.random, Counter()
        faults = {("place", draw.randint(1, 5)): draw.choice(ORDER_FAULTS) for _ in range(draw.randint(0, 3))}
        for _ in range(draw.randint(0, 2)):
            request = draw.choice(
                [
                    "start",
                    "positions",
                    "open_orders",
                    "completed_orders",
                    "executions",
                    "contract",
                    "market_data",
                    "place",
                    "cancel",
                ]
            )
            faults[request, draw.randint(1, 3)] = draw.choice([*LINK_FAULTS, "stall"])
        if draw.random() < 0.5:
            faults[draw.choice(["positions", "executions"]), draw.randint(2, 3)] = "lag"
        if draw.random() < 0.2:
            faults["positions", draw.randint(1, 3)] = "stall"

        def fault(request, _):
            requests[request] += 1
            if name := faults.get((request, requests[request])):
                self.record.faults[
                    "timed-out position sync" if (request, name) == ("positions", "stall") else name
                ] += 1
            return name

        self.tws.fault = fault
        crash_at, copy_at = (draw.randint(1, 70) if draw.random() < chance else 0 for chance in (0.6, 0.2))
        with self.crashing(crash_at, copy_at), suppress(InputError):
            self.trade(timeout_seconds=_SHORT_TIMEOUT_S)
        self.tws.idle()
        self.tws.fault = lambda *_: None

    def second_copy(self):
        self.record.faults["second copy"] += 1
        try:
            self.trade()
        except InputError as error:
            if "Another copy of Outsample" in str(error):
                return
        self.record.duplicates.append("a second copy got past the lock")

    @contextmanager
    def crashing(self, crash_at, copy_at):
        """Die, or start a second copy, at one of the gaps before and after each commit and request to the broker."""
        steps = count(1)
        saving, send, thread = Journal.saving, Client.send, threading.current_thread()

        def step():
            number = next(steps) if threading.current_thread() is thread else None
            if number == copy_at:
                (copy := threading.Thread(target=self.second_copy)).start()
                copy.join()
            if number == crash_at:
                raise Crash

        @contextmanager
        def fatal_saving(journal):
            with saving(journal):
                yield
                step()
            step()

        def fatal_send(client, *fields):
            if fields[0] in (3, 4, 7, 16, 61, 99):
                step()
                send(client, *fields)
                step()
            else:
                send(client, *fields)

        try:
            with patch.object(Journal, "saving", fatal_saving), patch.object(Client, "send", fatal_send):
                yield
        except Crash:
            self.record.faults["crash"] += 1

    def calmly(self, command):
        try:
            command()
        except InputError as error:
            # Only a partial fill that nobody read before midnight may need a person, who has the statement.
            offered = dict(re.findall(r"filled that much: --owns (\w+)=(-?\d+)", str(error)))
            if not offered or any(int(shares) != self.owned(symbol) for symbol, shares in offered.items()):
                raise
            self.record.declarations += 1
            self.strategy.reconcile(owns=offered)
            command()

    def auction(self, troubled):
        tws = self.tws
        tws.idle()
        for ticket in self.ours():
            left = ticket.shares - ticket.filled
            if ticket.status not in OPEN:
                continue
            outcome = self.random.choice(["whole"] * 5 + ["pieces", "partial fill", "correction", "no fill"])
            outcome = outcome if troubled and abs(left) > 1 else "whole"
            self.record.faults[outcome] += outcome != "whole"
            if outcome != "no fill":
                trade = tws.fill(ticket, left if outcome == "whole" else int(left / 2))
            if outcome == "correction":
                tws.correct(trade, trade.shares, trade.price + 0.01)
            if outcome in ("pieces", "correction"):
                tws.fill(ticket)
            if ticket.status in OPEN:
                ticket.status = "Cancelled"


@contextmanager
def decoding_faults():
    """The library logs a message that it cannot decode, and carries on."""
    records, handler = [], logging.Handler(logging.ERROR)
    handler.emit = records.append
    logging.getLogger("ib_async.Decoder").addHandler(handler)
    try:
        yield records
    finally:
        logging.getLogger("ib_async.Decoder").removeHandler(handler)


def _without_guard(guard):
    name, listed = Desk.name, interactive_brokers._execution
    return {
        "withdrawing unheard orders": patch.object(
            interactive_brokers.InteractiveBrokers, "cancel", lambda _, orders: {each.ref for each in orders}
        ),
        "counting live orders": patch.object(Desk, "name", lambda *given: replace(name(*given), working=0)),
        "committing before sending": patch.object(Journal, "saving", lambda _: nullcontext()),
        "replacing corrected fills": patch.object(
            interactive_brokers, "_execution", lambda fill: replace(listed(fill), id=fill.execution.execId)
        ),
    }[guard]


GUARDS = {
    "withdrawing unheard orders": "duplicates",
    "counting live orders": "duplicates",
    "committing before sending": "lost",
    "replacing corrected fills": "missed",
}
"""Each with the kind of failure that it prevents."""


def play(seed, folder, without=None):
    """Run one schedule, if need be with one of the `GUARDS` switched off."""
    with ExitStack() as stack:
        tws, undecoded = stack.enter_context(FakeTws(stocks())), stack.enter_context(decoding_faults())
        # The library's limit of 45 requests a second has a test of its own.
        stack.enter_context(patch.object(Client, "MaxRequests", 0))
        stack.enter_context(patch.object(interactive_brokers.InteractiveBrokers, "pause", lambda _: None))
        if without:
            stack.enter_context(_without_guard(without))
        schedule = Schedule(seed, tws, folder)
        try:
            schedule.play()
        except InputError as error:
            schedule.record.missed.append(f"stopped: {error}")
    assert not undecoded, undecoded[0].getMessage()
    assert not tws.errors, tws.errors
    return schedule.record
