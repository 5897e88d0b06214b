"""A model that is saved and loaded gives the same bits, and a file can name nothing outside the trusted list."""

import json
import sys
from collections import OrderedDict, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from outsample import models
from outsample.errors import InputError
from outsample.fitting.trained import outputs_of
from outsample.models import stored
from outsample.models.adapted import Adapted
from outsample.models.networks.dense import MLPClassifier
from outsample.models.packing import pack, unpack
from outsample.models.stored import load_model, save_model

X = np.random.default_rng(0).normal(size=(120, 4)).astype(np.float32)
Y = (X[:, 0] + X[:, 1] ** 2 > 1).astype(int)


def comes_back(estimator, folder, like=None):
    loaded = load_model(save_model(estimator.fit(X, Y), folder), like)
    assert type(loaded) is type(estimator)
    np.testing.assert_array_equal(outputs_of(loaded, X), outputs_of(estimator, X))
    assert sorted(path.name for path in folder.iterdir()) == ["arrays.safetensors", "model.json"]


@pytest.mark.parametrize("name", ["BoostingClassifier", "ForestRegressor", "Lasso", "Logistic", "TreeClassifier"])
def test_our_estimators_come_back(name, tmp_path):
    comes_back(getattr(models, name)(), tmp_path / "model")


def test_a_network_comes_back(tmp_path):
    comes_back(MLPClassifier(epochs=1, batch_norm=True), tmp_path / "model")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(3),
        GradientBoostingRegressor(n_estimators=3),
        HistGradientBoostingClassifier(max_iter=3),
        KNeighborsClassifier(),
        MLPRegressor(hidden_layer_sizes=4, max_iter=3),
        SVC(),
        CalibratedClassifierCV(models.Logistic(), cv=2),
        GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2, scoring="roc_auc"),
        make_pipeline(FunctionTransformer(np.tanh), StandardScaler(), SelectKBest(k=2), models.Ridge()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_scikit_learns_estimators_come_back(estimator, tmp_path):
    comes_back(estimator, tmp_path / "model")


def test_lightgbm_is_kept_in_its_own_text(tmp_path):
    from lightgbm import LGBMRegressor

    comes_back(LGBMRegressor(n_estimators=3, verbose=-1), tmp_path / "model")
    assert "end of trees" in (tmp_path / "model" / "model.json").read_text()


class Line:
    def fit(self, X, y):
        self.slopes = np.linalg.lstsq(X, y)[0]

    def predict(self, X):
        return X @ self.slopes


def test_a_users_class_loads_only_when_the_caller_holds_it(tmp_path):
    comes_back(Adapted(Line, {}), tmp_path / "model", like=Adapted(Line, {}))
    with pytest.raises(InputError, match="Line, which is not loaded on a file's word"):
        load_model(tmp_path / "model")


class Closure(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.rule_ = lambda X: X[:, 0]
        return self


def test_what_cannot_be_saved_is_named_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match=r"cannot be saved without pickle, since it holds .*lambda"):
        save_model(Closure().fit(X, Y), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def rewrite(folder, **changes):
    """Another file with a valid checksum."""
    head = json.loads((folder / "model.json").read_text()) | changes
    head["sha256"] = stored._checksum(head["nodes"], (folder / "arrays.safetensors").read_bytes())
    (folder / "model.json").write_text(json.dumps(head))


@pytest.fixture
def folder(tmp_path):
    return save_model(models.OLS().fit(X, Y), tmp_path / "model")


@pytest.mark.parametrize("kind", ["named", "object"])
@pytest.mark.parametrize(
    "name",
    [
        "planted:Model",
        "builtins:print",
        "outsample.__main__:main",
        "outsample.models.recipe:build",
        "outsample.models.stored:Path",
        "sklearn.utils:all_estimators",
    ],
)
def test_a_file_cannot_name_other_code(kind, name, folder, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("class Model:\n    def fit(self): ...")
    monkeypatch.syspath_prepend(tmp_path)
    node = ["named", name] if kind == "named" else ["object", name, [0], None, [0]]
    rewrite(folder, nodes=[["tuple"], node, ["list", [1]]])
    with pytest.raises(InputError, match="not loaded on a file's word"):
        load_model(folder)
    assert "planted" not in sys.modules


@pytest.mark.parametrize("name", ["model.json", "arrays.safetensors"])
def test_damage_is_noticed(name, folder):
    (folder / name).write_bytes((folder / name).read_bytes()[:-3] + b"123")
    with pytest.raises(InputError, match="damaged"):
        load_model(folder)


def test_other_versions_are_reported(folder):
    rewrite(folder, libraries={"numpy": "1.0"})
    with pytest.warns(UserWarning, match=r"saved with numpy 1\.0"):
        load_model(folder)
    rewrite(folder, format_version=99)
    with pytest.raises(InputError, match=r"has format 99.*Upgrade Outsample"):
        load_model(folder)
    rewrite(folder, format_version=0)
    with pytest.raises(InputError, match=r"has format 0.*save it again"):
        load_model(folder)


def test_a_saved_model_is_not_overwritten(folder):
    with pytest.raises(InputError, match="never overwritten"):
        save_model(models.Ridge().fit(X, Y), folder)
    assert isinstance(load_model(folder), models.OLS)


_leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()


@given(st.recursive(_leaves, lambda part: st.lists(part) | st.tuples(part, part) | st.dictionaries(_leaves, part)))
def test_plain_values_come_back(value):
    assert repr(unpack(pack(value))) == repr(value) or "nan" in repr(value)


@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.array_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    ),
    st.sampled_from("CF"),
)
def test_arrays_come_back_bit_for_bit(array, order):
    array = np.array(array, order=order)
    back = unpack(pack(array))
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.flags.f_contiguous == array.flags.f_contiguous


def test_what_was_shared_stays_shared():
    shared = np.array(["a", None], object)
    back = unpack(pack([defaultdict(OrderedDict, first=shared), shared, np.float32(1.5), {3}]))
    assert back[0]["first"] is back[1]
    assert repr((back[0]["new"], *back[1:])) == repr((OrderedDict(), shared, np.float32(1.5), {3}))
