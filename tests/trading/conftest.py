import sys
from pathlib import Path

import pytest
from ib_async.client import Client

# The fake server and the schedules are modules, because the benchmark uses them too.
sys.path.insert(0, str(Path(__file__).parent))

from fake_tws import FakeTws
from schedules import decoding_faults
from trading_desk import Strategy, stocks

from outsample.trading.interactive_brokers import InteractiveBrokers


def wait_for_all_answers(broker, *_, **__):
    """The fake answers in order, so what has not come before the time is not coming. No clock decides a test."""
    broker._check_link()
    broker._ib.reqCurrentTime()


@pytest.fixture
def tws(monkeypatch):
    """At 15:00 in New York on Tuesday 4 June 2024."""
    monkeypatch.setattr(Client, "MaxRequests", 0)
    monkeypatch.setattr(InteractiveBrokers, "pause", lambda _: None)
    monkeypatch.setattr(InteractiveBrokers, "_wait", wait_for_all_answers)
    with FakeTws(stocks()) as server, decoding_faults() as undecoded:
        yield server
    assert not server.errors
    assert not undecoded


@pytest.fixture
def strategy(tws, tmp_path):
    return Strategy(tws, tmp_path / "run")


@pytest.fixture
def invested(strategy, tws):
    """The strategy on Wednesday afternoon, holding the usual book."""
    strategy.trade()
    tws.auction()
    tws.at("2024-06-04 17:00")
    strategy.reconcile()
    tws.at("2024-06-05 15:00")
    return strategy
