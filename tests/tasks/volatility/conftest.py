import numpy as np
import polars as pl
import pytest

import outsample


def simulate(days=700, seed=0, *, swing=0.12, level=0.01, ticker=None):
    """Simulated bars whose log volatility wanders, with each day's realised variance and an index that knows it."""
    rng = np.random.default_rng(seed)
    log_volatility = np.zeros(days)
    for day, shock in enumerate(swing * rng.standard_normal(days - 1), 1):
        log_volatility[day] = 0.96 * log_volatility[day - 1] + shock
    volatility = level * np.exp(log_volatility)
    steps = volatility[:, None] / np.sqrt(40) * rng.standard_normal((days, 40))
    path = 100 * np.exp(steps.cumsum().reshape(days, 40))
    opens = np.r_[100, path[:-1, -1]]
    bars = pl.DataFrame(
        {
            "date": np.busday_offset("2010-01-04", np.arange(days)),
            "open": opens,
            "high": np.maximum(path.max(axis=1), opens),
            "low": np.minimum(path.min(axis=1), opens),
            "close": path[:, -1],
            "rv5": (steps**2).sum(axis=1),
            "vix": 1600 * volatility,
        }
    )
    return bars if ticker is None else bars.with_columns(ticker=pl.lit(ticker))


@pytest.fixture(scope="session", name="simulate")
def _simulate():
    return simulate


@pytest.fixture(scope="session")
def full():
    return simulate()


@pytest.fixture(scope="session")
def bars(full):
    return full.drop("rv5", "vix")


@pytest.fixture(scope="session")
def vix(full):
    return full.select("date", "vix")


@pytest.fixture(scope="session")
def names():
    """Twelve names of very different volatility. One lists late and one ends early."""
    each = [simulate(seed=at, level=0.003 * (1 + at), ticker=f"N{at:02}").drop("rv5", "vix") for at in range(12)]
    return pl.concat([each[0].tail(250), each[1].head(500), *each[2:]])


@pytest.fixture(scope="session")
def quick():
    def run(prices, **options):
        schedule = {} if "split" in options else {"train": 300, "trade": 200}
        return outsample.volatility(
            prices, **{"models": "har_plus", "jobs": 1, "progress": False, **schedule, **options}
        )

    return run
