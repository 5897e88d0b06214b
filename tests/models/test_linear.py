import numpy as np
import pytest
from sklearn import linear_model

from outsample.models.linear import OLS, ElasticNet, Lasso, Logistic, Ridge

pytestmark = pytest.mark.filterwarnings("error")
NAMES = list("abcdefgh")


def simulated(n_rows=600, noise=1.0):
    """Correlated features of very different sizes; the first and third matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 8)) + rng.normal(size=(n_rows, 1))
    y = X[:, 0] - 0.5 * X[:, 2] + noise * rng.normal(size=n_rows)
    return X * np.geomspace(1e-4, 1e6, 8) + 10, y


def standardised(X, weights=None):
    X = np.ma.masked_invalid(X)
    centred = (X - np.ma.average(X, axis=0, weights=weights)).filled(0)
    return centred / np.sqrt(np.average(centred**2, axis=0, weights=weights))


def with_gaps(X):
    return np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)


@pytest.mark.parametrize("cuts", [[0], [2.5], [-1, 0, 1]], ids=["even", "rare", "four classes"])
@pytest.mark.parametrize("C", [0.01, 1, 1e4])
@pytest.mark.parametrize("weighted", [False, True])
def test_logistic_matches_scikit_learn(cuts, C, weighted):
    X, signal = simulated()
    X, y, weights = with_gaps(X), np.digitize(signal, cuts), np.linspace(0.1, 3, len(X)) if weighted else None
    scaled = standardised(X, weights)
    oracle = linear_model.LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10).fit(scaled, y, weights)
    found = Logistic(C=C).fit(X, y, weights).predict_proba(X)
    np.testing.assert_allclose(found, oracle.predict_proba(scaled), atol=1e-5)


def test_logistic_copes_with_separable_classes_and_more_features_than_rows():
    X = np.random.default_rng(0).normal(size=(30, 200)).astype(np.float32)
    assert Logistic().fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) == 1


def test_ols_matches_scikit_learn_in_the_features_own_units():
    X, y = simulated(20_000)
    weights = np.linspace(0.1, 3, len(X))
    model = OLS().fit(X, y, weights)
    oracle = linear_model.LinearRegression().fit(standardised(X), y, weights)
    np.testing.assert_allclose(model.predict(X), oracle.predict(standardised(X)), atol=1e-8)
    np.testing.assert_allclose(model.coef_, oracle.coef_ / X.std(axis=0), rtol=1e-7)
    np.testing.assert_allclose(X @ model.coef_ + model.intercept_, model.predict(X), atol=1e-8)


@pytest.mark.parametrize("kind", [OLS, Logistic, Lasso])
def test_copied_constant_and_empty_columns_change_little(kind):
    X, y = simulated()
    X, y = (X - 10).astype(np.float32), y > 0 if kind is Logistic else y
    padded = np.column_stack([X, X[:, 0] * 3, X[:, 1] + X[:, 2], np.full((len(X), 2), [0.1, np.nan])]).astype(
        np.float32
    )
    plain, model = kind().fit(X, y), kind().fit(padded, y)
    padded[:, -2:] = 1e6
    method = "predict_proba" if kind is Logistic else "predict"
    tolerance = 1e-5 if kind is OLS else 0.05
    np.testing.assert_allclose(getattr(model, method)(padded), getattr(plain, method)(X), atol=tolerance)


def test_a_missing_value_is_the_training_mean():
    X, y = simulated()
    model = OLS().fit(X, y)
    assert model.predict(np.full((1, 8), np.nan)) == pytest.approx(model.predict(X.mean(axis=0, keepdims=True)))


def test_a_small_spread_around_a_large_level_survives():
    X, y = simulated()
    X = standardised(X)
    np.testing.assert_allclose(OLS().fit(X + 1e9, y).predict(X + 1e9), OLS().fit(X, y).predict(X), atol=1e-5)


def oracle_for(model, alpha, n_rows):
    if isinstance(model, Ridge):
        return linear_model.Ridge(alpha * n_rows)
    return linear_model.ElasticNet(alpha, l1_ratio=getattr(model, "l1_ratio", 1), tol=1e-12, max_iter=100_000)


@pytest.mark.parametrize("model", [Ridge(), Lasso(), ElasticNet(), ElasticNet(l1_ratio=0.1)], ids=repr)
def test_the_penalty_is_chosen_on_the_held_out_rows_and_refitted_on_all(model):
    X, y = simulated(300, noise=2)
    X, train, held = with_gaps(X), np.arange(200), np.arange(220, 300)
    details = model.fit(X, y, validation=(train, held)).explain(NAMES)
    scaled, target, path = standardised(X), standardised(y), details["path"]
    losses = [
        np.mean(
            (oracle_for(model, alpha, 200).fit(scaled[train], target[train]).predict(scaled[held]) - target[held]) ** 2
        )
        for alpha in path["penalties"]
    ]
    np.testing.assert_allclose(path["validation_loss"], np.array(losses) * y.var(), rtol=1e-4)
    best = np.argmin(losses)
    assert 0 < best < len(losses) - 1
    assert details["penalty"] == path["penalties"][best]

    refitted = oracle_for(model, details["penalty"], 300).fit(scaled, target)
    np.testing.assert_allclose(model.predict(X), refitted.predict(scaled) * y.std() + y.mean(), atol=1e-4)
    survivors = {name: slope * y.std() for name, slope in zip(NAMES, refitted.coef_, strict=True) if slope}
    assert details["survivors"] == pytest.approx(survivors, abs=1e-4)
    assert details["survivors"] == {name: path["coefficients"][name][best] for name in survivors}


def test_a_given_penalty_is_used_as_it_is():
    X, y = simulated()
    details = Lasso(0.05).fit(X, y).explain(NAMES)
    assert (details["penalty"], list(details["survivors"])) == (0.05, ["a", "c"])
    assert "path" not in details
    np.testing.assert_allclose(Lasso(0).fit(X, y).predict(X), OLS().fit(X, y).predict(X))


def test_nothing_survives_when_the_signal_reverses_in_the_held_out_rows():
    X, y = simulated()
    y[480:] *= -1
    model = Lasso().fit(X, y)
    assert model.explain(NAMES)["survivors"] == {}
    np.testing.assert_allclose(model.predict(X), y.mean())
