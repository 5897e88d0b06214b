import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor

import outsample


def test_a_constant_model_is_said_to_have_no_view(market, quick):
    result = quick(market, models={"flat": DummyRegressor()})
    assert "flat never prefers one name to another" in result.report
    assert any("flat gives every name the same score" in caution for caution in result.summary["cautions"])


@pytest.mark.parametrize("long_only", [False, True])
def test_an_edge_that_never_was_is_not_said_to_fade(market, long_frame, long_only):
    tomorrow = np.roll(market.close, -2, axis=0) / np.roll(market.close, -1, axis=0) - 1
    noise = np.random.default_rng(0).normal(0, 0.1, market.shape)
    signal = long_frame(market, wrong=noise - tomorrow)
    report = outsample.rank(market, signal=signal, top=3, min_history=20, long_only=long_only).report
    assert "There was nothing to fade." in report


@pytest.mark.parametrize(
    ("every", "said"),
    [("3mo", "quarters out of sample, 2010-01-01 to"), ("1h", "bars out of sample, 1990-01-04 08:00 to")],
)
def test_periods_are_called_what_they_are_and_survivorship_is_raised_once(quick, every, said):
    start = pl.datetime(1990, 1, 1)
    dates = pl.datetime_range(start, pl.datetime(2025, 1, 1), every, eager=True).head(120)
    close = 50 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, (120, 8)), axis=0)
    prices = pl.DataFrame(
        {"date": dates.to_numpy().repeat(8), "ticker": list("ABCDEFGH") * 120, "close": close.ravel()}
    )
    summary = quick(prices).summary
    assert said in summary["scope"]
    assert sum("hindsight" in caution for caution in summary["cautions"]) == 1
