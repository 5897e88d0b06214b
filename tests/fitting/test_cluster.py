"""A real scheduler and real worker processes, on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

from outsample.errors import InputError
from outsample.fitting import batch, cluster, on_worker, supply
from outsample.fitting.cache import FitCache
from outsample.fitting.entry import Entry
from outsample.fitting.environment import environment
from outsample.fitting.runner import run
from outsample.models import BoostingRegressor, ForestRegressor, Ridge
from outsample.models.baselines import Average, Column
from outsample.problem.splits import Fold

LOOPBACK = "127.0.0.1"
ENTRIES = [
    Entry("forest", ForestRegressor(3, min_samples_leaf=20), form="binned", label="y"),
    Entry("boosting", BoostingRegressor(5), form="binned", label="y", curves={"max_depth": (1, 2)}),
    Entry("both", Average(), depends_on=("forest", "boosting")),
    Entry("first", Column(0), "baseline"),
]


def scheduler():
    quiet = {"dashboard_address": f"{LOOPBACK}:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(n_workers=0, host=LOOPBACK, protocol="tcp", **quiet)


class Farm:
    """Its workers do not see the client's disk, unless started `sharing` it."""

    def __init__(self, local, folder):
        self.local, self.address, self.folder, self.workers = local, local.scheduler_address, folder, []

    def start(self, sharing=False):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--host", LOOPBACK, "--no-nanny"]
        command += ["--nthreads", "1", "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        env = os.environ | {"OUTSAMPLE_SHARED_DISK": str(int(sharing)), "DASK_LOGGING__DISTRIBUTED": "error"}
        self.workers.append(subprocess.Popen([*command, "--local-directory", self.folder], env=env))


@contextmanager
def farm_of(folder, *sharing):
    with scheduler() as local:
        farm = Farm(local, folder)
        try:
            for each in sharing:
                farm.start(each)
            local.wait_for_workers(len(sharing), timeout=120)
            yield farm
        finally:
            for worker in farm.workers:
                worker.kill()
                worker.wait()


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with farm_of(tmp_path_factory.mktemp("workers"), True, False) as started:
        yield started


@pytest.fixture
def sent(monkeypatch):
    """The workers that each piece of data went to."""
    pieces, ask = [], supply.Supply._ask

    def spy(self, function, *arguments, workers=None):
        if function is on_worker.receive:
            pieces.extend((worker, *arguments[1:3]) for worker in workers)
        return ask(self, function, *arguments, workers=workers)

    monkeypatch.setattr(supply.Supply, "_ask", spy)
    return pieces


def same_as_local(fitted, problem, folds, entries):
    for name, local in run(problem, folds, entries, seeds=2, jobs=1).items():
        np.testing.assert_array_equal(fitted[name].outputs, local.outputs)
        np.testing.assert_equal([vars(each) for each in fitted[name].curves], [vars(each) for each in local.curves])


def test_workers_give_the_local_bits_and_the_data_is_sent_once(farm, market, sent, monkeypatch):
    monkeypatch.setattr(supply, "_CHUNK_BYTES", 5000)
    same_as_local(run(*market(), ENTRIES, seeds=2, scheduler=farm.address), *market(), ENTRIES)
    assert len({worker for worker, *_ in sent}) == 1
    assert len(set(sent)) == len(sent) > 5
    assert not list(farm.folder.rglob("outsample-*"))
    assert not list((FitCache().folder / "drafts").iterdir())


def test_the_client_stores_results_that_then_serve_any_run(farm, market, sent, monkeypatch):
    monkeypatch.setenv("OUTSAMPLE_CACHE_GB", "1")
    first = run(*market(), ENTRIES, seeds=2, cache=True, scheduler=farm.address)
    sent.clear()
    monkeypatch.setattr("outsample.fitting.fit.train_on", lambda estimator, *_: estimator.position)
    for address in (farm.address, None):
        again = run(*market(), ENTRIES, seeds=2, cache=True, scheduler=address)
        np.testing.assert_array_equal(again["both"].outputs, first["both"].outputs)
    assert not sent


SCALE = 1.0


class Scaled(Ridge):
    def predict(self, X):
        return super().predict(X) * SCALE


def test_a_users_model_travels_as_it_is_now(farm, market, monkeypatch):
    entries = [Entry("scaled", Scaled(), label="y")]
    for scale in (1.0, 2.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        same_as_local(run(*market(), entries, seeds=2, scheduler=farm.address), *market(), entries)


LOCK = threading.Lock()


class Locked(Ridge):
    def predict(self, X):
        with LOCK:
            return super().predict(X)


def test_models_that_fail_or_cannot_travel_are_left_out(farm, market):
    entries = [Entry("broken", Ridge(-1), label="y"), Entry("locked", Locked(), label="y"), ENTRIES[0]]
    fitted = run(*market(), entries, seeds=1, scheduler=farm.address)
    assert list(fitted) == ["forest"]
    assert "alpha must be" in fitted.failed["broken"]
    assert "cannot be sent to the workers" in fitted.failed["locked"]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"versions": {"numpy": "0.1"}}, r"numpy \S+ \(here 0\.1\)"), ({"fitting_source": ""}, "another copy of")],
)
def test_a_worker_with_other_code_is_refused(change, words, farm, market, monkeypatch):
    monkeypatch.setattr(supply, "environment", lambda: replace(environment(), **change))
    with pytest.raises(InputError, match=f"The worker at tcp://.* has {words}"):
        run(*market(), ENTRIES, seeds=1, scheduler=farm.address)


