import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outsample.models.linear import OLS
from outsample.problem.splits import Fold
from outsample.tasks.timing.least_squares import refitted_forecasts, running_mean


def folds_of(rows, train, trade, expanding):
    return [
        Fold(np.arange(0 if expanding else at - train, at - 2), np.arange(0), np.arange(at, min(at + trade, rows)))
        for at in range(train, rows, trade)
    ]


@given(st.integers(0, 99), st.integers(3, 20), st.booleans(), st.sampled_from([0, 0.2]))
def test_running_sums_give_what_refitting_gives(seed, trade, expanding, gaps):
    rng = np.random.default_rng(seed)
    values, target = rng.normal(size=(60, 6)) * [1, 1e-4, 1, 1, 1, 1] + [1e4, 0, 0, 0, 0, 0], rng.normal(size=60)
    values[rng.random(values.shape) < gaps] = np.nan
    values[:, 2], values[:40, 3], values[:, 4] = 7, np.nan, 2 * values[:, 5]
    folds = folds_of(60, 30, trade, expanding)
    expected = [OLS().fit(values[each.train], target[each.train]).predict(values[each.test]) for each in folds]
    assert refitted_forecasts(values, target, folds) == pytest.approx(np.concatenate(expected), abs=1e-6)
    assert running_mean(target, folds) == pytest.approx(
        [target[each.train].mean() for each in folds for _ in each.test]
    )


def test_a_late_predictor_waits_for_enough_complete_rows():
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    x[:15] = x[35] = np.nan
    found = refitted_forecasts(x[:, None], y, folds_of(40, 20, 1, True), fewest_complete=10)
    assert (np.flatnonzero(np.isnan(found)) + 20).tolist() == [*range(20, 27), 35]
    assert found[10] == pytest.approx(np.polyval(np.polyfit(x[15:28], y[15:28], 1), x[30]))
