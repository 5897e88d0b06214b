"""What the models learned, and how much depends on the seed."""

from typing import Any

import numpy as np

from outsample.display import listed, show
from outsample.results.charts import bars, lines
from outsample.results.content import Block, Section, Table
from outsample.results.formats import COUNT, METRICS, PER_PERIOD, SHARE, Heading
from outsample.tasks.rank.run import Run

_MOST_FEATURES = 31
_MOST_PATHS = 7
_RULES_A_SIDE = 4


def seeds(run: Run) -> Section:
    outcomes = run.scored.outcomes
    varied = [name for name in run.study.models if len(outcomes[name].backtests) > 1]
    once = [each.entry.name for each in run.study.contenders if each.entry.name not in varied]
    blocks: list[Block] = []
    if varied:
        blocks.append(
            "Each row is the same model on the same data with another random seed. The verdict counts this spread."
        )
        headings = [
            Heading("Model"),
            Heading("Seed", "d"),
            *(METRICS[name] for name in ("auc", "rank_ic", "gross_mean", "net_mean")),
        ]
        rows = [
            [
                name,
                seed,
                area,
                *(np.nanmean(outcomes[name].series[series][seed]) for series in ("rank_ic", "gross", "net")),
            ]
            for name in varied
            for seed, area in enumerate(outcomes[name].aucs)
        ]
        blocks.append(Table(headings, rows))
    if once:
        why = "only one seed was asked for" if run.study.options.seeds == 1 else "no seed changes the result"
        blocks.append(f"Fitted once, since {why}: {listed(once, len(once))}.")
    return Section("Seeds", blocks)


def learned(run: Run) -> Section:
    blocks = _importance(run)
    if blocks and "krauss31" in (run.study.options.features or ()) and run.study.options.scale != "rank":
        blocks.insert(
            0,
            f"`ret_5` is a name's return over the last 5 {run.period}s, in standard deviations from that date's "
            "members: 0 is average, and above 1 is well ahead.",
        )
    for name in run.study.models:
        details = run.fitted[name].details[-1] if run.fitted[name].details else {}
        if "rules" in details:
            blocks += _rules(run, name, details["rules"])
        if "survivors" in details:
            blocks += _penalty(run, name)
    return Section("What the models learned", blocks)


def _importance(run: Run) -> list[Block]:
    shares = {name: each for name in run.charted if (each := run.fitted[name].importances) is not None and each.any()}
    if not shares:
        return []
    shares = {name: each / each.sum() for name, each in shares.items()}
    kept = np.sort(np.argsort(-np.mean(list(shares.values()), axis=0), kind="stable")[:_MOST_FEATURES])
    names = [run.study.features[at].name for at in kept]
    series = {name: each[kept] for name, each in shares.items()}
    return [
        "Importance is each feature's share of what a model leaned on in training, averaged over folds and seeds. "
        "It shows what was used, which is not proof that it helped.",
        bars("Feature importance", names, series, style=run.style, spec=SHARE, wide=True),
    ]


def _rules(run: Run, name: str, rules: list[dict[str, Any]]) -> list[Block]:
    by_median = run.fitted[name].entry.label == "median"
    outcome = Heading("Beat the median", SHARE) if by_median else Heading("Mean target", PER_PERIOD)
    headings = [Heading("If"), Heading("Training rows", COUNT), outcome]
    rows = [
        [" and ".join(rule["conditions"]) or "always", rule["rows"], rule["prediction"]]
        for rule in sorted(rules, key=lambda rule: -rule["prediction"])
    ]
    opened = show(run.study.panel.dates[run.layout.fold_starts[-1]])
    if len(rows) <= 2 * _RULES_A_SIDE:
        return [Table(headings, rows, f"{name} as rules, as fitted for {opened}")]
    return [
        Table(
            headings,
            rows[:_RULES_A_SIDE] + rows[-_RULES_A_SIDE:],
            f"{name} as rules: its best and worst leaves, as fitted for {opened}",
        ),
        Table(headings, rows, f"All {len(rows)} rules of {name}", folded=True),
    ]


def _penalty(run: Run, name: str) -> list[Block]:
    folds = run.fitted[name].details[-len(run.layout.fold_starts) :]
    blocks: list[Block] = []
    if path := folds[-1].get("path"):
        largest = sorted(path["coefficients"], key=lambda feature: -np.abs(path["coefficients"][feature]).max())
        shown = {feature: path["coefficients"][feature] for feature in largest[:_MOST_PATHS]}
        loss = {"validation loss": path["validation_loss"]}
        blocks += [
            lines(f"{name}: largest coefficients, last fold", path["penalties"], shown, x_title="Penalty", log_x=True),
            lines(
                f"{name}: loss on the dated validation block", path["penalties"], loss, x_title="Penalty", log_x=True
            ),
        ]
    rows = [
        [
            run.study.panel.dates[start],
            fold["penalty"],
            len(fold["survivors"]),
            listed(sorted(fold["survivors"], key=lambda feature: -abs(fold["survivors"][feature])) or ["none"], 9),
        ]
        for start, fold in zip(run.layout.fold_starts, folds, strict=True)
    ]
    headings = [Heading("Fold opens"), Heading("Penalty", ".3g"), Heading("Survivors", COUNT), Heading("Largest first")]
    return [
        *blocks,
        Table(headings, rows, f"{name}: the penalty chosen and the features that survive it", folded=len(rows) > 6),
    ]
