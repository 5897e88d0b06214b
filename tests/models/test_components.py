import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf
from sklearn.decomposition import PCA

from outsample.models.components import Components, tamed
from outsample.models.covariance import covariance


def mixed(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return 0.01 * (rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns)) + rng.normal(size=(rows, columns)))


@pytest.mark.parametrize("shape", [(200, 12), (15, 40)])
@pytest.mark.parametrize("standardised", [False, True])
def test_components_are_scikit_learns(shape, standardised):
    values = mixed(*shape) * np.arange(1, shape[1] + 1)
    ours, _ = Components.of(values, 3, standardised=standardised, returns=False)
    theirs = PCA(3, svd_solver="full").fit(values / values.std(axis=0, ddof=1) if standardised else values)
    np.testing.assert_allclose(ours.variances / ours.total_variance, theirs.explained_variance_ratio_)
    np.testing.assert_allclose(np.abs(theirs.components_ @ ours.loadings), np.eye(3), atol=1e-9)


def test_a_gap_is_filled_from_the_rest_of_its_row():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 6)) + 5
    pca, scaled = Components.of(values, 2, standardised=False, returns=False)
    gappy = values[:3].copy()
    gappy[0, 1] = gappy[2, [0, 4]] = np.nan
    np.testing.assert_allclose(pca.filled(gappy), scaled[:3], atol=1e-8)


def test_only_an_absurd_return_is_cut():
    returns = np.tile([[0.02], [-0.02]], (50, 2))
    returns[3], returns[4, 0] = (20.0, -0.45), np.nan
    np.testing.assert_allclose(tamed(returns)[3:5], [[0.5, -0.45], [0, 0.02]])


@pytest.mark.parametrize("shape", [(200, 12), (15, 40)])
def test_shrinkage_is_ledoit_and_wolfs_on_correlations(shape):
    returns = mixed(*shape) * np.arange(1, shape[1] + 1)
    deviations = returns.std(axis=0, ddof=1)
    expected = ledoit_wolf(returns / returns.std(axis=0))[0] * np.outer(deviations, deviations)
    np.testing.assert_allclose(covariance(returns, "shrinkage"), expected)
    np.testing.assert_allclose(covariance(returns, "sample"), np.cov(returns.T))


@pytest.mark.parametrize("method", ["shrinkage", "factors"])
@pytest.mark.parametrize("shape", [(300, 2), (10, 30)])
def test_copies_and_short_windows_leave_it_invertible(method, shape):
    returns = mixed(*shape)
    returns[:, 1] = returns[:, 0]
    matrix = covariance(returns, method)
    assert np.linalg.cond(matrix) < 1e8
    np.testing.assert_allclose(np.diag(matrix), returns.var(axis=0, ddof=1))


def test_factors_recover_a_factor_model():
    returns = mixed(5000, 60)
    assert np.abs(covariance(returns, "factors", 3) - np.cov(returns.T)).mean() < 4e-6
    assert np.abs(covariance(returns, "factors", 1) - np.cov(returns.T)).mean() > 4e-5
