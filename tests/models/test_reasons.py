from itertools import permutations

import lightgbm
import numpy as np

from outsample.models.reasons import effects, leading


def shapley(score, row, typical):
    """By the definition: the mean over every order in which the row's values could be put in."""
    orders, total = list(permutations(range(len(row)))), np.zeros(len(row))
    for order in orders:
        steps = np.array([np.where(np.isin(range(len(row)), order[:n]), row, typical) for n in range(len(row) + 1)])
        total[list(order)] += np.diff(score(steps))
    return total / len(orders)


def test_effects_are_shapley_values_when_columns_interact_in_pairs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + np.maximum(X[:, 2], X[:, 3]) + X[:, 0]
    X[::7, 1] = np.nan
    model = lightgbm.train({"max_depth": 2, "verbosity": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 60)
    typical = np.nanmedian(X, axis=0)
    found = effects(lambda table: model.predict(table)[:, None], X[:8], typical)
    np.testing.assert_allclose(found, [shapley(model.predict, row, typical) for row in X[:8]], atol=1e-9)


def test_each_row_is_explained_for_its_own_likeliest_class():
    table = np.array([[3, 1], [1, 2]], np.float32)
    assert effects(lambda rows: rows * 1.0, table, np.zeros(2, np.float32)).tolist() == [[3, 0], [0, 2]]


def test_only_columns_that_push_are_reasons():
    assert leading(np.array([[1.0, -2, 3], [0, 0, 0]]), 3).tolist() == [[2, 0, -1], [-1, -1, -1]]
