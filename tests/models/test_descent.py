import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.utils.estimator_checks import check_estimator

from outsample.errors import InputError
from outsample.models.descent import DescentClassifier, DescentRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
Y = X @ [1, -2, 0.5] + 3 + RNG.standard_t(3, 400)
UNSCALED = X * [1, 1e4, 0.01] + [0, 5e4, 0]


@pytest.mark.parametrize(("inputs", "scale"), [(X, True), (X, False), (UNSCALED, True)])
def test_squared_loss_reaches_the_closed_form(inputs, scale):
    model, exact = DescentRegressor(scale=scale).fit(inputs, Y), LinearRegression(tol=1e-14).fit(inputs, Y)
    assert model.converged_
    assert model.coef_ == pytest.approx(exact.coef_, rel=1e-6)
    assert model.intercept_ == pytest.approx(exact.intercept_, rel=1e-6)
    assert model.path_[-1] == pytest.approx(model.closed_form_, abs=1e-7)
    assert (np.diff(model.loss_path_) < 1e-12).all()


def test_the_first_step_by_hand():
    with pytest.warns(ConvergenceWarning):
        model = DescentRegressor(learning_rate=0.1, steps=1, scale=False).fit([[1], [2]], [2, 4])
    assert model.path_ == pytest.approx(np.array([[0, 0], [0.5, 0.3]]))
    assert model.loss_path_ == pytest.approx([5, (1.2**2 + 2.7**2) / 4])


@pytest.mark.parametrize("size", [1, 1e-3])
def test_absolute_loss_reaches_the_median_regression(size):
    model, exact = DescentRegressor("absolute").fit(X, Y * size), QuantileRegressor(alpha=0).fit(X, Y)
    assert model.converged_
    assert model.loss_path_[-1] / size == pytest.approx(np.abs(exact.predict(X) - Y).mean(), rel=1e-4)
    assert model.coef_ / size == pytest.approx(exact.coef_, abs=0.01)


@pytest.mark.parametrize("cuts", [[3], [2, 4]])
def test_cross_entropy_reaches_logistic_regression(cuts):
    classes = np.digitize(Y, cuts)
    model, exact = DescentClassifier().fit(X, classes), LogisticRegression(C=np.inf, tol=1e-10).fit(X, classes)
    assert model.predict_proba(X) == pytest.approx(exact.predict_proba(X), abs=1e-4)
    assert model.loss_path_[0] == pytest.approx(np.log(len(cuts) + 1))
    assert model.explain(list("abc"))["descent"]["loss"][-1] == model.loss_path_[-1]


@pytest.mark.parametrize(
    ("model", "inputs", "cause"),
    [
        (DescentRegressor(scale=False), UNSCALED, "inputs are unscaled"),
        (DescentRegressor("absolute", scale=False), UNSCALED, "inputs are unscaled"),
        (DescentRegressor(learning_rate=1e-5), X, "learning rate of 1e-05 is too small"),
        (DescentRegressor(), X[:, :1] + X * 1e-3, "correlated"),
        (DescentRegressor(steps=1, learning_rate=0.3), X[:, :1], "too few steps"),
    ],
)
def test_a_crawl_names_its_cause(model, inputs, cause):
    model.set_params(steps=max(model.steps, 12))
    with pytest.warns(ConvergenceWarning, match=cause):
        assert not model.fit(inputs, Y).converged_


def test_separable_classes_are_named():
    with pytest.warns(ConvergenceWarning, match="separable"):
        DescentClassifier(steps=500).fit(X[:20], X[:20, 0] > 0)


@pytest.mark.parametrize(
    ("model", "inputs", "cause"),
    [
        (DescentRegressor(learning_rate=3), X, "learning rate of 3 is too large"),
        (DescentRegressor(learning_rate=1e300), X, "too large"),
        (DescentRegressor(learning_rate=0.01, scale=False), UNSCALED, "inputs are unscaled"),
        (DescentClassifier(learning_rate=1000, steps=50), X, "too large"),
    ],
)
def test_divergence_names_its_cause_and_leaves_the_path(model, inputs, cause):
    with pytest.raises(InputError, match=f"diverged.*{cause}"):
        model.fit(inputs, Y > 3)
    assert not model.loss_path_[-1] < model.loss_path_[0]


@pytest.mark.parametrize("model", [DescentRegressor(steps=200), DescentClassifier(steps=100)])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(model):
    results = check_estimator(model, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
