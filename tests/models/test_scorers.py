import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from outsample.models.linear import OLS, Logistic
from outsample.models.scorers import ClassScorer, NumberScorer
from outsample.models.stored import load_model, save_model


class Memory(ClassifierMixin, BaseEstimator):
    """Certain of every row it has seen, and guesses the rest."""

    def fit(self, X, y, validation=None):
        self.known_ = dict(zip(X[:, 0].tolist(), y.tolist(), strict=True))
        self.crossed_ = np.intersect1d(*(X[rows, 0] for rows in validation))
        assert not len(self.crossed_)
        return self

    def predict_proba(self, X):
        return np.eye(2)[[self.known_.get(each, int(each) % 2) for each in X[:, 0].tolist()]]


@pytest.mark.parametrize("dated", [False, True])
def test_calibration_sees_only_rows_and_copies_that_the_model_did_not(dated):
    rng = np.random.default_rng(0)
    groups = np.sort(rng.integers(0, 1000, 2000))
    X, y = groups[:, None].astype(np.float32), rng.integers(0, 2, 1000)[groups]
    scorer = ClassScorer(Memory(), levels=(None,), classes=("no", "yes"))
    scorer.fit(X, y, dates=np.arange(2000) // 7 if dated else None, groups=groups)
    assert len(scorer.model_.known_) == len(set(groups))
    assert np.abs(scorer.predict_proba(X) - 0.5).max() < 0.15


def test_a_class_that_never_trained_has_a_chance_and_the_scorer_can_be_stored(tmp_path):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=300), rng.integers(0, 2, 300)]).astype(np.float32)
    y = 2 * (X[:, 0] + rng.normal(size=300) > 0)
    scorer = ClassScorer(Logistic(), levels=(None, ("a", "b")), classes=("x", "y", "z")).fit(X, y)
    chances = scorer.predict_proba(X)
    assert 0 < chances[:, 1].min() <= chances[:, 1].max() < 0.01
    assert np.mean(scorer.predict(X) == y) > 0.7
    np.testing.assert_array_equal(load_model(save_model(scorer, tmp_path / "model")).predict_proba(X), chances)


def test_outliers_are_fenced_unless_the_target_follows_them():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 2.5, (2000, 1)).astype(np.float32)
    far = np.array([[1e9]], np.float32)
    assert NumberScorer(OLS(), levels=(None,)).fit(X, 2 * X[:, 0]).predict(far) == pytest.approx(2e9)
    assert NumberScorer(OLS(), levels=(None,)).fit(X, np.log(X[:, 0])).predict(far) < 20
