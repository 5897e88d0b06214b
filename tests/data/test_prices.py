import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outsample.data.panel import Status
from outsample.data.prices import ReadOptions, read_prices
from outsample.errors import InputError

HEAD = "date,ticker,close\n"


def findings(panel):
    return {each.kind: each for each in panel.findings}


def test_rows_land_in_their_cells_whatever_their_order(write):
    panel = read_prices(write(HEAD + "2020-01-06,NA,5.5\n2020-01-06,A,11\n2020-01-03,NA,5.25\n2020-01-02,A,10\n"))
    assert panel.tickers == ("A", "NA")
    assert panel.dates.astype(str).tolist() == ["2020-01-02", "2020-01-03", "2020-01-06"]
    np.testing.assert_array_equal(panel.close, [[10, np.nan], [np.nan, 5.25], [11, 5.5]])
    assert panel.status[:2].tolist() == [[Status.MEMBER, Status.NOT_LISTED], [Status.MISSING_BAR, Status.MEMBER]]
    assert not panel.close.flags.writeable
    assert "no_membership" in findings(panel)


def test_identical_rows_merge(write):
    panel = read_prices(write(HEAD + "2020-01-02,A,10\n2020-01-03,A,11\n2020-01-02,A,10.0\n"))
    assert panel.close.ravel().tolist() == [10, 11]
    assert findings(panel)["duplicate_row"].places == ("A 2020-01-02",)


def test_conflicting_rows_are_both_named_and_the_option_settles_them(write):
    path = write("Prices\n\n" + HEAD + "2020-01-02,A,10\n\n2020-01-03,A,11\n2020-01-02,A,10.5\n")
    with pytest.raises(InputError, match=r"row 4 \(10\) and .*row 7 \(10.5\).*A 2020-01-02.*--duplicates"):
        read_prices(path)
    assert read_prices(path, duplicates="first").close[0, 0] == 10
    assert read_prices(path, duplicates="last").close[0, 0] == 10.5


def test_a_conflict_across_files_names_each_file(write):
    paths = [write(HEAD + f"2020-01-02,A,{price}\n", f"{name}.csv") for name, price in (("one", 1), ("two", 2))]
    with pytest.raises(InputError, match=r"one.csv, row 2 .*two.csv, row 2 "):
        read_prices(paths)


def test_spellings_of_a_ticker_join_but_a_preferred_share_stays_apart(write):
    rows = "2020-01-02,BRK.B,1\n2020-01-03,brk-b,1.1\n2020-01-06,BRK.B,1.2\n2020-01-02,BCpC,2\n2020-01-02,BCPC,3\n"
    panel = read_prices(write(HEAD + rows))
    assert panel.tickers == ("BCPC", "BCpC", "BRK.B")
    assert panel.close[:, 2].tolist() == [1, 1.1, 1.2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEAD, "no rows of data"),
        ("date,ticker,open\n2020-01-02,A,1\n", "no close column.*--columns close="),
        ("date,open,high,low,volume\n2020-01-02,1,2,1,5\n", "no close column"),
        ("ticker,close\nA,1.5\n", "no date column.*--columns date="),
        (HEAD + "2020-01-02,A,1\n2020-02-30,A,1\n", "row 3: '2020-02-30' is not a date"),
        (HEAD + "soon,A,1.5\n2020-01-03,A,1\n2020-01-06,A,1\n", "row 2: 'soon' is not a date"),
        (HEAD + "2020-01-02,A,1\n,A,2\n2020-01-06,A,1\n", "row 3 has values but no date"),
        (HEAD + "2020-01-02,A,1\n2020-01-03,,2\n", "row 3 has values but no ticker"),
        (HEAD + "2020-01-02,A,1\n2020-01-03,A,about 2\n", "row 3: 'about 2' in column 'close' is not a number"),
        (HEAD + "2020-01-02,A,999.5\n2020-01-03,A,1,000.5\n", "row 3 has more cells"),
        (HEAD + '2020-01-02,A,1\n2020-01-03,"A,1\n2020-01-06,A,1\n', "row 3: a quoted value"),
        ("date,close,volume\n2020-01-02,1,5\n2020-01-03,500\n2020-01-06,1,5\n", "row 3 has 2 cells"),
        ("date,close,close\n2020-01-02,1,2\n", "several columns called 'close'"),
        ("<!DOCTYPE html><html>Too many requests</html>", "web page"),
        (HEAD + "2020-01-02,A,0\n", "no usable price"),
        (b"PAR1 cut short", "cannot be read"),
        (b"\x00\x01\x02binary", "not utf-8 text"),
    ],
)
def test_bad_input_names_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_prices(write(text))


