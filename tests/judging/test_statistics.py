import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

from outsample.judging.statistics import clark_west, diebold_mariano, effective_sample_size, newey_west_t

RNG = np.random.default_rng(0)
OVERLAPPING = np.convolve(RNG.normal(0.03, 1, 1009), np.ones(10), "valid")
TARGET, NOISE = RNG.normal(size=(2, 1000))


def hac_t(values, lags, **kernel):
    return sm.OLS(values, np.ones(len(values))).fit(cov_type="HAC", cov_kwds={"maxlags": lags, **kernel}).tvalues[0]


@pytest.mark.parametrize(("overlap", "lags"), [(1, 6), (10, 18)])
def test_newey_west_equals_statsmodels(overlap, lags):
    assert newey_west_t(OVERLAPPING, overlap) == pytest.approx(hac_t(OVERLAPPING, lags))


def test_newey_west_skips_missing_values():
    assert newey_west_t(np.r_[np.nan, TARGET]) == newey_west_t(TARGET)


@pytest.mark.parametrize("values", [[], [1.0], [0.0] * 50, [0.1] * 50, [np.nan] * 3])
def test_a_series_that_never_varies_has_no_t(values):
    assert newey_west_t(values) == 0


def test_effective_sample_size():
    assert effective_sample_size(TARGET) == pytest.approx(1000, rel=0.15)
    assert effective_sample_size(OVERLAPPING, 10) == pytest.approx(100, rel=0.15)
    assert effective_sample_size(np.repeat(TARGET, 2)) == pytest.approx(1000, rel=0.2)


def test_diebold_mariano_one_step_ahead_is_a_paired_t_test():
    found, oracle = diebold_mariano(TARGET**2, NOISE**2), stats.ttest_rel(NOISE**2, TARGET**2, alternative="greater")
    assert (found.statistic, found.p_value) == pytest.approx((oracle.statistic, oracle.pvalue))


def test_diebold_mariano_weights_overlapping_lags_equally():
    expected = hac_t(OVERLAPPING, 9, kernel="uniform") * np.sqrt((1000 + 1 - 20 + 90 / 1000) / 1000)
    assert diebold_mariano(np.zeros(1000), OVERLAPPING, 10).statistic == pytest.approx(expected)


def test_diebold_mariano_survives_a_negative_variance_and_equal_losses():
    assert diebold_mariano(np.zeros(100), np.tile([2.0, -1.0], 50), 2).statistic > 0
    assert np.isnan(diebold_mariano(TARGET, TARGET).p_value)


def test_clark_west_passes_a_model_that_forecasts_worse():
    model, baseline = 0.1 * TARGET + 0.6 * NOISE, np.zeros(1000)
    adjusted = TARGET**2 - (TARGET - model) ** 2 + model**2
    found = clark_west(TARGET, model, baseline)
    assert found.statistic == pytest.approx(hac_t(adjusted, 6))
    assert found.p_value < 0.01
    assert diebold_mariano((TARGET - model) ** 2, TARGET**2).statistic < 0


def test_clark_west_counts_the_rows_of_a_date_once():
    target, model = np.random.default_rng(0).normal(size=(2, 200))
    repeated = clark_west(target.repeat(3), model.repeat(3), 0, rows_by_date=[0, *[3] * 200])
    assert repeated.statistic == pytest.approx(clark_west(target, model, 0).statistic)


def test_series_of_any_library_are_paired_by_position():
    first, second = np.random.default_rng(0).normal(size=(2, 50))
    assert diebold_mariano(pl.Series(first), list(second)) == diebold_mariano(first, second)
    assert clark_west(pd.Series(first, range(9, 59)), pd.Series(second), 0) == clark_west(first, second, 0)
