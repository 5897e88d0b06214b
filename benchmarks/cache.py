"""Runs that are killed, run out of disk or lose a worker, each then compared with an undisturbed run.

The market is simulated. With --real, the S&P 500 study is timed instead: a first run, the same again, one more model,
and one more month. That takes about four minutes on two cores.
"""

import argparse
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from cluster_workers import farm, rank_command, same_predictions
from harness import measure

import outsample

KILLS = 20
FILE_LIMITS_KB = (1, 100, 400)
"""A limit on each file's size stands in for a full disk, met before the fits, after them, and when saving."""

# Each run starts from a process that has imported the libraries and done nothing else.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["__main__", "outsample.tasks.rank.task", "lightgbm"])


def study(folder: Path, scheduler: str | None = None, file_limit_kb: int | None = None) -> None:
    os.environ |= {"OUTSAMPLE_HOME": str(folder / "home"), "OUTSAMPLE_CACHE_GB": "1"}
    if file_limit_kb:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit_kb * 1000,) * 2)
    market = outsample.simulate_market(assets=30, days=800, edge=0.1)
    options = {"train": 250, "trade": 50, "top": 5, "seeds": 2, "models": "forest,boosting", "progress": False}
    try:
        outsample.rank(market, out=folder / "run", scheduler=scheduler, **options)
    except outsample.InputError:
        sys.exit(2)


def started(*arguments: object) -> multiprocessing.Process:
    process = processes.Process(target=study, args=arguments)
    process.start()
    return process


def finished(*arguments: object) -> int:
    (process := started(*arguments)).join()
    return process.exitcode


def stored_fits(folder: Path) -> int:
    return len(list(folder.glob("home/cache/fits/*")))


def disturbances(scratch: Path) -> None:
    def recovers(folder: Path) -> bool:
        if not (folder / "run" / "summary.json").exists():
            study(folder)
        return same_predictions(scratch / "undisturbed" / "run", folder / "run")

    finished(scratch / "warming")
    began = time.perf_counter()
    finished(scratch / "undisturbed")
    whole_s, fits = time.perf_counter() - began, stored_fits(scratch / "undisturbed")
    print(f"An undisturbed run on a simulated market: {fits} fits, {whole_s:.1f} s")

    rng, kept, same = random.Random(0), [], 0
    while len(kept) < KILLS:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        (process := started(folder)).join(rng.uniform(0, whole_s))
        process.kill()
        process.join()
        if process.exitcode:
            kept.append(stored_fits(folder))
            same += recovers(folder)
    print(f"kill -9 at {KILLS} random moments, with {min(kept)} to {max(kept)} fits stored: {same} reruns the same")

    for limit_kb in FILE_LIMITS_KB:
        status = finished(folder := scratch / f"limit-{limit_kb}", None, limit_kb)
        kept_fits = stored_fits(folder)
        print(
            f"No file over {limit_kb} kB: exit status {status}, {kept_fits} fits stored; the same: {recovers(folder)}"
        )

    with farm(scratch) as cluster:
        cluster.add()
        cluster.add()
        process = started(folder := scratch / "cluster", cluster.address)
        while stored_fits(folder) < fits // 4 and process.is_alive():
            time.sleep(0.01)
        cluster.workers[0].kill()
        at = stored_fits(folder)
        process.join()
    print(f"One of two workers killed after {at} fits: exit status {process.exitcode}; the same: {recovers(folder)}")


def reruns(scratch: Path) -> None:
    env, earlier = {"OUTSAMPLE_HOME": str(scratch / "home"), "OUTSAMPLE_CACHE_GB": "5"}, ("--end", "2024-05-24")
    runs = {
        "first": earlier,
        "unchanged": earlier,
        "one more model": (*earlier, "--models", "linear,tree,forest,boosting,ensemble,ridge"),
        "one more month": (),
    }
    print(f"{'':16}{'seconds':>9}{'of first':>10}{'peak GB':>9}{'cache MB':>10}")
    seconds = []
    for name, options in runs.items():
        done = measure(rank_command(scratch / name, *options), env)
        seconds.append(done["wall_s"])
        size_mb = sum(path.stat().st_size for path in scratch.glob("home/cache/*/*")) / 1e6
        print(f"{name:16}{seconds[-1]:9.1f}{seconds[-1] / seconds[0]:10.1%}{done['peak_gb']:9.2f}{size_mb:10.0f}")
    same = same_predictions(scratch / "first", scratch / "unchanged")
    print(f"The unchanged rerun's target is 10%. Its predictions are the same: {same}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="time reruns of the S&P 500 study")
    with tempfile.TemporaryDirectory() as scratch_folder:
        (reruns if parser.parse_args().real else disturbances)(Path(scratch_folder))
