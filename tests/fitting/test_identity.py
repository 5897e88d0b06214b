"""A user's code is known by what it does and what it refers to, or else declared unknowable."""

import sys
import types

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from outsample.fitting.identity import identity
from outsample.fitting.references import UnknowableError
from outsample.models.adapted import Adapted
from outsample.models.catalog import MODELS

HELPERS = """
import os
UNUSED = 1
WEIGHT = 2
def weigh(x): return x * WEIGHT
"""
MODEL = """
import dataclasses, enum, functools, logging, re
import numba, numpy as np
import my_helpers
from sklearn.base import BaseEstimator, TransformerMixin

TABLE, NAMES, LOG, PATTERN = np.arange(3), {"a", "b"}, logging.getLogger("model"), re.compile("x+")

class Side(enum.Enum):
    LONG = 11

@dataclasses.dataclass
class Settings:
    floor: float = 0.5

def adder(amount):
    return lambda x: x + amount
add = adder(7)

@functools.cache
def remembered(n=4):
    return remembered(n - 1) if n else 8

@numba.njit
def compiled(x):
    return x - 9

@np.errstate(all="ignore")
def decorated(x):
    return x / 12

class Base(TransformerMixin, BaseEstimator):
    shift = 5
    @property
    def level(self): return 6
    @staticmethod
    def fixed(): return functools.partial(max, 10)
    def transform(self, X): return X - 13

class Model(Base):
    def fit(self, X, y, sample_weight=None):
        # A comment.
        from scipy import stats
        LOG.info(PATTERN, Side.LONG, decorated)
        self.seen_ = [my_helpers.weigh(x) + TABLE for x in X if x in NAMES], add, remembered, compiled, Settings()
        return super().fit(X)
"""


@pytest.fixture
def module(monkeypatch):
    def make(source, name="my_model"):
        made = types.ModuleType(name)
        made.__file__ = f"/project/{name}.py"
        monkeypatch.setitem(sys.modules, name, made)
        exec(compile(source, made.__file__, "exec"), vars(made))  # noqa: S102
        return made

    return make


def edited(module, old="", new=""):
    assert old in HELPERS + MODEL
    module(HELPERS.replace(old, new), "my_helpers")
    return identity(module(MODEL.replace(old, new)).Model()).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("WEIGHT = 2", "WEIGHT = 2.0"),
        ("x * WEIGHT", "x + WEIGHT"),
        ("np.arange(3)", "np.arange(1, 4)"),
        ('"b"}', '"c"}'),
        ("x+", "y+"),
        ("LONG = 11", "LONG = 1"),
        ("0.5", "0.6"),
        ("adder(7)", "adder(70)"),
        ("n=4", "n=3"),
        ("else 8", "else 80"),
        ("x - 9", "x - 90"),
        ("x / 12", "x / 120"),
        ("shift = 5", "shift = 50"),
        ("return 6", "return 60"),
        ("max, 10", "min, 10"),
        ("X - 13", "X - 130"),
        ("import stats", "import special"),
    ],
)
def test_an_edit_to_anything_it_refers_to_is_seen(old, new, module):
    assert edited(module) != edited(module, old, new)


@pytest.mark.parametrize(("old", "new"), [("", ""), ("A comment.", "Another.\n\n"), ("UNUSED = 1", "UNUSED = 2")])
def test_what_it_does_not_refer_to_is_ignored(old, new, module):
    assert edited(module) == edited(module, old, new)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return open(x)", "calls `open`"),
        ("return np.load(x)", "calls `load`"),
        ("return fetched(x)", "calls `loadtxt`"),
        ("return pl.read_csv(x)", "calls `read_csv`"),
        ("return datetime.date.today()", "calls `today`"),
        ("return os.environ[x]", "uses os"),
        ("import sqlite3", "uses sqlite3"),
        ("import my_model", "imports your my_model inside a function"),
        ("from . import other", "imports your own module inside a function"),
        ("return globals()[x]", "calls `globals`"),
        ("return LOCK", "cannot be compared"),
        (f"return np.something({__file__!r})", "a file that may change"),
    ],
)
def test_code_that_may_read_outside_is_unknowable(body, cause, module):
    head = "import datetime, os, threading, numpy as np, polars as pl\nfrom numpy import loadtxt as fetched"
    with pytest.raises(UnknowableError, match=cause):
        identity(module(f"{head}\nLOCK = threading.Lock()\ndef function(x):\n    {body}").function)


def test_a_fingerprint_vouches_for_what_an_estimator_reads(module, tmp_path):
    reader = module(
        "class Reader:\n"
        "    def __init__(self, path): self.path = path\n"
        "    def fit(self, X, y): self.weight = self.fingerprint()\n"
        "    def fingerprint(self): return self.path.read_text()\n"
    ).Reader(tmp_path / "weight")
    found = []
    for text in "112":
        reader.path.write_text(text)
        found.append(identity(reader))
    assert found[0] == found[1] != found[2]


def test_a_networks_own_fingerprint_does_not_vouch_for_a_subclass(module):
    head = "from outsample.models.networks.dense import MLPRegressor\n"
    with pytest.raises(UnknowableError, match="calls `open`"):
        identity(module(f"{head}class Mine(MLPRegressor):\n    def predict(self, X): return open(X)").Mine())


def test_every_model_of_ours_is_known_and_needs_no_other_library():
    found = [identity(model.regressor(**model.params)) for model in MODELS.values()]
    assert not any(each.foreign for each in found)


def test_scikit_learns_estimators_are_known_by_their_parameters():
    def pipeline(function, depth):
        steps = StandardScaler(), FunctionTransformer(function), SelectKBest(), RandomForestRegressor(max_depth=depth)
        return identity(make_pipeline(*steps)).digest

    cases = [(np.tanh, 2), (np.tanh, 3), (np.sin, 2), (np.clip, 2), (lambda x: x + 1, 2), (lambda x: x + 2, 2)]
    assert len({pipeline(*case) for case in cases * 2}) == len(cases)


def test_a_plain_class_is_known_through_its_adapter(module):
    def known(step):
        kind = module(f"class Plain:\n    def fit(self, X, y): ...\n    def predict(self, X): return {step}").Plain
        return identity(Adapted(kind, {})).digest

    assert known(1) == known(1) != known(2)


@pytest.mark.parametrize(
    "make",
    [
        lambda text: np.array([text, "b"], object),
        lambda text: np.array([text, "b"]),
        lambda text: np.array([text * 40, "b"], np.dtypes.StringDType()),
        lambda text: pl.DataFrame({"text": [text]}),
    ],
)
def test_text_is_known_by_its_contents(make):
    assert identity(make("".join("ab"))) == identity(make("ab")) != identity(make("ac"))
