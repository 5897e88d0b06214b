import errno
import gc
import tempfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, zscore

from outsample.errors import InputError
from outsample.features import blocks
from outsample.features.compute import compute_features, feature_matrix
from outsample.features.operators import functions
from outsample.home import home

BARS = ("open", "high", "low", "close", "volume")
SETTINGS = {"bars": 3, "window": 13, "half_life": 2.5, "share": 0.3, "tail": 0.1, "buckets": 3}
LEAVES = ("returns", "close", "volume", "industry", "rate", "(close > open)")


def call(panel, name, series):
    arguments = functions(panel.frequency)[name].arguments.split(", ")
    return f"{name}({', '.join(str(SETTINGS[each]) if each in SETTINGS else series() for each in arguments)})"


def every_operator(panel):
    leaves = iter(LEAVES * 100)
    return [call(panel, name, lambda: next(leaves)) for name in functions(panel.frequency)]


def nested(panel, data, depth=3):
    if not depth:
        return data.draw(st.sampled_from(LEAVES))
    name = data.draw(st.sampled_from(list(functions(panel.frequency))))
    return call(panel, name, lambda: nested(panel, data, data.draw(st.sampled_from(range(depth)[::-1]))))


def rewritten_after(panel, last):
    """Another future: other prices, gaps, members and characteristics."""
    rng, later = np.random.default_rng(last), (np.arange(len(panel.dates)) > last)[:, None]
    factor = np.where(rng.random(panel.shape) < 0.3, np.nan, rng.lognormal(size=panel.shape))
    bars = {name: np.where(later, 50 * factor, getattr(panel, name)) for name in BARS}
    outside = {name: np.where(later, factor, grid) for name, grid in panel.characteristics.items()}
    return replace(panel, **bars, member=panel.member ^ later, characteristics=outside)


def assert_blind_to_the_future(panel, features, last, scale):
    rows = panel.has_bar & (np.arange(len(panel.dates)) <= last)[:, None]
    expected = feature_matrix(panel, features, panel.has_bar, scale=scale)[: rows.sum()].tobytes()
    cut = panel.until(panel.dates[last])
    assert feature_matrix(cut, features, cut.has_bar, scale=scale).tobytes() == expected
    assert feature_matrix(rewritten_after(panel, last), features, rows, scale=scale).tobytes() == expected


SCALES = st.sampled_from(["none", "zscore", "rank"])


@given(last=st.integers(0, 329), scale=SCALES)
def test_no_operator_sees_past_the_cut(market, last, scale):
    assert_blind_to_the_future(market, every_operator(market), last, scale)


@given(last=st.integers(0, 329), scale=SCALES, data=st.data())
def test_no_nested_expression_sees_past_the_cut(market, last, scale, data):
    assert_blind_to_the_future(market, {f"f{at}": nested(market, data) for at in range(4)}, last, scale)


def test_no_named_set_sees_past_the_cut_or_assets_yet_to_list(market):
    assert len(market.until(market.dates[70]).tickers) < len(market.tickers)
    for last in (70, 280):
        assert_blind_to_the_future(market, ["alpha158", "krauss31", "core"], last, "none")


def test_the_cut_off_check_catches_a_leak(market):
    with pytest.raises(AssertionError):
        assert_blind_to_the_future(market, {"tomorrow": lambda panel: np.roll(panel.close, -1, axis=0)}, 100, "none")


@pytest.mark.parametrize("across_assets", [False, True])
def test_blocks_tiles_threads_and_rows_change_no_bit(market, grids, monkeypatch, across_assets):
    features = [each for each in every_operator(market) if across_assets or "cs_" not in each]
    features += ["core", "ts_mean(cs_rank(returns), 60)"] if across_assets else ["alpha158"]
    whole = grids(market, features, jobs=1)
    for name, size in {"_BLOCK_DATES": 37, "_TILE_ASSETS": 5, "_WIDE_TILE_CELLS": 1}.items():
        monkeypatch.setattr(blocks, name, size)
    some = np.random.default_rng(0).random(market.shape) < 0.02
    some[:90] = some[130:250] = False
    assert grids(market, features, jobs=3).tobytes() == whole.tobytes()
    assert feature_matrix(market, features, some, jobs=2).tobytes() == whole[some].tobytes()


def test_a_feature_does_not_depend_on_the_others(market, grids):
    features = every_operator(market)
    alone = np.dstack([grids(market, each) for each in features])
    assert alone.tobytes() == grids(market, features).tobytes()


