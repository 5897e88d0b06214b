"""What trading asks of a broker. Shares are signed everywhere: a sale is negative."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, Protocol

from outsample.trading.sessions import Calendar, Kind

State = Literal["journalled", "working", "held", "unwanted", "filled", "cancelled", "rejected", "expired", "lost"]
LIVE: tuple[State, ...] = ("journalled", "working", "held", "unwanted")
"""The states of an order that may yet fill. A journalled one has not been seen at the broker."""


class BrokerInterruptedError(Exception):
    """The broker's answers cannot be trusted until a new connection has reconciled."""


@dataclass(frozen=True)
class Order:
    """An order as the journal knows it."""

    ref: str
    number: int
    """The id under which the broker takes it, and cancels it."""
    instrument: int
    ticker: str
    shares: int
    kind: Kind
    session: date
    due: datetime
    """It cannot fill earlier."""
    expires: datetime
    price: float
    """The price that sized it."""
    state: State = "journalled"
    note: str = ""
    filled: float = 0

    @property
    def remaining(self) -> float:
        return self.shares - self.filled if abs(self.filled) < abs(self.shares) else 0


@dataclass(frozen=True)
class Execution:
    id: str
    """Shared by an execution and its corrections."""
    revision: int
    ref: str
    instrument: int
    shares: float
    price: float
    commission: float | None


@dataclass(frozen=True)
class Listed:
    """An order as the broker lists it."""

    instrument: int
    state: State
    filled: float | None = None
    """Without sign, where the broker says."""


@dataclass(frozen=True)
class Snapshot:
    """The whole account, others' positions and orders included. Its executions may reach back only to midnight."""

    positions: Mapping[int, float]
    orders: Mapping[str, Listed]
    executions: Sequence[Execution]
    stocks: Mapping[int, str]
    """The symbols of those positions that are stocks."""


@dataclass(frozen=True)
class Quote:
    """None is unknown."""

    last: float | None = None
    previous_close: float | None = None
    shortable_shares: float | None = None


class Broker(Protocol):
    """Any call may raise `BrokerInterruptedError`."""

    @property
    def calendar(self) -> Calendar: ...

    def connected(self, last_number: int) -> AbstractContextManager[None]:
        """The other calls need this. `last_number` is the highest that the journal has used."""

    def now(self) -> datetime: ...

    def pause(self) -> None:
        """Give the broker a moment to catch up."""

    def look(self) -> Snapshot: ...

    def worth_dollars(self) -> float | None:
        """What the whole account would fetch. None if that is not known."""

    def identify(self, tickers: Collection[str]) -> dict[str, int]:
        """The lasting id of each ticker that names exactly one stock."""

    def quotes(self, instruments: Collection[int]) -> dict[int, Quote]: ...

    def new_number(self) -> int: ...

    def send(self, orders: Sequence[Order]) -> dict[str, str]:
        """Place the orders, and return by ref what was said of them. Only `look` tells whether they are working."""

    def cancel(self, orders: Sequence[Order]) -> set[str]:
        """Ask to cancel, and return the refs for which an answer came, be it that there is no such order."""

    def is_refusal(self, said: str) -> bool:
        """Whether an order that is not listed, and of which this was said, would only be refused again."""
