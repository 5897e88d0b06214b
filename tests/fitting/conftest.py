import numpy as np
import pytest

from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Schedule, walk_forward


@pytest.fixture(scope="session")
def market():
    """A maker of simulated problems and their folds: ten names a day, a gappy column, and labels known a day later."""

    def make(days=150):
        rng = np.random.default_rng(0)
        values, noise = rng.normal(size=(3000, 3)).astype(np.float32), rng.normal(size=3000)
        labels = (values[:, 0] + noise).astype(np.float32)[: days * 10]
        values[::7, 2], labels[-10:] = np.nan, np.nan
        dates = np.repeat(np.datetime64("2020-01-01") + np.arange(days), 10)
        known = np.where(np.isnan(labels), np.datetime64("NaT"), dates + 1)
        problem = Problem({"features": Columns(values[: days * 10], ("a", "b", "c"))}, {"y": labels}, dates, known)
        return problem, walk_forward(problem, Schedule(60, 40))

    return make
