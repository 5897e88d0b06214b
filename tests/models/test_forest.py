import numpy as np
import polars as pl
import pytest
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import KFold, cross_val_predict

from outsample.errors import InputError
from outsample.models.forest import ForestClassifier, ForestRegressor
from outsample.models.splitting import draw_rows


def skewed_and_categorical(n_rows=1500):
    """Simulated: heavy tails, a mostly zero feature, unordered categories and gaps that carry information."""
    rng = np.random.default_rng(0)
    size, spike = rng.lognormal(sigma=3, size=n_rows), rng.pareto(1, n_rows) * (rng.random(n_rows) < 0.1)
    sector, flag = rng.integers(12, size=n_rows), rng.random(n_rows) < 0.03
    signal = np.log(size) / 3 + 2 * (spike > 2) + rng.normal(size=12)[sector] + 2 * flag + 0.5 * rng.normal(size=n_rows)
    gappy = np.where(rng.random(n_rows) < 0.1 + 0.3 * (signal > 1), np.nan, rng.normal(size=n_rows))
    return np.column_stack([size, spike, sector, flag, gappy, rng.standard_cauchy(n_rows)]), signal


def skill(model, X, y):
    """Cross-validated R2, of the class indicators for a classifier (the Brier skill score)."""
    folds = KFold(3, shuffle=True, random_state=0)
    if not hasattr(model, "predict_proba"):
        return r2_score(y, cross_val_predict(model, X, y, cv=folds))
    predicted = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    return r2_score(y[:, None] == np.unique(y), predicted, multioutput="variance_weighted")


def assert_as_skilled(X, y, ours=ForestClassifier, theirs=RandomForestClassifier, **parameters):
    found, expected = (skill(kind(40, random_state=0, **parameters), X, y) for kind in (ours, theirs))
    assert expected > 0.1
    assert found == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits])
def test_classifies_as_well_as_scikit_learn(load):
    assert_as_skilled(*load(return_X_y=True))


def test_regresses_as_well_as_scikit_learn():
    assert_as_skilled(*datasets.load_diabetes(return_X_y=True), ForestRegressor, RandomForestRegressor)


def test_skewed_categorical_and_missing_features_cost_no_accuracy():
    X, signal = skewed_and_categorical()
    assert_as_skilled(X, signal > 0.5)
    assert_as_skilled(X, signal, ForestRegressor, RandomForestRegressor)


@pytest.mark.parametrize(
    ("file", "target", "dropped"),
    [
        ("credit/UCI_Credit_Card.csv", "default_payment_next_month", ["ID"]),
        ("credit/corporate_rating.csv", "Rating", ["Name", "Symbol", "Date"]),
        ("fraud/creditcard_small.csv", "Class", []),
    ],
)
def test_real_credit_and_fraud_tables_cost_no_accuracy(shared, file, target, dropped):
    frame = pl.read_csv(shared / file, infer_schema_length=None).drop(dropped).head(3000)
    frame = frame.filter(pl.len().over(target) >= 30).with_columns(pl.col(pl.String).rank("dense"))
    assert_as_skilled(frame.drop(target).to_numpy(), frame[target].to_numpy(), min_samples_leaf=3)


@pytest.mark.parametrize("ours", [ForestClassifier, ForestRegressor])
def test_parameters_and_defaults_are_scikit_learns(ours):
    theirs = (RandomForestClassifier if ours is ForestClassifier else RandomForestRegressor)().get_params()
    assert ours().get_params() == theirs


@pytest.mark.parametrize(
    "change",
    [
        {"n_estimators": 6},
        {"criterion": "entropy"},
        {"max_depth": 3},
        {"min_samples_split": 30},
        {"min_samples_leaf": 10},
        {"min_weight_fraction_leaf": 0.05},
        {"max_features": 1},
        {"max_features": 0.7},
        {"max_features": None},
        {"max_leaf_nodes": 8},
        {"min_impurity_decrease": 0.01},
        {"bootstrap": False},
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample"},
        {"class_weight": {True: 4, False: 1}},
        {"ccp_alpha": 0.01},
        {"max_samples": 100},
        {"max_samples": 0.3},
    ],
    ids=str,
)
def test_each_parameter_shapes_the_trees_as_in_scikit_learn(change):
    X, signal = skewed_and_categorical(600)
    y, usual = signal > 1, {"n_estimators": 30, "random_state": 0}
    ours, theirs = (kind(**usual | change).fit(X, y) for kind in (ForestClassifier, RandomForestClassifier))
    assert (ours.predict_proba(X) != ForestClassifier(**usual).fit(X, y).predict_proba(X)).any()
    assert len(ours.trees_.nodes) == pytest.approx(sum(tree.tree_.node_count for tree in theirs.estimators_), rel=0.15)
    assert ours.predict_proba(X)[:, 1].mean() == pytest.approx(theirs.predict_proba(X)[:, 1].mean(), abs=0.02)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.1)


