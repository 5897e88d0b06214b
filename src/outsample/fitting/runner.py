"""Folds by seeds by entries, on all cores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from outsample.errors import InputError
from outsample.fitting.curves import CurveLosses, curve_point, curve_windows
from outsample.fitting.entry import Entry
from outsample.fitting.fit import Fit, fit, outputs_of
from outsample.fitting.progress import progress_bar
from outsample.fitting.space import points
from outsample.fitting.threads import one_thread
from outsample.fitting.trained import Trained
from outsample.fitting.tuning import Choice, choose, load_optuna
from outsample.fitting.validation import inner_fold
from outsample.fitting.views import ProblemRef
from outsample.problem.problem import Problem, RowIndex
from outsample.problem.splits import Fold

T = TypeVar("T")
Labels = Mapping[str, NDArray[Any]]

_FEWEST_SAMPLED = 2000


class InSample(NamedTuple):
    """The first seed's outputs on a random sample of one fold's training rows, with every label of those rows."""

    outputs: NDArray[np.float32]
    labels: Labels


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
    in_sample: Sequence[InSample] = ()
    """For each fold, if the entry learns a label."""
    chosen: Sequence[Choice] = ()
    """For each fold, if the entry is tuned."""
    curves: Sequence[CurveLosses] = ()


class Fits(dict[str, Fitted]):
    """The entries that were fitted, by name."""

    def __init__(self, fitted: Mapping[str, Fitted], failed: Mapping[str, str] | None = None) -> None:
        super().__init__(fitted)
        self.failed = dict(failed or {})
        """Why each model that is left out failed."""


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
) -> Fits:
    """Fit every entry on every fold. `jobs` changes how long this takes and nothing else.

    A model that fails is left out, with any ensemble that needs it. If a baseline fails, or every model, this raises.
    """
    failures = _Failures(entries)
    pool = _Pool(ProblemRef(problem, jobs or -1), jobs, progress, failures)
    trained = [entry for entry in entries if not entry.depends_on]
    collectors = {entry.name: _Collector(entry, folds, seeds if entry.seed_parameters else 1) for entry in trained}
    chosen = _tune(pool, folds, [entry for entry in trained if entry.space and entry.trials])
    samples = [_sample_positions(fold) for fold in folds]
    work = [
        (number, entry.with_values(chosen[entry.name][number].values) if entry.name in chosen else entry, seed)
        for number in range(len(folds))
        for entry in trained
        if entry.name not in failures
        for seed in range(collectors[entry.name].seeds)
    ]
    calls = [
        (folds[number], entry, seed, samples[number] if entry.label and not seed else None)
        for number, entry, seed in work
    ]
    for done, (number, entry, seed) in zip(pool.map(f"{len(work):,} fits", fit, calls), work, strict=True):
        if done is not None:
            collectors[entry.name].add(done, number, seed)
    labels = [
        {name: label[fold.train[sample]] for name, label in pool.ref.problem.labels.items()}
        for fold, sample in zip(folds, samples, strict=True)
    ]
    curves = {entry.name: _curves(pool, folds, entry) for entry in trained if entry.name not in failures}
    fitted = {
        name: collector.finish(labels, chosen.get(name, ()), curves[name])
        for name, collector in collectors.items()
        if name not in failures
    }
    for entry in entries:
        if entry.depends_on and entry.name not in failures:
            fitted[entry.name] = _combine(entry, [fitted[name] for name in entry.depends_on])
    return Fits({entry.name: fitted[entry.name] for entry in entries if entry.name in fitted}, failures.messages)


def train(problem: Problem, fold: Fold, entry: Entry, seed: int = 0, *, jobs: int | None = None) -> Trained:
    """One fit as `run` makes it, tuning included, kept whole. The fold needs no test rows."""
    pool = _Pool(ProblemRef(problem, jobs or -1), 1, False, _Failures([entry]))
    if entry.space and entry.trials:
        entry = entry.with_values(_tune(pool, [fold], [entry])[entry.name][0].values)
    [done] = pool.map("1 fit", fit, [(fold, entry, seed, None, True)])
    return done.trained


def validation_curves(problem: Problem, folds: Sequence[Fold], entry: Entry, jobs: int | None) -> list[CurveLosses]:
    """An entry's curves alone. No test row is scored."""
    return _curves(_Pool(ProblemRef(problem), jobs, False, _Failures([entry])), folds, entry)


