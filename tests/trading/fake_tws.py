"""A stand-in for TWS that speaks version 178 of the wire protocol on a loopback port of its own.

Its messages follow ib_async's decoder and its behaviour follows the API's documentation. It proves our logic, and
nothing of what Interactive Brokers really does.
"""

import socket
import socketserver
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from zoneinfo import ZoneInfo

NEW_YORK = ZoneInfo("America/New_York")
REQUESTS = {
    1: "market_data", 2: "cancel_market_data", 3: "place", 4: "cancel", 7: "executions", 9: "contract",
    16: "open_orders", 49: "time", 59: "market_data_type", 61: "positions", 71: "start", 76: "values",
    99: "completed_orders",
}  # fmt: skip
OPEN = ("PreSubmitted", "Submitted", "PendingCancel", "WarnState")
PATIENCE_SECONDS = 60
"""For an answer that is sure to come. No test waits it out."""


@dataclass
class Stock:
    con_id: int
    symbol: str
    price: float
    shortable: float | None = 3
    shortable_shares: int = 1_000_000
    exchange: str = "NYSE"
    quoted: bool = True


@dataclass
class Ticket:
    number: int
    client: int
    stock: Stock
    shares: int
    type: str
    tif: str
    account: str
    ref: str
    perm_id: int
    status: str = "PreSubmitted"
    filled: int = 0
    why_held: str = ""
    listed: bool = True
    """False while it waits inside TWS, and for a finished one after midnight."""


@dataclass
class Trade:
    id: str
    ticket: Ticket
    shares: int
    price: float


class HangUpError(Exception):
    pass


