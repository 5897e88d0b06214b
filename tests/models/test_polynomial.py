import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from outsample.errors import InputError
from outsample.models.polynomial import PolynomialClassifier, PolynomialRegressor

X = np.random.default_rng(0).normal(5, 2, size=(300, 2))


def test_it_matches_numpy_and_does_not_extrapolate():
    x, y = X[:, :1], np.sin(X[:, 0])
    model = PolynomialRegressor(3).fit(x, y)
    assert model.predict(x) == pytest.approx(np.polyval(np.polyfit(x[:, 0], y, 3), x[:, 0]))
    assert model.predict([[1e6]]) == pytest.approx(model.predict([[x.max()]]))


def test_a_product_needs_interactions():
    y = (X - 5).prod(axis=1)
    assert PolynomialRegressor().fit(X, y).score(X, y) < 0.2
    assert PolynomialRegressor(interactions=True).fit(X, y).score(X, y) == pytest.approx(1)


def test_it_finds_a_ring():
    inside = ((X - 5) ** 2).sum(axis=1) < 5
    assert PolynomialClassifier().fit(X, inside).score(X, inside) > 0.95


def test_too_many_terms_are_refused():
    with pytest.raises(InputError, match="23,425 terms"):
        PolynomialRegressor(3, interactions=True).fit(np.ones((5, 50)), np.ones(5))


@pytest.mark.parametrize("model", [PolynomialRegressor(), PolynomialClassifier()])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(model):
    results = check_estimator(model, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}
