"""Nothing is computed twice, and nothing stale is reused."""

import errno
import os
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from outsample.errors import InputError
from outsample.fitting import fit, workers
from outsample.fitting.cache import FitCache
from outsample.fitting.entry import Entry
from outsample.fitting.environment import environment
from outsample.fitting.runner import run
from outsample.models import ForestRegressor, Lasso, Ridge, TreeRegressor
from outsample.problem.problem import Columns, Problem
from outsample.problem.splits import Schedule, walk_forward

FOREST = Entry("forest", ForestRegressor(3, min_samples_leaf=20), form="binned", label="y")
LASSO = Entry("lasso", Lasso(), label="y")


@pytest.fixture
def trainings(monkeypatch):
    """Runs a study with the cache, checks it against one without, and returns how many estimators it trained."""
    monkeypatch.setenv("OUTSAMPLE_CACHE_GB", "1")
    calls, train_on = [], fit.train_on
    monkeypatch.setattr(fit, "train_on", lambda *arguments: (calls.append(1), train_on(*arguments)))

    def count(problem, folds, entries, seeds=2, **more):
        calls.clear()
        cached, trained = run(problem, folds, entries, seeds=seeds, jobs=1, cache=True, **more), len(calls)
        for name, fresh in run(problem, folds, entries, seeds=seeds, jobs=1, **more).items():
            np.testing.assert_equal(comparable(cached[name]), comparable(fresh))
        return trained

    return count


def comparable(fitted):
    curves = [vars(curve) for curve in fitted.curves]
    return vars(fitted) | {"curves": curves, "trained": len(fitted.trained)}


def test_a_rerun_trains_nothing_and_additions_train_only_themselves(trainings, market):
    problem, folds = market()
    assert len(folds) == 3
    assert trainings(problem, folds, [FOREST]) == 6
    assert trainings(problem, folds, [replace(FOREST, name="renamed")]) == 0
    assert trainings(problem, folds, [FOREST, LASSO]) == 3
    assert trainings(problem, folds, [FOREST, LASSO], seeds=3) == 3


def test_more_data_scores_the_last_fold_again_and_trains_only_new_folds(trainings, market):
    assert trainings(*market(150), [FOREST, LASSO]) == 9
    assert trainings(*market(170), [FOREST, LASSO]) == 0
    assert trainings(*market(190), [FOREST, LASSO]) == 3


def test_a_fits_key_does_not_depend_on_where_its_rows_lie(trainings, market):
    problem, folds = market()
    trainings(problem, folds, [LASSO])
    features = problem.inputs["features"]
    later = Problem(
        {"features": Columns(features.values[400:], features.names)},
        {"y": problem.labels["y"][400:]},
        problem.known_at[400:],
        problem.label_known_at[400:],
    )
    assert trainings(later, walk_forward(later, Schedule(60, 40)), [LASSO]) == 0


@pytest.mark.parametrize("piece_rows", [50_000, 100])
def test_one_changed_number_trains_again_just_the_folds_that_saw_it(piece_rows, trainings, market, monkeypatch):
    monkeypatch.setattr("outsample.fitting.keys._PIECE_ROWS", piece_rows)
    problem, folds = market()
    trainings(problem, folds, [LASSO])
    problem.inputs["features"].values[5, 0] += 1
    assert trainings(problem, folds, [LASSO]) == 1
    problem.labels["y"][450] += 1
    assert trainings(problem, folds, [LASSO]) == 2
    # A test row of the last fold is scored by the estimator that was kept.
    problem.inputs["features"].values[-1, 0] += 100
    assert trainings(problem, folds, [LASSO]) == 0


def test_other_parameters_forms_names_and_validation_rows_train_again(trainings, market):
    problem, folds = market()
    ridge = Entry("ridge", Ridge(), label="y")
    assert trainings(problem, folds, [ridge]) == 3
    assert trainings(problem, folds, [ridge.with_values({"alpha": 5.0})]) == 3
    assert trainings(problem, folds, [replace(ridge, form="filled")]) == 3
    assert trainings(problem, [replace(fold, validation=fold.validation[50:]) for fold in folds], [ridge]) == 3
    renamed = replace(problem, inputs={"features": replace(problem.inputs["features"], names=("x", "y", "z"))})
    assert trainings(renamed, folds, [ridge]) == 3


@pytest.mark.parametrize("change", [{"fitting_source": "other"}, {"machine": "other"}, {"versions": {"numpy": "1"}}])
def test_other_code_or_another_machine_trains_again(change, trainings, market, monkeypatch):
    trainings(*market(), [LASSO])
    monkeypatch.setattr(workers, "environment", lambda: replace(environment(), **change))
    assert trainings(*market(), [LASSO]) == 3


