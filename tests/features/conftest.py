from dataclasses import replace

import numpy as np
import pytest

from outsample.data.simulate import simulate_market
from outsample.features.compute import feature_matrix

BARS = ("open", "high", "low", "close", "volume")


@pytest.fixture(scope="session")
def market():
    """A simulated market with what trips features up: ties, gaps, a long halt, a frozen price and idle days."""
    panel, rng = simulate_market(assets=23, days=330, seed=4), np.random.default_rng(0)
    bars = {name: np.round(getattr(panel, name), 1) for name in BARS}
    for name in BARS[:4]:
        bars[name][100:170, 2] = 31.7
    bars["volume"][rng.random(panel.shape) < 0.01] = 0
    absent = ~panel.has_bar | (rng.random(panel.shape) < 0.02)
    absent[200:203, 5] = absent[200:215, 6] = True
    characteristics = {
        "industry": rng.integers(0, 4, panel.shape).astype(float),
        "b/m": rng.lognormal(size=panel.shape).astype(np.float32),
        "rate": np.broadcast_to(rng.normal(size=(330, 1)), panel.shape),
    }
    characteristics["industry"][rng.random(panel.shape) < 0.05] = np.nan
    bars = {name: np.where(absent, np.nan, grid) for name, grid in bars.items()}
    return replace(panel, **bars, characteristics=characteristics)


@pytest.fixture(scope="session")
def grids():
    """Features on every cell, as dates by assets by features."""

    def compute(panel, features, **options):
        return feature_matrix(panel, features, np.ones(panel.shape, bool), **options).reshape(*panel.shape, -1)

    return compute
