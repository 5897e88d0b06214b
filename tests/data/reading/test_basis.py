import numpy as np
import polars as pl
import pytest

from outsample.data.prices import read_prices
from outsample.errors import InputError


def bars(**columns):
    days = np.busday_offset("2020-01-02", np.arange(len(next(iter(columns.values())))))
    return pl.DataFrame({"date": days, "ticker": "A", **columns}, strict=False)


def returns(panel):
    return panel.close[1:, 0] / panel.close[:-1, 0] - 1


def kinds(panel):
    return {each.kind for each in panel.findings}


def test_the_range_follows_the_adjusted_close_and_keeps_its_ties():
    panel = read_prices(bars(open=[99, 50], high=[100.1, 52], low=[98, 49], close=[100.1, 51], adj_close=[33.7, 34]))
    np.testing.assert_allclose(panel.open[:, 0], [99 * 33.7 / 100.1, 50 * 34 / 51])
    assert panel.high[0, 0] == panel.close[0, 0] == 33.7
    assert panel.quoted_close.ravel().tolist() == [100.1, 51]
    assert not panel.as_traded


def test_a_range_that_is_already_adjusted_is_not_adjusted_again():
    panel = read_prices(bars(high=[51, 52], low=[49, 50], close=[100, 102], adj_close=[50, 51]))
    assert panel.high.ravel().tolist() == [51, 52]


@pytest.mark.parametrize("name", ["close", "adj_close"])
def test_a_range_on_another_basis_with_nothing_to_rescale_it_by_is_left_out(name):
    panel = read_prices(bars(high=[101.0] * 4, low=[99.0] * 4, **{name: [80, 81, 82, 81]}))
    assert panel.high is None
    assert "mixed_basis" in kinds(panel)


@pytest.mark.parametrize("bad", [0.0, -1.0, np.inf])
def test_an_impossible_price_is_a_missing_bar(bad):
    frame = pl.concat(
        [
            bars(close=[10, bad, 11], volume=[1, 2, 3]),
            bars(close=[5.0] * 3, volume=[1] * 3).with_columns(ticker=pl.lit("B")),
        ]
    )
    panel = read_prices(frame)
    np.testing.assert_array_equal([panel.close[:, 0], panel.volume[:, 0]], [[10, np.nan, 11], [1, np.nan, 3]])
    assert next(each for each in panel.findings if each.kind == "zero_price").places == ("A 2020-01-03",)


@pytest.mark.parametrize("split", [[1, 2, 1], [0, 0.5, 0], [None, "2:1", None]])
def test_splits_and_dividends_come_from_the_files_own_columns(split):
    panel = read_prices(bars(close=[100, 51, 50], split=split, dividend=[0, 0, 1]))
    np.testing.assert_allclose(returns(panel), [0.02, 0], atol=1e-15)
    assert panel.as_traded


def test_a_file_with_an_adjusted_close_joins_one_without():
    frames = [bars(close=[100, 50], adj_close=[50, 50]), bars(close=[7, 8]).with_columns(ticker=pl.lit("B"))]
    assert read_prices(frames).close.tolist() == [[50, 7], [50, 8]]


def test_adjusted_and_unadjusted_history_of_one_asset_do_not_join():
    frame = bars(close=[100.0] * 30, adj_close=[50.0] * 5 + [None] * 25)
    with pytest.raises(InputError, match=r"row 5: A 2020-01-09 has a close but no adjusted close"):
        read_prices(frame)
    assert read_prices(frame, columns="adj_close=").close.ravel().tolist() == [100] * 30


@pytest.mark.parametrize(("ratio", "words"), [(2, "2 for 1"), (1.5, "3 for 2"), (0.1, "1 for 10")])
def test_a_move_of_a_split_ratio_is_refused_with_two_ways_forward(write, ratio, words):
    path = write(bars(close=[100, 100, 101 / ratio, 101 / ratio]).write_csv())
    with pytest.raises(InputError, match=rf"row 4: A 2020-01-06 .*{words}.*--splits adjust.*--splits keep"):
        read_prices(path)
    assert returns(read_prices(path, splits="adjust"))[1] == pytest.approx(0.01)
    assert returns(read_prices(path, splits="keep"))[1] == pytest.approx(1.01 / ratio - 1)


