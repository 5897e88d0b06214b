"""What the models learned, and the reasons for their decisions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from outsample.results.charts import Styles, bars
from outsample.results.content import Block, Section, Table
from outsample.results.formats import COUNT, SHARE, Heading
from outsample.tasks.table.run import MOST_EXPLAINED_ROWS, Run

_MOST_ROWS, _MOST_COLUMNS, _MOST_OPEN_RULES = 10, 15, 16
_SCALES = {
    "binary": "log odds",
    "classes": "log odds of the class decided on",
    "ordinal": "grades, toward the last",
    "number": "the target's units",
    "anomalies": "the detector's score",
}


def reasons(run: Run) -> Section:
    decisions, kind = run.decisions, run.study.kind
    # The user's own columns come before the fold, and may have any name.
    ours = decisions.columns[decisions.columns.index("fold") :]
    score = next(name for name in ("probability", "score", "prediction") if name in ours)
    texts = [f"reason_{place + 1}" for place in range(run.study.options.reasons)]
    keys = decisions.columns[: min(2, decisions.columns.index("fold"))]
    names = [*keys, *(name for name in ("actual", "decision") if name in ours), score]
    highest = decisions.filter(pl.col(texts[0]).is_not_null()) if texts else decisions
    highest = highest.top_k(_MOST_ROWS, by=[score, "row"]).sort(score, "row", descending=True)
    said = [pl.concat_str(texts, separator="; ", ignore_nulls=True)] if texts else []
    highest, names = highest.select(*names, *said), names + ["reasons"] * len(said)
    specs = {
        "row": "d",
        "probability": SHARE,
        "score": ".3f",
        "prediction": ",.5g",
        "actual": ",.5g" * (kind == "number"),
    }
    headings = [
        Heading(name) if 0 < place < len(keys) else Heading(name.capitalize(), specs.get(name, ""))
        for place, name in enumerate(names)
    ]
    text = f"`exports/decisions` has the decision of {run.leader} on each of {len(decisions):,} rows, counted from 0."
    if texts:
        moves = "moves the row's prediction from" if kind == "number" else "raises the row's score above"
        text += (
            f" A reason is a value that {moves} that of a typical training row; its effect, in the "
            f"file, is in {_SCALES[kind]}. It describes the model, not a cause."
        )
        if run.explains_some:
            text += (
                f" The {MOST_EXPLAINED_ROWS:,} highest scores have reasons; `outsample predict` gives them for any row."
            )
    title = "The surest decisions" if len(run.study.classes) > 2 else "The highest scores"
    return Section("Why each decision?", [text, Table(headings, highest.rows(), title)])


def learned(run: Run, style: Styles) -> Section:
    fits, names, blocks = run.scored.fits, run.study.layout.inputs.names, list[Block]()
    shares = {name: each.importances for name, each in fits.items() if each.importances is not None}
    if shares:
        top = np.argsort(-np.mean([*shares.values()], axis=0), kind="stable")[:_MOST_COLUMNS]
        series = {name: each[top] for name, each in shares.items()}
        title = "Share of each entry's importance: of gain for trees, of standardised coefficients for linear models"
        blocks.append(bars(title, [names[at] for at in top], series, style=style, spec=SHARE, wide=True))
    for name, fitted in fits.items():
        details = fitted.details[-1] if fitted.details else {}
        if "rules" in details:
            blocks.append(_rules(run, name, details["rules"]))
        if "survivors" in details:
            title = f"What {name} keeps at its penalty of {details['penalty']:.2g}, in the last fold"
            headings = [Heading("Input"), Heading("Coefficient a deviation", "+.4g")]
            blocks.append(Table(headings, [*details["survivors"].items()], title, folded=True))
    return Section("What did the models learn?", blocks)


def _rules(run: Run, name: str, rules: Sequence[Mapping[str, Any]]) -> Table:
    study, rules = run.study, sorted(rules, key=lambda rule: -rule["prediction"])
    rows = [[" and ".join(rule["conditions"]) or "always", rule["rows"], rule["prediction"]] for rule in rules]
    headings = [Heading("If"), Heading("Training rows", COUNT)]
    if study.kind == "binary":
        headings.append(Heading(f"Share {study.classes[1]}" if study.classes[1].isalpha() else "Share positive", SHARE))
    elif study.kind == "number":
        headings.append(Heading("Mean", ",.5g"))
    elif study.kind == "ordinal":
        headings += [Heading("Mean grade, from 0", ".2f"), Heading("Nearest")]
        rows = [[*row, study.classes[round(rule["prediction"])]] for row, rule in zip(rows, rules, strict=True)]
    else:
        headings += [Heading("Share", SHARE), Heading("Of class")]
        seen = run.scored.fits[name].trained[-1].estimator.seen_
        rows = [[*row, study.classes[int(rule.get("class", seen[-1]))]] for row, rule in zip(rows, rules, strict=True)]
    return Table(headings, rows, f"The rules of {name}, in the last fold", folded=len(rows) > _MOST_OPEN_RULES)
