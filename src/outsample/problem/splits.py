"""Folds: which rows train, which validate and which are scored."""

from dataclasses import dataclass

import numpy as np

from outsample.data.panel import Dates
from outsample.display import show
from outsample.errors import InputError
from outsample.problem.problem import Problem, RowIndex

VALIDATION_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Fold:
    """Three sets of rows, each in rising order."""

    train: RowIndex
    validation: RowIndex
    """The part of `train` that an entry holds out when it has a setting to choose."""
    test: RowIndex


@dataclass(frozen=True)
class Schedule:
    """Train on `train` dates, score the next `trade`, and step forward. Entries that learn nothing need no `train`."""

    train: int
    trade: int
    expanding: bool = False
    start: np.datetime64 | None = None
    """The first fold opens on the first date from this one on; by default, as early as `train` allows."""

    def openings(self, dates: Dates) -> range:
        """The position in `dates` at which each fold begins scoring."""
        if len(dates) <= self.train:
            raise InputError(
                f"Too little history: {len(dates):,} dates can be used, and training alone takes {self.train:,}. "
                "Use a longer file, a later --end or a smaller --train."
            )
        first = self.train if self.start is None else int(np.searchsorted(dates, self.start))
        if first == len(dates):
            raise InputError(f"--start {self.start} is after the last usable date, {dates[-1]}. Choose an earlier one.")
        if first < self.train:
            raise InputError(
                f"Too little history before --start {self.start}: {first:,} dates can be used, and training takes "
                f"{self.train:,}. Start on {show(dates[self.train])} or later, or use a smaller --train."
            )
        return range(first, len(dates), self.trade)


def walk_forward(problem: Problem, schedule: Schedule) -> list[Fold]:
    """Folds in date order. The purge follows from the label times, so there is none to set."""
    assert problem.known_at is not None
    dates = np.unique(problem.known_at)
    bounds = np.append(np.searchsorted(problem.known_at, dates), len(problem))

    def rows(first: int, stop: int) -> RowIndex:
        return np.arange(bounds[first], bounds[min(stop, len(dates))], dtype=np.int32)

    return [
        dated_fold(
            problem,
            rows(0 if schedule.expanding else opening - schedule.train, opening),
            rows(opening, opening + schedule.trade),
        )
        for opening in schedule.openings(dates)
    ]


def dated_fold(problem: Problem, earlier: RowIndex, test: RowIndex) -> Fold:
    """Train on those `earlier` rows whose labels were known when `test` begins; the latest fifth of dates validates."""
    assert problem.known_at is not None
    if not len(earlier):
        return Fold(earlier, earlier, test)
    train = earlier[problem.known_before(earlier, test)]
    if not len(train):
        raise InputError(
            f"No outcome is known in the training window before {problem.known_at[test[0]]}. "
            "Use a larger --train or a shorter --horizon."
        )
    times = problem.known_at[train]
    day_starts = np.append(0, np.flatnonzero(times[1:] != times[:-1]) + 1)
    return Fold(train, train[day_starts[int(len(day_starts) * (1 - VALIDATION_SHARE))] :], test)


def k_fold(problem: Problem, folds: int, seed: int = 0) -> list[Fold]:
    """Shuffled folds for rows with no dates, keeping each group on one side."""
    if problem.known_at is not None:
        raise InputError("These rows have dates, and a shuffled split would train on the future. Walk forward.")
    groups = np.arange(len(problem)) if problem.groups is None else np.unique(problem.groups, return_inverse=True)[1]
    if groups.max() < folds:
        raise InputError(f"{groups.max() + 1} rows or groups are too few for {folds} folds. Use fewer folds.")
    place = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    result = []
    for number in range(folds):
        scored = place % folds == number
        train = np.flatnonzero(~scored)
        held_out = place[train] >= np.quantile(place[train], 1 - VALIDATION_SHARE)
        result.append(Fold(train, train[held_out], np.flatnonzero(scored)))
    return result
