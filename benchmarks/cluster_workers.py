"""The S&P 500 study on one Dask worker and on two, beside a local run. Each worker has one thread.

By default four folds are run. With --whole, all 26 are, which takes about 12 minutes on two cores. With --large,
one fit of each model is made on a simulated fold of 10,000 names instead, for sizing a cluster.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from distributed import Client, LocalCluster
from harness import SP500, SP500_MEMBERS, measure

LOOPBACK = "127.0.0.1"
WIDTH = 31
SOME_FOLDS = ("--start", "2010-01-04", "--end", "2013-12-19")


class Farm:
    """Worker processes on loopback. They are sent the data, as if they could not see this disk."""

    def __init__(self, client: Client, folder: Path) -> None:
        self.client, self.address, self.folder = client, client.scheduler.address, folder
        self.workers: list[subprocess.Popen] = []

    def add(self) -> None:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--host", LOOPBACK, "--no-nanny"]
        command += ["--nthreads", "1", "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        command += ["--local-directory", str(self.folder), "--memory-limit", "0"]
        env = os.environ | {"OUTSAMPLE_SHARED_DISK": "0", "DASK_LOGGING__DISTRIBUTED": "error"}
        self.workers.append(subprocess.Popen(command, env=env))
        self.client.wait_for_workers(sum(worker.poll() is None for worker in self.workers), timeout=120)


@contextmanager
def farm(folder: Path) -> Iterator[Farm]:
    quiet = {"dashboard_address": f"{LOOPBACK}:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, host=LOOPBACK, protocol="tcp", **quiet) as scheduler, Client(scheduler) as client:
        started = Farm(client, folder)
        try:
            yield started
        finally:
            for worker in started.workers:
                worker.kill()
                worker.wait()


def rank_command(out: Path, *options: object) -> list[str]:
    command = [sys.executable, "-m", "outsample", "rank", SP500, "--members", SP500_MEMBERS, "--out", out]
    return [*map(str, command), "--no-progress", *map(str, options)]


def same_predictions(first: Path, second: Path) -> bool:
    read = [pl.read_parquet(run / "predictions.parquet", columns=["prediction"]) for run in (first, second)]
    return read[0].equals(read[1])


def main(whole: bool, scratch: Path) -> None:
    def run(name: str, *options: object) -> dict:
        command = rank_command(scratch / name, *(() if whole else SOME_FOLDS), *options)
        return measure(command, {"OUTSAMPLE_HOME": str(scratch / f"{name}-home")})

    print(f"{'':12}{'seconds':>9}{'client GB':>11}{'worker CPU s':>14}{'worker GB':>11}  same as local")
    local, seconds = run("local"), []
    print(f"{'local':12}{local['wall_s']:9.1f}{local['peak_gb']:11.2f}")
    with farm(scratch) as cluster:
        for name in ("1 worker", "2 workers"):
            cluster.add()
            # Imports are paid once in a cluster's life, so they are charged to neither run.
            cluster.client.run_on_scheduler(_import_libraries)
            cluster.client.run(_import_libraries)
            processes = [psutil.Process(worker.pid) for worker in cluster.workers]
            before = sum(sum(each.cpu_times()[:2]) for each in processes)
            done = run(name, "--scheduler", cluster.address)
            cpu_s = sum(sum(each.cpu_times()[:2]) for each in processes) - before
            peak_gb = max(cluster.client.run(_peak_gb).values())
            same = same_predictions(scratch / "local", scratch / name)
            print(f"{name:12}{done['wall_s']:9.1f}{done['peak_gb']:11.2f}{cpu_s:14.1f}{peak_gb:11.2f}  {same}")
            seconds.append(done["wall_s"])
    print(f"Two workers are {seconds[0] / seconds[1]:.2f} times as fast as one (target 1.7)")


def large(scratch: Path) -> None:
    """What one worker thread spends on a fold, whose problem it maps from disk."""
    names, train, test, rng = 10_000, 750, 250, np.random.default_rng(0)
    with (scratch / "values").open("wb") as values, (scratch / "labels").open("wb") as labels:
        for _ in range(train + test):
            day = rng.standard_normal((names, WIDTH), np.float32)
            day.tofile(values)
            (0.02 * day[:, 0] + rng.standard_normal(names) > 0).astype(np.float32).tofile(labels)
    print(f"Simulated: {names * train:,} rows of {WIDTH} features to train on, and {names * test:,} to score")
    print(f"{'':10}{'CPU s':>8}{'peak GB':>9}")
    for model in ("linear", "tree", "forest", "boosting"):
        with multiprocessing.get_context("spawn").Pool(1) as process:
            cpu_s, peak_gb = process.apply(_one_fit, (scratch, model, names * train))
        print(f"{model:10}{cpu_s:8.1f}{peak_gb:9.2f}", flush=True)


def _one_fit(scratch: Path, model: str, train_rows: int) -> tuple[float, float]:
    from outsample.fitting.runner import run
    from outsample.problem.problem import Columns, Problem
    from outsample.problem.splits import Fold
    from outsample.tasks.lineup import Labels, line_up

    values, labels = (np.memmap(scratch / name, np.float32, "r") for name in ("values", "labels"))
    values = values.reshape(-1, WIDTH)
    problem = Problem({"features": Columns(values, tuple(map(str, range(WIDTH))))}, {"y": labels})
    [contender], rows = line_up([model], {}, Labels("y", "y"), sizes={}), np.arange(len(values), dtype=np.int32)
    # The first, small fit loads the kernels.
    for size in (5000, train_rows):
        began = time.process_time()
        fold = Fold(rows[:size], rows[size * 4 // 5 : size], rows[size : size * 4 // 3])
        run(problem, [fold], [contender.entry], seeds=1, jobs=1)
    return time.process_time() - began, _peak_gb()


def _import_libraries() -> None:
    for name in ("outsample.fitting.runner", "outsample.fitting.on_worker", "lightgbm"):
        import_module(name)


def _peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole", action="store_true", help="run the full study")
    parser.add_argument("--large", action="store_true", help="measure one fit of each model at 10,000 names")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        large(Path(folder)) if arguments.large else main(arguments.whole, Path(folder))
