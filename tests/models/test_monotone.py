import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestRegressor

from outsample.errors import InputError
from outsample.models.boosting import BoostingClassifier, BoostingRegressor
from outsample.models.forest import ForestClassifier, ForestRegressor
from outsample.models.tree import TreeClassifier, TreeRegressor


def wavy(seed, rows=1500):
    """Simulated. The trends have the constraints' signs, with waves against them."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (rows, 3))
    y = X[:, 0] + 2 * np.sin(3 * X[:, 0]) - X[:, 1] * (1 + X[:, 2]) + rng.normal(size=rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y


def worst_step(model, X, column):
    swept = np.repeat(X[:150], 60, axis=0)
    swept[:, column] = np.tile(np.linspace(-4, 4, 60), 150)
    scores = model.predict_proba(swept)[:, 1] if is_classifier(model) else model.predict(swept)
    return (np.diff(scores.reshape(150, 60)) * (1, -1)[column]).min()


@pytest.mark.parametrize(
    "model",
    [
        TreeClassifier(),
        TreeClassifier(prune=True, criterion="entropy"),
        TreeRegressor(max_leaf_nodes=40),
        ForestClassifier(8, random_state=0),
        ForestRegressor(8, random_state=0),
        BoostingClassifier(40, max_depth=5, random_state=0),
        BoostingRegressor(40, max_depth=5, random_state=0),
    ],
    ids=repr,
)
def test_constraints_hold_on_every_row_where_they_otherwise_would_not(model):
    X, y = wavy(0)
    y = y > 0 if is_classifier(model) else y
    free, bound = (clone(model).set_params(monotonic_cst=each).fit(X, y) for each in (None, [1, -1, 0]))
    for column in (0, 1):
        assert worst_step(free, X, column) < -0.01
        assert worst_step(bound, X, column) >= -1e-12
    assert bound.score(X, y) > 0.55


def test_a_constrained_forest_is_as_accurate_as_scikit_learns():
    (X, y), (new, truth) = ((np.nan_to_num(X), y) for X, y in (wavy(0), wavy(1)))
    ours, theirs = (
        kind(20, min_samples_leaf=5, monotonic_cst=[1, -1, 0], random_state=0).fit(X, y).score(new, truth)
        for kind in (ForestRegressor, RandomForestRegressor)
    )
    assert ours > theirs - 0.03


def test_three_classes_have_no_direction():
    X, y = wavy(0, 90)
    with pytest.raises(InputError, match="more than two classes"):
        TreeClassifier(monotonic_cst=[1, 0, 0]).fit(X, np.digitize(y, [-1, 1]))