@pytest.mark.parametrize(
    "columns",
    [
        {"close": [100, 100, 60, 60]},
        {"close": [100, 100, 50, 50], "adj_close": [100, 100, 50, 50]},
        {"close": [100, 100, 50, 50], "open": [100, 100, 95, 50]},
        {"close": [100, 100, 48, 48], "volume": [1, 1, 30, 9]},
        {"close": [0.02, 0.02, 0.01, 0.01]},
        {"close": [100, 200, 100, 100]},
    ],
    ids=["no ratio", "vouched for", "fell during the day", "news volume", "pennies", "spike"],
)
def test_other_large_moves_are_read_as_they_are(columns):
    assert read_prices(bars(**columns)).close.ravel().tolist() == columns["close"]


def test_a_near_miss_is_listed():
    assert "possible_split" in kinds(read_prices(bars(close=[100, 100, 55, 55])))


def test_returns_in_percent_are_refused_until_named():
    frame = bars(ret=[1.0, -2.0, 3.0])
    with pytest.raises(InputError, match=r"row 1: a return of -2 .*return_percent"):
        read_prices(frame)
    np.testing.assert_allclose(returns(read_prices(frame, columns="return_percent=ret")), [-0.02, 0.03])


@pytest.mark.parametrize(
    ("name", "dropped", "tolerance"),
    [("alphavantage_daily_adjusted_GE.csv", "adjusted_close", 0.002), ("yahoo_2012_AAPL.csv", "Adj Close", 0.005)],
)
def test_our_adjustment_of_real_prices_agrees_with_the_vendors(shared, name, dropped, tolerance):
    path = shared / "formats" / name
    ours = read_prices(pl.read_csv(path, infer_schema=False).drop(dropped), splits="adjust")
    np.testing.assert_allclose(returns(ours), returns(read_prices(path)), atol=tolerance)


def wide_market(moves, step_days):
    dates = np.datetime64("1990-01-31") + step_days * np.arange(len(moves))
    closes = 1e4 * np.exp(np.cumsum(moves, axis=0))
    return pl.DataFrame({"date": dates, **{f"S{number}": each for number, each in enumerate(closes.T)}})


def test_moves_that_chance_puts_on_a_ratio_are_kept_and_listed():
    moves = np.random.default_rng(0).normal(0, 0.15, (120, 200))
    assert (np.abs(moves[1:] + np.log(1.5)) < 0.02).sum() > 10
    assert "possible_split" in kinds(read_prices(wide_market(moves, 30)))


def test_too_many_hits_for_chance_are_refused():
    moves = np.random.default_rng(0).normal(0, 0.1, (120, 200))
    moves[60, :30] = np.linspace(-0.015, 0.015, 30) - np.log(1.5)
    with pytest.raises(InputError, match="like 3 for 2"):
        read_prices(wide_market(moves, 30))


def test_one_split_among_real_crashes_is_refused_unless_turmoil_follows():
    moves = np.random.default_rng(0).normal(0, 0.01, (100, 20))
    moves[[20, 30, 40, 50, 60], range(5)] = [-0.55, -0.52, -0.85, 0.56, -0.68]
    with pytest.raises(InputError, match=r"row 60: S4 .*2 for 1"):
        read_prices(wide_market(moves, 1))
    moves[61, 4] = -0.15
    assert "possible_split" in kinds(read_prices(wide_market(moves, 1)))


@pytest.mark.parametrize(
    "column",
    [
        {"adj_factor": [1, 1, 2, 2]},
        {"adj_factor": [2, 2, 1, 1]},
        {"AdjustmentFactor": [1, 1, 0.5, 1]},
        {"split_factor": [2, 2, 1, 1]},
        {"split_factor": [1, 1, 2, 2]},
        {"split": [1, 2, 1, 1]},
    ],
    ids=str,
)
def test_a_split_counts_once_however_the_file_records_it(column):
    assert read_prices(bars(close=[100, 102, 51.5, 52], **column)).close.ravel().tolist() == [100, 102, 103, 104]


def test_a_wrong_unit_for_two_bars_is_a_bad_tick_and_no_split():
    close = 100.0 + np.arange(40)
    close[20:22] *= 100
    assert "implausible_tick" in kinds(read_prices(bars(close=close)))


def test_an_adjusted_range_is_read_where_there_is_no_other():
    assert read_prices(bars(adj_open=[9, 10], adj_close=[10, 11])).open.ravel().tolist() == [9, 10]
    assert read_prices(bars(adj_open=[9, 10], adj_close=[10, 11], close=[20, 22])).open is None


def test_one_percent_return_below_minus_one_is_no_crsp_code():
    with pytest.raises(InputError, match="return_percent"):
        read_prices(bars(ret=[0.2, -3.1, 0.3]).rename({"ticker": "permno"}))
