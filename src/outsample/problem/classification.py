"""How well classes were predicted. Labels are numbered from 0, and of two classes the second is the positive one.

Probabilities are a vector, that of the positive class, or rows by classes. A metric that the rows cannot give is NaN.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from outsample.problem.losses import row_losses

Floats = NDArray[np.float64]
Counts = NDArray[np.intp]

_CALIBRATION_BINS = 10
_OF_A_SWEEP = ("auc", "average_precision", "ks")


@dataclass(frozen=True, eq=False)
class Sweep:
    """What is flagged as the threshold falls: first nothing, then every row scored at least `thresholds`."""

    thresholds: NDArray[Any]
    """Infinity, then each distinct score, falling."""
    flagged: Counts
    caught: Counts
    """The positive rows among those flagged."""

    @classmethod
    def of(cls, scores: NDArray[Any], positive: NDArray[np.bool_]) -> Self:
        # Two plain sorts are several times faster than one that carries the labels along.
        rising, of_positives = np.sort(scores), np.sort(scores[positive])
        below = np.flatnonzero(np.append(True, rising[1:] != rising[:-1])[: len(rising)])
        missed = np.searchsorted(of_positives, rising[below])
        return cls(
            np.append(np.inf, rising[below][::-1]),
            np.append(0, len(rising) - below[::-1]),
            np.append(0, len(of_positives) - missed[::-1]),
        )

    @property
    def recall(self) -> Floats:
        return self.caught / (self.caught[-1] or np.nan)

    @property
    def false_alarm_rate(self) -> Floats:
        alarms = self.flagged - self.caught
        return alarms / (alarms[-1] or np.nan)

    @property
    def precision(self) -> Floats:
        """One where nothing is flagged."""
        return np.append(1.0, self.caught[1:] / self.flagged[1:])

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    @property
    def average_precision(self) -> float:
        return float(np.sum(np.diff(self.recall) * self.precision[1:]))

    @property
    def ks(self) -> float:
        """The largest gap between the two classes' distributions of scores (Kolmogorov and Smirnov)."""
        return float(np.abs(self.recall - self.false_alarm_rate).max())

    def caught_within(self, reviewed: Any) -> Any:
        """The positives among so many of the highest scores. Tied rows at the edge count in proportion."""
        return np.interp(reviewed, self.flagged, self.caught)

    def costs(self, false_alarm: float, miss: float) -> Floats:
        """The total at each threshold."""
        return false_alarm * (self.flagged - self.caught) + miss * (self.caught[-1] - self.caught)


def likeliest(probabilities: NDArray[Any]) -> Counts:
    return (probabilities > 0.5).astype(np.intp) if probabilities.ndim == 1 else probabilities.argmax(axis=1)


def confusion(labels: NDArray[Any], predicted: NDArray[Any], n_classes: int) -> Counts:
    """Counts, true classes by predicted ones."""
    cells = labels.astype(np.intp) * n_classes + predicted
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)


def decision_metrics(counts: Counts) -> dict[str, float]:
    """From a confusion matrix. With over two classes, each that occurs or is predicted counts equally ("macro").

    As in scikit-learn, the precision of a class that is never predicted is zero.
    """
    right, actual, called, rows = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    by_class = {
        "precision": right / np.maximum(called, 1),
        "recall": right / np.maximum(actual, 1),
        "specificity": (rows - actual - called + right) / np.maximum(rows - actual, 1),
        "f1": 2 * right / np.maximum(actual + called, 1),
    }
    counted = [1] if len(counts) == 2 else np.flatnonzero(actual + called)
    return {
        "accuracy": float(right.sum() / rows),
        "balanced_accuracy": float(by_class["recall"][actual > 0].mean()),
        **{name: float(values[counted].mean()) for name, values in by_class.items()},
    }


def grade_metrics(counts: Counts) -> dict[str, float]:
    """For classes in order: the mean distance in grades, the share within one, and Cohen's quadratic kappa."""
    apart, shares = np.abs(np.subtract.outer(*[np.arange(len(counts))] * 2)), counts / counts.sum()
    by_chance = np.sum(np.outer(shares.sum(axis=1), shares.sum(axis=0)) * apart**2)
    return {
        "grade_error": float(np.sum(shares * apart)),
        "within_one_grade": float(shares[apart <= 1].sum()),
        "kappa": float(1 - np.sum(shares * apart**2) / (by_chance or np.nan)),
    }


class Reliability(NamedTuple):
    """By tenth of the predicted probability. Tied rows stay together, so there may be fewer."""

    predicted: Floats
    observed: Floats
    rows: Counts

    @property
    def error(self) -> float:
        """The mean gap between the two."""
        return float(np.average(np.abs(self.predicted - self.observed), weights=self.rows))


def reliability(probabilities: NDArray[Any], labels: NDArray[Any]) -> Reliability:
    """Of the positive class; with more than two, of whichever class is thought likeliest."""
    claimed = (probabilities if probabilities.ndim == 1 else probabilities.max(axis=1)).astype(np.float64)
    came_true = labels == (1 if probabilities.ndim == 1 else likeliest(probabilities))
    edges = np.percentile(np.sort(claimed), np.linspace(0, 100, _CALIBRATION_BINS + 1)[1:-1])
    place = np.zeros(len(claimed), np.intp)
    for edge in edges:
        place += claimed > edge
    rows = np.bincount(place)
    used = rows > 0
    predicted, observed = (np.bincount(place, each)[used] / rows[used] for each in (claimed, came_true))
    return Reliability(predicted, observed, rows[used])


def class_metrics(
    probabilities: NDArray[Any], labels: NDArray[Any], predicted: NDArray[Any] | None = None
) -> dict[str, float]:
    """Every metric of one set of probabilities. `predicted` is by default the likeliest class.

    With over two classes, AUC, average precision and KS are means over the classes present, each against the rest.
    """
    if probabilities.ndim == 1:
        n_classes, sweeps = 2, [Sweep.of(probabilities, labels == 1)]
        brier = np.mean((probabilities.astype(np.float64) - labels) ** 2)
    else:
        n_classes = probabilities.shape[1]
        sweeps = [Sweep.of(probabilities[:, each], labels == each) for each in np.unique(labels).astype(int)]
        truth = labels[:, None] == np.arange(n_classes)
        brier = np.sum((probabilities.astype(np.float64) - truth) ** 2) / len(labels)
    counts = confusion(labels, likeliest(probabilities) if predicted is None else predicted, n_classes)
    return {
        "log_loss": float(row_losses("log loss", probabilities, labels).mean()),
        "brier": float(brier),
        **{name: float(np.mean([getattr(each, name) for each in sweeps])) for name in _OF_A_SWEEP},
        **decision_metrics(counts),
        "calibration_error": reliability(probabilities, labels).error,
    }


def auc_by_row(scores: NDArray[Any], positive: NDArray[np.bool_]) -> Floats:
    """The AUC plus each row's influence on it: values with its mean and its sampling error (DeLong et al. 1988)."""
    _, place = np.unique(scores, return_inverse=True)
    ones, zeros = (np.bincount(place, side) / side.sum() for side in (positive, ~positive))
    outscored = np.where(positive, (np.cumsum(zeros) - zeros / 2)[place], (1 - np.cumsum(ones) + ones / 2)[place])
    auc, share = outscored[positive].mean(), positive.mean()
    return auc + (outscored - auc) / np.where(positive, share, 1 - share)
