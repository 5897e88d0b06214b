"""Interactive Brokers, through TWS or IB Gateway and the ib_async library.

The library's own order status is never used to call an order finished: it says `Cancelled` after any message that it
does not know to be a warning. An order is live for as long as the server lists it as open.
"""

import asyncio
import logging
import math
import re
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from outsample.data.tickers import ticker_key
from outsample.errors import InputError
from outsample.extras import require
from outsample.trading.broker import BrokerInterruptedError, Execution, Listed, Order, Quote, Snapshot, State
from outsample.trading.sessions import Calendar, new_york

_ORDER_TYPES = {"close": ("MOC", "DAY"), "open": ("MKT", "OPG"), "market": ("MKT", "DAY")}
_FINAL: dict[str, State] = {
    "Filled": "filled",
    "Cancelled": "cancelled",
    "ApiCancelled": "cancelled",
    "Inactive": "rejected",
}
_START_AGAIN = {103, 326, 1100, 1101, 1102, 2110}
"""The order id is used up, the client id is taken, or the link to Interactive Brokers was lost or is back."""
_NO_SUCH_CONTRACT = 200
_LAST_WORDS = {110, 113, _NO_SUCH_CONTRACT, 201, 202, 203, 321, 10243}
"""After these, no acknowledgement of the order is to be expected."""
_NOTICES = {399, 404, 10349}
_NO_DATA = {_NO_SUCH_CONTRACT, 354, 10089, 10168, 10197}
_DELAYED_UNLESS_SUBSCRIBED = 3
_SHORTABLE_TICKS, _NEEDS_LOCATE, _AVAILABLE = "236", 1.5, 2.5
_POLL_SECONDS = 0.002
_AT_ONCE = 20
"""Requests awaiting an answer: under both the 45 a second that the library sends and the 100 data lines."""
_UNSET = sys.float_info.max
"""What the library puts in a number that the server left empty."""
_US_EXCHANGES = {"NYSE", "NASDAQ", "ISLAND", "AMEX", "ARCA", "BATS", "IEX"}

_LOG = logging.getLogger("ib_async")
# Left without a handler, it would print a false "Canceled order" on the terminal.
_LOG.addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    client_id: int
    account: str
    timeout_seconds: float


