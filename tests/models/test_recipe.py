import tomllib

import numpy as np
import pytest
import tomli_w
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

from outsample.errors import InputError
from outsample.features.imports import import_object
from outsample.models.recipe import build, class_path, parameters_of


def through_toml(estimator):
    return build(import_object(class_path(estimator)), tomllib.loads(tomli_w.dumps(parameters_of(estimator))))


@pytest.mark.parametrize(
    "estimator",
    [
        ExtraTreesClassifier(7, max_features=None, class_weight={0: 1, 1: 2.5}),
        make_pipeline(SimpleImputer(), MinMaxScaler((-1, 1)), FunctionTransformer(np.sort), LogisticRegression(C=0.1)),
    ],
)
def test_an_estimator_survives_a_study_file(estimator):
    assert repr(through_toml(estimator)) == repr(estimator)


def test_the_public_module_is_named_and_defaults_are_left_out():
    assert class_path(ExtraTreesClassifier()) == "sklearn.ensemble:ExtraTreesClassifier"
    assert parameters_of(ExtraTreesClassifier(max_depth=np.int64(3))) == {"max_depth": 3}


def test_what_cannot_be_written_is_refused_rather_than_dropped():
    with pytest.raises(InputError, match=r"Generator.*from Python"):
        through_toml(ExtraTreesClassifier(random_state=np.random.default_rng(0)))


def test_only_estimator_classes_are_called():
    with pytest.raises(InputError, match="not an estimator class"):
        build(print, {})
