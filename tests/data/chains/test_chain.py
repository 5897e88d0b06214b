from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm

from outsample.data.chains.chain import read_chain
from outsample.data.chains.clock import last_open_moment, trading_years_between
from outsample.data.chains.options import ChainOptions
from outsample.data.chains.quotes import usable_quotes
from outsample.data.download.chains import with_implied_volatility
from outsample.errors import InputError

DAY, RATE, YIELD = date(2024, 1, 5), 0.05, 0.02
EXPIRIES = (date(2024, 3, 15), date(2024, 12, 20))


@pytest.fixture
def plain():
    """Black-Scholes prices at 25% volatility on a spot of 100."""
    rows = []
    for expiry in EXPIRIES:
        years = (expiry - DAY).days / 365
        for strike in range(80, 125, 5):
            d1 = (np.log(100 / strike) + (RATE - YIELD + 0.25**2 / 2) * years) / (0.25 * years**0.5)
            for kind, sign in (("call", 1), ("put", -1)):
                spot_leg = 100 * np.exp(-YIELD * years) * norm.cdf(sign * d1)
                price = sign * (spot_leg - strike * np.exp(-RATE * years) * norm.cdf(sign * (d1 - 0.25 * years**0.5)))
                rows.append((DAY, expiry, float(strike), kind, price - 0.01, price + 0.01))
    return pl.DataFrame(rows, ["date", "expiry", "strike", "type", "bid", "ask"], orient="row")


def read(source, **options):
    return usable_quotes(read_chain(source, ChainOptions.parse(**options)))


def symbols(root):
    side, strike = pl.col("type").str.head(1).str.to_uppercase(), (pl.col("strike") * 1000).cast(int).cast(str)
    return pl.concat_str(pl.lit(root), pl.col("expiry").dt.to_string("%y%m%d"), side, strike.str.zfill(8))


def cboe(plain, path, caption, root="SPXW"):
    named = plain.with_columns(symbol=symbols(root))
    lines = ["", "An Index,Last: 100,Change:  1", f'"Date: {caption}",Bid: 99,Ask: 101,Size: 1*1,Volume: 0']
    lines.append("Expiration Date,Calls,Last Sale,Bid,Ask,IV,Strike,Puts,Last Sale,Bid,Ask,IV")
    for call, put in zip(*(named.filter(type=side).iter_rows(named=True) for side in ("call", "put")), strict=True):
        sides = [f"{each['symbol']},9,{each['bid']},{each['ask']},3.5" for each in (call, put)]
        lines.append(f"{call['expiry']:%a %b %d %Y},{sides[0]},{call['strike']:.2f},{sides[1]}")
    path.write_text("\n".join(lines))
    return path


def check(quotes):
    assert quotes.frame["volatility"].to_numpy() == pytest.approx(np.full(18, 0.25), abs=2e-4)


def test_parity_finds_the_forward_and_the_rate(plain):
    quotes = read(plain)
    check(quotes)
    assert quotes.carry.rates == pytest.approx([RATE] * 2, abs=1e-6)
    assert quotes.carry.forwards == pytest.approx(100 * np.exp((RATE - YIELD) * quotes.carry.years))
    assert quotes.dropped == {"in_the_money": 18}


def test_a_stale_quote_does_not_move_the_forward(plain):
    stale = (pl.col("strike") == 95) & (pl.col("type") == "call")
    check(read(plain.with_columns(pl.col("bid", "ask") + 2 * stale)))


def test_held_out_strikes_have_no_say_in_the_forward(plain):
    chain = read_chain(plain)
    held = chain.contracts["strike"].is_in([100.0, 105.0]).to_numpy()
    moved = plain.with_columns(pl.col("bid", "ask") + 0.004 * (pl.col("strike") == 100) * (pl.col("type") == "put"))
    before, after = usable_quotes(chain, held).carry, usable_quotes(read_chain(moved), held).carry
    assert np.array_equal([before.forwards, before.rates], [after.forwards, after.rates])
    assert not np.array_equal(read(moved).carry.forwards, read(plain).carry.forwards)


