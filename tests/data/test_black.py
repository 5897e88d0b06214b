import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import lognorm

from outsample.data import black


def test_the_textbook_call_and_put():
    # Spot 42, strike 40, rate 10%, volatility 20%, half a year.
    forward, discount = 42 * np.exp(0.05), np.exp(-0.05)
    prices = black.price(np.log(40 / forward), 0.2 * 0.5**0.5, np.array([1, -1])) * forward * discount
    assert prices == pytest.approx([4.7594, 0.8086], abs=1e-4)


def test_price_is_the_expected_payoff_and_the_greeks_are_its_slopes():
    k, deviation, step = 0.15, 0.3, 1e-6
    outcome = lognorm(deviation, scale=np.exp(-(deviation**2) / 2))
    assert black.price(k, deviation, 1) == pytest.approx(outcome.expect(lambda s: s - np.exp(k), lb=np.exp(k)))
    moved = np.array([1 - step, 1 + step])
    for sign in (1, -1):
        by_spot = moved * black.price(k - np.log(moved), deviation, sign)
        assert black.delta(k, deviation, sign) == pytest.approx(np.diff(by_spot)[0] / (2 * step))
    by_deviation = black.price(k, deviation + moved - 1, 1)
    assert black.vega(k, deviation) == pytest.approx(np.diff(by_deviation)[0] / (2 * step))


def test_implied_volatility_round_trips_from_an_hour_to_thirty_years():
    years, volatility, distance = np.meshgrid(
        np.geomspace(1 / 8760, 30, 30), np.geomspace(0.01, 1.2, 30), np.linspace(-20, 20, 81)
    )
    deviation = volatility * np.sqrt(years)
    k = np.clip(distance * deviation, -10, 10)
    found = black.implied_deviation(k, black.time_value(k, deviation)) / np.sqrt(years)
    assert np.abs(found - volatility).max() < 1e-8


@given(st.floats(-1, 1), st.floats(0.001, 0.95))
def test_the_inverse_agrees_with_a_bracketing_solver(k, share):
    value = share * min(np.exp(k), 1)
    root = brentq(lambda deviation: black.time_value(k, deviation) - value, 1e-9, 20, xtol=1e-13)
    assert black.implied_deviation(k, value) == pytest.approx(root, abs=1e-9)


def test_a_price_that_no_volatility_gives_has_none():
    found = black.implied_deviation([0.1, 0.1, 0.1, -0.5, np.nan, 0], [0, -1, 1, 0.61, 0.1, np.nan])
    assert np.isnan(found).all()
