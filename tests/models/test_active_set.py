import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import enet_path

from outsample.models.active_set import sparse_path

PENALTIES = np.geomspace(1, 1e-5, 25)


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_matches_coordinate_descent(l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12)) + rng.normal(size=(300, 1))
    y = X[:, 0] - X[:, 1] + rng.normal(size=300)
    expected = enet_path(X, y, l1_ratio=l1_ratio, alphas=PENALTIES, tol=1e-12, max_iter=100_000)[1]
    np.testing.assert_allclose(sparse_path(X.T @ X / 300, X.T @ y / 300, PENALTIES, l1_ratio), expected, atol=1e-7)


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.sampled_from([1, 0.5]), st.sampled_from([10, 200]))
def test_is_optimal_however_collinear_the_features(seed, l1_ratio, rows):
    rng = np.random.default_rng(seed)
    walks = rng.normal(size=(rows, 1)) + 0.01 * rng.normal(size=(rows, 20)).cumsum(axis=1)
    X = np.column_stack([walks, walks[:, 0], -walks[:, 1], walks[:, 2] + walks[:, 3], np.zeros(rows)])
    gram, with_target = X.T @ X / rows, X.T @ rng.normal(size=rows) / rows
    path = sparse_path(gram, with_target, PENALTIES, l1_ratio)
    pull = with_target[:, None] - gram @ path - PENALTIES * (1 - l1_ratio) * path
    assert (np.abs(pull) <= PENALTIES * l1_ratio + 1e-7).all()
    np.testing.assert_allclose(pull[path != 0], (PENALTIES * l1_ratio * np.sign(path))[path != 0], atol=1e-7)
