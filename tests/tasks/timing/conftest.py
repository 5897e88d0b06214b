from functools import partial

import numpy as np
import polars as pl
import pytest

import outsample


@pytest.fixture
def simulated():
    """Daily prices whose return two days on is `effect` times a predictor, and that predictor."""

    def make(days=700, effect=0.0, seed=0):
        rng = np.random.default_rng(seed)
        dates = np.busday_offset("2001-01-02", np.arange(days))
        x = rng.normal(size=days)
        returns = 0.0003 + 0.01 * (rng.normal(size=days) + effect * np.r_[0, 0, x[:-2]])
        prices = pl.DataFrame({"date": dates, "close": 100 * np.cumprod(1 + returns)})
        return prices, pl.DataFrame({"date": dates, "x": x})

    return make


@pytest.fixture
def time_it():
    return partial(outsample.timing, models="ols", train=100, seeds=1, jobs=1, progress=False)


@pytest.fixture
def forecasts():
    return lambda result, entry="ols": result.predictions.filter(entry=entry, seed=0)
