import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import isotonic_regression

from outsample.models.surfaces.quadratic import constrained_least_squares


def test_least_squares_under_an_ordering_is_isotonic_regression():
    rng = np.random.default_rng(0)
    y, weights = np.linspace(0, 3, 60) + rng.normal(size=60), rng.uniform(50, 200, 60)
    rising = (sparse.eye_array(59, 60, k=1) - sparse.eye_array(59, 60)).tocsr()
    found = constrained_least_squares(
        sparse.diags_array(weights).tocsr(), y * weights, rising, np.zeros(59), np.arange(60.0)
    )
    assert found == pytest.approx(isotonic_regression(y, weights=weights**2).x, abs=1e-5)
    assert (np.diff(found) > 0).all()
