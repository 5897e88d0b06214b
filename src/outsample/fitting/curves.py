"""The losses behind a validation curve: each value of one parameter, tried inside several training windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from outsample.fitting.entry import Entry
from outsample.fitting.space import points
from outsample.fitting.validation import Losses, loss_of, try_values
from outsample.fitting.views import ProblemRef
from outsample.problem.losses import Loss
from outsample.problem.problem import Problem
from outsample.problem.splits import Fold

MOST_WINDOWS = 5


class Point(NamedTuple):
    """One value in one window."""

    training: float
    dates: NDArray[Any]
    validation: NDArray[np.float64]
    no_skill: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class CurveLosses:
    """Every loss is a share of the no-skill loss on the same rows."""

    parameter: str
    values: tuple[Any, ...]
    loss: Loss
    windows: int
    training: NDArray[np.float64]
    """For each value."""
    dates: NDArray[Any]
    """Those of the validation blocks, window after window."""
    validation: NDArray[np.float64]
    """Values by dates."""
    no_skill: NDArray[np.float64]
    """By date."""
    overlap: int
    """How many dates a typical label spans."""

    @classmethod
    def join(cls, problem: Problem, entry: Entry, parameter: str, by_window: Sequence[Sequence[Point]]) -> Self:
        assert problem.known_at is not None
        assert problem.label_known_at is not None
        calendar = np.unique(problem.known_at)
        spans = np.searchsorted(calendar, problem.label_known_at) - np.searchsorted(calendar, problem.known_at)
        return cls(
            parameter,
            points(entry.curves[parameter]),
            loss_of(entry.estimator),
            windows=len(by_window),
            training=np.mean([[point.training for point in window] for window in by_window], axis=0),
            dates=np.concatenate([window[0].dates for window in by_window]),
            validation=np.hstack([[point.validation for point in window] for window in by_window]),
            no_skill=np.concatenate([window[0].no_skill for window in by_window]),
            overlap=max(1, int(np.median(spans))),
        )


def curve_windows(folds: Sequence[Fold]) -> list[Fold]:
    """A few folds, spread from the first to the last."""
    return [folds[at] for at in np.linspace(0, len(folds) - 1, min(len(folds), MOST_WINDOWS)).round().astype(int)]


def curve_point(ref: ProblemRef, inner: Fold, entry: Entry, parameter: str, value: Any) -> Point:
    problem = ref.problem
    done = try_values(ref, inner, entry, {parameter: value}, also=slice(None))
    assert done.in_sample is not None
    assert problem.known_at is not None
    training = Losses.of(problem, inner, entry, inner.train, done.in_sample)
    validation = Losses.of(problem, inner, entry, inner.test, done.outputs)
    dates, day = np.unique(problem.known_at[validation.rows], return_inverse=True)
    # Sums, not means, so that the mean over dates weighs every row alike, as the training loss does.
    model, no_skill = np.bincount(day, validation.model), np.bincount(day, validation.no_skill)
    unit = no_skill.mean() or 1
    return Point(float(training.relative.mean()), dates, model / unit, no_skill / unit)
