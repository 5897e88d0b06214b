from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outsample.data.characteristics import CharacteristicOptions, join_characteristics
from outsample.data.outside import placing
from outsample.data.outside.screening import reason_against
from outsample.data.panel import Panel, Source
from outsample.data.prices import read_prices
from outsample.data.simulate import simulate_market
from outsample.errors import InputError

START = date(2020, 1, 6)


def flat_panel(dates):
    shape = (len(dates), 2)
    return Panel(dates, ("AAA", "BRK.B"), np.ones(shape), np.ones(shape, bool), Source("x"))


PANEL = flat_panel(np.busday_offset(START, np.arange(120)))


def join(table, panel=PANEL, **options):
    return join_characteristics(panel, CharacteristicOptions.parse(characteristics=table, **options))


def changes(panel, name, asset=0):
    """The dates on which a characteristic takes a new value."""
    values = [None if np.isnan(value) else value for value in panel.characteristics[name][:, asset].tolist()]
    pairs = zip(panel.dates, values, [None, *values], strict=False)
    return {str(day): value for day, value, before in pairs if value != before}


def places(panel):
    return {finding.kind: finding.places for finding in panel.findings}


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


def test_a_value_is_used_from_the_bar_after_publication_until_it_is_stale(write):
    file = write("a.csv", "datadate,tic,rdq,assets", "2019-12-31,aaa,20200110,5", "2019-12-31,BRK-B,20200115,7")
    panel = join(file, stale_after_days=30)
    assert changes(panel, "assets") == {"2020-01-13": 5, "2020-02-10": None}
    assert changes(panel, "assets", 1) == {"2020-01-16": 7, "2020-02-17": None}
    assert (list(panel.characteristics), panel.characteristics["assets"].dtype) == (["assets"], np.float32)


def test_a_revision_counts_from_its_own_date_and_never_displaces_a_later_period(write):
    file = write(
        "a.csv",
        "date,ticker,filed,sales",
        "2019-12-31,AAA,2020-05-04,99",
        "2020-03-31,AAA,2020-04-20,20",
        "2019-12-31,AAA,2020-02-10,11",
        "2019-12-31,AAA,2020-01-20,10",
    )
    assert changes(join(file), "sales") == {"2020-01-21": 10, "2020-02-11": 11, "2020-04-21": 20}


@pytest.mark.parametrize("header", ["published,ticker,x", "filing_date,ticker,x"])
def test_a_publication_date_alone_is_enough(write, header):
    assert changes(join(write("a.csv", header, "2020-01-20,AAA,1")), "x") == {"2020-01-21": 1}


def test_blank_and_impossible_publication_dates(write):
    file = write("a.csv", "date,ticker,published,x", "2020-01-31,AAA,,1", "2020-03-31,AAA,2020-02-03,2")
    assert changes(join(file), "x") == {"2020-04-01": 2}
    assert places(join(file))["no_publication_date"][0].endswith("a.csv, row 2")
    assert changes(join(file, publication_lag_days=10), "x") == {"2020-02-11": 1, "2020-04-01": 2}


def test_a_lag_is_required_and_can_differ_by_file(write):
    accounts = write("accounts.csv", "date,ticker,x", "2020-01-15,AAA,1")
    vix = write("vix.csv", "DATE,CLOSE", "2020-01-15,12")
    with pytest.raises(InputError, match="--publication-lag-days"):
        join(accounts)
    with pytest.raises(InputError, match=r"vix\.csv does not say"):
        join([accounts, vix], publication_lag_days="accounts=20")
    panel = join([accounts, vix], publication_lag_days="20,VIX=0")
    assert (changes(panel, "x"), changes(panel, "vix_close", 1)) == ({"2020-02-05": 1}, {"2020-01-16": 12})
    whole, cut = (each.characteristics["vix_close"] for each in (panel, panel.until(panel.dates[20])))
    assert whole.strides[1] == cut.strides[1] == 0
    np.testing.assert_array_equal(cut, whole[:21])


@pytest.mark.parametrize("header", ["date,ticker,x,z", "DATE,permno,mvel1,chmom"])
def test_no_monthly_convention_excuses_daily_rows_from_a_lag(write, header):
    with pytest.raises(InputError, match="--publication-lag-days"):
        join(write("a.csv", header, "2020-01-15,AAA,1,1"), pairing="same")


