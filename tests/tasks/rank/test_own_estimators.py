import numpy as np
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import ExtraTreeClassifier

import outsample
from outsample import InputError


class Plain:
    def __init__(self, column=0, random_state=None):
        self.column, self.random_state, self.fits = column, random_state, 0

    def fit(self, X, y):
        self.fits += 1

    def predict(self, X):
        return np.full(len(X), 100 * self.fits + 10 * self.column + self.random_state)


class Counting(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.counts_ = np.bincount(y)
        return self

    def predict(self, X):
        return X[:, 0]

    def explain(self):
        raise NotImplementedError


class Wide(Counting):
    def predict(self, X):
        return X


class Forgetful(Counting):
    def __init__(self, depth=1):
        self.levels = depth


def test_a_class_without_the_base_is_built_afresh_with_each_seed(market, quick):
    used = Plain(column=1)
    used.fit(None, None)
    rows = quick(market, models=[used], seeds=2).predictions.filter(entry="Plain")
    assert set(rows.select("seed", "prediction").rows()) == {(0, 110), (1, 111)}


def test_a_classifier_gets_whole_labels_and_keeps_its_own_methods(market, quick):
    assert list(quick(market, models=[Counting()]).verdicts) == ["Counting"]


@pytest.mark.parametrize(
    ("model", "message"),
    [(Wide(), "one for each row"), (Forgetful(), "under the same name"), ("__main__:Mine", "script or notebook")],
)
def test_an_estimator_that_breaks_the_contract_is_told_how(market, quick, model, message):
    with pytest.raises(InputError, match=message):
        quick(market, models=[model])


def test_a_study_runs_again_with_a_generator_or_with_the_object_passed_again(market, quick, tmp_path):
    first = quick(
        market, models=[ExtraTreeClassifier(max_depth=2, random_state=np.random.RandomState(0))], out=tmp_path
    )
    assert_frame_equal(outsample.run(tmp_path).predictions, first.predictions)
    deeper = [ExtraTreeClassifier(max_depth=4)]
    assert_frame_equal(outsample.run(tmp_path, models=deeper).predictions, quick(market, models=deeper).predictions)