def test_unknown_sources_and_options_are_refused(tmp_path, long_bars):
    with pytest.raises(InputError, match="no such file"):
        read_prices(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no data files"):
        read_prices(tmp_path)
    with pytest.raises(InputError, match="Cannot read a dict"):
        read_prices({})
    with pytest.raises(InputError, match="Did you mean 'close'"):
        read_prices(long_bars, columns="clse=Last")
    with pytest.raises(InputError, match="no column 'Last'"):
        read_prices(long_bars, columns="close=Last")


def test_arguments_read_the_same_panel_from_any_folder(write, monkeypatch, tmp_path, assert_same_prices):
    write("Tag,Wert,Kurz\n03/04/2020,1.5,A\n")
    write("ticker,start,end\nA,2020-01-01,\n", "members.csv")
    monkeypatch.chdir(tmp_path)
    panel = read_prices("prices.csv", "members.csv", columns={"close": "Wert", "ticker": 3}, date_order="dmy")
    monkeypatch.chdir("/")
    arguments = dict(panel.source.arguments)
    again = read_prices(arguments.pop("prices"), **arguments)
    assert_same_prices(again, panel)
    assert (again.tickers, str(again.dates[0]), again.membership_known) == (("A",), "2020-04-03", True)
    assert ReadOptions.parse(**arguments).reading()["date_order"] == "dmy"


def test_nothing_in_memory_can_be_read_again(write, long_bars):
    members = pl.DataFrame({"ticker": ["AA"], "start": ["2020-01-01"], "end": [None]})
    assert read_prices(long_bars).source.arguments == {}
    assert read_prices(write(long_bars.write_csv()), members).source.arguments == {}


@settings(max_examples=15)
@given(seed=st.integers(0, 999), cut=st.integers(2, 28), recorded=st.booleans())
def test_later_rows_change_no_earlier_price(seed, cut, recorded):
    rng = np.random.default_rng(seed)
    split = np.where(rng.random((2, 30)) < 0.1, rng.choice([2, 3, 0.1], (2, 30)), 1.0)
    close = 500 * np.exp(np.cumsum(rng.normal(0, 0.01, (2, 30)), axis=1)) / split.cumprod(axis=1)
    days = np.busday_offset("2020-01-02", np.arange(30))
    frame = pl.DataFrame({"date": np.tile(days, 2), "ticker": np.repeat(["A", "B"], 30), "close": close.ravel()})
    if recorded:
        frame = frame.with_columns(split=split.ravel(), dividend=close.ravel() * 0.01 * (rng.random(60) < 0.1))
    frame = frame.filter(rng.random(60) > 0.1)
    whole = read_prices(frame, splits="adjust").until(days[cut])
    early = read_prices(frame.filter(pl.col("date") <= days[cut].item()), splits="adjust")
    np.testing.assert_array_equal(early.dates, whole.dates)
    np.testing.assert_array_equal(early.close, whole.close)


def test_the_real_panel_reads_with_no_options(shared):
    panel = read_prices(
        shared / "equities/sp500_daily_1995_2024.parquet",
        shared / "equities/membership.csv",
        index_list=shared / "membership/sp500_ticker_start_end.csv",
    )
    assert (len(panel.tickers), panel.has_bar.sum()) == (833, 4_674_113)
    spells = pl.scan_csv(shared / "equities/membership.csv", try_parse_dates=True)
    day = pl.col("date").dt.date()
    held = (day >= pl.col("start_date")) & (day < pl.col("end_date")).fill_null(True)
    rows = pl.scan_parquet(shared / "equities/sp500_daily_1995_2024.parquet").join(spells, on="ticker")
    assert (panel.member & panel.has_bar).sum() == len(rows.filter(held).select("date", "ticker").unique().collect())
    assert round(panel.index_size[panel.dates.astype("datetime64[Y]") == np.datetime64("1996")].mean()) == 487
    assert any(re.match("RAD 2000-01-03", place) for place in findings(panel)["implausible_tick"].places)
