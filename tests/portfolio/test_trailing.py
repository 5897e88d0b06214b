from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from outsample.portfolio.trailing import betas, illiquidity, moving_average

seeds = st.integers(0, 2**32)


@given(seed=seeds, half_life=st.floats(0.5, 50), fewest=st.integers(1, 5))
def test_moving_average_matches_pandas(rough_market, seed, half_life, fewest):
    close = rough_market(seed)[0].close
    expected = pd.DataFrame(close).ewm(halflife=half_life, min_periods=fewest).mean()
    np.testing.assert_allclose(moving_average(close, half_life, fewest), expected, rtol=1e-5)


def test_betas_are_one_until_there_is_history(make_panel):
    market = np.random.default_rng(0).normal(0, 0.01, (40, 1))
    estimated = betas(make_panel(np.cumprod(1 + market * [0.4, 1, 1.6], axis=0)))
    np.testing.assert_allclose(estimated[:12], 1)
    np.testing.assert_allclose(estimated[12:], np.tile([0.4, 1, 1.6], (28, 1)), atol=1e-4)


def test_money_traded_uses_the_price_that_matches_the_volume(rough_market):
    panel, _ = rough_market(0)
    np.testing.assert_allclose(illiquidity(replace(panel, quoted_close=4 * panel.close)), illiquidity(panel) / 2)


@given(seed=seeds, cut=st.integers(14, 28))
def test_later_data_changes_no_estimate(rough_market, seed, cut):
    panel, _ = rough_market(seed)
    earlier = panel.until(panel.dates[cut])
    seen = np.isin(panel.tickers, earlier.tickers)
    for estimate in (betas, illiquidity):
        assert np.isfinite(estimate(panel)).all()
        np.testing.assert_array_equal(estimate(earlier), estimate(panel)[: cut + 1, seen])
