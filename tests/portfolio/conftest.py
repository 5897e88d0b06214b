import numpy as np
import pytest

from outsample.data.panel import Panel, Source


def _panel(close, *, step_days=1, **grids):
    close = np.array(close, float)
    return Panel(
        dates=np.datetime64("2020-01-01") + step_days * np.arange(len(close)),
        tickers=tuple(f"T{number}" for number in range(close.shape[1])),
        close=close,
        member=np.ones(close.shape, bool),
        source=Source("a test panel"),
        **{name: np.array(grid, float) for name, grid in grids.items()},
    )


def _rough_market(seed, days=30, assets=8):
    """Many gaps, late listings and ends with and without a delisting return; and scores with many ties."""
    rng = np.random.default_rng(seed)
    day = np.arange(days)[:, None]
    first = np.where(rng.random(assets) < 0.3, rng.integers(0, days // 2, assets), 0)
    end = np.where(rng.random(assets) < 0.5, rng.integers(first + 1, days), days)
    bar = (day >= first) & (day < end) & ((rng.random((days, assets)) > 0.15) | (day == end - 1))
    close = np.where(bar, 50 * np.exp(rng.normal(0, 0.05, bar.shape).cumsum(axis=0)), np.nan)
    panel = _panel(
        close,
        open=np.where(rng.random(bar.shape) > 0.1, close * np.exp(rng.normal(0, 0.02, bar.shape)), np.nan),
        volume=np.where(bar, rng.integers(1_000, 100_000, bar.shape), np.nan),
        delisting_return=np.where((day == end) & (rng.random(assets) < 0.5), rng.uniform(-1, 0.3, assets), np.nan),
    )
    scores = rng.integers(0, rng.choice([3, 1000]), bar.shape)
    return panel, np.where(bar & (rng.random(bar.shape) > 0.1), scores, np.nan).astype(np.float32)


@pytest.fixture(scope="session")
def make_panel():
    return _panel


@pytest.fixture(scope="session")
def rough_market():
    return _rough_market
