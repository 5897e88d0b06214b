"""The real yfinance, with its one method that sends requests replaced by made-up replies in Yahoo's layout."""

import json
from datetime import UTC, date, datetime
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import yfinance
from scipy.stats import lognorm

from outsample.data.download.services import Absent, Throttled, Unavailable
from outsample.data.download.yahoo import Yahoo, yahoo_symbol
from outsample.errors import InputError

NOT_FOUND = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data found"}}}
STOP = date(2024, 1, 10)
QUOTED = datetime(2024, 1, 9, 21, tzinfo=UTC)
EXPIRY = datetime(2025, 1, 8, tzinfo=UTC)


def chart(zone="America/New_York", opens="2024-01-04T14:30Z"):
    first = int(datetime.fromisoformat(opens).timestamp())
    meta = {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": zone, "validRanges": ["1d", "5d"]}
    quote = {"open": [10, 11], "high": [12, 13], "low": [9, 10], "close": [11, 12], "volume": [100, 200]}
    indicators = {"quote": [quote], "adjclose": [{"adjclose": [5.5, 6.0]}]}
    result = {"meta": meta, "timestamp": [first, first + 86_400], "indicators": indicators}
    return {"chart": {"result": [result], "error": None}}


@pytest.fixture(scope="module", autouse=True)
def _own_zone_cache(tmp_path_factory):
    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))


@pytest.fixture
def replies(monkeypatch):
    """By the end of the address: JSON, text, or an exception to raise."""
    by_path = {}

    def answer(self, url, *_, **__):
        reply = by_path.get(url.partition("/finance/")[2].partition("?")[0], NOT_FOUND)
        if isinstance(reply, Exception):
            raise reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return SimpleNamespace(text=text, json=lambda: json.loads(text), url=url, raise_for_status=lambda: None)

    monkeypatch.setattr(yfinance.data.YfData, "_make_request", answer)
    return by_path


def test_share_classes_take_a_hyphen_and_exchanges_keep_their_dot():
    assert [yahoo_symbol(each) for each in ("brk.b", "BF B", "VOD.L", "^GSPC")] == ["BRK-B", "BF-B", "VOD.L", "^GSPC"]


@pytest.mark.parametrize("start", [None, date(2024, 1, 1)])
def test_bars_keep_both_closes(replies, start):
    replies["chart/BRK-B"] = chart()
    assert Yahoo().history("BRK.B", start, STOP).rows() == [
        (date(2024, 1, 4), 10, 12, 9, 11, 5.5, 100),
        (date(2024, 1, 5), 11, 13, 10, 12, 6.0, 200),
    ]
    assert yfinance.config.debug.hide_exceptions


def test_dates_are_the_exchanges_own(replies):
    replies["chart/BHP.AX"] = chart("Australia/Sydney", "2024-01-03T23:00Z")
    assert Yahoo().history("BHP.AX", None, STOP)["date"][0] == date(2024, 1, 4)


@pytest.mark.parametrize(
    ("symbol", "reply", "expected"),
    [
        ("GONE", NOT_FOUND, Absent),
        ("BUSY", yfinance.exceptions.YFRateLimitError(), Throttled),
        ("PAGE", "<html>Will be right back</html>", Unavailable),
        ("SLOW", TimeoutError("timed out"), Unavailable),
    ],
)
def test_failures_are_told_apart_and_not_remembered(replies, symbol, reply, expected):
    replies[f"chart/{symbol}"] = reply
    with pytest.raises(expected) as caught:
        Yahoo().history(symbol, None, STOP)
    assert caught.type is expected
    replies[f"chart/{symbol}"] = chart()
    assert len(Yahoo().history(symbol, None, STOP)) == 2


def test_denying_a_symbol_that_must_exist_is_throttling(replies):
    with pytest.raises(Throttled):
        Yahoo().check_service()
    replies["chart/SPY"] = chart()
    Yahoo().check_service()


def test_implied_volatility_comes_from_valid_mids_and_not_from_yahoo(replies, world):
    years, forward, discount, volatility = 365 / 365.25, 103.0, 0.95, 0.25
    spread = volatility * np.sqrt(years)
    outcome = lognorm(spread, scale=forward * np.exp(-(spread**2) / 2))

    def quote(strike, kind):
        put = discount * outcome.expect(lambda price: strike - price, ub=strike)
        price = put if kind == "P" else put + discount * (forward - strike)
        sides = {"bid": price - 0.05, "ask": price + 0.05} if strike < 130 else {"bid": 0, "ask": 0}
        return {"contractSymbol": f"X{kind}{strike}", "strike": strike, "lastPrice": 1, "impliedVolatility": 9, **sides}

    strikes = (80, 100, 110, 130)
    sides = {"calls": [quote(each, "C") for each in strikes], "puts": [quote(each, "P") for each in strikes]}
    underlying = {"regularMarketPrice": 100.0, "regularMarketTime": int(QUOTED.timestamp())}
    chain = {"expirationDates": [int(EXPIRY.timestamp())], "quote": underlying, "options": [sides]}
    replies |= {"options/X": {"optionChain": {"result": [chain]}}, "options/NONE": {"optionChain": {"result": []}}}
    replies["chart/SPY"] = chart()

    world.quotes = Yahoo()
    assert "8 contracts on 1 expiries, 6 with" in world.download("options", "x").files[world.out / "X_options.csv"]
    saved = pl.read_csv(world.out / "X_options.csv")
    assert saved["implied_volatility"].to_list() == [*[pytest.approx(volatility, abs=1e-6)] * 3, None] * 2
    assert saved["forward"][0] == pytest.approx(forward)
    with pytest.raises(InputError, match="no options on NONE"):
        world.download("options", "none")