@pytest.mark.parametrize(
    "caption",
    [
        "January 7, 2024 at 10:52 AM EST",
        "January 6 2024, 8:09 PM EST",
        "Jan. 5, 2024 at 5:28 p.m. EST",
        "January 8, 2024 at 2:10 PM GMT+1",
    ],
)
def test_a_cboe_file_saved_after_hours_is_of_the_close_before(plain, tmp_path, caption):
    path = cboe(plain, tmp_path / "quotes.csv", caption)
    chain = read_chain(path)
    assert (chain.quoted, chain.underlying, chain.exercise) == (np.datetime64("2024-01-05T16:00"), "SPX", "european")
    check(read(path))


def test_morning_and_afternoon_expiries_of_one_day_stay_apart(plain):
    both = pl.concat([plain.with_columns(contract=symbols(root)) for root in ("SPX", "SPXW")])
    hours = read_chain(both).contracts["expires"].unique().sort().dt.to_string("%m-%d %H:%M").to_list()
    assert hours == ["03-15 09:30", "03-15 16:00", "12-20 09:30", "12-20 16:00"]


def test_yfinance_frames_are_dated_by_their_latest_trade(plain):
    frame = plain.select("strike", "bid", "ask", contractSymbol=symbols("AAPL"), lastPrice=1.0).to_pandas()
    frame["lastTradeDate"] = pd.Timestamp("2024-01-05 21:00", tz="UTC") - pd.to_timedelta(frame.index, unit="D")
    sides = [frame.iloc[0::2], frame.iloc[1::2]]
    check(read(sides))
    assert read_chain(sides).exercise == "american"


def test_a_downloaded_chain_reads_back(plain, tmp_path):
    moment = pl.lit(datetime(2024, 1, 5, 21)).dt.replace_time_zone("UTC")
    fetched = plain.drop("date").with_columns(quote_time=moment, underlying_price=100.0, contract=symbols("X"))
    with_implied_volatility(fetched).write_csv(tmp_path / "X_options.csv")
    check(read(tmp_path / "X_options.csv"))


def wide(plain):
    calls, puts = (plain.filter(type=side).drop("type") for side in ("call", "put"))
    return calls.rename({"bid": "Call Bid", "ask": "Call Ask"}).with_columns(put_bid=puts["bid"], put_ask=puts["ask"])


DAYS = (pl.col("expiry") - pl.col("date")).dt.total_days()


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (wide, {}),
        (lambda frame: frame.with_columns(pl.col("date", "expiry").dt.to_string("%d/%m/%Y")), {}),
        (lambda frame: frame.rename({"date": "Tag"}), {"columns": "date=Tag"}),
        (lambda frame: frame.reverse(), {}),
        (lambda frame: frame.drop("date"), {"as_of": "2024-01-05"}),
        (lambda frame: frame.with_columns(dte=DAYS).drop("date", "expiry"), {}),
        (lambda frame: frame.with_columns(T=DAYS / 365).drop("date", "expiry"), {}),
        (lambda frame: frame.with_columns(maturity=DAYS).drop("expiry"), {"columns": "days=maturity"}),
        (lambda frame: frame.with_columns(mid=pl.col("bid") + 0.01).drop("bid", "ask"), {}),
        (lambda frame: frame.with_columns(pl.col("type").str.head(1)).rename({"type": "cp_flag"}), {}),
        (lambda frame: frame.rename({"bid": "Geld", "ask": "Brief"}), {"columns": "bid=Geld,ask=Brief"}),
        (lambda frame: frame.filter(type="call"), {"spot": 100, "rate": RATE, "dividend_yield": YIELD}),
        (lambda frame: pl.concat([frame, frame.with_columns(date=date(2024, 1, 4))]), {"as_of": "2024-01-05"}),
    ],
)
def test_other_layouts_give_the_same_volatilities(plain, change, options):
    check(read(change(plain), **options))