class FakeTws:
    """`fault(request, fields)` may name a fault for each request as it arrives; see `_Session.answer` and `place`."""

    def __init__(self, stocks, accounts=("DU111",)):
        self.stocks, self.accounts = list(stocks), list(accounts)
        self.now = datetime(2024, 6, 4, 15, tzinfo=NEW_YORK)
        self.positions, self.tickets, self.trades, self.received, self.errors = {}, [], [], [], []
        self.last_number, self.clients, self.serial = {}, {}, count(1000)
        self.values = {("NetLiquidation", "USD"): 1e6}
        self.fault = lambda request, fields: None
        self.on_order = lambda ticket: None
        self.changed = threading.Condition()
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Session)
        self._server.daemon_threads, self._server.tws = True, self
        self.port = self._server.server_address[1]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def at(self, moment):
        """Set the clock, in New York. Passing midnight hides executions and finished orders, as IB Gateway does."""
        self.idle()
        then, self.now = self.now, datetime.fromisoformat(moment).replace(tzinfo=NEW_YORK)
        if self.now.date() > then.date():
            self.trades.clear()
            for ticket in self.tickets:
                ticket.listed &= ticket.status in OPEN

    def idle(self):
        """Wait until all that clients wrote before they left has been read."""
        with self.changed:
            assert self.changed.wait_for(lambda: not self.clients, PATIENCE_SECONDS)

    def stock(self, symbol):
        return next(each for each in self.stocks if each.symbol == symbol)

    def held(self, account=None):
        account = account or self.accounts[0]
        return {symbol: shares for (owner, _, symbol), shares in self.positions.items() if owner == account and shares}

    def move(self, symbol, shares, account=None):
        """Change a position by no order of the client's."""
        key = account or self.accounts[0], self.stock(symbol).con_id, symbol
        self.positions[key] = self.positions.get(key, 0) + shares

    def working(self):
        return [ticket for ticket in self.tickets if ticket.status in OPEN]

    def foreign_order(self, symbol, shares, client=7, number=1, ref="theirs"):
        ticket = Ticket(
            number, client, self.stock(symbol), shares, "LMT", "GTC", self.accounts[0], ref, next(self.serial)
        )
        self.tickets.append(ticket)
        return ticket

    def fill(self, ticket, shares=None, price=None):
        shares = ticket.shares - ticket.filled if shares is None else shares
        trade = Trade(f"0001.{next(self.serial):x}.01.01", ticket, shares, price or ticket.stock.price)
        self.trades.append(trade)
        self.move(ticket.stock.symbol, shares, ticket.account)
        ticket.filled += shares
        ticket.listed = True
        if ticket.filled == ticket.shares:
            ticket.status = "Filled"
        return trade

    def correct(self, trade, shares, price):
        self.trades.append(Trade(f"{trade.id[:-2]}02", trade.ticket, shares, price))
        self.move(trade.ticket.stock.symbol, shares - trade.shares, trade.ticket.account)
        trade.ticket.filled += shares - trade.shares

    def auction(self):
        """Fill every market order, but for shorts that were never located."""
        self.idle()
        for ticket in self.working():
            if ticket.why_held:
                ticket.status = "Cancelled"
            elif ticket.type != "LMT":
                self.fill(ticket)


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.tws, self.client, self.out = self.server.tws, None, []
        try:
            with suppress(OSError, HangUpError):
                if self.rfile.read(4) == b"API\0":
                    assert self.read() == "v157..178"
                    self.say(178, "20240604 15:00:00 EST")
                    while True:
                        self.flush()
                        self.answer(self.read().split("\0")[:-1])
        except Exception as error:
            self.tws.errors.append(error)
        with self.tws.changed:
            if self.tws.clients.get(self.client) is self:
                del self.tws.clients[self.client]
            self.tws.changed.notify_all()
        with suppress(OSError):
            self.flush()
            self.connection.shutdown(socket.SHUT_RDWR)

    def read(self):
        if len(prefix := self.rfile.read(4)) < 4:
            raise HangUpError
        return self.rfile.read(struct.unpack(">I", prefix)[0]).decode()

    def say(self, *fields):
        text = "".join(f"{field}\0" for field in fields).encode()
        self.out.append(struct.pack(">I", len(text)) + text)

    def flush(self):
        data, self.out = b"".join(self.out), []
        # What a client wrote before it left is still acted on.
        with suppress(OSError):
            self.connection.sendall(data)

    def error(self, number, code, text):
        self.say(4, 2, number, code, text, "")

    def answer(self, fields):
        request = REQUESTS[int(fields[0])]
        self.tws.received.append((request, fields, time.monotonic()))
        fault = self.tws.fault(request, fields)
        if fault == "drop before":
            raise HangUpError
        if fault in (1100, 1101, 1102, 2110):
            self.error(-1, fault, "Connectivity between IB and TWS has changed.")
            if fault in (1100, 2110) and request == "positions":
                return self.say(62, 1)
        if fault == "lag" and self.tws.trades:
            return self.lagging(request, fields)
        if fault == "stall":
            return None
        with self.tws.changed:
            self.place(fields, fault) if request == "place" else getattr(self, request)(fields)
        if fault == "drop after":
            self.out.clear()
            raise HangUpError
        if fault == "drop midway":
            self.out = [b"".join(self.out)[: sum(map(len, self.out)) // 2]]
            raise HangUpError
        return None

    def lagging(self, request, fields):
        """Answer as if the last execution had not yet happened."""
        trade = self.tws.trades.pop()
        self.tws.move(trade.ticket.stock.symbol, -trade.shares)
        getattr(self, request)(fields)
        self.tws.move(trade.ticket.stock.symbol, trade.shares)
        self.tws.trades.append(trade)

    def start(self, fields):
        tws, client = self.tws, int(fields[2])
        # One of our own connections is on its way out, however slowly. Anything else stands for another program.
        tws.changed.wait_for(lambda: not isinstance(tws.clients.get(client), _Session), PATIENCE_SECONDS)
        if client in tws.clients:
            self.error(-1, 326, "Unable to connect as the client id is already in use.")
            raise HangUpError
        self.client, tws.clients[client] = client, self
        self.say(15, 1, ",".join(tws.accounts))
        self.say(9, 1, tws.last_number.get(client, 0) + 1)
        for code in (2104, 2106, 2158, 2107, 2108):
            self.error(-1, code, "Market data farm connection is OK")

    def time(self, _):
        self.say(49, 1, int(self.tws.now.timestamp()))

    def positions(self, _):
        for (account, con_id, symbol), shares in self.tws.positions.items():
            self.say(61, 3, account, *_contract(Stock(con_id, symbol, 0)), shares, 1.0)
        self.say(62, 1)

    def values(self, fields):
        for (tag, currency), value in self.tws.values.items():
            self.say(73, 1, fields[2], fields[3], "", tag, value, currency)
        self.say(74, 1, fields[2])

    def contract(self, fields):
        number, symbol, exchange = fields[2], fields[4], fields[11]
        found = [each for each in self.tws.stocks if each.symbol == symbol and exchange in ("", each.exchange)]
        if not found:
            return self.error(number, 200, "No security definition has been found for the request")
        for each in found:
            self.say(
                10, number, symbol, "STK", "", 0, "", "SMART", "USD", symbol, symbol, symbol, each.con_id, 0.01,
                "", "", "", 1, 0, symbol, each.exchange, *_blank(9), 0, *_blank(9),
            )  # fmt: skip
        return self.say(52, 1, number)

    def market_data_type(self, _):
        pass

    cancel_market_data = market_data_type

    def market_data(self, fields):
        number, stock = fields[2], self.by_id(fields[3])
        assert fields[16] == "236"
        if not stock.quoted:
            return self.error(number, 354, "Requested market data is not subscribed.")
        self.error(number, 10167, "Displaying delayed market data.")
        self.say(1, 6, number, 68, stock.price, 100, 0)
        if stock.shortable is not None:
            self.say(45, 6, number, 46, stock.shortable)
            self.say(2, 6, number, 89, stock.shortable_shares)
        return None

    def by_id(self, con_id):
        return next(each for each in self.tws.stocks if each.con_id == int(con_id))

    def place(self, fields, fault):
        tws, number = self.tws, int(fields[1])
        side, quantity, order_type, tif, account, ref = (fields[at] for at in (16, 17, 18, 21, 23, 26))
        assert side in ("BUY", "SELL")
        assert (order_type, tif) in (("MOC", "DAY"), ("MKT", "OPG"), ("MKT", "DAY"))
        assert account in tws.accounts
        assert int(quantity) > 0
        if fault == "id used":
            tws.last_number[self.client] = number + 500
        if number <= tws.last_number.get(self.client, 0):
            return self.error(number, 103, "Duplicate order id")
        tws.last_number[self.client] = number
        if fault == "read only":
            return self.error(number, 321, "Error validating request: the API is in Read-Only mode.")
        shares = int(quantity) if side == "BUY" else -int(quantity)
        ticket = Ticket(
            number, self.client, self.by_id(fields[2]), shares, order_type, tif, account, ref, next(tws.serial)
        )
        tws.on_order(ticket)
        tws.tickets.append(ticket)
        if fault == "hidden":
            ticket.listed = False
        elif fault == "reject":
            ticket.status = "Inactive"
            self.error(number, 201, "Order rejected - reason: [bold]insufficient margin")
        else:
            self.accept(ticket, fault)
        return None

    def accept(self, ticket, fault):
        if fault == "false cancel":
            self.error(ticket.number, 10349, "Order TIF was set to DAY based on order preset.")
        elif fault == "locate":
            ticket.why_held = "locate"
            self.error(ticket.number, 404, "Shares for this order are not immediately available for short sale.")
        elif fault == "odd status":
            ticket.status = "WarnState"
        self.show(ticket)
        if fault == "false cancel":
            self.error(ticket.number, 10349, "Order TIF was set to DAY based on order preset.")
        elif fault == "warning":
            self.error(ticket.number, 399, "Your order will not be placed at the exchange until the open.")
        elif fault in ("part", "part then cancel") and abs(ticket.shares) > 1:
            self.execution(-1, self.tws.fill(ticket, int(ticket.shares / 2)))
        if fault == "part then cancel":
            self.cancel([4, 1, ticket.number])

    def cancel(self, fields):
        number = int(fields[2])
        ticket = next((each for each in self.tws.tickets if (each.client, each.number) == (self.client, number)), None)
        if ticket is None:
            self.error(number, 10147, f"OrderId {number} that needs to be cancelled is not found.")
        elif ticket.status not in OPEN or (ticket.type == "MOC" and self.tws.now.strftime("%H:%M") in _TOO_LATE):
            self.error(number, 10148, f"OrderId {number} that needs to be cancelled cannot be cancelled.")
        else:
            ticket.status = "Cancelled"
            self.error(number, 202, "Order Canceled - reason:")

    def open_orders(self, _):
        for ticket in self.tws.working():
            if ticket.listed:
                self.show(ticket)
        self.say(53, 1)

    def show(self, ticket):
        self.say(
            5, ticket.number, *_terms(ticket), ticket.client, ticket.perm_id, *_blank(8 + 29 + 7), 0, 0, 0,
            *_blank(3 + 1 + 4), 0, *_blank(3), ticket.status, *_blank(16), 0, *_blank(16 + 3 + 5),
        )  # fmt: skip
        done = abs(ticket.filled)
        left = abs(ticket.shares) - done
        self.say(
            3, ticket.number, ticket.status, done, left, 0, ticket.perm_id, 0, 0, ticket.client, ticket.why_held, 0
        )

    def completed_orders(self, _):
        for ticket in self.tws.tickets:
            if ticket.listed and ticket.status not in OPEN:
                self.say(
                    101, *_terms(ticket), ticket.perm_id, *_blank(7 + 23 + 5), 0, 0, 0, *_blank(3 + 1 + 3), 0,
                    *_blank(2), ticket.status, *_blank(2), 0, *_blank(6), abs(ticket.filled), *_blank(8 + 5),
                )  # fmt: skip
        self.say(102)

    def executions(self, fields):
        for trade in self.tws.trades:
            self.execution(fields[2], trade)
        self.say(55, 1, fields[2])

    def execution(self, number, trade):
        ticket, when = trade.ticket, f"{self.tws.now:%Y%m%d %H:%M:%S} America/New_York"
        self.say(
            11, number, ticket.number, *_contract(ticket.stock), trade.id, when, ticket.account, "NYSE",
            "BOT" if ticket.shares > 0 else "SLD", abs(trade.shares), trade.price, ticket.perm_id, ticket.client, 0,
            abs(ticket.filled), trade.price, ticket.ref, "", "", "", 1, 0,
        )  # fmt: skip
        self.say(59, 1, trade.id, abs(trade.shares) * 0.005, "USD", "", "", "")


_TOO_LATE = {f"15:5{minute}" for minute in range(10)}


def _blank(fields):
    return [""] * fields


def _contract(stock):
    return stock.con_id, stock.symbol, "STK", "", 0, "", "", "SMART", "USD", stock.symbol, stock.symbol


def _terms(ticket):
    side = "BUY" if ticket.shares > 0 else "SELL"
    order = side, abs(ticket.shares), ticket.type, "", "", ticket.tif, "", ticket.account, "", 0, ticket.ref
    return *_contract(ticket.stock), *order
