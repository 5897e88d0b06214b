import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from outsample.models import allocators
from outsample.models.allocators import Outlook

optimisers = pytest.importorskip("outsample.models.optimisers")


def outlook(assets=6, lowest=0.0, highest=1.0, rows=400, expected=None):
    rng = np.random.default_rng(assets)
    market = rng.normal(size=(rows, 2)) @ rng.uniform(0.2, 1.2, (2, assets))
    returns = 0.006 * (market + rng.normal(size=(rows, assets)) * rng.uniform(0.8, 2, assets))
    expected = rng.uniform(2e-4, 6e-4, assets) if expected is None else np.array(expected)
    return Outlook(returns, expected, "shrinkage", 0, lowest, highest)


def test_with_loose_limits_the_weights_are_the_closed_forms():
    seen = outlook(lowest=-5, highest=5)
    inverse, both = np.linalg.inv(seen.covariance), np.column_stack([np.ones(6), seen.expected])
    safest, tangent = ((inverse @ each) / (inverse @ each).sum() for each in both.T)
    aimed = inverse @ both @ np.linalg.solve(both.T @ inverse @ both, [1, 7e-4])
    np.testing.assert_allclose(allocators.MinimumVariance().weights(seen), safest, atol=1e-4)
    np.testing.assert_allclose(allocators.MaximumSharpe().weights(seen), tangent, atol=1e-4)
    np.testing.assert_allclose(allocators.TargetReturn(target=7e-4).weights(seen), aimed, atol=1e-4)


@pytest.mark.parametrize("highest", [1, 0.05])
@pytest.mark.parametrize("aim", [{}, {"target": 5.5e-4}, {"best_ratio": True}])
def test_a_shortlist_gives_the_weights_of_the_whole_problem(monkeypatch, aim, highest):
    seen, sizes, solve = outlook(130, highest=highest), [], optimisers._solved
    monkeypatch.setattr(optimisers, "_SHORTLIST", 1000)
    whole = optimisers.markowitz(seen, **aim)
    monkeypatch.setattr(optimisers, "_SHORTLIST", 8)
    monkeypatch.setattr(optimisers, "_solved", lambda each, assets: sizes.append(assets) or solve(each, assets))
    np.testing.assert_allclose(optimisers.markowitz(seen, **aim), whole, atol=2e-4)
    assert max(sizes) < 130


def test_risk_parity_is_skfolios_own_on_the_same_returns():
    from skfolio.optimization import HierarchicalRiskParity

    returns = outlook(12).returns
    ours = allocators.HierarchicalRiskParity().weights(Outlook(returns, np.zeros(12), "sample", 0, 0, 1))
    np.testing.assert_allclose(ours, HierarchicalRiskParity().fit(returns).weights_)


def test_what_cannot_be_done_is_noted():
    aimed = allocators.TargetReturn(target=1.0).fit(outlook(3, highest=0.6, expected=[1e-4, 3e-4, 2e-4]))
    np.testing.assert_allclose(aimed.weights_, [0, 0.6, 0.4])
    assert "out of reach" in aimed.note_
    gloomy = outlook(3, expected=[-1e-4, -3e-4, -2e-4])
    hopeful = allocators.MaximumSharpe().fit(gloomy)
    np.testing.assert_allclose(hopeful.weights_, allocators.MinimumVariance().weights(gloomy))
    assert "no portfolio" in hopeful.note_


@given(st.floats(-0.5, 1 / 6), st.floats(1 / 6 + 1e-3, 1.5))
def test_limits_bind_the_boldest_portfolio_and_inverse_volatility(lowest, highest):
    seen = outlook(lowest=lowest, highest=highest, rows=30)
    best = linprog(-1e4 * seen.expected, A_eq=np.ones((1, 6)), b_eq=[1], bounds=(lowest, highest))
    assert 1e4 * seen.boldest() @ seen.expected == pytest.approx(-best.fun, abs=1e-5)
    weights = allocators.InverseVolatility().weights(seen)
    assert weights.sum() == pytest.approx(1)
    assert lowest - 1e-12 <= weights.min() <= weights.max() <= highest + 1e-12
    assert (np.diff(weights[np.argsort(seen.returns.std(axis=0))]) <= 1e-12).all()


@pytest.mark.parametrize(("pick", "held"), [("sharpe", [1, 5]), ("calmest", [0, 3]), ("central", [2, 4])])
def test_one_pick_from_each_cluster(pick, held):
    rng = np.random.default_rng(0)
    own = rng.normal(size=(2000, 6)) * [0.6, 0.6, 0.1, 0.6, 0.1, 0.6]
    returns = 0.01 * (np.repeat(rng.normal(size=(2000, 2)), 3, axis=1) + own) * [0.5, 1, 1, 0.5, 1, 1]
    seen = Outlook(returns, np.array([0, 9, 1, 0, 1, 9]) * 1e-4, "sample", 0, 0, 1)
    weights = allocators.ClusterPick(clusters=2, pick=pick).weights(seen)
    assert np.flatnonzero(weights == 0.5).tolist() == held