def test_the_matrix_is_float32_by_date_then_asset_and_never_infinite(market):
    rows = market.member & market.has_bar
    matrix = feature_matrix(market, ["close", "again = close", "exp(close + 100)", "1 / 0", "2"], rows)
    assert matrix.dtype == np.float32
    assert matrix.flags.c_contiguous
    close, nothing = market.close[rows].astype(np.float32), np.full(rows.sum(), np.nan)
    np.testing.assert_array_equal(matrix, np.c_[close, close, nothing, nothing, np.full(rows.sum(), 2)])
    assert feature_matrix(market, "core", np.zeros(market.shape, bool)).shape == (0, 18)


def test_scales_work_among_members_and_skip_market_wide_series(market, grids):
    members = market.member & market.has_bar
    close = np.where(members, market.close, np.nan)
    expected = {
        "zscore": zscore(close, axis=1, ddof=1, nan_policy="omit"),
        "rank": 2 * rankdata(close, axis=1, nan_policy="omit") / (members.sum(axis=1, keepdims=True) + 1) - 1,
    }
    market_wide = ["rate", "ts_mean(rate, 5)", "cs_mean(returns)"]
    for scale, values in expected.items():
        scaled = grids(market, ["close", *market_wide], scale=scale)
        np.testing.assert_allclose(scaled[..., 0], values, atol=1e-6)
        np.testing.assert_array_equal(scaled[members, 1:], grids(market, market_wide)[members])
    with pytest.raises(InputError, match="Did you mean 'zscore'"):
        grids(market, "close", scale="z-score")


def test_a_value_that_one_member_has_is_not_market_wide(market, grids):
    lone = np.full(market.shape, np.nan)
    lone[:, 0] = 1e9
    assert np.nanmax(grids(market, {"lone": lambda panel: lone}, scale="zscore")) == 0


def test_a_large_matrix_is_a_read_only_map_that_leaves_no_file(market):
    expected = feature_matrix(market, "alpha158", market.has_bar)
    mapped = feature_matrix(market, "alpha158", market.has_bar, jobs=2, most_bytes=1000)
    assert isinstance(mapped, np.memmap)
    assert not mapped.flags.writeable
    tail = mapped[1000:]
    del mapped
    gc.collect()
    assert tail.tobytes() == expected[1000:].tobytes()
    del tail
    assert list(home().iterdir()) == []


def test_a_full_disk_is_explained(market, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(InputError, match=r"No space left.*OUTSAMPLE_HOME"):
        feature_matrix(market, "close", market.has_bar, most_bytes=1000)


def test_the_frame_has_a_row_for_each_member_with_a_bar(market):
    rows = market.member & market.has_bar
    frame = compute_features(market, ["core", "b/m"], scale="rank")
    dates, assets = np.nonzero(rows)
    np.testing.assert_array_equal(frame["date"], market.dates[dates])
    assert frame["ticker"].to_list() == [market.tickers[asset] for asset in assets]
    expected = feature_matrix(market, ["core", "b/m"], rows, scale="rank")
    np.testing.assert_array_equal(frame.drop("date", "ticker").to_numpy(), expected)
    assert frame["momentum_12_1"].null_count() > 0


def test_features_straight_from_files(tmp_path):
    prices, members = tmp_path / "prices.csv", tmp_path / "members.csv"
    days = ["2024-01-02", "2024-01-03"]
    closes = {"date": days * 3, "ticker": [*"AABBCC"], "close": [10, 11, 20, 19, 30, 36]}
    pl.DataFrame(closes).write_csv(prices)
    members.write_text("ticker,start_date,end_date\nA,2024-01-02,2025-01-01\nB,2024-01-02,2025-01-01\n")
    frame = compute_features(prices, "place = cs_rank(returns)", members=members)
    assert frame.select("ticker", "place").rows() == [("A", None), ("B", None), ("A", 1), ("B", 0.5)]


def test_outside_data_joins_after_its_lag(market):
    rates = pl.DataFrame({"date": market.dates[[3, 4, 5]], "repo": [1.0, 2.0, 4.0]})
    frame = compute_features(market, "twice = 2 * repo", characteristics=rates, publication_lag_days=0)
    assert frame.group_by("date").first().sort("date")["twice"][3:8].to_list() == [None, 2, 4, 8, 8]
