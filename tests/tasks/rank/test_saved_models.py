"""When `predict` reuses a saved model, and what it does with one that it cannot."""

import importlib
import sys
from dataclasses import replace

import numpy as np
import pytest

import outsample

MINE = """
from sklearn.linear_model import Ridge

class Mine(Ridge):
    def fit(self, X, y):
        {}
        return super().fit(X, y)
"""


@pytest.fixture
def predict(market, tmp_path):
    return lambda at, data=market, **options: outsample.predict(
        tmp_path / "run", data, as_of=market.dates[at].item(), jobs=1, **options
    )


@pytest.fixture
def write_mine(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(line):
        (tmp_path / "my_saved_model.py").write_text(MINE.format(line))
        sys.modules.pop("my_saved_model", None)
        importlib.invalidate_caches()

    yield write
    sys.modules.pop("my_saved_model", None)


def test_changed_training_code_is_fitted_anew_and_the_old_model_is_kept(market, quick, predict, write_mine, tmp_path):
    write_mine("pass")
    quick(market, models="my_saved_model:Mine", jobs=1, out=tmp_path / "run")
    predict(200)
    before = predict(205)
    assert not before.refitted
    assert predict(200, refit="now").refitted
    assert not (before.model_folder.parent / "replaced").exists()
    write_mine("y = -y")
    after = predict(205)
    assert after.table["ticker"].equals(before.table["ticker"].reverse())
    (old,) = (before.model_folder.parent / "replaced").iterdir()
    assert str(old) in after.cautions[-1]


@pytest.mark.parametrize(
    ("line", "reason"), [("self.link_ = lambda x: x", "without pickle"), ("self.there_ = open.__name__", "`open`")]
)
def test_a_model_that_cannot_be_saved_or_vouched_for_still_predicts_from_one_window(
    market, quick, predict, write_mine, tmp_path, line, reason
):
    write_mine(line)
    quick(market, models="my_saved_model:Mine", jobs=1, out=tmp_path / "run")
    predict(200)
    later = predict(205)
    assert later.refitted
    assert reason in later.cautions[-1]
    assert "fitted anew each time" in " ".join(repr(later).split())
    write_mine("pass")
    assert predict(205).table.equals(later.table)


def test_a_corrected_history_or_a_damaged_file_is_fitted_anew(market, quick, predict, tmp_path):
    quick(market, out=tmp_path / "run")
    first = predict(200)
    close = market.close.copy()
    close[150:170] *= np.random.default_rng(0).lognormal(0, 0.02, close[150:170].shape)
    corrected = replace(market, close=close)
    assert [predict(205, corrected).refitted for _ in range(2)] == [True, False]
    next(first.model_folder.glob("seed*/*.safetensors")).write_bytes(b"")
    assert predict(205, corrected).refitted
