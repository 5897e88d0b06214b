"""The verdict in plain words. Every sentence follows from the figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outsample.display import show
from outsample.judging.audit import members
from outsample.judging.judgement import Judgement
from outsample.results.formats import PER_PERIOD, RATIO
from outsample.tasks.rank.run import Run
from outsample.tasks.rank.study import Study

DECIDED_ON = {
    "net_mean": "return after costs",
    "net_sharpe": "Sharpe ratio after costs",
    "gross_mean": "return before costs",
    "rank_ic": "rank IC",
}
EDGE_FORMATS = {"net_mean": PER_PERIOD, "net_sharpe": RATIO, "gross_mean": PER_PERIOD, "rank_ic": "+.4f"}
TIMINGS = {"same_close": "the same close", "next_open": "the next open", "next_close": "the next close"}


def listed(names: Sequence[str], most: int = 5) -> str:
    """`a`, `a and b`, `a, b and c`; a long list ends in a count."""
    shown = [*names] if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _with(judgement: Judgement, verdict: str) -> list[str]:
    return [name for name, entry in judgement.entries.items() if entry.verdict == verdict]


def headline(run: Run) -> str:
    """The answer, in one or two sentences."""
    measure = DECIDED_ON[run.study.options.metric]
    winners, skilled, suspects = (
        _with(run.verdicts.verdict, "beats"),
        _with(run.verdicts.skill, "beats"),
        _with(run.verdicts.verdict, "suspect"),
    )
    sentences = []
    if winners:
        paper = "" if run.study.tradeable else ", but only at prices that nobody could trade"
        sentences.append(
            f"Yes: {listed(winners)} beat{'s' * (len(winners) == 1)} every free baseline on {measure}{paper}."
        )
    elif len(suspects) < len(run.study.models):
        others = "other " if suspects else ""
        sentences.append(
            f"No {others}{'model' if run.study.contenders else 'signal'} beats the free baselines on {measure}."
        )
        if skilled:
            sentences.append(f"Yet {listed(skilled)} rank{'s' * (len(skilled) == 1)} names better than all of them.")
    if suspects:
        sentences.insert(0, f"Do not trust {listed(suspects)}: the leak audit failed.")
    return " ".join(sentences)


def scope(run: Run) -> str:
    """What was scored."""
    dates, panel = run.scored.dates, run.study.panel
    names = run.layout.predicted[run.scored.positions].sum(axis=1)
    source = panel.source.name[:1].upper() + panel.source.name[1:] if panel.source.simulated else panel.source.name
    return (
        f"{source}: {len(dates):,} {run.period}s out of sample, {show(dates[0])} to {show(dates[-1])}, ranking about "
        f"{np.median(names[names > 0]):,.0f} names. {book(run.study)}"
    )


def book(study: Study) -> str:
    """The book in one sentence."""
    options = study.options
    share = f"{options.top}" if options.book == "top" else f"{100 * options.quantile:g}%"
    sides = f"Long the top {share}" + ("" if options.long_only else f" and short the bottom {share}")
    held = (
        f"{'Long' if options.long_only else 'Long and short'} in proportion to score"
        if options.book == "score"
        else sides
    )
    return f"{held}, traded at {TIMINGS[options.entry]}, at {options.cost_bps:g} bp a trade."


def cautions(run: Run) -> list[str]:
    """What a reader must know before believing the headline."""
    study, panel = run.study, run.study.panel
    # With no list, the audit's word on membership only repeats the caution on survivorship below.
    checks = [check for check in run.audit.checks if panel.membership_known or check.name != members.NAME]
    unchecked = replace(run.audit, checks=tuple(checks)).cautions
    said = [*dict.fromkeys(run.audit.suspects.values()), *run.verdicts.recorded.notes, *unchecked]
    if panel.source.simulated:
        said.append("The data is simulated. Nothing here says anything about a real market.")
    if not study.tradeable:
        said.append("Untradeable: the book trades at the very close that its signal is computed from, as papers do.")
    if not panel.membership_known:
        said.append(
            "Survivorship is unchecked: with no --members file, nothing shows that the names were chosen without "
            "hindsight. A list of today's members flatters every result."
        )
    if run.lift:
        then, today = (show(each[run.lead]["gross_mean"], PER_PERIOD) for each in (run.metrics, run.lift))
        said.append(
            f"Survivorship: before costs, {run.lead} earns {then} a {run.period} on the members at the time, and "
            f"would show {today} on today's members alone."
        )
    warnings = sum(finding.severity == "warning" for finding in panel.findings if finding.kind != "no_membership")
    if warnings:
        said.append(
            f"The data has {warnings} kind{'s' * (warnings > 1)} of flaw; the report lists each under “The data”."
        )
    for name, fitted in run.fitted.items():
        missing = np.isnan(fitted.outputs[0]).mean()
        if fitted.entry.role == "model" and missing > 0.01:
            said.append(f"{name} has no score for {missing:.0%} of the rows; those rank in the middle.")
        elif fitted.entry.role == "model" and not run.has_view(name):
            said.append(f"{name} gives every name the same score, so it has no view and its book is that of cash.")
    return said


def model_verdict(run: Run, name: str) -> str:
    """One model's verdict, with the size of its edge."""
    entry, metric = run.verdicts.verdict.entries[name], run.study.options.metric
    spec, unit = EDGE_FORMATS[metric], f" a {run.period}" if metric.endswith("_mean") else ""
    text = entry.reason
    if entry.verdict != "suspect" and entry.edge_interval:
        low, high = (show(end, spec) for end in entry.edge_interval)
        edge = f"{show(entry.edge, spec)}{unit} (90% interval {low} to {high}, before allowing for other trials)"
        text += f" Its edge over the best baseline, {entry.best_baseline}, is {edge}."
    if entry.verdict == "inconclusive" and entry.detectable_edge:
        text += f" This sample could have detected an edge of {show(entry.detectable_edge, spec)}{unit}."
    return text
