import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from outsample.models.penalised_logistic import PenalisedLogistic


def sparse(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 8))
    return (X - X.mean(axis=0)) / X.std(axis=0), rng.random(rows) < expit(2 * X[:, 0] - X[:, 1] - 1.5)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_matches_scikit_learn(l1_ratio):
    X, y = sparse(400)
    theirs = LogisticRegression(C=1 / (0.02 * 400), l1_ratio=l1_ratio, solver="saga", tol=1e-9, max_iter=5000).fit(X, y)
    ours = PenalisedLogistic(0.02, l1_ratio=l1_ratio).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_the_chosen_penalty_keeps_the_signal_first():
    X, y = sparse(1000)
    assert list(PenalisedLogistic(l1_ratio=1).fit(X, y).explain("abcdefgh")["survivors"])[:2] == ["a", "b"]


def test_many_classes_that_can_be_told_apart_exactly():
    X, _ = sparse(300)
    y = X[:, :3].argmax(axis=1)
    model = PenalisedLogistic().fit(X, y)
    assert model.score(X, y) > 0.93
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