def test_of_two_snapshots_on_one_day_the_later_counts(write):
    days = [f"2020-01-{day} 09:00,AAA,1" for day in (6, 7, 8, 9)]
    file = write("a.csv", "published,ticker,x", *days, "2020-01-15 16:00,AAA,3", "2020-01-15 02:00,AAA,2")
    assert changes(join(file), "x") == {"2020-01-07": 1, "2020-01-16": 3}


def test_a_month_dated_by_its_first_day_is_lagged_from_its_last(write):
    file = write("CPI.csv", "observation_date,CPI", "2020-01-01,1", "2020-02-01,2", "2020-03-01,.")
    assert changes(join(file, publication_lag_days=13), "CPI") == {"2020-02-14": 1, "2020-03-16": 2}


def test_intraday_bars_use_the_time_of_publication_or_else_the_next_day():
    hours = np.array([f"2020-01-0{day}T{hour}:00" for day in (6, 7) for hour in (10, 11, 12)], "datetime64[us]")
    timed = pl.DataFrame({"published": [datetime(2020, 1, 6, hour) for hour in (9, 10, 11)], "x": [1, 2, 3]})
    assert join(timed, flat_panel(hours)).characteristics["x"][:, 0].tolist() == [1, 2, 3, 3, 3, 3]
    untimed = pl.DataFrame({"published": [date(2020, 1, 6)], "x": [1]})
    assert changes(join(untimed, flat_panel(hours)), "x") == {"2020-01-07T10:00:00.000000": 1}


def test_unusual_columns_are_named_for_the_files_that_have_them(write):
    files = [write("a.csv", "date,firm,out,x", "2019-12-31,AAA,2020-01-20,1"), write("b.csv", "date,z", "2020-01-15,2")]
    panel = join(files, characteristic_columns="ticker=firm,published=out", publication_lag_days=0)
    assert (changes(panel, "x"), changes(panel, "x", 1)) == ({"2020-01-21": 1}, {})
    with pytest.raises(InputError, match="no file has"):
        join(files, characteristic_columns="ticker=frim")


def test_a_column_for_each_ticker_is_one_characteristic():
    market = simulate_market(4, 40)
    wide = pl.DataFrame({"date": [date(2010, 1, 5)]} | {name: [at + 0.5] for at, name in enumerate(market.tickers)})
    assert join(wide, market, publication_lag_days=0).characteristics["frame1"][2].tolist() == [0.5, 1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["ticker,beta", "AAA,1.2"], {}, "no dates"),
        (["date,ticker,sector,ret", "2020-01-15,AAA,Energy,0.1"], {}, "no column that can be a feature"),
        (["date,ticker,x", "2020-01-15,10107,1"], {}, "same identifiers"),
        (["date,ticker,x", "2020-01-15,AAA,1", "2020-01-15,aaa,2"], {}, r"row 2 and .*row 3 give different"),
        (["date,ticker,x", "2020-01-15,AAA,1", ",AAA,2"], {}, "row 3 has no date"),
        (["date,ticker,x", "2021-01-15,AAA,1"], {}, "no value that was public"),
        (["date,x", "2020-01-15,1"], {"publication_lag_days": -1}, "whole number"),
        (["date,x", "2020-01-15,1"], {"publication_lag_days": "b=1"}, "Unknown file"),
    ],
)
def test_bad_tables_are_refused_with_the_remedy(write, lines, options, message):
    with pytest.raises(InputError, match=message):
        join(write("a.csv", *lines), **{"publication_lag_days": 0} | options)


def test_too_many_values_are_refused(write, monkeypatch):
    monkeypatch.setattr(placing, "MOST_VALUES", 100)
    with pytest.raises(InputError, match="over the limit"):
        join(write("a.csv", "published,ticker,x", "2020-01-15,AAA,1"))


@pytest.mark.parametrize(
    "name",
    [
        *("RET", "retx", "ret_exc", "ret_exc_lead1m", "stock_p_change", "SP500_p_change", "fwd_ret_5d", "FwdRet"),
        *("NextReturn", "next_month_return", "target", "label", "y", "R1M_Usd", "Return 1M", "dlret", "exret"),
    ],
)
def test_names_of_outcomes(name):
    assert reason_against(name, prices_allowed=False) == "outcome"


