"""Folds by seeds by entries, on all cores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from outsample.fitting.entry import Entry
from outsample.fitting.fit import Fit, fit, outputs_of
from outsample.fitting.progress import progress_bar
from outsample.fitting.views import ProblemRef
from outsample.problem.problem import Problem, RowIndex
from outsample.problem.splits import Fold


@dataclass(frozen=True, eq=False)
class Fitted:
    """An entry's out-of-sample outputs over all folds."""

    entry: Entry
    outputs: NDArray[np.float32]
    """Seeds by test rows, fold after fold. An entry that ignores its seed has one."""
    importances: NDArray[np.float64] | None
    """The mean over folds and seeds."""
    details: Sequence[Mapping[str, Any]]
    """For each fold, from the first seed."""


def scored_rows(folds: Sequence[Fold]) -> RowIndex:
    """The row of the problem behind each output."""
    return np.concatenate([fold.test for fold in folds])


def run(
    problem: Problem | Path,
    folds: Sequence[Fold],
    entries: Sequence[Entry],
    *,
    seeds: int,
    jobs: int | None = None,
    progress: bool = False,
) -> dict[str, Fitted]:
    """Fit every entry on every fold. `jobs` changes how long this takes and nothing else."""
    ref = ProblemRef(problem)
    trained = [entry for entry in entries if not entry.depends_on]
    collectors = {entry.name: _Collector(entry, folds, seeds if entry.seed_parameters else 1) for entry in trained}
    work = [
        (number, entry, seed)
        for number in range(len(folds))
        for entry in trained
        for seed in range(collectors[entry.name].seeds)
    ]
    pool = Parallel(n_jobs=jobs or -1, prefer="threads", return_as="generator")
    # A fold's share of the work is in proportion to its training rows, which keeps the time left honest.
    total = sum(len(folds[number].train) for number, _, _ in work)
    _thread_pools.cache_clear()
    with _thread_pools().limit(limits=1), progress_bar(f"{len(work):,} fits", total, shown=progress) as advance:
        fits = pool(delayed(_fit_alone)(ref, folds[number], entry, seed) for number, entry, seed in work)
        for done, (number, entry, seed) in zip(fits, work, strict=True):
            collectors[entry.name].add(done, number, seed)
            advance(len(folds[number].train))
    fitted = {name: collector.finish() for name, collector in collectors.items()}
    for entry in entries:
        if entry.depends_on:
            fitted[entry.name] = _combine(entry, [fitted[name] for name in entry.depends_on])
    return {entry.name: fitted[entry.name] for entry in entries}


@cache
def _thread_pools() -> ThreadpoolController:
    # Found once, outside the worker threads: listing libraries while another thread loads one can deadlock.
    return ThreadpoolController()


def _fit_alone(ref: ProblemRef, fold: Fold, entry: Entry, seed: int) -> Fit:
    """Sums split over threads round differently, so each fit gets one thread and the cores go to whole fits."""
    # OpenMP keeps its limit for each calling thread, and a worker process has pools of its own.
    with _thread_pools().limit(limits=1):
        return fit(ref, fold, entry, seed)


class _Collector:
    """Writes each fit into its place as it arrives, so that outputs are never held twice."""

    def __init__(self, entry: Entry, folds: Sequence[Fold], seeds: int) -> None:
        self.entry, self.seeds = entry, seeds
        self._bounds = np.cumsum([0, *(len(fold.test) for fold in folds)])
        self._outputs: NDArray[np.float32] | None = None
        self._importances: list[NDArray[np.float64]] = []
        self._details: list[Mapping[str, Any]] = []

    def add(self, done: Fit, fold: int, seed: int) -> None:
        if self._outputs is None:
            self._outputs = np.empty((self.seeds, self._bounds[-1], *done.outputs.shape[1:]), np.float32)
        self._outputs[seed, self._bounds[fold] : self._bounds[fold + 1]] = done.outputs
        if done.importances is not None:
            self._importances.append(done.importances)
        if seed == 0:
            self._details.append(done.details)

    def finish(self) -> Fitted:
        assert self._outputs is not None
        importances = np.mean(self._importances, axis=0) if self._importances else None
        return Fitted(self.entry, self._outputs, importances, self._details)


def _combine(entry: Entry, parts: Sequence[Fitted]) -> Fitted:
    """Seed by seed; a part that was fitted once serves every seed."""
    outputs = [
        outputs_of(entry.estimator, np.stack([part.outputs[seed % len(part.outputs)] for part in parts], axis=1))
        for seed in range(max(len(part.outputs) for part in parts))
    ]
    return Fitted(entry, np.stack(outputs), None, ())
