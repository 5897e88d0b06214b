"""Fakes of the services, built from their published descriptions. Nothing here can reach another machine."""

import socket
import threading
from dataclasses import replace
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import curl_cffi
import numpy as np
import polars as pl
import pytest

from outsample.data.download.services import Absent, Services, Throttled
from outsample.tasks.download import download


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    real_lookup, real_connect = socket.getaddrinfo, socket.socket.connect

    def look_up(host, *args, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"a test looked up {host}")
        return real_lookup(host, *args, **kwargs)

    def connect(self, address):
        if address[0] != "127.0.0.1":
            pytest.fail(f"a test connected to {address}")
        return real_connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(socket.socket, "connect", connect)
    # yfinance's HTTP library is written in C and goes around Python's sockets.
    monkeypatch.setattr(curl_cffi.Curl, "perform", lambda *_, **__: pytest.fail("yfinance tried to send a request"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Each path has a list of replies, bytes or (status, headers, bytes), of which the last repeats."""
        path = urlsplit(self.path).path
        self.server.asked.append(path)
        replies = self.server.replies.get(path, [(404, {}, b"<html>Not found</html>")])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        status, headers, body = (200, {}, reply) if isinstance(reply, bytes) else reply
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class FakeQuotes:
    """Random walks for the symbols in `first_days`. After `allowance` requests it throttles, or denies everything."""

    name = "a fake"

    def __init__(self):
        self.first_days, self.asked, self.denied_once = {}, [], set()
        self.allowance, self.refusal, self.adjustment = np.inf, Throttled, 0.9

    def history(self, symbol, start, stop):
        self.asked.append(symbol)
        if len(self.asked) > self.allowance:
            raise self.refusal
        if symbol not in self.first_days or symbol in self.denied_once:
            self.denied_once.discard(symbol)
            raise Absent
        days = np.arange(self.first_days[symbol], str(stop), dtype="datetime64[D]")
        days = days[np.is_busday(days)]
        close = 50 * np.exp(np.cumsum(np.random.default_rng(list(symbol.encode())).normal(0, 0.01, len(days))))
        bars = {"open": close, "high": close * 1.01, "low": close * 0.99, "close": close}
        frame = pl.DataFrame({"date": days, **bars, "adj_close": close * self.adjustment, "volume": 1e6 + 0 * close})
        return frame.filter(pl.col("date") >= (start or date.min))

    def check_service(self):
        if len(self.asked) > self.allowance:
            raise Throttled


class World:
    """A web server, a source of quotes, a calendar and a clock that only records its waits."""

    def __init__(self, server, folder):
        self.replies = server.replies = {}
        self.asked = server.asked = []
        self.quotes, self.waits, self.today, self.out = FakeQuotes(), [], date(2024, 1, 10), folder
        root = f"http://127.0.0.1:{server.server_port}"
        self.services = Services(
            members=f"{root}/members",
            treasury=root + "/treasury/{name}",
            fred=root + "/fred/{name}",
            french=root + "/french/{name}",
            vix=f"{root}/vix",
            sleep=lambda seconds: self.waits.append(seconds) if seconds >= 1 else None,
            today=lambda: self.today,
        )

    def download(self, *args, **options):
        return download(*args, services=replace(self.services, quotes=self.quotes), **{"out": self.out} | options)


@pytest.fixture
def world(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield World(server, tmp_path / "data")
        server.shutdown()
