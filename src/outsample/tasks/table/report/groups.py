"""One entry's results for each value of a column that the user named."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.problem.classification import class_metrics, confusion
from outsample.problem.ranking import auc
from outsample.results.content import Block, Table
from outsample.results.formats import COUNT, SHARE, Heading
from outsample.tasks.table.categories import categorise
from outsample.tasks.table.scoring import Scored, number_metrics
from outsample.tasks.table.words import HEADINGS

Groups = Sequence[Mapping[str, Any]]

_MOST_GROUPS, _BANDS = 20, 5
_HEADINGS = {
    **HEADINGS,
    "group": Heading("Group"),
    "rows": Heading("Rows", COUNT),
    "positive": Heading("Positive", SHARE),
    "probability": Heading("Mean probability", SHARE),
    "false_alarm_rate": Heading("False alarms", SHARE),
    "pass_ratio": Heading("Pass ratio", ".2f"),
    "bias": Heading("Mean error", "+,.4g"),
}


def by_group(scored: Scored, name: str, column: str) -> Groups:
    """For the first seed. Amounts go by fifths, and of many categories the commonest are shown."""
    titles, codes = _groups(scored, column)
    found: list[dict[str, Any]] = []
    for code, title in enumerate(titles):
        if (inside := codes == code).any():
            found.append({"group": title, "rows": int(inside.sum()), **_figures(scored, name, inside)})
    if "flagged" in found[0] and (most := max(1 - each["flagged"] for each in found)):
        return [each | {"pass_ratio": (1 - each["flagged"]) / most} for each in found]
    return found


def _groups(scored: Scored, name: str) -> tuple[list[str], NDArray[np.intp]]:
    column = scored.study.frame[name].gather(scored.rows)
    if column.dtype.is_numeric() and column.n_unique() > _MOST_GROUPS and not scored.study.layout.levels.get(name):
        values = column.cast(float).to_numpy()
        edges = np.unique(np.nanquantile(values, np.arange(1, _BANDS) / _BANDS, method="lower"))
        titles = [*(f"up to {edge:,.6g}" for edge in edges), f"over {edges[-1]:,.6g}", "missing"]
        return titles, np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    levels, codes = categorise(column)
    kept = np.sort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MOST_GROUPS])
    place = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept))
    return [*levels.gather(kept), "all others", "missing"], np.where(codes < 0, len(kept) + 1, place)


def _figures(scored: Scored, name: str, inside: NDArray[np.bool_]) -> dict[str, float]:
    kind, judged = scored.study.kind, inside[scored.judged]
    outputs, labels = scored.outputs[name][0][judged], scored.labels[judged]
    if kind == "number":
        return number_metrics(outputs, labels) | {"bias": float(np.mean(outputs - labels))}
    if kind == "anomalies":
        flagged = scored.fits[name].outputs[0][inside] > scored.thresholds(name)[scored.fold[inside]]
        return {"auc": auc(outputs, labels), "flagged": float(flagged.mean())}
    predicted = scored.predicted(name)[judged]
    metrics = class_metrics(outputs, labels, predicted)
    if kind != "binary":
        return {each: metrics[each] for each in ("log_loss", "auc", "accuracy", "f1")}
    counts = confusion(labels, predicted, 2)
    return {
        "positive": float(labels.mean()),
        "probability": float(outputs.mean()),
        "auc": metrics["auc"],
        "recall": metrics["recall"] if counts[1].any() else np.nan,
        "false_alarm_rate": 1 - metrics["specificity"] if counts[0].any() else np.nan,
        "flagged": float(predicted.mean()),
    }


def group_tables(entry: str, groups: Mapping[str, Groups]) -> list[Block]:
    blocks: list[Block] = [
        Table([_HEADINGS[key] for key in rows[0]], [[*each.values()] for each in rows], f"{entry}, by {column}")
        for column, rows in groups.items()
    ]
    if any("pass_ratio" in rows[0] for rows in groups.values()):
        blocks.append(
            "The pass ratio is a group's share of rows not flagged, over the highest such share; under 0.8 is a common "
            "cue to look closer. A column stays an input unless `--exclude` names it too."
        )
    return blocks