@pytest.mark.parametrize("n_draws", [50_000, 50_001])
def test_the_bootstrap_draws_evenly_with_replacement(n_draws):
    times = np.zeros(50_000, np.int32)
    draw_rows(1, n_draws, times)
    assert times.sum() == n_draws
    poisson = np.exp(-1) / np.array([1, 1, 2, 6])
    for part in np.split(times, 2):
        np.testing.assert_allclose(np.bincount(part)[:4] / len(part), poisson, atol=0.01)


def test_features_are_drawn_evenly_and_afresh_at_each_split():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 8)), rng.integers(2, size=500)
    assert ForestClassifier(1, max_features=1, random_state=0).fit(X, y).feature_importances_.all()
    stumps = ForestClassifier(800, max_features=1, max_depth=1, random_state=0).fit(X, y)
    np.testing.assert_allclose(stumps.feature_importances_, 1 / 8, atol=0.035)


def test_constant_features_do_not_end_the_search():
    X = np.column_stack([np.zeros((40, 30)), np.arange(40)])
    forest = ForestClassifier(5, max_features=1, bootstrap=False, random_state=0).fit(X, np.arange(40) % 2)
    assert forest.predict_proba(X)[:, 1].tolist() == [0, 1] * 20


def test_out_of_bag_scores_are_honest():
    X, signal = skewed_and_categorical(600)
    ours, theirs = (
        kind(40, oob_score=True, random_state=0).fit(X, signal) for kind in (ForestRegressor, RandomForestRegressor)
    )
    assert ours.oob_score_ == r2_score(signal, ours.oob_prediction_) == pytest.approx(theirs.oob_score_, abs=0.03)
    coins = np.random.default_rng(1).choice(["heads", "tails"], 600)
    forest = ForestClassifier(40, oob_score=True, random_state=0).fit(X, coins)
    assert forest.score(X, coins) > 0.95
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.07)
    guesses = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
    forest.set_params(oob_score=balanced_accuracy_score).fit(X, coins)
    assert forest.oob_score_ == balanced_accuracy_score(coins, guesses)


def test_rows_never_out_of_bag_are_reported_and_left_out():
    X, signal = skewed_and_categorical(200)
    with pytest.warns(UserWarning, match="no out-of-bag estimate"):
        forest = ForestRegressor(2, oob_score=True, random_state=0).fit(X, signal)
    assert np.isnan(forest.oob_prediction_).any()
    assert np.isfinite(forest.oob_score_)


@pytest.mark.parametrize("needs_bootstrap", [{"oob_score": True}, {"max_samples": 2}], ids=str)
def test_options_of_the_bootstrap_are_refused_without_it(needs_bootstrap):
    with pytest.raises(InputError, match="when bootstrap is False"):
        ForestClassifier(bootstrap=False, **needs_bootstrap).fit(np.eye(2), [0, 1])


def test_a_prediction_is_the_mean_of_the_leaves_reached():
    X, signal = skewed_and_categorical(300)
    forest = ForestRegressor(4, random_state=0).fit(X, signal)
    leaves = forest.apply(X) + forest.trees_.starts
    np.testing.assert_allclose(forest.trees_.values[leaves, 0].mean(axis=1), forest.predict(X))


def test_scikit_learns_own_parameters_are_taken(capsys):
    X = np.random.default_rng(0).poisson(0.5, (200, 4)).astype(float)
    y = X[:, 0] > X[:, 1]
    theirs = RandomForestClassifier(5, random_state=0, verbose=1).get_params()
    assert ForestClassifier(**theirs).fit(X, y).score(X, y) > 0.9
    assert "Grew 5 trees" in capsys.readouterr().err


def test_a_warm_start_keeps_its_trees_and_ends_where_one_fit_would():
    X = np.random.default_rng(0).normal(size=(200, 4))
    y = X[:, 0] + X[:, 1] ** 2
    warm = ForestRegressor(3, warm_start=True, random_state=0).fit(X, y).set_params(n_estimators=8).fit(X, y)
    whole = ForestRegressor(8, random_state=0).fit(X, y)
    assert np.array_equal(warm.predict(X), whole.predict(X))
    assert np.array_equal(warm.feature_importances_, whole.feature_importances_)
    warm.set_params(n_estimators=16).fit(5 * X, np.zeros(200))
    assert warm.predict(X) == pytest.approx(whole.predict(X) / 2)