def test_a_given_rate_replaces_that_of_parity(plain):
    assert read(plain, rate=0.01).carry.rates.tolist() == [0.01, 0.01]


def test_every_quote_is_used_or_counted_under_one_reason(plain):
    extra = [
        (date(2024, 1, 5), 100.0, "call", 1.0, 1.1),
        (EXPIRIES[0], 130.0, "call", 0.0, 0.05),
        (EXPIRIES[0], 135.0, "call", 0.0, 0.0),
        (EXPIRIES[0], 140.0, "call", None, 0.1),
        (EXPIRIES[0], 145.0, "call", 0.3, 0.2),
        (EXPIRIES[0], 10.0, "put", 11.0, 12.0),
        (EXPIRIES[0], 0.0, "put", 1.0, 2.0),
        (date(2024, 6, 21), 120.0, "call", 1.0, 1.1),
    ]
    odd = pl.DataFrame([(DAY, *row) for row in extra], plain.schema, orient="row")
    quotes = read(pl.concat([plain, odd, plain.head(1)]))
    once = dict.fromkeys(["expired", "no_strike", "zero_bid", "crossed", "repeated", "no_volatility", "thin_expiry"], 1)
    assert quotes.dropped == once | {"no_quote": 2, "in_the_money": 18}
    check(quotes)


def test_adjusted_contracts_are_left_out(plain):
    adjusted = plain.head(4).with_columns(pl.col("bid") / 2, contract=symbols("GE1"))
    assert read(pl.concat([plain.with_columns(contract=symbols("GE")), adjusted])).dropped["adjusted_contract"] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop("date"), "--as-of"),
        (lambda frame: frame.drop("strike"), "no strike"),
        (lambda frame: frame.with_columns(expiry=pl.lit("soon")), "--columns expiry=NAME"),
        (lambda frame: frame.filter((pl.col("type") == "call") | (pl.col("strike") == 100)), "no interest rate"),
        (lambda frame: frame.drop("ask"), "no bid and ask"),
        (lambda frame: frame.drop("type"), "calls from puts"),
        (lambda frame: frame.with_columns(type=pl.lit("swap")), "row 0: 'SWAP' is neither"),
        (lambda frame: frame.with_columns(date=date(2025, 1, 6)), "no usable quote .expired"),
        (lambda frame: frame.with_columns(bid=0.0, ask=0.0), "no usable quote .no quote"),
        (lambda frame: frame.with_columns(pl.col("strike") * 1000), "same units"),
        (lambda frame: frame.with_columns(pl.col("type").reverse()), "not swapped"),
        (lambda frame: frame.filter(type="call"), "--rate and --spot"),
        (lambda frame: frame.with_columns(expiry=DAYS), "years=expiry or days=expiry"),
        (lambda frame: pl.concat([frame, frame.with_columns(pl.col("ask") + 1)]), "give different quotes"),
        (lambda frame: pl.concat([frame, frame.with_columns(date=date(2024, 1, 4))]), "quotes of 2 days"),
        (lambda frame: pl.concat([frame.with_columns(ticker=pl.lit(each)) for each in "AB"]), "options on A, B"),
    ],
)
def test_a_chain_that_cannot_be_read_is_refused_with_the_cause(plain, change, message):
    with pytest.raises(InputError, match=message):
        read(change(plain))


def test_the_trading_clock_stops_at_night_and_at_weekends():
    friday = np.datetime64("2024-01-05T12:45")
    assert last_open_moment(friday) == friday
    later = np.array(["2024-01-05T16:00", "2024-01-08T09:30", "2024-01-08T16:00"], "datetime64[us]")
    assert trading_years_between(friday, later) * 365 * 5 / 7 == pytest.approx([0.5, 0.5, 1.5])