class InteractiveBrokers:
    """US stocks in one account. `symbols` gives a ticker's symbol, or `SYMBOL@EXCHANGE`, where it differs."""

    def __init__(self, address: Address, symbols: Mapping[str, str]) -> None:
        self._library = require("ib_async", "Trading through Interactive Brokers")
        self._address, self._symbols = address, symbols

    @property
    def calendar(self) -> Calendar:
        return new_york(self.now().year)

    @contextmanager
    def connected(self, last_number: int) -> Iterator[None]:
        address, library = self._address, self._library
        self._ib = ib = library.IB()
        ib.RaiseRequestErrors, ib.RequestTimeout = True, address.timeout_seconds
        self._said: dict[int, tuple[int, str]] = {}
        self._heard: set[int] = set()
        self._numbers: dict[int, str] = {}
        self._spoiled = ""
        # The library's own handler makes a request on 1102, which would outlive this connection.
        ib.errorEvent.clear()
        ib.errorEvent += self._on_error
        ib.openOrderEvent += self._on_order
        ib.orderStatusEvent += self._on_status
        with _own_event_loop() as loop, ExitStack() as leaving:
            leaving.callback(self._disconnect)
            with self._talking():
                connecting = ib.connectAsync(
                    address.host,
                    address.port,
                    address.client_id,
                    timeout=address.timeout_seconds,
                    account=address.account,
                    raiseSyncErrors=True,
                    fetchFields=library.StartupFetch.POSITIONS,
                )
                attempt = loop.create_task(connecting)
                # Told that its client id is taken, the library would still wait out the timeout.
                while not (attempt.done() or self._spoiled):
                    ib.sleep(_POLL_SECONDS)
                if attempt.done():
                    attempt.result()
                self._check_link()
                self._check_account()
                # Requests and orders draw on one sequence, and an error names only the number.
                ib.client.updateReqId(last_number + 1)
                self._clock_ahead: timedelta = ib.reqCurrentTime() - datetime.now(UTC)
            yield

    def _disconnect(self) -> None:
        with suppress(OSError):
            self._ib.disconnect()

    def _check_account(self) -> None:
        if self._address.account not in (accounts := self._ib.managedAccounts()):
            raise InputError(
                f"The login on port {self._address.port} manages {', '.join(accounts)}, not {self._address.account}. "
                "Nothing was sent. Log in to that account, or correct --account or --port."
            )

    def now(self) -> datetime:
        """By the broker's clock, so that a wrong one here cannot miss a cut-off."""
        return datetime.now(UTC) + self._clock_ahead

    def pause(self) -> None:
        time.sleep(self._address.timeout_seconds / 10)

    def look(self) -> Snapshot:
        ib, account = self._ib, self._address.account
        with self._talking():
            # In this order, one that finishes meanwhile is in at least one list, and its fills in the next.
            working = ib.reqAllOpenOrders()
            finished = ib.reqCompletedOrders(apiOnly=False)
            ib.reqExecutions(self._library.ExecutionFilter(acctCode=account))
            positions = [each for each in ib.reqPositions() if each.account == account]
        self._numbers = {
            trade.order.orderId: trade.order.orderRef
            for trade in working
            if trade.order.clientId == self._address.client_id
        }
        orders = {trade.order.orderRef: _finished(trade) for trade in finished if trade.order.account == account}
        orders |= {trade.order.orderRef: _working(trade) for trade in working if trade.order.account == account}
        return Snapshot(
            {each.contract.conId: each.position for each in positions},
            orders,
            [_execution(fill) for fill in ib.fills() if fill.execution.acctNumber == account],
            {each.contract.conId: each.contract.symbol for each in positions if each.contract.secType == "STK"},
        )

    def worth_dollars(self) -> float | None:
        with self._talking():
            self._ib.reqAccountUpdatesMulti(self._address.account)
        values = {(each.tag, each.currency): each.value for each in self._ib.accountValues(self._address.account)}
        for (tag, currency), worth in values.items():
            # The account is valued in its base currency, of which a dollar buys this much.
            rate = "1" if currency == "USD" else values.get(("ExchangeRate", "USD"))
            if tag == "NetLiquidation" and worth and rate:
                return float(worth) / float(rate)
        return None

    def identify(self, tickers: Collection[str]) -> dict[str, int]:
        found = {}
        for group in _groups(list(tickers)):
            with self._talking():
                answers = self._ib.run(self._details(group), timeout=self._address.timeout_seconds)
                for ticker, answer in zip(group, answers, strict=True):
                    if isinstance(answer, BaseException):
                        if getattr(answer, "code", None) != _NO_SUCH_CONTRACT:
                            raise answer
                    elif instrument := _the_one([each.contract for each in answer]):
                        found[ticker] = instrument
        return found

    async def _details(self, tickers: Sequence[str]) -> list[Any]:
        requests = []
        for ticker in tickers:
            symbol, _, exchange = self._symbols.get(ticker, ticker).partition("@")
            stock = self._library.Stock(ticker_key(symbol).replace(".", " "), "SMART", "USD", primaryExchange=exchange)
            requests.append(self._ib.reqContractDetailsAsync(stock))
        return await asyncio.gather(*requests, return_exceptions=True)

    def quotes(self, instruments: Collection[int]) -> dict[int, Quote]:
        ib, quotes = self._ib, {}
        for group in _groups(list(instruments)):
            with self._talking():
                ib.reqMarketDataType(_DELAYED_UNLESS_SUBSCRIBED)
                tickers = [ib.reqMktData(self._contract(each), _SHORTABLE_TICKS) for each in group]
                self._wait(tickers, self._is_complete, share=0.2)
                for ticker in tickers:
                    quotes[ticker.contract.conId] = _quote(ticker)
                    ib.cancelMktData(ticker.contract)
        return quotes

    def _is_complete(self, ticker: Any) -> bool:
        code, _ = self._said.get(self._ib.wrapper.ticker2ReqId["mktData"][ticker], (0, ""))
        return code in _NO_DATA or not math.isnan(ticker.last + ticker.shortable + ticker.shortableShares)

    def new_number(self) -> int:
        with self._talking():
            return self._ib.client.getReqId()

    def send(self, orders: Sequence[Order]) -> dict[str, str]:
        with self._talking():
            self._ib.sleep(0)
            for order in orders:
                self._check_link()
                order_type, time_in_force = _ORDER_TYPES[order.kind]
                ticket = self._library.Order(
                    orderId=order.number,
                    action="BUY" if order.shares > 0 else "SELL",
                    totalQuantity=abs(order.shares),
                    orderType=order_type,
                    tif=time_in_force,
                    account=self._address.account,
                    orderRef=order.ref,
                )
                self._ib.placeOrder(self._contract(order.instrument), ticket)
            self._wait(orders, lambda order: order.number in self._heard)
        return {order.ref: "{}: {}".format(*self._said[order.number]) for order in orders if order.number in self._said}

    def cancel(self, orders: Sequence[Order]) -> set[str]:
        # A number that never reached the broker may since have gone to another program with this client id.
        ours = [order for order in orders if self._numbers.get(order.number, order.ref) == order.ref]
        for group in _groups(ours):
            with self._talking():
                self._check_link()
                for order in group:
                    self._said.pop(order.number, None)
                    self._ib.client.cancelOrder(order.number)
                self._wait(group, lambda order: order.number in self._said)
        return {order.ref for order in orders if order not in ours or order.number in self._said}

    def is_refusal(self, said: str) -> bool:
        return bool(said) and int(said.partition(":")[0]) not in _NOTICES

    def _contract(self, instrument: int) -> Any:
        return self._library.Contract(conId=instrument, exchange="SMART")

    def _wait(self, items: Sequence[Any], done: Callable[[Any], bool], share: float = 1) -> None:
        """Run the library's loop until all `items` are `done`, or for a share of the timeout."""
        deadline = time.monotonic() + share * self._address.timeout_seconds
        while time.monotonic() < deadline:
            self._check_link()
            if all(map(done, items)):
                return
            # `waitOnUpdate` misses an answer that is already in the socket, and then waits out its whole timeout.
            self._ib.sleep(_POLL_SECONDS)

    def _on_error(self, number: int, code: int, text: str, _contract: Any) -> None:
        if code in _START_AGAIN:
            self._spoiled = self._spoiled or f"{code}: {text}"
        elif number > 0:
            self._said[number] = code, " ".join(text.split())
            if code in _LAST_WORDS:
                self._heard.add(number)

    def _on_order(self, trade: Any) -> None:
        if trade.order.clientId == self._address.client_id:
            self._heard.add(trade.order.orderId)

    def _on_status(self, trade: Any) -> None:
        # Only a status from the server carries this id. One that the library made up does not.
        if trade.orderStatus.permId:
            self._on_order(trade)

    def _check_link(self) -> None:
        if self._spoiled or not self._ib.isConnected():
            raise ConnectionError("the connection dropped")

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
            self._check_link()
        except (OSError, self._library.RequestError) as error:
            cause = self._spoiled or re.sub(r"[\[\]']", "", str(error)) or "a request timed out"
            raise BrokerInterruptedError(f"{self._address.host}:{self._address.port}: {cause}") from error


