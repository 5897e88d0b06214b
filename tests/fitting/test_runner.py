"""The runner and the verdict know nothing of ranking: an undated table and a PCA go through the same two seams."""

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from outsample.errors import InputError
from outsample.fitting.entry import Entry
from outsample.fitting.runner import run, scored_rows
from outsample.judging.evidence import Evidence
from outsample.judging.verdict import judge
from outsample.models import BoostingClassifier, ForestClassifier
from outsample.models.baselines import Average
from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Schedule, k_fold, walk_forward


def columns(values):
    return {"features": Columns(values.astype(np.float32), tuple(f"x{at}" for at in range(values.shape[1])))}


@pytest.fixture(scope="module")
def table():
    inputs, classes = make_moons(900, noise=0.3, random_state=0)
    return Problem(columns(inputs), {"class": classes.astype(np.float32)})


def table_entries():
    return [
        Entry("forest", ForestClassifier(20, min_samples_leaf=10), form="binned", label="class"),
        Entry("boosting", BoostingClassifier(n_estimators=40), form="binned", label="class"),
        Entry("ensemble", Average(), depends_on=("forest", "linear")),
        Entry("constant", make_pipeline(DummyClassifier()), "baseline", label="class"),
        Entry("linear", LogisticRegression(), "baseline", label="class"),
    ]


def test_an_undated_table_reaches_a_verdict(table):
    folds = k_fold(table, 3)
    fitted = run(table, folds, table_entries(), seeds=2)
    rows = scored_rows(folds)
    truth = table.labels["class"][rows]
    losses = {
        name: -np.log(np.clip(np.where(truth, each.outputs, 1 - each.outputs), 1e-3, 1), dtype=float)
        for name, each in fitted.items()
    }
    assert losses["linear"][0].mean() == pytest.approx(log_loss(truth, fitted["linear"].outputs[0]), rel=1e-4)
    evidence = Evidence("log_loss", losses, ("constant", "linear"), rows, higher_is_better=False, resample="rows")
    assert judge(evidence).entries["forest"].verdict == "beats"


def test_outputs_are_those_of_scikit_learn_on_the_same_folds(table):
    folds = k_fold(table, 3)
    ours = run(table, folds, table_entries()[-1:], seeds=1)["linear"].outputs[0]
    splits = [(fold.train, fold.test) for fold in folds]
    inputs, classes = table.inputs["features"].values, table.labels["class"]
    theirs = cross_val_predict(LogisticRegression(), inputs, classes, cv=splits, method="predict_proba")
    np.testing.assert_allclose(ours, theirs[scored_rows(folds), 1], atol=1e-6)


def test_a_pca_with_no_labels_and_vector_outputs_reaches_a_verdict():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 8)) + 0.2 * rng.normal(size=(600, 8))
    dates = np.datetime64("2020-01-01") + np.arange(600)
    problem = Problem(columns(series), known_at=dates, label_known_at=dates)
    folds = walk_forward(problem, Schedule(200, 100))
    entries = [Entry("three", PCA(3)), Entry("one", PCA(1)), Entry("two", PCA(2), "baseline")]
    fitted, rows = run(problem, folds, entries, seeds=1), scored_rows(folds)
    assert fitted["three"].outputs.shape == (1, 400, 8)
    errors = {name: ((each.outputs - series[rows]) ** 2).mean(axis=2) for name, each in fitted.items()}
    verdicts = judge(Evidence("error", errors, ("two",), dates[rows], higher_is_better=False)).entries
    assert (verdicts["three"].verdict, verdicts["one"].verdict) == ("beats", "loses")


def test_threads_and_processes_give_the_same_bits(table, tmp_path):
    folds = k_fold(table, 2)
    alone = run(table, folds, table_entries(), seeds=2, jobs=1)
    threaded = run(table, folds, table_entries(), seeds=2, jobs=4)
    with joblib.parallel_config(backend="loky"):
        apart = run(table.store(tmp_path / "problem"), folds, table_entries(), seeds=2, jobs=2)
    for name, each in alone.items():
        np.testing.assert_array_equal(each.outputs, threaded[name].outputs)
        np.testing.assert_array_equal(each.outputs, apart[name].outputs)


def test_seeds_differ_and_an_ensemble_pairs_them(table):
    fitted = run(table, k_fold(table, 2), table_entries(), seeds=3)
    forest = fitted["forest"].outputs
    assert len({each.tobytes() for each in forest}) == 3
    np.testing.assert_allclose(fitted["ensemble"].outputs, (forest + fitted["linear"].outputs) / 2, atol=1e-7)


class Mean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_a_missing_label_leaves_training_but_is_still_scored():
    labels = np.where(np.arange(40) % 2, np.nan, 7).astype(np.float32)
    problem = Problem(columns(np.zeros((40, 1))), {"y": labels})
    fitted = run(problem, k_fold(problem, 2), [Entry("mean", Mean(), label="y")], seeds=3)["mean"]
    np.testing.assert_array_equal(fitted.outputs, np.full((1, 40), 7))


def test_gaps_are_filled_from_the_training_rows_alone():
    inputs = np.array([1, 2, 3, 4, 9, np.nan, 1000, 1000])[:, None]
    dates = np.datetime64("2020-01-01") + np.arange(8)
    problem = Problem(columns(inputs), {"y": 2 * np.nan_to_num(inputs[:, 0])}, dates, dates)
    entry = Entry("line", LinearRegression(), form="filled", label="y")
    outputs = run(problem, walk_forward(problem, Schedule(5, 3)), [entry], seeds=1)["line"].outputs
    assert outputs[0, 0] == pytest.approx(2 * 3, abs=1e-4)


def test_a_failing_model_is_named_with_its_cause(table):
    with pytest.raises(InputError, match=r"'broken' failed on .*ValueError"):
        run(table, k_fold(table, 2), [Entry("broken", PCA(5))], seeds=1)


class FailsOnce(Mean):
    fits = 0

    def fit(self, X, y):
        type(self).fits += 1
        raise ZeroDivisionError("no luck")


def test_a_failed_model_loses_nothing_but_itself_and_its_ensemble(table):
    folds, others = k_fold(table, 6), table_entries()[::4]
    broken = [Entry("broken", FailsOnce(), label="class"), Entry("both", Average(), depends_on=("forest", "broken"))]
    fitted = run(table, folds, [*broken, *others], seeds=1, jobs=1)
    assert list(fitted) == ["forest", "linear"]
    assert "ZeroDivisionError: no luck" in fitted.failed["broken"]
    assert fitted.failed["both"] == "It needs 'broken', which failed."
    assert FailsOnce.fits == 1
    np.testing.assert_array_equal(fitted["forest"].outputs, run(table, folds, others, seeds=1)["forest"].outputs)


def test_a_failed_baseline_stops_the_run(table):
    with pytest.raises(InputError, match="'broken' failed"):
        run(table, k_fold(table, 2), [table_entries()[0], Entry("broken", PCA(5), "baseline")], seeds=1)
