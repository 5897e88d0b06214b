import numpy as np
import polars as pl
import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file, and returns its path."""

    def write(content, name="prices.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def long_bars():
    """Three tickers over 14 days, with days past the 12th and prices past 1,000 so that no spelling is ambiguous."""
    rng = np.random.default_rng(0)
    close = (np.array([[1200], [30], [5]]) * np.exp(np.cumsum(rng.normal(0, 0.01, (3, 14)), axis=1))).round(2).ravel()
    return pl.DataFrame(
        {
            "date": np.tile(np.busday_offset("2020-01-02", np.arange(14)), 3),
            "ticker": np.repeat(["AA", "BRK.B", "NA"], 14),
            "open": (close * 1.004).round(2),
            "high": (close * 1.01).round(2),
            "low": (close * 0.99).round(2),
            "close": close,
            "volume": rng.integers(1_000, 2_000_000, 42),
        }
    )


@pytest.fixture(scope="session")
def assert_same_prices():
    def check(panel, expected, fields=("open", "high", "low", "close", "volume")):
        assert panel.tickers == expected.tickers
        assert panel.dates.dtype == expected.dates.dtype
        np.testing.assert_array_equal(panel.dates, expected.dates)
        for name in fields:
            np.testing.assert_array_equal(getattr(panel, name), getattr(expected, name), err_msg=name)

    return check
