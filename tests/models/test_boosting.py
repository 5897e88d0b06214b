import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest

from outsample.errors import InputError
from outsample.models.binning import MISSING, Bins
from outsample.models.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor


def simulated(n_rows=2000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 6))
    X[:, 5] = X[:, 5] > 1
    signal = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 5] + rng.normal(size=n_rows)
    X[rng.random(n_rows) < 0.1 * (1 + (signal > 0)), 1] = np.nan
    X[signal + rng.normal(size=n_rows) > 3, 3] = np.nan
    return X, signal


@pytest.mark.parametrize(
    "objective", [{"objective": "binary"}, {"objective": "multiclass", "num_class": 3}, {}], ids=str
)
def test_predictions_are_lightgbms_own(objective):
    X, signal = simulated()
    y = np.digitize(signal, [0, 1][: objective.get("num_class", 2) - 1]) if objective else signal
    weights = np.linspace(0.5, 2, 1500)
    model = (BoostingClassifier if objective else BoostingRegressor)(30, max_features=None).fit(
        X[:1500], y[:1500], weights
    )
    codes = model.bins_.apply(X).codes
    codes = np.where(codes == MISSING, np.nan, codes)
    settings = {"max_depth": 3, "max_bin": 63, "min_data_in_bin": 1, "num_threads": 1, "verbosity": -1} | objective
    expected = lightgbm.train(settings, lightgbm.Dataset(codes[:1500], y[:1500], weight=weights), 30).predict(codes)
    found = model.predict_proba(X) if objective else model.predict(X)
    np.testing.assert_allclose(found[:, 1] if objective.get("objective") == "binary" else found, expected, atol=1e-5)


@pytest.mark.parametrize("kind", [BoostingRegressor, BoostingRanker])
def test_each_parameter_changes_the_model(kind):
    X, signal = simulated(600)
    changes = {
        "n_estimators": 6,
        "learning_rate": 0.3,
        "max_depth": None,
        "max_leaf_nodes": 3,
        "min_samples_leaf": 100,
        "max_features": 5,
        "subsample": 0.5,
        "l2_regularization": 10,
        "max_bins": 7,
        "n_grades": 2,
        "top": 3,
        "monotonic_cst": [-1] * X.shape[1],
    }
    usual = kind(5, random_state=0).fit(X, signal).predict(X)
    for name in kind().get_params().keys() - {"n_jobs", "random_state", "patience"}:
        changed = kind(5, random_state=0).set_params(**{name: changes[name]}).fit(X, signal)
        assert (changed.predict(X) != usual).any(), name


def test_fits_that_share_a_table_do_not_disturb_each_other_or_keep_it_alive():
    X, signal = simulated()
    table = Bins.learn(X).apply(X)
    fits = [
        lambda X: BoostingClassifier(5, random_state=0).fit(X, signal > 0, np.abs(signal)).predict_proba(X),
        lambda X: BoostingRanker(5, random_state=0).fit(X, signal, np.arange(len(X)) // 50).predict(X),
        lambda X: BoostingRegressor(5, random_state=1, min_samples_leaf=300).fit(X, signal).predict(X),
        lambda X: BoostingRegressor(5, random_state=1, max_bins=9).fit(X, -signal).predict(X),
    ] * 2
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda fit, shared: fit(shared), fits, [table] * len(fits)))
    for fit, found in zip(fits, together, strict=True):
        np.testing.assert_array_equal(found, fit(X))
    alive = weakref.ref(table)
    del table
    gc.collect()
    assert alive() is None


def test_small_moves_around_a_large_level_survive():
    X, signal = simulated()
    plain, raised = (BoostingRegressor(10, random_state=0).fit(X, y).predict(X) for y in (signal, signal + 1e9))
    np.testing.assert_allclose(raised - 1e9, plain, atol=1e-4)


def test_with_nothing_to_split_on_the_base_rate_is_predicted():
    model = BoostingClassifier(10).fit(np.ones((100, 2)), np.arange(100) < 20)
    assert model.predict_proba(np.ones((1, 2)))[0, 1] == pytest.approx(0.2)


def test_a_missing_value_unseen_in_training_follows_the_larger_side():
    level = np.arange(200.0)[:, None]
    model = BoostingClassifier(20, max_depth=1).fit(level, level[:, 0] >= 40)
    assert model.predict([[np.nan], [0]]).tolist() == [True, False]


def test_the_ranker_sees_only_the_order_within_each_date():
    X, signal = simulated()
    day = np.arange(len(X)) // 50
    dates = np.datetime64("2020-01-01") + day
    distorted = np.exp(signal) * (1 + day) - 1000 * day
    plain, other = (BoostingRanker(20, random_state=0).fit(X, y, dates) for y in (signal, distorted))
    np.testing.assert_array_equal(other.predict(X), plain.predict(X))
    assert plain.score(X, signal) > 0.5


@pytest.mark.parametrize(
    ("n_rows", "dates", "cause"),
    [(3, [1, 3, 2], "out of order or missing at row 2"), (3, [1, 2], "one date a row"), (10_001, None, "Pass `dates`")],
)
def test_the_ranker_refuses_dates_it_cannot_use(n_rows, dates, cause):
    with pytest.raises(InputError, match=cause):
        BoostingRanker().fit(np.arange(n_rows)[:, None], np.arange(n_rows), dates)


def test_watched_rows_stop_the_boosting_at_their_least_loss():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = 10 + X[:, 0] + rng.normal(size=600)

    def fitted(rounds, **watched):
        model = BoostingRegressor(rounds, learning_rate=0.3, patience=10, random_state=0)
        return model.fit(X[:300], y[:300], **watched)

    stopped = fitted(200, watched=(X[300:], y[300:]))
    scores = [fitted(rounds).score(X[300:], y[300:]) for rounds in range(1, stopped.n_rounds_ + 11)]
    assert np.argmax(scores) + 1 == stopped.n_rounds_ < 50
    assert stopped.score(X[300:], y[300:]) == max(scores)