def test_tuning_and_curves_are_kept(trainings, market):
    depths = {"max_depth": (1, 2)}
    tree = Entry("tree", TreeRegressor(), form="binned", label="y", space=depths, trials=2, curves=depths)
    problem, folds = market()
    assert trainings(problem, folds, [tree], seeds=1) == 6 + 3 + 6
    assert trainings(problem, folds, [tree], seeds=1) == 0
    # A validation row of the first fold, and a training row of the second.
    problem.labels["y"][550] += 1
    assert trainings(problem, folds, [tree], seeds=1) == 4 + 2 + 4


def test_estimators_are_returned_from_the_cache_too(trainings, market):
    problem, folds = market()
    assert [trainings(problem, folds, [FOREST], keep=True) for _ in range(2)] == [6, 0]
    forest = run(problem, folds, [FOREST], seeds=2, keep=True, cache=True)["forest"]
    scored = [trained.outputs(problem, fold.test) for trained, fold in zip(forest.trained, folds, strict=True)]
    np.testing.assert_array_equal(np.concatenate(scored), forest.outputs[0])


SCALE = 1.0


class Scaled(Ridge):
    def predict(self, X):
        return super().predict(X) * SCALE


def test_a_users_changed_global_trains_again(trainings, market, monkeypatch):
    entry = Entry("scaled", Scaled(), label="y")
    assert [trainings(*market(), [entry]) for _ in range(2)] == [3, 0]
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    assert trainings(*market(), [entry]) == 3


class ReadsSetting(Ridge):
    def predict(self, X):
        return super().predict(X) * float(os.environ.get("SOME_SCALE", 1))


def test_a_model_that_reads_outside_is_never_cached_and_the_user_is_told(trainings, market, capsys):
    entry = Entry("reader", ReadsSetting(), label="y")
    assert [trainings(*market(), [entry], progress=True) for _ in range(2)] == [3, 3]
    assert "'reader' is fitted afresh in every run: it uses os" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-9], lambda old: old[:-1] + bytes([old[-1] ^ 1])])
def test_a_damaged_file_is_made_again(damage, trainings, market):
    trainings(*market(), [LASSO])
    for each in FitCache().contents():
        each.path.write_bytes(damage(each.path.read_bytes()))
    assert [trainings(*market(), [LASSO]) for _ in range(2)] == [3, 0]


def test_a_disk_that_fills_stops_nothing_and_keeps_what_was_stored(trainings, market, monkeypatch, capsys):
    write, written = Path.write_bytes, []

    def until_full(path, data):
        written.append(write(path, data[: None if len(written) < 2 else 10]))
        if len(written) > 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        assert trainings(*market(), [FOREST]) == 6
    assert "No space left on device. The results are not affected." in capsys.readouterr().err
    assert not list((FitCache().folder / "drafts").iterdir())
    assert trainings(*market(), [FOREST]) == 4


def test_the_last_of_a_disk_is_left_for_the_run(trainings, market, monkeypatch):
    monkeypatch.setattr("outsample.fitting.cache._SPARE_BYTES", 10**18)
    assert [trainings(*market(), [LASSO]) for _ in range(2)] == [3, 3]


def test_past_its_limit_the_longest_unused_go(monkeypatch):
    monkeypatch.setenv("OUTSAMPLE_CACHE_GB", "0.0001")
    cache = FitCache()
    for number in range(40):
        cache.put(f"fits/{number}", np.zeros(1000))
        os.utime(cache.folder / f"fits/{number}", (number, number))
        assert cache.get("fits/0") is not None
    cache.tidy()
    assert 80_000 < sum(each.size_bytes for each in cache.contents()) <= 100_000
    assert cache.get("fits/1") is None
    assert cache.get("fits/39") is not None


def test_a_limit_of_zero_turns_it_off_and_a_bad_one_is_refused(trainings, market, monkeypatch):
    monkeypatch.setenv("OUTSAMPLE_CACHE_GB", "0")
    assert [trainings(*market(), [LASSO]) for _ in range(2)] == [3, 3]
    assert not FitCache().folder.exists()
    monkeypatch.setenv("OUTSAMPLE_CACHE_GB", "lots")
    with pytest.raises(InputError, match="OUTSAMPLE_CACHE_GB is 'lots'"):
        trainings(*market(), [LASSO])


def test_writers_readers_and_pruning_share_the_folder(monkeypatch):
    monkeypatch.setenv("OUTSAMPLE_CACHE_GB", "1")
    seen = []

    def busy():
        cache = FitCache()
        for number in range(60):
            cache.put(f"fits/{number % 3}", np.full(50_000, number % 3))
            if (found := cache.get(f"fits/{number % 3}")) is not None:
                seen.append((found == number % 3).all())
            cache.prune(500_000)
        seen.append(cache.trouble or "done")

    threads = [threading.Thread(target=busy) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert set(seen) == {True, "done"}
    assert seen.count("done") == 3
