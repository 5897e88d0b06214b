import numpy as np
import pytest

from outsample.models.surfaces.arbitrage import Grid, count_violations
from outsample.models.surfaces.svi import SVI
from outsample.models.surfaces.svi_fitting import density_factor, variance

B, RHO = 0.1331, 0.3060
VOGT = np.array([-0.0410, B * (1 - RHO), B * (1 + RHO), 0.3586, 0.4153])
K = np.linspace(-1.5, 1.5, 3001)


def test_vogts_smile_is_flagged_just_where_its_density_is_negative():
    w, slope, bend = variance(VOGT, K)
    g = density_factor(K, w, slope, bend)
    assert (g.min(), K[g.argmin()]) == pytest.approx((-0.032864, 0.8793), abs=1e-3)
    assert K[g < 0][[0, -1]] == pytest.approx([0.6425, 1.2569], abs=1e-3)
    k = K[::10]
    deviations = np.sqrt(w[None, ::10])
    assert count_violations(k, deviations).butterfly >= np.sum(g[::10] < 0) - 2
    # A little below the negative density, calls already rise with the strike.
    assert count_violations(k[k < 0.45], deviations[:, k < 0.45]) == (0, 0)


def test_svi_fitted_to_vogts_smile_stays_close_and_has_no_arbitrage():
    k = np.linspace(-0.6, 1.3, 60)
    X, y = np.column_stack([k, np.ones((60, 2)), np.zeros(60)]), np.sqrt(variance(VOGT, k)[0])
    surface = SVI().fit(X, y)
    assert density_factor(K, *variance(surface.coefficients_[0], K)).min() >= 0
    assert np.abs(surface.predict(X) - y)[np.abs(k) < 0.3].max() < 0.01


def test_falling_total_variance_is_a_calendar_violation():
    deviations = np.outer([0.2, 0.3, 0.29, 0.4], np.ones(11))
    assert count_violations(np.linspace(-0.5, 0.5, 11), deviations) == (0, 11)


def test_rounding_to_single_precision_is_no_violation_but_a_small_dent_is(quoted, ssvi):
    X = quoted()
    grid = Grid.over(*X.T[:3], 0.2 * np.sqrt(X[:, 1]))
    volatilities = ssvi(*grid.rows.T[:2]).astype(np.float32).astype(float)
    assert grid.violations(volatilities) == (0, 0)
    volatilities[np.abs(grid.rows[:, 0]).argmin()] += 0.001
    volatilities[-1] = np.nan
    assert grid.violations(volatilities).butterfly == 2
