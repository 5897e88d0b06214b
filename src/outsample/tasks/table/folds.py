"""The problem that a table poses, and its folds: by time, by borrower, by both, or stratified."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.display import show
from outsample.errors import InputError
from outsample.options import day_after
from outsample.problem.copies import copied_rows
from outsample.problem.problem import Columns, Problem, RowIndex
from outsample.problem.splits import Fold, dated_fold, deal, fifth_of_groups, k_fold, keep_apart
from outsample.tasks.table.study import Study

LABEL = "target"
BORROWER_PARTS = 5
_PERIODS, _PERIODS_BY_BORROWER = 4, 2
_FEW_REPEATS = 0.1
"""Below this share of rows, borrowers who come again are dropped from training, which spares a fit for each part."""
_FEWEST_TO_TRAIN = 10


@dataclass(frozen=True, eq=False)
class Posed:
    """The problem's rows are `study.learned_from`."""

    problem: Problem
    folds: list[Fold]
    openings: list[int]
    """Under a split by time, the first row of each fold's period."""
    whole: Fold
    """All rows train and none is scored: the fit that serves new rows."""
    copies: RowIndex
    """Rows of one number are copies of each other."""
    by_part: bool
    """Whether each period was scored a part of the borrowers at a time."""

    @property
    def n_copies(self) -> int:
        return int(np.sum(self.copies != np.arange(len(self.copies))))


def pose(study: Study, *, folded: bool = True) -> Posed:
    """Not `folded`, there is only the fit on all rows."""
    rows = study.learned_from
    values = study.values if len(rows) == len(study.values) else study.values[rows]
    labels, copies = study.labels[rows], copied_rows(pl.DataFrame(values, orient="row"))
    groups = copies if study.borrowers is None else study.borrowers[rows]
    strata = labels if study.classes else None
    problem = Problem({"features": Columns(values, study.layout.inputs.names)}, {LABEL: labels}, groups=groups)
    everything, nothing = np.arange(len(rows)), np.arange(0)
    repeats = study.borrowers is not None and np.mean(np.bincount(groups)[groups] > 1) > _FEW_REPEATS
    by_part, folds, openings = bool(study.by_time and repeats), [], []
    if study.by_time and not by_part:
        problem = _dated(problem, study)
        periods = _periods(problem, study, _PERIODS) if folded else []
        folds, openings = (
            [keep_apart(dated_fold(problem, *each), groups) for each in periods],
            [len(each[0]) for each in periods],
        )
        whole = keep_apart(Fold(everything, everything[len(rows) - len(rows) // 5 :], nothing), groups)
    else:
        if folded and by_part:
            folds, openings = _by_part(problem, study, strata)
        elif folded:
            folds = k_fold(problem, study.options.folds or 0, classes=strata)
        whole = _by_groups(everything, nothing, groups, strata)
    if study.borrowers is not None and (copies != everything).any():
        folds, whole = [keep_apart(each, copies) for each in folds], keep_apart(whole, copies)
    if (fewest := min(len(each.train) for each in (whole, *folds))) < _FEWEST_TO_TRAIN:
        raise InputError(
            f"{study.table.name} leaves a fold only {fewest} rows to train on, once later rows, the borrowers scored "
            "and copies are set aside. Give more rows, a later --start, or a --group with more values."
        )
    return Posed(problem, folds, openings, whole, copies, by_part)


def _by_groups(train: RowIndex, test: RowIndex, groups: RowIndex, strata: NDArray[Any] | None) -> Fold:
    held = fifth_of_groups(*deal(groups[train], None if strata is None else strata[train])) if len(train) else train
    return Fold(train, train[held], test)


def _dated(problem: Problem, study: Study) -> Problem:
    assert study.times is not None
    times = study.times[study.learned_from]
    if times.dtype.kind != "M":
        times = np.searchsorted(times, times).astype("datetime64[s]")
    return replace(problem, known_at=times, label_known_at=times + np.timedelta64(study.options.horizon, "D"))


def _periods(problem: Problem, study: Study, count: int) -> list[tuple[RowIndex, RowIndex]]:
    """The earlier rows and the rows of each period. By default the first half of the rows only trains."""
    times, options = problem.known_at, study.options
    assert times is not None
    if asked := options.split or options.start:
        first = int(np.searchsorted(times, np.datetime64(day_after(asked) if options.split else asked)))
    else:
        first = int(np.searchsorted(times, times[len(times) // 2]) or np.searchsorted(times, times[0], "right"))
    if first in (0, len(times)):
        remedy = f"{asked} leaves no rows on one side" if asked else "they cannot be split by time. Give --date none"
        raise InputError(f"The rows of {study.table.name} run from {show(times[0])} to {show(times[-1])}, so {remedy}.")
    openings = np.linspace(first, len(times), 1 if options.split else count, endpoint=False).astype(int)
    bounds = [*np.unique(np.searchsorted(times, times[openings])), len(times)]
    return [(np.arange(opening), np.arange(opening, end)) for opening, end in pairwise(bounds)]


def _by_part(problem: Problem, study: Study, strata: NDArray[Any] | None) -> tuple[list[Fold], list[int]]:
    """Each period is scored a fifth of the borrowers at a time, by a fit on the other borrowers' earlier rows."""
    dated, groups, folds, openings = _dated(problem, study), problem.groups, [], []
    assert groups is not None
    part = deal(groups, None)[0] % BORROWER_PARTS
    for earlier, period in _periods(dated, study, _PERIODS_BY_BORROWER):
        known = dated_fold(dated, earlier, period).train
        for number in np.unique(part[period]):
            folds.append(_by_groups(known[part[known] != number], period[part[period] == number], groups, strata))
            openings.append(len(earlier))
    return folds, openings
