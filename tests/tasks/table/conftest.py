import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import outsample
from outsample.tasks.table.options import TableOptions
from outsample.tasks.table.study import Study


@pytest.fixture(scope="session")
def loans():
    """Makes simulated loans. Risk falls with income, rises with debt, and is high at both ends of age and for boats."""

    def make(rows=600, seed=0):
        rng = np.random.default_rng(seed)
        income, debt, age = rng.normal(50, 10, rows).round(2), rng.random(rows).round(3), rng.integers(20, 70, rows)
        use = rng.choice(["car", "home", "boat"], rows)
        odds = -(income - 50) / 15 + debt + 3 * (abs(age - 45) > 16) + (use == "boat") - 3
        columns = {"income": income, "debt": debt, "age": age, "use": use}
        frame = pl.DataFrame({**columns, "default": np.where(rng.random(rows) < expit(odds), "yes", "no")})
        return frame.with_columns(pl.when(pl.Series(rng.random(rows) > 0.05)).then("debt"))

    return make


@pytest.fixture(scope="session")
def days():
    """Makes one date for each of so many rows, in no order."""
    return lambda rows: np.datetime64("2020-01-01") + np.random.default_rng(1).permutation(rows) // 2


@pytest.fixture(scope="session")
def quick():
    """Runs a small study."""
    usual = {"target": "default", "models": "tree", "seeds": 1, "jobs": 1, "reasons": 0, "progress": False}
    return lambda data, **options: outsample.table(data, **usual | options)


@pytest.fixture(scope="session")
def understood():
    """Reads a table as a study would, and fits nothing."""
    return lambda data, **options: Study.of(TableOptions.parse(**{"data": data, "target": "default"} | options))
