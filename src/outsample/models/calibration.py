"""From a model's outputs on held-out rows to probabilities that can be taken at their word, and to a threshold."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, logit

from outsample.models.inputs import Floats
from outsample.problem.classification import Sweep

_LIKELY_CORRECTION = 0.3
_LEAST_SLOPE = 0.02
_SCORE_QUANTILES = (np.arange(200) + 0.5) / 200
_CLEAR_ERRORS = 2


def class_shares(labels: NDArray[Any], n_classes: int) -> Floats:
    """With half a row added to each class, so that one which training never saw is not impossible."""
    counts = np.bincount(labels.astype(np.intp), minlength=n_classes) + 0.5
    return counts / counts.sum()


@dataclass(frozen=True, eq=False)
class Calibration:
    """Platt's (1999) scaling for any number of classes: log odds against the class shares, stretched and shifted."""

    shares: Floats
    doubt: float
    """The weight of the class shares in a first blend, which keeps a pure leaf from claiming certainty."""
    slope: float
    shifts: Floats

    @classmethod
    def learn(cls, probabilities: Floats, labels: NDArray[np.intp], shares: Floats, trained_rows: int) -> Self:
        """From held-out rows by classes. A long-tailed prior leaves the model as it is unless they clearly disagree."""
        untouched = cls(shares, (trained_rows + 1) ** -0.5, 1.0, np.zeros(len(shares)))
        if not len(labels):
            return untouched
        evidence = untouched._evidence(probabilities)
        counts, of_truth = np.bincount(labels, minlength=len(shares)), evidence[labels, np.arange(len(labels))].sum()

        def loss_and_gradient(changes: Floats) -> tuple[float, Floats]:
            odds = np.exp((1 + changes[0]) * evidence + (np.log(shares) + changes[1:])[:, None])
            total = odds.sum(axis=0)
            odds /= total
            loss = np.log(total).sum() - (1 + changes[0]) * of_truth - counts @ changes[1:]
            gradient = np.append(np.sum(odds * evidence) - of_truth, odds.sum(axis=1) - counts)
            spread = _LIKELY_CORRECTION**2 + changes**2
            return (loss + 2 * np.log(spread).sum()) / len(labels), (gradient + 4 * changes / spread) / len(labels)

        # A slope above zero keeps the order of the scores, and with it every monotone constraint.
        bounds = [(_LEAST_SLOPE - 1, 20), *[(-30, 30)] * len(shares)]
        found = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(shares, untouched.doubt, float(1 + found[0]), found[1:])

    def _evidence(self, probabilities: Floats) -> Floats:
        """Classes by rows, so that sums over classes run along memory."""
        return np.log(np.multiply(probabilities.T, (1 - self.doubt) / self.shares[:, None], order="C") + self.doubt)

    def apply(self, probabilities: Floats) -> Floats:
        odds = np.exp(self.slope * self._evidence(probabilities) + (np.log(self.shares) + self.shifts)[:, None])
        return (odds / odds.sum(axis=0)).T


@dataclass(frozen=True, eq=False)
class Grading:
    """An ordered logit on one score: the chance of grade k or an earlier one is expit(cuts[k] - slope * score)."""

    slope: float
    cuts: Floats
    shares: Floats
    doubt: float

    @classmethod
    def learn(cls, scores: Floats, labels: NDArray[np.intp], shares: Floats, trained_rows: int) -> "Grading":
        """Held-out rows choose the slope. The cuts give each grade its share in training, so a rare one has a place."""
        spread, reached = np.quantile(scores, _SCORE_QUANTILES), np.cumsum(shares)[:-1]

        def with_slope(slope: float) -> "Grading":
            low, high = (logit(reached) + slope * end for end in spread[[0, -1]])
            for _ in range(40):
                cuts = (low + high) / 2
                short = expit(cuts - slope * spread[:, None]).mean(axis=0) < reached
                low, high = np.where(short, cuts, low), np.where(short, high, cuts)
            return cls(slope, cuts, shares, 1 / (trained_rows + 1))

        def loss(log_slope: float) -> float:
            return -np.log(with_slope(np.exp(log_slope)).apply(scores)[np.arange(len(labels)), labels]).sum()

        found = minimize_scalar(loss, bounds=np.log([_LEAST_SLOPE, 20]), method="bounded", options={"xatol": 1e-3})
        return with_slope(float(np.exp(found.x)))

    def apply(self, scores: Floats) -> Floats:
        chances = np.diff(expit(self.cuts - self.slope * scores[:, None]), axis=1, prepend=0, append=1)
        return (1 - self.doubt) * chances + self.doubt * self.shares


class Costs(NamedTuple):
    """Of flagging a row that was fine, and of passing one that was not."""

    false_alarm: float
    miss: float

    @property
    def break_even(self) -> float:
        """The probability at which the two expected costs are equal."""
        return self.false_alarm / (self.false_alarm + self.miss)

    def of_rows(self, flagged: NDArray[np.bool_], positive: NDArray[np.bool_]) -> Floats:
        return np.where(flagged == positive, 0.0, np.where(flagged, self.false_alarm, self.miss))

    def threshold(self, probabilities: Floats, positive: NDArray[np.bool_]) -> float:
        """The cheapest on these held-out rows, if it saves over two standard errors on the break-even one.

        The cheapest of many thresholds on few rows is mostly luck. Rows above the threshold are flagged.
        """
        if not len(positive):
            return self.break_even
        sweep = Sweep.of(probabilities, positive)
        edges = np.concatenate([[1], sweep.thresholds[1:], [0]])
        cheapest = int(sweep.costs(*self).argmin())
        found = float(edges[cheapest : cheapest + 2].mean())
        saved = self.of_rows(probabilities > self.break_even, positive) - self.of_rows(probabilities > found, positive)
        # The variance of a row's saving at break-even. The sample's own is too small where it happens to hold no miss.
        error = np.sqrt(np.count_nonzero(saved) * self.false_alarm * self.miss)
        return found if saved.sum() > _CLEAR_ERRORS * error else self.break_even
