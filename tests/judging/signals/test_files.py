from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from outsample.data.panel import Panel, Source
from outsample.errors import InputError
from outsample.judging.signals.files import read_signals

nan = np.nan


def panel_on(dates):
    shape = (len(dates), 3)
    return Panel(dates, ("AAA", "BRK.B", "NA"), np.ones(shape), np.ones(shape, bool), Source("a test panel"))


PANEL = panel_on(np.array(["2020-01-16", "2020-01-17", "2020-01-20", "2020-01-21"], "M8[D]"))


@pytest.fixture
def read(tmp_path):
    def read_lines(*lines, panel=PANEL, header="date,ticker,mine", **options):
        path = tmp_path / "mine.csv"
        path.write_text("\n".join([header, *lines]))
        return read_signals(path, panel, **options)

    return read_lines


def kinds(signals):
    return {finding.kind: finding for finding in signals.findings}


def test_files_and_frames_in_any_layout_agree(read):
    wide = pd.DataFrame(np.arange(12.0).reshape(4, 3), pd.DatetimeIndex(PANEL.dates, name="date"), PANEL.tickers)
    series = wide.rename_axis(columns="asset").stack().rename("mine")
    long = series.rename_axis(["date", "ticker"]).reset_index().iloc[::-1]
    typed = [f"{ticker.lower().replace('.', '-')};{date:%d/%m/%Y};{value:.0f},0" for date, ticker, value in long.values]
    results = [
        read_signals(source, PANEL) for source in (long, pl.from_pandas(long), series, wide[["NA", "AAA", "BRK.B"]])
    ]
    for signals in [*results, read(*typed, header="Symbol;Date;mine")]:
        (grid,) = signals.grids.values()
        assert grid.dtype == np.float32
        np.testing.assert_array_equal(grid, wide)


def test_each_numeric_column_is_a_signal(read):
    signals = read("2020-01-16,AAA,1,x,", "2020-01-16,NA,2,y,5", header="date,ticker,value,note,Growth")
    np.testing.assert_array_equal([grid[0] for grid in signals.grids.values()], [[1, nan, 2], [nan, nan, 5]])
    assert list(signals.grids) == ["value", "Growth"]
    assert "note" in kinds(signals)["text_columns"].message


def test_a_date_off_the_calendar_moves_later_and_the_latest_wins(read):
    signals = read("2020-01-19,AAA,2", "2020-01-18,AAA,1", "2020-01-20,NA,4", "2020-01-18,NA,3", "2020-01-18,BRK.B,5")
    np.testing.assert_array_equal(signals.grids["mine"], [[nan] * 3, [nan] * 3, [2, 5, 4], [nan] * 3])
    assert kinds(signals)["dates_moved_later"].count == 4


def test_daily_prices_take_the_last_signal_of_the_day(read):
    lines = [f"2020-01-{day} {hour}:30,AAA,{hour}" for day in (16, 17) for hour in (12, 18, 10, 11)]
    np.testing.assert_array_equal(read(*lines).grids["mine"][:, 0], [18, 18, nan, nan])


def test_intraday_prices_wait_for_a_day_to_be_over(read):
    hours = np.array(["2020-01-16T10", "2020-01-16T11", "2020-01-16T12", "2020-01-17T10"], "M8[us]")
    assert read("2020-01-16,AAA,1", panel=panel_on(hours)).grids["mine"][3, 0] == 1


def test_identical_rows_merge_and_conflicting_rows_are_named(read):
    assert read("2020-01-16,AAA,1", "2020-01-16,AAA,1").grids["mine"][0, 0] == 1
    with pytest.raises(InputError, match=r"row 2 and .*mine.csv, row 4 give BRK.B two values of mine: 1.* and 2"):
        read("2020-01-16,BRK.B,1", "2020-01-16,AAA,1", "2020-01-16,brk-b,2")


@pytest.mark.parametrize(
    ("header", "line", "message"),
    [
        ("date,ticker,mine", "2020-01-16,ZZZ,1", "matches no ticker .* ZZZ, and they have AAA"),
        ("date,ticker,mine", "2019-01-16,AAA,1", "matches no date .* 2019-01-16 .* 2020-01-16 to 2020-01-21"),
        ("date,ticker,mine", "2020-01-16,AAA,buy", "has no signal.* hold text: mine"),
        ("date,mine", "2020-01-16,1", "has no ticker column"),
        ("date,ticker,mine,other", "2020-01-16,AAA,1,inf", "other has no value"),
    ],
)
def test_a_signal_that_cannot_be_used_says_why(read, header, line, message):
    with pytest.raises(InputError, match=message):
        read(line, header=header)


def test_partial_matches_become_findings(read):
    rows = [("2020-01-16", "AAA", 1), ("2020-01-16", "ZZZ", 1), ("2021-01-04", "AAA", 1), ("2020-01-16", "NA", np.inf)]
    found = kinds(read_signals(pd.DataFrame(rows, columns=["date", "ticker", "mine"]), PANEL))
    assert found["tickers_without_prices"].places == ("ZZZ",)
    assert found["dates_outside_prices"].places == ("2021-01-04",)
    assert found["signal_coverage"].count == 2


def test_only_members_are_scored(read):
    panel = replace(PANEL, member=np.tile([True, True, False], (4, 1)))
    np.testing.assert_array_equal(
        read("2020-01-16,AAA,1", "2020-01-16,NA,2", panel=panel).grids["mine"][0], [1, nan, nan]
    )


def test_a_slower_signal_stands_until_its_next_date_but_not_for_ever(read):
    panel = panel_on(np.datetime64("2020-01-01") + np.arange(12))
    lines = ["2020-01-01,AAA,1", "2020-01-01,NA,9", "2020-01-03,AAA,2", "2020-01-05,AAA,3"]
    grid = read(*lines, panel=panel).grids["mine"]
    np.testing.assert_array_equal(grid[:8].T[[0, 2]], [[1, 1, 2, 2, 3, 3, 3, nan], [9, 9] + [nan] * 6])
    assert np.isnan(read(*lines, panel=panel, carry=False).grids["mine"][1]).all()


@pytest.mark.parametrize("values", [(1e-60, 3e-60, 2e-60), (1e50, 3e50, 2e50), (1e9 + 1, 1e9 + 3, 1e9 + 2)])
def test_order_survives_values_that_single_precision_would_merge(read, values):
    lines = [f"2020-01-16,{ticker},{value!r}" for ticker, value in zip(PANEL.tickers, values, strict=True)]
    assert read(*lines).grids["mine"][0].tolist() == [1, 3, 2]


def test_a_saved_index_is_no_signal_and_true_and_false_are(read):
    lines = "0,2020-01-16,AAA,True", "1,2020-01-16,BRK.B,false", "2,2020-01-17,AAA,"
    frame = pd.DataFrame({"date": "2020-01-16", "ticker": ["AAA", "BRK.B"], "up": [True, False]})
    for signals in (read(*lines, header=",date,ticker,up"), read_signals(frame, PANEL)):
        assert list(signals.grids) == ["up"]
        np.testing.assert_array_equal(signals.grids["up"][:2], [[1, 0, nan], [nan] * 3])