def test_names_of_honest_inputs():
    names = ["Return on Assets", "Forward P/E", "retvol", "MaxRet", "ret_12_1", "lag_ret", "retained_earnings", "mom1m"]
    assert [name for name in names if reason_against(name, prices_allowed=False)] == []


@pytest.mark.parametrize("horizon", [5, 21, 250])
def test_an_outcome_under_an_innocent_name_is_caught_unless_trusted(horizon):
    market = simulate_market(30, 700)
    horizon = round(market.periods_per_year) if horizon == 250 else horizon
    rows = np.arange(30, 400, 10)
    table = pl.DataFrame(
        {
            "published": np.repeat(market.dates[rows], 30),
            "ticker": list(market.tickers) * len(rows),
            "x17": (market.close[rows + horizon + 1] / market.close[rows + 1]).ravel(),
            "momentum": (market.close[rows] / market.close[rows - 21]).ravel(),
        }
    )
    panel = join(table, market)
    assert (list(panel.characteristics), places(panel)["outcome_column"]) == (["momentum"], ("x17",))
    assert "x17" in join(table, market, trusted_columns="X17").characteristics


releases = st.lists(
    st.tuples(st.sampled_from(PANEL.tickers), st.integers(-3, 8), st.integers(0, 60), st.none() | st.integers(0, 99)),
    unique_by=lambda row: row[:3],
    max_size=20,
)


def as_frame(rows):
    records = [(name, START + timedelta(20 * at), START + timedelta(20 * at + delay), x) for name, at, delay, x in rows]
    anchor = ("AAA", date(2019, 1, 2), START - timedelta(1), -1)
    table = pl.DataFrame([anchor, *records], ["ticker", "date", "published", "x"], orient="row")
    # A column that is always current on the first date, since a wholly stale table is refused.
    return table.with_columns(current=pl.when(pl.col("x") == -1).then(1))


@settings(max_examples=25)
@given(releases, st.integers(2, 90))
def test_the_join_matches_asking_afresh_on_each_date(rows, stale):
    table = as_frame(rows)
    grid = join(table, stale_after_days=stale).characteristics["x"]
    known = table.drop("current").drop_nulls().sort("date", "published").rows()
    for (row, asset), value in np.ndenumerate(grid):
        today = PANEL.dates[row].item()
        out = [(public, x) for name, _, public, x in known if name == PANEL.tickers[asset] and public < today]
        expected = out[-1][1] if out and (today - out[-1][0]).days <= stale else None
        assert expected == (None if np.isnan(value) else value)


@given(releases, st.integers(0, 119))
def test_what_is_published_after_a_cut_off_changes_nothing_before_it(rows, last):
    table, cut_off = as_frame(rows), PANEL.dates[last]
    then = join(table.filter(pl.col("published") < cut_off.item()), PANEL.until(cut_off))
    np.testing.assert_array_equal(then.characteristics["x"], join(table).until(cut_off).characteristics["x"])


def test_yahoo_key_statistics_and_a_fred_series(shared):
    bars = pl.scan_parquet(shared / "equities/sp500_daily_1995_2024.parquet").filter(pl.col("ticker") < "D")
    prices = read_prices(bars.select("date", "ticker", "adj_close").collect())
    files = [shared / "characteristics/yahoo_keystats.csv", shared / "formats/fred_dot_missing_DGS10.csv"]
    panel = join(files, replace(prices, findings=()), publication_lag_days="yahoo_keystats=0,1")
    assert places(panel)["outcome_column"] == ("stock_p_change", "SP500_p_change")
    assert (places(panel)["price_column"], places(panel)["identifier_column"]) == (("Price",), ("Unix",))
    ratio = changes(panel, "Trailing P/E", panel.tickers.index("CTAS"))
    assert (ratio["2006-03-01"], ratio["2007-07-12"]) == pytest.approx((22.55, 19.13))
    assert changes(panel, "DGS10")["2008-09-17"] == pytest.approx(3.47)
