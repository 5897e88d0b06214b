import numpy as np
import pytest


def _ssvi(k, years):
    """Gatheral and Jacquier's surface, with parameters that are free of arbitrage."""
    theta = 0.04 * years
    phi = 0.9 / np.sqrt(theta * (1 + theta))
    return np.sqrt(theta / 2 * (1 - 0.6 * phi * k + np.sqrt((phi * k - 0.6) ** 2 + 0.64)) / years)


@pytest.fixture
def ssvi():
    return _ssvi


@pytest.fixture
def quoted():
    """Rows for some expiries, with strikes that widen with time."""

    def rows(expiries=(0.05, 0.1, 0.25, 0.5, 1.0), strikes=31, half_spread=0.001):
        years = np.repeat(expiries, strikes)
        k = np.tile(np.linspace(-3, 2, strikes), len(expiries)) * 0.2 * np.sqrt(years)
        return np.column_stack([k, years, years, np.full(len(k), half_spread)])

    return rows
