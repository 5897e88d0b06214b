"""Folds by seeds by entries, on all cores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from outsample.display import counted
from outsample.errors import InputError
from outsample.fitting.curves import CurveLosses, curve_point, curve_windows
from outsample.fitting.entry import Entry
from outsample.fitting.fit import Fit, fit
from outsample.fitting.pool import Pool, open_pool
from outsample.fitting.space import points
from outsample.fitting.trained import Trained, outputs_of
from outsample.fitting.tuning import Choice, choose
from outsample.fitting.validation import inner_fold
from outsample.fitting.workers import Call
from outsample.problem.problem import Problem, RowIndex
from outsample.problem.splits import Fold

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
    trained: Sequence[Trained] = ()
    """For each fold, from the first seed, if they were to be kept."""


class Fits(dict[str, Fitted]):
    """The entries that were fitted, by name."""

    def __init__(self, fitted: Mapping[str, Fitted], failed: Mapping[str, str] | None = None) -> None:
        super().__init__(fitted)
        self.failed = dict(failed or {})
        """Why each model that is left out failed."""

    def complete(self) -> Self:
        """For a caller that needs every entry: raises if any failed."""
        if self.failed:
            raise InputError("\n".join(self.failed.values()))
        return self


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
    keep: bool = False,
    cache: bool = False,
    scheduler: str | None = None,
) -> Fits:
    """Fit every entry on every fold. `jobs`, `cache` and `scheduler` change how long this takes and nothing else.

    A model that fails is left out, with any ensemble that needs it. If a baseline fails, or every model, this raises.
    `keep` returns the first seed's estimators too.
    """
    trained = [entry for entry in entries if not entry.depends_on]
    collectors = {entry.name: _Collector(entry, folds, seeds if entry.seed_parameters else 1) for entry in trained}
    samples = [_sample_positions(fold) for fold in folds]
    with open_pool(problem, entries, jobs=jobs, progress=progress, cache=cache, scheduler=scheduler) as pool:
        chosen = _tune(pool, folds, trained)
        calls, numbers = [], []
        for (number, fold), entry in product(enumerate(folds), trained):
            if entry.name in pool.failed:
                continue
            tuned = entry.with_values(chosen[entry.name][number].values) if entry.name in chosen else entry
            for seed in range(collectors[entry.name].seeds):
                also = samples[number] if entry.label and not seed else None
                calls.append(Call(fold, tuned, {"seed": seed, "also": also, "keep": keep and not seed}))
                numbers.append(number)
        for at, done in pool.map(counted(len(calls), "fit"), fit, calls):
            collectors[calls[at].entry.name].add(done, numbers[at], calls[at].arguments["seed"])
        curves = {entry.name: _curves(pool, folds, entry) for entry in trained}
    labels = [
        {name: label[fold.train[sample]] for name, label in pool.problem.labels.items()}
        for fold, sample in zip(folds, samples, strict=True)
    ]
    fitted = {
        name: collector.finish(labels, chosen.get(name, ()), curves[name])
        for name, collector in collectors.items()
        if name not in pool.failed
    }
    for entry in entries:
        if entry.depends_on and entry.name not in pool.failed:
            fitted[entry.name] = _combine(entry, [fitted[name] for name in entry.depends_on])
    return Fits(
        {entry.name: fitted[entry.name] for entry in entries if entry.name in fitted},
        {entry.name: pool.failed[entry.name] for entry in entries if entry.name in pool.failed},
    )


def train(
    problem: Problem, fold: Fold, entry: Entry, seed: int = 0, *, jobs: int | None = None, cache: bool = False
) -> Trained:
    """One fit as `run` makes it, tuning included, kept whole. The fold needs no test rows."""
    with open_pool(problem, [entry], jobs=jobs, cache=cache) as pool:
        for choice in _tune(pool, [fold], [entry]).get(entry.name, ()):
            entry = entry.with_values(choice.values)
        [(_, done)] = pool.map("1 fit", fit, [Call(fold, entry, {"seed": seed, "also": None, "keep": True})])
    return done.trained


def validation_curves(
    problem: Problem,
    folds: Sequence[Fold],
    entry: Entry,
    jobs: int | None,
    *,
    cache: bool = False,
    scheduler: str | None = None,
) -> list[CurveLosses]:
    """An entry's curves alone. No test row is scored."""
    with open_pool(problem, [entry], jobs=jobs, cache=cache, scheduler=scheduler) as pool:
        return _curves(pool, folds, entry)


