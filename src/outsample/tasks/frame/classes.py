"""What tasks that predict classes share: their evidence, their metrics over seeds, and their charts.

Outputs are the runner's, seeds by rows (by classes, if over two), on rows that have a label.
Charts show the first seed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.judging.evidence import Evidence
from outsample.problem.classification import Sweep, confusion, reliability
from outsample.problem.losses import row_losses
from outsample.results.charts import Styles, curves, heatmap
from outsample.results.content import Chart, Table
from outsample.results.formats import COUNT, SHARE, Heading

Outputs = Mapping[str, NDArray[Any]]

HEADINGS = {
    "log_loss": Heading("Log loss", ".4f"),
    "brier": Heading("Brier", ".4f"),
    "auc": Heading("AUC", ".3f"),
    "average_precision": Heading("Average precision", ".3f"),
    "ks": Heading("KS", ".3f"),
    "accuracy": Heading("Accuracy", SHARE),
    "balanced_accuracy": Heading("Balanced accuracy", SHARE),
    "precision": Heading("Precision", SHARE),
    "recall": Heading("Recall", SHARE),
    "specificity": Heading("Specificity", SHARE),
    "f1": Heading("F1", ".3f"),
    "calibration_error": Heading("Calibration error", SHARE),
}
_CURVE_POINTS = 150
_GUIDE = {"color": "#c8ced6", "width": 1}


def log_loss_evidence(
    outputs: Outputs,
    labels: NDArray[Any],
    baselines: Sequence[str],
    rows: NDArray[Any],
    groups: NDArray[Any] | None = None,
) -> Evidence:
    """Each row's log loss. Rows of one group, such as copies of each other, are resampled together."""
    values = {
        name: np.array([row_losses("log loss", each, labels) for each in seeds]) for name, seeds in outputs.items()
    }
    return Evidence(
        "log_loss",
        values,
        tuple(baselines),
        rows,
        False,
        resample="rows" if groups is None else "groups",
        groups=groups,
    )


def over_seeds(by_seed: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean of each metric: what one seed gives on average, not what a blend of them would."""
    return {name: float(np.mean([each[name] for each in by_seed])) for name in by_seed[0]}


def confusion_blocks(
    entry: str, labels: NDArray[Any], predicted: NDArray[Any], classes: Sequence[str]
) -> list[Chart | Table]:
    """The confusion matrix, and each class's precision and recall."""
    counts = confusion(labels, predicted, len(classes))
    right, actual, called = np.diag(counts).tolist(), counts.sum(axis=1).tolist(), counts.sum(axis=0).tolist()
    rows = [
        [name, real, said, hit / said if said else None, hit / real if real else None]
        for name, hit, real, said in zip(classes, right, actual, called, strict=True)
    ]
    headings = [Heading("Class"), Heading("Rows", COUNT), Heading("Predicted", COUNT)]
    title = f"Confusion matrix of {entry}"
    return [
        heatmap(title, counts, rows=classes, columns=classes, spec=COUNT, x_title="Predicted", y_title="Actual"),
        Table([*headings, HEADINGS["precision"], HEADINGS["recall"]], rows, f"{entry}, by class"),
    ]


def ranking_charts(outputs: Outputs, labels: NDArray[Any], style: Styles) -> list[Chart]:
    """ROC and precision-recall curves. With over two classes, each row counts once for each class ("micro")."""
    sweeps = {}
    for name, seeds in outputs.items():
        truth = labels == 1 if seeds.ndim == 2 else labels[:, None] == np.arange(seeds.shape[2])
        sweeps[name] = Sweep.of(seeds[0].ravel(), truth.ravel())
    pooled = ", all classes pooled" * any(seeds.ndim > 2 for seeds in outputs.values())
    roc, precision = {}, {}
    for name, sweep in sweeps.items():
        alarms, recall = sweep.false_alarm_rate, sweep.recall
        # Even steps along the curve itself, so that its steep start is drawn as finely as the rest.
        kept = np.unique(np.searchsorted(alarms + recall, np.linspace(0, 2, _CURVE_POINTS)).clip(0, len(recall) - 1))
        roc[name] = alarms[kept], recall[kept]
        # Steps, since a straight line between two of these points would claim a precision that no threshold gives.
        precision[name] = np.repeat(recall[kept], 2)[1:-1], np.repeat(sweep.precision[kept[1:]], 2)
    common: dict[str, Any] = {"style": style, "spec": SHARE, "x_spec": SHARE}
    return [
        curves(f"ROC curve{pooled}", roc, x_title="False alarm rate", y_title="Recall", **common),
        curves(f"Precision and recall{pooled}", precision, x_title="Recall", y_title="Precision", **common),
    ]


def calibration_chart(outputs: Outputs, labels: NDArray[Any], style: Styles) -> Chart:
    """What was claimed against what came true, by tenth of the rows."""
    points: dict[str, Any] = {}
    for name, seeds in outputs.items():
        claimed, came_true, rows = reliability(seeds[0], labels)
        # A tree's tied scores can leave a tenth with a row or two, which would be drawn as a spike.
        full = rows >= len(labels) / 50
        points[name] = claimed[full], came_true[full]
    ends = [end(np.concatenate([np.concatenate(each) for each in points.values()])) for end in (np.min, np.max)]
    of_likeliest = " of the likeliest class" * any(seeds.ndim > 2 for seeds in outputs.values())
    return curves(
        f"Calibration{of_likeliest}",
        {"perfect": (ends, ends), **{name: each for name, each in points.items() if len(each[0]) > 1}},
        style={**style, "perfect": _GUIDE},
        spec=SHARE,
        x_spec=SHARE,
        x_title="Predicted probability",
        y_title="Share that came true",
    )
