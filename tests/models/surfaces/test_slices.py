import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outsample.models.surfaces.arbitrage import count_violations
from outsample.models.surfaces.smiles import session_share
from outsample.models.surfaces.spline import Spline
from outsample.models.surfaces.svi import SVI

both = pytest.mark.parametrize("kind", [Spline, SVI])


def violations(surface, times, reach=1.5):
    k = reach * np.sinh(np.linspace(-3, 3, 241)) / np.sinh(3)
    years = np.repeat(times, len(k))
    volatility = surface.predict(np.column_stack([np.tile(k, len(times)), years, years]))
    assert np.isfinite(volatility).mean() > 0.9
    return count_violations(k, (volatility * np.sqrt(years)).reshape(len(times), -1))


@both
def test_a_known_surface_is_recovered_at_and_between_its_expiries(kind, quoted, ssvi):
    X, others = quoted(), quoted((0.07, 0.1, 0.37, 0.75), strikes=20)
    surface = kind().fit(X, ssvi(*X.T[:2]))
    assert np.abs(surface.predict(X) - ssvi(*X.T[:2])).max() < 0.002
    assert np.sqrt(np.mean((surface.predict(others) - ssvi(*others.T[:2])) ** 2)) < 0.0015


@both
def test_a_flat_surface_stays_flat_before_between_and_beyond(kind, quoted):
    X, others = quoted(), quoted((0.01, 0.3, 0.9, 2.0), strikes=5)
    assert kind().fit(X, np.full(len(X), 0.2)).predict(others) == pytest.approx(np.full(20, 0.2), abs=0.001)


@both
def test_a_wide_gap_at_a_high_volatility_is_crossed_accurately(kind, quoted):
    X, others = quoted((0.1, 2.0)) * [4, 1, 1, 1], quoted((0.3, 0.9), strikes=5) * [4, 1, 1, 1]
    assert kind().fit(X, np.full(len(X), 0.8)).predict(others) == pytest.approx(np.full(10, 0.8), abs=0.003)


@both
def test_an_expiry_quoted_only_in_a_wing_does_not_lift_the_others(kind, quoted, ssvi):
    X = quoted((0.1, 0.11, 0.12, 0.13))
    X = X[(X[:, 1] != 0.11) | (X[:, 0] < -0.18)]
    everywhere = quoted((0.11, 0.12), strikes=9)
    assert kind().fit(X, ssvi(*X.T[:2])).predict(everywhere) == pytest.approx(ssvi(*everywhere.T[:2]), abs=0.012)


@both
@settings(max_examples=6)
@given(seed=st.integers(0, 1000), strikes=st.sampled_from([1, 3, 8, 25]), noise=st.sampled_from([0.02, 0.3]))
def test_no_quotes_however_wrong_bring_in_arbitrage(kind, seed, strikes, noise):
    rng = np.random.default_rng(seed)
    expiries = np.sort(rng.uniform(0.02, 2, 4))
    years = np.repeat(expiries, strikes)
    k = rng.normal(0, 0.3, len(years)) * np.sqrt(years)
    volatility = np.repeat(rng.uniform(0.1, 0.5, 4), strikes) * np.exp(rng.normal(0, noise, len(k)))
    surface = kind().fit(np.column_stack([k, years, years, np.zeros(len(k))]), volatility)
    assert violations(surface, np.sort([*expiries, *np.geomspace(0.01, 4, 12)])) == (0, 0)


@both
def test_one_stale_quote_and_wide_quotes_count_for_little(kind, quoted, ssvi):
    X = quoted()
    truth = ssvi(*X.T[:2])
    seen = truth.copy()
    seen[45] += 0.15
    seen[80], X[80, 3] = truth[80] + 0.01, 0.05
    assert np.abs(kind().fit(X, seen).predict(X) - truth).max() < 0.002


@both
def test_a_surface_is_restored_from_its_plain_values(kind, quoted, ssvi):
    X, others = quoted(), quoted((0.01, 0.3, 2.0), strikes=5)
    surface = kind().fit(X, ssvi(*X.T[:2]))
    assert np.array_equal(kind.restore(surface.explain(())).predict(others), surface.predict(others))


def test_the_splines_parameters_change_it(quoted, ssvi):
    X = quoted((0.25,))
    y = ssvi(*X.T[:2])
    usual, stiff, coarse = (
        np.std(Spline(**each).fit(X, y).predict(X) - y) for each in ({}, {"smoothing": 1e4}, {"knots": 10})
    )
    assert 2 * usual < min(stiff, coarse)


@pytest.mark.parametrize("share", [0.0, 0.7])
def test_the_weight_of_weekends_is_read_from_the_quotes(share):
    days = np.array([day for day in range(1, 22) if day % 7 not in (1, 2)])
    years, sessions = days / 365, np.arange(1, len(days) + 1) / 261
    volatility = 0.2 * np.sqrt(1 + share * (sessions / years - 1))
    assert session_share(np.column_stack([0 * years, years, sessions]), volatility) == share
