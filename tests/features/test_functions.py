import numpy as np
import pandas as pd
import polars as pl
import pytest

from outsample.errors import InputError


def as_pandas(panel):
    return pd.DataFrame(panel.close, index=panel.dates, columns=panel.tickers)


def as_polars(panel):
    return pl.DataFrame({"date": panel.dates, **dict(zip(panel.tickers, panel.close.T, strict=True))}).fill_nan(None)


@pytest.mark.parametrize(
    "function",
    [
        lambda panel: panel.close,
        lambda panel: np.asfortranarray(np.where(panel.has_bar, panel.close, np.inf)),
        lambda panel: np.ma.masked_equal(np.nan_to_num(panel.close), 0),
        lambda panel: as_pandas(panel).iloc[::-1, ::-1].assign(OTHER=1.0),
        lambda panel: as_pandas(panel).reset_index(),
        lambda panel: as_pandas(panel).astype("Float64"),
        lambda panel: as_pandas(panel).tz_localize("Asia/Tokyo"),
        lambda panel: as_polars(panel).reverse(),
    ],
)
def test_arrays_and_frames_are_matched_to_the_panel(market, grids, function):
    np.testing.assert_array_equal(grids(market, {"mine": function}), grids(market, "close"))


def test_what_a_frame_leaves_out_is_missing(market, grids):
    expected = grids(market, "close").copy()
    expected[:10] = expected[:, 0] = np.nan
    np.testing.assert_array_equal(grids(market, {"mine": lambda panel: as_pandas(panel).iloc[10:, 1:]}), expected)


def test_one_column_is_a_market_wide_series(market, grids):
    values = grids(market, {"mine": lambda panel: panel.characteristics["rate"][:, :1]})
    np.testing.assert_array_equal(values, grids(market, "rate"))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda panel: None, "returned None"),
        (lambda panel: panel.close[1:], r"shape \(329, 23\)"),
        (lambda panel: panel.close[:, 0], r"shape \(330,\)"),
        (lambda panel: pd.DataFrame(panel.close), "no dates"),
        (lambda panel: as_pandas(panel).add_prefix("X"), "no ticker"),
        (lambda panel: pd.concat([as_pandas(panel)] * 2), "a date twice"),
        (lambda panel: pd.concat([as_pandas(panel)] * 2, axis=1), "a ticker twice"),
        (lambda panel: panel.closes, r"AttributeError.*test_functions.py, line \d+"),
    ],
)
def test_a_bad_function_is_refused(market, grids, function, message):
    with pytest.raises(InputError, match=f"Feature mine: .*{message}"):
        grids(market, {"mine": function})
