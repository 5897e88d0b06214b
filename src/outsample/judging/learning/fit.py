"""Over- or underfitting, from a model's AUC on rows it was trained on and on rows it had never seen."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from outsample.judging.judgement import LEVEL
from outsample.judging.learning.history import against_zero
from outsample.problem.ranking import auc

Diagnosis = Literal["generalises", "mostly fits noise", "overfits", "underfits", "finds nothing", "cannot tell"]

NO_SKILL = 0.5
_MOST_PIECES = 250
_MOSTLY = 0.5
_SUSPECT: tuple[Diagnosis, str] = "cannot tell", "It is suspect, so its score on unseen dates may rest on a leak."


@dataclass(frozen=True)
class Estimate:
    """An AUC and the ends of its 90% interval."""

    value: float
    low: float
    high: float

    def exceeds(self, other: "Estimate") -> bool:
        """By more than chance, were the two errors independent; errors that move together only make that stricter."""
        return bool(self.value - other.value > np.hypot(self.value - self.low, other.high - other.value))


@dataclass(frozen=True)
class FitCheck:
    diagnosis: Diagnosis
    reading: str
    in_sample: Estimate
    out_of_sample: Estimate
    carried_over: float | None
    """The share of the in-sample lead over no skill that is left out of sample; None if there was no clear lead."""


def in_sample_auc(folds: Sequence[tuple[NDArray[Any], NDArray[Any]]]) -> Estimate:
    """From each fold's scores and 0 or 1 labels on a random sample of its training rows.

    The error is that of having sampled: Mann and Whitney's, which is the widest at no skill.
    """
    areas, variances = [], []
    for scores, labels in folds:
        if not np.isnan(area := auc(scores, labels)):
            ones, zeros = (np.count_nonzero(~np.isnan(scores) & (labels == label)) for label in (1, 0))
            areas.append(area)
            variances.append((ones + zeros + 1) / (12 * ones * zeros))
    if not areas:
        return Estimate(np.nan, np.nan, np.nan)
    value, margin = float(np.mean(areas)), float(-ndtri(LEVEL) * np.sqrt(np.sum(variances)) / len(areas))
    return Estimate(value, value - margin, min(value + margin, 1))


def out_of_sample_auc(
    value: float, scores: NDArray[Any], labels: NDArray[Any], rows_by_date: NDArray[Any], overlap: int
) -> Estimate:
    """`value`, with an interval from how the AUC of `scores` varies between short runs of dates.

    Rows of one date share their luck, so counting them as independent would make the interval far too narrow.
    """
    bounds = np.unique(np.append(0, np.cumsum(rows_by_date)))
    step = -(-(len(bounds) - 1) // _MOST_PIECES)
    areas = np.array([auc(scores[a:b], labels[a:b]) for a, b in pairwise([*bounds[:-1:step], bounds[-1]])])
    areas = areas[~np.isnan(areas)]
    spread = against_zero({"": areas}, np.arange(len(areas)), -(-overlap // step))[""] if len(areas) else None
    if spread is None or spread.edge_interval is None:
        return Estimate(value, np.nan, np.nan)
    return Estimate(value, *(value + end - spread.edge for end in spread.edge_interval))


def check_fit(
    inside: Mapping[str, Estimate], outside: Mapping[str, Estimate], suspects: Collection[str] = ()
) -> dict[str, FitCheck]:
    """Read each model's two scores. It underfits only if another model shows that there was more to find."""
    checks = {}
    trusted = {name: each for name, each in outside.items() if name not in suspects}
    for name, seen in inside.items():
        unseen = outside[name]
        better = [other for other, each in trusted.items() if each.low > NO_SKILL and each.exceeds(unseen)]
        carried = (unseen.value - NO_SKILL) / (seen.value - NO_SKILL) if seen.low > NO_SKILL else None
        best = max(better, key=lambda other: outside[other].value, default=None)
        read = _read(seen, unseen, carried, best) if name in trusted else _SUSPECT
        checks[name] = FitCheck(*read, seen, unseen, carried)
    return checks


def _read(seen: Estimate, unseen: Estimate, carried: float | None, better: str | None) -> tuple[Diagnosis, str]:
    if np.isnan(unseen.low) or np.isnan(seen.low):
        return "cannot tell", "There are too few independent dates to tell its scores from luck."
    skilled = unseen.low > NO_SKILL
    if carried is not None and seen.exceeds(unseen):
        if not skilled:
            left = "what it learned works backwards" if unseen.high < NO_SKILL else "what is left could be chance"
            return "overfits", (
                f"It fits its training rows, but on unseen dates {left}. It learned noise, or a pattern that ended."
            )
        if carried < _MOSTLY:
            advice = (
                f"{better} does better on unseen dates."
                if better
                else "That is usual for a flexible model on returns, and a simpler one need not do better."
            )
            return "mostly fits noise", (
                "Some skill survives on unseen dates, but under half of its lead in training; the rest was "
                f"noise or has faded. {advice}"
            )
    if better:
        return "underfits", (
            f"It scores little more in training than on unseen dates, and {better} finds more in the same features. "
            "It is too rigid for the pattern."
        )
    if skilled:
        return "generalises", "It has skill on unseen dates, and at most a modest part of its training score is noise."
    if carried is None:
        return "finds nothing", (
            "It shows no clear pattern even in its training rows. Either it is too rigid, or the features hold none."
        )
    return "cannot tell", "It finds a faint pattern in training. Its score on unseen dates fits that, and no skill too."
