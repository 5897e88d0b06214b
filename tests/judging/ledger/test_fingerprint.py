import numpy as np
import pytest

from outsample import read_prices
from outsample.data.simulate import simulate_market
from outsample.judging.ledger.fingerprint import SeriesFingerprint, fingerprint_panel

MARKET = simulate_market(60, 1000)
DATES, CLOSE = MARKET.dates, MARKET.close
RNG = np.random.default_rng(0)
EX_DIVIDEND = np.cumprod(np.where(RNG.random(CLOSE.shape) < 1 / 63, 0.99, 1), axis=0)


def overlap(dates, close, stored=MARKET):
    return SeriesFingerprint.of(dates, np.log(close)).overlap(fingerprint_panel(stored).arrays)


@pytest.mark.parametrize(
    "close",
    [
        CLOSE[:, ::-1],
        np.round(CLOSE, 2),
        CLOSE.astype(np.float32),
        CLOSE * RNG.uniform(0.01, 100, 60),
        CLOSE * EX_DIVIDEND,
        CLOSE * np.where(np.arange(1000)[:, None] > 500, 0.5, 1),
        np.where(RNG.random(CLOSE.shape) < 0.01, np.nan, CLOSE),
    ],
    ids=["reordered", "rounded", "single precision", "rescaled", "dividends", "splits", "holes"],
)
def test_the_same_prices_saved_differently(close):
    assert min(overlap(DATES, close)) > 0.9


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (slice(300), slice(None)),
        (slice(940, None), slice(None)),
        (slice(None), slice(7, 8)),
        (slice(200, 500), slice(0, 60, 10)),
        (slice(None, None, 21), slice(None)),
    ],
    ids=["early dates", "last quarter", "one name", "some of both", "monthly"],
)
def test_a_part_is_found_in_the_whole_and_the_whole_says_so(rows, columns):
    part = SeriesFingerprint.of(DATES[rows], np.log(CLOSE[rows, columns]))
    found, of_whole = part.overlap(fingerprint_panel(MARKET).arrays)
    assert found > 0.8
    assert of_whole < 0.4
    assert fingerprint_panel(MARKET).overlap(part.arrays) == (of_whole, found)


@pytest.mark.parametrize("days", [30, 60, 1000])
def test_other_markets_with_the_same_tickers_and_dates_do_not_match(days):
    for seed in range(1, 6):
        assert max(overlap(DATES[:days], simulate_market(60, 1000, seed=seed).close[:days])) < 0.05


def test_other_names_of_the_same_market_and_other_years_do_not_match():
    first, second = (SeriesFingerprint.of(DATES, np.log(half)) for half in np.split(CLOSE, 2, axis=1))
    assert first.overlap(second.arrays) == (0, 0)
    assert overlap(DATES[500:], CLOSE[500:], MARKET.until(DATES[499])) == (0, 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [5.0, np.nan])
def test_series_that_never_move_match_nothing(level):
    assert overlap(DATES, np.full((1000, 3), level)) == (0, 0)


def test_real_prices_from_different_vendors_match_and_other_companies_do_not(shared):
    yahoo, quantquote, facebook = (
        fingerprint_panel(read_prices(shared / "formats" / name))
        for name in ["yahoo_2012_AAPL.csv", "quantquote_table_aapl.csv", "quandl_wiki_FB.csv"]
    )
    assert yahoo.overlap(quantquote.arrays)[0] > 0.95
    assert facebook.overlap(quantquote.arrays) == (0, 0)
