"""With at most 255 values a feature, binning loses nothing, so scikit-learn's tree is an exact oracle."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from outsample.errors import InputError
from outsample.models.binning import Bins
from outsample.models.forest import ForestClassifier
from outsample.models.nodes import is_leaf, leaves_of
from outsample.models.pruning import losses_when_pruned, trimmed
from outsample.models.tree import TreeClassifier, TreeRegressor

KINDS = {
    "two classes": (TreeClassifier, DecisionTreeClassifier, "gini", lambda signal: signal > 0.3),
    "four classes": (TreeClassifier, DecisionTreeClassifier, "gini", lambda signal: np.digitize(signal, [-1, 0, 1])),
    "entropy": (TreeClassifier, DecisionTreeClassifier, "entropy", lambda signal: np.digitize(signal, [-1, 1])),
    "numbers": (TreeRegressor, DecisionTreeRegressor, "squared_error", lambda signal: signal + 100),
    "counts": (TreeRegressor, DecisionTreeRegressor, "poisson", lambda signal: np.exp(signal / 3) * (signal > -1)),
}


def simulated(n_rows=4000, n_features=7, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)).clip(-3, 3)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    X = (X * 40).round()
    X[rng.random(X.shape) < missing * (1 + (signal > 0))[:, None]] = np.nan
    return X, signal


def outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def both(kind, X, signal, weights=None, **limits):
    *estimators, criterion, target = KINDS[kind]
    ours, theirs = (each(criterion=criterion, **limits) for each in estimators)
    return ours.fit(X, target(signal), weights), theirs.set_params(random_state=0).fit(X, target(signal), weights)


def assert_same(ours, theirs, X):
    np.testing.assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert len(ours.trees_.nodes) == theirs.tree_.node_count


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("weighted", [False, True])
def test_grows_scikit_learns_tree(kind, missing, weighted):
    # Long enough that the top of the tree reads columns and the rest reads copied rows.
    X, signal = simulated(n_rows=12_000, n_features=13, missing=missing)
    weights = np.random.default_rng(1).exponential(size=len(X)) if weighted else None
    assert_same(*both(kind, X, signal, weights, max_depth=4, min_samples_leaf=60), X)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "limit",
    [
        {"min_samples_split": 900},
        {"min_samples_split": 0.2},
        {"min_samples_leaf": 0.06},
        {"min_weight_fraction_leaf": 0.08},
        {"max_leaf_nodes": 7},
        {"min_impurity_decrease": 0.005},
        {"ccp_alpha": 0.005},
    ],
    ids=str,
)
def test_each_limit_is_scikit_learns(kind, limit):
    X, signal = simulated()
    usual = {"max_depth": 5, "min_samples_leaf": 60}
    ours, theirs = both(kind, X, signal, **usual | limit)
    assert_same(ours, theirs, X)
    assert len(ours.trees_.nodes) < len(both(kind, X, signal, **usual)[0].trees_.nodes)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 3, False: 1}], ids=str)
def test_class_weights_are_scikit_learns(class_weight):
    X, signal = simulated()
    assert_same(*both("two classes", X, signal, max_depth=3, min_samples_leaf=60, class_weight=class_weight), X)


@given(st.integers(1, 300), st.integers(3, 12), st.sampled_from([0, 0.2]), st.integers(0, 99))
def test_a_full_tree_gives_each_row_the_mean_of_its_twins(n_rows, n_features, missing, seed):
    X, signal = simulated(n_rows, n_features, missing, seed)
    X = X // 60
    twins = np.unique(np.nan_to_num(X, nan=99), axis=0, return_inverse=True)[1]
    for model, y in [(TreeRegressor(), signal), (TreeClassifier(), signal > 0), (TreeClassifier(), signal // 2)]:
        targets = y[:, None] == np.unique(y) if is_classifier(model) else y
        expected = np.array([targets[twins == twin].mean(axis=0) for twin in twins])
        np.testing.assert_allclose(outputs(model.fit(X, y), X), expected, atol=1e-12)


@pytest.mark.parametrize("n_second", [2**20 - 50, 2**20 + 50, 2**21 + 50])
def test_millions_of_rows_are_counted_exactly(n_second):
    # Beyond 2**21 rows the packed count of rows wraps at 2**20, which must not pass for a leaf that is too small.
    sizes = [50, 950, 2**20 + 1000, n_second]
    X, y = np.repeat(np.arange(4, dtype=np.float32), sizes)[:, None], np.repeat([1, 0, 0, 1], sizes).astype(np.int8)
    rules = TreeClassifier(min_samples_leaf=100, max_depth=2).fit(X, y).explain(["x"])["rules"]
    assert [(rule["rows"], rule["prediction"]) for rule in rules] == [(1000, 0.05), (sizes[2], 0), (n_second, 1)]


def test_weights_too_heavy_to_pack_give_the_same_shares():
    X, y = np.zeros((4, 1)), [0, 1, 1, 1]
    forest = ForestClassifier(3, max_samples=400_000, random_state=0).fit(X, y)
    assert forest.predict_proba(X)[0, 1] == pytest.approx(0.75, abs=0.005)


def test_a_cut_falls_midway_across_bins_that_its_node_lacks():
    X = np.array([[0, 0], [0, 10]] + [[1, value] for value in range(11)])
    tree = TreeRegressor().fit(X, [0, 1] + [50] * 11)
    assert tree.predict([[0, 4], [0, 6]]).tolist() == [0, 1]


@pytest.mark.parametrize(("y", "expected"), [([0, 0, 0, 1], 0), ([0, 1, 1, 1], 1)])
def test_a_missing_value_unseen_in_training_follows_the_larger_side(y, expected):
    assert TreeClassifier().fit(np.arange(4)[:, None], y).predict([[np.nan]]) == [expected]


def test_rules_merge_conditions_and_mention_missing_only_where_it_occurred():
    level = np.array([1, 2, 3, 4, 5, 6, 7, 8.0])
    tree = TreeRegressor().fit(level[:, None], [0, 0, 5, 5, 5, 9, 9, 9])
    assert tree.explain(["ret_5"])["rules"] == [
        {"conditions": ["ret_5 <= 2.5"], "rows": 2, "prediction": 0},
        {"conditions": ["2.5 < ret_5 <= 5.5"], "rows": 3, "prediction": 5},
        {"conditions": ["ret_5 > 5.5"], "rows": 3, "prediction": 9},
    ]
    level[-2:] = np.nan

    def conditions(y):
        return [rule["conditions"] for rule in TreeRegressor().fit(level[:, None], y).explain(["x"])["rules"]]

    assert conditions([0, 0, 0, 1, 1, 1, 0, 0]) == [["x <= 3.5 or missing"], ["x > 3.5"]]
    assert conditions([0, 0, 0, 0, 0, 0, 1, 1]) == [["x is not missing"], ["x is missing"]]


def test_rules_name_the_class_when_there_are_more_than_two():
    tree = TreeClassifier(max_depth=1).fit([[0], [0], [1], [1], [1]], ["AA", "AA", "B", "B", "C"])
    rules = tree.explain(["leverage"])["rules"]
    assert [(rule["class"], rule["prediction"]) for rule in rules] == [("AA", 1), ("B", pytest.approx(2 / 3))]


def meets(condition, X):
    column = X[:, int(re.search(r"x(\d)", condition)[1])]
    if " is " in condition:
        return np.isnan(column) != ("not" in condition)
    low = re.search(r"^(\S+) < |> (\S+)", condition)
    high = re.search(r"<= (\S+)", condition)
    inside = (column > (float(low[1] or low[2]) if low else -np.inf)) & (column <= (float(high[1]) if high else np.inf))
    return inside | (np.isnan(column) & condition.endswith("or missing"))


@given(st.integers(0, 999))
def test_rules_as_written_pick_out_their_rows(seed):
    X, signal = simulated(300, 3, missing=0.15, seed=seed)
    tree = TreeRegressor(max_depth=5).fit(X, signal)
    for rule in tree.explain(["x0", "x1", "x2"])["rules"]:
        rows = np.all([meets(condition, X) for condition in rule["conditions"]], axis=0)
        assert (rows.sum(), signal[rows].mean()) == (rule["rows"], pytest.approx(rule["prediction"]))


def test_losses_along_the_pruning_path_match_pruning_and_predicting():
    X, signal = simulated()
    table, weights = Bins.learn(X).apply(X), np.linspace(1, 2, 1000)
    tree = TreeRegressor(max_depth=8)._grower(table[:3000], signal[:3000], X.shape[1]).grow(None, seed=0)
    alphas, codes, later = np.geomspace(1, 1e-4, 9), table.codes[3000:], signal[3000:]
    pruned = [trimmed(tree, None, alpha) for alpha in alphas]
    expected = [
        np.average((each.values[leaves_of(each.nodes, codes), 0] - later) ** 2, weights=weights) for each in pruned
    ]
    found = losses_when_pruned(tree, leaves_of(tree.nodes, codes), later[:, None], weights, alphas)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("kind", ["two classes", "four classes", "numbers"])
def test_pruning_keeps_a_real_step_and_drops_the_noise(kind):
    estimator, *_, target = KINDS[kind]
    X, _ = simulated()
    y = target(1.5 * (X[:, 3] > 0) + np.random.default_rng(5).normal(size=len(X)))
    tree = estimator(prune=True).fit(X, y)
    assert is_leaf(estimator().fit(X, y).trees_.nodes).sum() > 300
    assert 2 <= is_leaf(tree.trees_.nodes).sum() <= 4
    assert tree.feature_importances_[3] > 0.95
    assert tree.node_rows_[0] == len(X)


def test_poisson_refuses_negative_counts():
    with pytest.raises(InputError, match="zero or more"):
        TreeRegressor(criterion="poisson").fit([[0], [1]], [-1, 2])
