import numpy as np
import polars as pl
import pytest

import outsample

QUICK = {
    "train": 60,
    "trade": 40,
    "min_history": 20,
    "top": 3,
    "seeds": 1,
    "models": "linear",
    "features": "fast = cs_zscore(pct_change(close, 1)), slow = cs_zscore(pct_change(close, 5))",
    "progress": False,
}


@pytest.fixture(scope="session")
def market():
    return outsample.simulate_market(assets=24, days=240, edge=0.1, seed=1)


@pytest.fixture(scope="session")
def quick():
    """`rank` with windows and models small enough for a test."""
    return lambda prices, **options: outsample.rank(prices, **{**QUICK, **options})


@pytest.fixture(scope="session")
def long_frame():
    """Grids of a panel as a frame of date, ticker and one column each."""

    def frame(panel, **grids):
        days, assets = np.nonzero(panel.has_bar)
        keys = {"date": panel.dates[days], "ticker": np.array(panel.tickers)[assets]}
        return pl.DataFrame(keys | {name: grid[days, assets] for name, grid in grids.items()}, nan_to_null=True)

    return frame