class Waits(Ridge):
    """Each fit says which process it is in, and waits for leave to go on."""

    def __init__(self, folder=""):
        self.folder, self.alpha = folder, 1.0

    def fit(self, X, y):
        Path(self.folder, str(os.getpid())).touch()
        while not Path(self.folder, "go").exists():
            time.sleep(0.02)
        return super().fit(X, y)


def test_every_worker_is_killed_in_mid_fit_and_a_new_one_finishes(farm, market, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "CHECK_EVERY_SECONDS", 0.2)

    def disturb():
        while not list(tmp_path.iterdir()):
            time.sleep(0.02)
        for worker in farm.workers:
            worker.kill()
        (tmp_path / "go").touch()
        farm.start()

    entries = [Entry("waits", Waits(str(tmp_path)), label="y"), ENTRIES[0]]
    threading.Thread(target=disturb, daemon=True).start()
    # The scheduler may be calling a worker just as it dies, and would keep trying for 30 s.
    with dask.config.set({"distributed.comm.timeouts.connect": "3s"}):
        fitted = run(*market(), entries, seeds=2, scheduler=farm.address)
    assert (tmp_path / str(farm.workers[-1].pid)).exists()
    same_as_local(fitted, *market(), entries)


def test_a_scheduler_that_goes_in_mid_run_is_explained(market, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)

    def disturb():
        while not list(tmp_path.iterdir()):
            time.sleep(0.02)
        own.local.close()

    with farm_of(tmp_path_factory.mktemp("worker"), True) as own:
        threading.Thread(target=disturb, daemon=True).start()
        with pytest.raises(InputError, match=r"was lost\. Run the study again"):
            run(*market(), [Entry("waits", Waits(str(tmp_path)), label="y")], seeds=1, scheduler=own.address)


def test_a_scheduler_with_no_workers_is_explained(market, monkeypatch):
    monkeypatch.setattr(supply, "WAIT_FOR_WORKERS_SECONDS", 0.1)
    with scheduler() as local, pytest.raises(InputError, match="has had no worker"):
        run(*market(), ENTRIES, seeds=1, scheduler=local.scheduler_address)


def test_an_address_where_nothing_answers_is_explained(market, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind((LOOPBACK, 0))
        with pytest.raises(InputError, match="No Dask scheduler answers at"):
            run(*market(), ENTRIES, seeds=1, scheduler=f"tcp://{LOOPBACK}:{silent.getsockname()[1]}")


@given(st.lists(st.sets(st.integers(0, 40)), min_size=3, max_size=3))
def test_a_fold_survives_the_journey(sets):
    rows = [np.array(sorted(each), np.int32) for each in sets]
    arrived = vars(on_worker.SentFold.of("name", Fold(*rows)).fold()).values()
    assert [(each.tolist(), each.dtype) for each in arrived] == [(each.tolist(), each.dtype) for each in rows]