@contextmanager
def _own_event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """Its end closes the socket, which frees the client id, and stops what a broken connection left running."""
    with asyncio.Runner() as runner:
        # Each abandoned request would print a traceback of the same disconnect.
        runner.get_loop().set_exception_handler(lambda _, context: _LOG.warning("%s", context))
        yield runner.get_loop()


def _groups(items: list[Any]) -> list[list[Any]]:
    return [items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE)]


def _the_one(contracts: Sequence[Any]) -> int | None:
    """A symbol in dollars can also name a foreign listing. If several remain, nothing is guessed."""
    ids = {each.conId for each in contracts}
    if len(ids) > 1:
        ids = {each.conId for each in contracts if each.primaryExchange in _US_EXCHANGES}
    return ids.pop() if len(ids) == 1 else None


def _working(trade: Any) -> Listed:
    held = "locate" in trade.orderStatus.whyHeld or trade.orderStatus.status == "Inactive"
    return Listed(trade.contract.conId, "held" if held else "working")


def _finished(trade: Any) -> Listed:
    filled = float(trade.order.filledQuantity)
    return Listed(
        trade.contract.conId, _FINAL.get(trade.orderStatus.status, "working"), filled if filled < _UNSET else None
    )


def _execution(fill: Any) -> Execution:
    execution, report = fill.execution, fill.commissionReport
    stem, dot, revision = execution.execId.rpartition(".")
    corrigible = dot and revision.isdigit()
    return Execution(
        stem if corrigible else execution.execId,
        int(revision) if corrigible else 0,
        execution.orderRef,
        fill.contract.conId,
        execution.shares if execution.side == "BOT" else -execution.shares,
        execution.price,
        report.commission if report.execId and report.commission < _UNSET else None,
    )


def _quote(ticker: Any) -> Quote:
    shortable: float | None = None
    if ticker.shortable > _AVAILABLE:
        shortable = ticker.shortableShares if ticker.shortableShares > 0 else math.inf
    elif not math.isnan(ticker.shortable):
        shortable = math.inf if ticker.shortable > _NEEDS_LOCATE else 0
    last, close = (price if price > 0 else None for price in (ticker.last, ticker.close))
    return Quote(last, close, shortable)