def _tune(pool: Pool, folds: Sequence[Fold], entries: Sequence[Entry]) -> dict[str, list[Choice]]:
    """One search for each tuned entry and fold, whose choice serves every seed."""
    if not (entries := [entry for entry in entries if entry.space and entry.trials]):
        return {}
    calls = [Call(*each) for each in product([inner_fold(pool.problem, fold) for fold in folds], entries)]
    choices = dict(pool.map(f"{sum(call.entry.trials for call in calls):,} tuning trials", choose, calls))
    return {
        entry.name: [choices[at] for at in range(first, len(calls), len(entries))]
        for first, entry in enumerate(entries)
        if entry.name not in pool.failed
    }


def _curves(pool: Pool, folds: Sequence[Fold], entry: Entry) -> list[CurveLosses]:
    curves = []
    for parameter, dimension in entry.curves.items():
        windows, values = [inner_fold(pool.problem, fold) for fold in curve_windows(folds)], points(dimension)
        calls = [Call(window, entry, {"parameter": parameter, "value": each}) for window in windows for each in values]
        found = dict(pool.map(f"{len(calls):,} fits for a validation curve", curve_point, calls))
        if entry.name in pool.failed:
            break
        by_window = [[found[at] for at in row] for row in np.arange(len(calls)).reshape(len(windows), -1)]
        curves.append(CurveLosses.join(pool.problem, entry, parameter, by_window))
    return curves


def _sample_positions(fold: Fold) -> RowIndex:
    """Enough training rows to measure the in-sample score on, and few beside those that a fit reads and scores."""
    wanted = max(min(len(fold.train) // 48, len(fold.test) // 8), _FEWEST_SAMPLED)
    return np.sort(np.random.default_rng(0).choice(len(fold.train), min(wanted, len(fold.train)), replace=False))


class _Collector:
    """Writes each fit into its place as it arrives, so that outputs are never held twice."""

    def __init__(self, entry: Entry, folds: Sequence[Fold], seeds: int) -> None:
        self.entry, self.seeds = entry, seeds
        self._bounds = np.cumsum([0, *(len(fold.test) for fold in folds)])
        self._outputs: NDArray[np.float32] | None = None
        self._fits: dict[tuple[int, int], Fit] = {}

    def add(self, done: Fit, fold: int, seed: int) -> None:
        if len(done.outputs):
            if self._outputs is None:
                self._outputs = np.empty((self.seeds, self._bounds[-1], *done.outputs.shape[1:]), np.float32)
            self._outputs[seed, self._bounds[fold] : self._bounds[fold + 1]] = done.outputs
        self._fits[fold, seed] = replace(done, outputs=np.empty(0, np.float32), details={} if seed else done.details)

    def finish(self, labels: Sequence[Labels], chosen: Sequence[Choice], curves: Sequence[CurveLosses]) -> Fitted:
        fits = [self._fits[place] for place in sorted(self._fits)]
        first_seed = fits[:: self.seeds]
        importances = [each.importances for each in fits if each.importances is not None]
        return Fitted(
            self.entry,
            np.empty((self.seeds, 0), np.float32) if self._outputs is None else self._outputs,
            np.mean(importances, axis=0) if importances else None,
            [each.details for each in first_seed],
            list(map(InSample, [each.in_sample for each in first_seed if each.in_sample is not None], labels)),
            chosen,
            curves,
            [each.trained for each in first_seed if each.trained],
        )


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