class _Failures:
    """The entries that are out of the run."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self.messages: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.messages

    def add(self, name: str, error: InputError) -> None:
        """Raises if what remains cannot be judged."""
        self.messages[name] = str(error)
        for entry in self._entries:
            for part in entry.depends_on:
                if part in self:
                    self.messages.setdefault(entry.name, f"It needs {part!r}, which failed.")
        left = [entry for entry in self._entries if entry.name not in self]
        if any(each.role == "baseline" and each.name in self for each in self._entries):
            raise error
        if not any(each.role == "model" for each in left):
            raise error


@dataclass(frozen=True)
class _Pool:
    ref: ProblemRef
    jobs: int | None
    progress: bool
    failures: _Failures

    def map(self, title: str, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        """`function(ref, fold, entry, ...)` for each call, in order; None once the entry has failed."""
        pool = Parallel(n_jobs=self.jobs or -1, prefer="threads", return_as="generator")
        # A model's share of the work is in proportion to its training rows, which keeps the time left honest.
        sizes = [len(fold.train) * (entry.role == "model") for fold, entry, *_ in calls]
        with one_thread(afresh=True), progress_bar(title, sum(sizes), shown=self.progress) as advance:
            results = pool(
                delayed(_alone)(None if call[1].name in self.failures else function, self.ref, *call) for call in calls
            )
            for done, size, (_, entry, *_) in zip(results, sizes, calls, strict=True):
                if isinstance(done, InputError) and entry.name not in self.failures:
                    self.failures.add(entry.name, done)
                yield None if entry.name in self.failures else done
                advance(size)


def _tune(pool: _Pool, folds: Sequence[Fold], entries: Sequence[Entry]) -> dict[str, list[Choice]]:
    """One search for each entry and fold, whose choice serves every seed."""
    if not entries:
        return {}
    load_optuna()
    calls = list(product([inner_fold(pool.ref.problem, fold) for fold in folds], entries))
    choices = list(pool.map(f"{sum(entry.trials for _, entry in calls):,} tuning trials", choose, calls))
    return {entry.name: choices[at :: len(entries)] for at, entry in enumerate(entries)}


def _curves(pool: _Pool, folds: Sequence[Fold], entry: Entry) -> list[CurveLosses]:
    curves = []
    for parameter, dimension in entry.curves.items():
        windows, values = [inner_fold(pool.ref.problem, fold) for fold in curve_windows(folds)], points(dimension)
        calls = [(window, entry, parameter, value) for window in windows for value in values]
        found = list(pool.map(f"{len(calls):,} fits for a validation curve", curve_point, calls))
        if entry.name in pool.failures:
            break
        by_window = [found[first : first + len(values)] for first in range(0, len(found), len(values))]
        curves.append(CurveLosses.join(pool.ref.problem, entry, parameter, by_window))
    return curves


def _sample_positions(fold: Fold) -> RowIndex:
    """Enough training rows to measure the in-sample score on, and few beside those that a fit reads and scores."""
    wanted = max(min(len(fold.train) // 48, len(fold.test) // 8), _FEWEST_SAMPLED)
    return np.sort(np.random.default_rng(0).choice(len(fold.train), min(wanted, len(fold.train)), replace=False))


def _alone(function: Callable[..., T] | None, *arguments: Any) -> T | InputError | None:
    """Sums split over threads round differently, so each fit gets one thread and the cores go to whole fits."""
    # OpenMP keeps its limit for each calling thread, and a worker process has pools of its own.
    with one_thread():
        try:
            return function(*arguments) if function else None
        except InputError as error:
            return error


class _Collector:
    """Writes each fit into its place as it arrives, so that outputs are never held twice."""

    def __init__(self, entry: Entry, folds: Sequence[Fold], seeds: int) -> None:
        self.entry, self.seeds = entry, seeds
        self._bounds = np.cumsum([0, *(len(fold.test) for fold in folds)])
        self._outputs: NDArray[np.float32] | None = None
        self._importances: list[NDArray[np.float64]] = []
        self._details: list[Mapping[str, Any]] = []
        self._in_sample: list[NDArray[np.float32]] = []

    def add(self, done: Fit, fold: int, seed: int) -> None:
        if self._outputs is None:
            self._outputs = np.empty((self.seeds, self._bounds[-1], *done.outputs.shape[1:]), np.float32)
        self._outputs[seed, self._bounds[fold] : self._bounds[fold + 1]] = done.outputs
        if done.importances is not None:
            self._importances.append(done.importances)
        if seed == 0:
            self._details.append(done.details)
        if done.in_sample is not None:
            self._in_sample.append(done.in_sample)

    def finish(self, labels: Sequence[Labels], chosen: Sequence[Choice], curves: Sequence[CurveLosses]) -> Fitted:
        assert self._outputs is not None
        importances = np.mean(self._importances, axis=0) if self._importances else None
        in_sample = list(map(InSample, self._in_sample, labels))
        return Fitted(self.entry, self._outputs, importances, self._details, in_sample, chosen, curves)


def _combine(entry: Entry, parts: Sequence[Fitted]) -> Fitted:
    """Seed by seed; a part that was fitted once serves every seed."""
    outputs = [
        outputs_of(entry.estimator, np.stack([part.outputs[seed % len(part.outputs)] for part in parts], axis=1))
        for seed in range(max(len(part.outputs) for part in parts))
    ]
    in_sample = [
        InSample(outputs_of(entry.estimator, np.stack([each.outputs for each in fold], axis=1)), fold[0].labels)
        for fold in zip(*(part.in_sample for part in parts), strict=False)
    ]
    return Fitted(entry, np.stack(outputs), None, (), in_sample)
