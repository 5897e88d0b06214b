"""The verdict in plain words. Every sentence follows from the figures."""

from collections.abc import Sequence

import numpy as np

from outsample.display import show
from outsample.judging.judgement import Judgement
from outsample.judging.statistics import newey_west_t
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
_CLEAR_T = 2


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
    return (
        f"{panel.source.name[:1].upper()}{panel.source.name[1:]}" if panel.source.simulated else panel.source.name
    ) + (
        f": {len(dates):,} {run.period}s out of sample, {dates[0]} to {dates[-1]}, ranking about "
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
    said = [*dict.fromkeys(run.audit.suspects.values()), *run.verdicts.recorded.notes, *run.audit.cautions]
    if panel.source.simulated:
        said.append("The data is simulated. Nothing here says anything about a real market.")
    if not study.tradeable:
        said.append("Untradeable: the book trades at the very close that its signal is computed from, as papers do.")
    if not panel.membership_known:
        said.append(
            "Survivorship is unchecked: with no --members file, nothing shows that the names were chosen without "
            "hindsight. A list of today's members flatters every result."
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
    return said


def model_verdict(run: Run, name: str) -> str:
    """One model's verdict, with the size of its edge."""
    entry, metric = run.verdicts.verdict.entries[name], run.study.options.metric
    spec, unit = EDGE_FORMATS[metric], f" a {run.period}" if metric.endswith("_mean") else ""
    text = entry.reason
    if entry.verdict != "suspect" and entry.edge_interval:
        low, high = (show(end, spec) for end in entry.edge_interval)
        text += (
            f" Its edge over the best one, {entry.best_baseline}, is {show(entry.edge, spec)}{unit} ({low} to {high})."
        )
    if entry.verdict == "inconclusive" and entry.detectable_edge:
        text += f" This sample could have detected an edge of {show(entry.detectable_edge, spec)}{unit}."
    return text


def four_questions(run: Run) -> list[tuple[str, str]]:
    """Is the lead model's edge there, do costs take it, does delay take it, and has it faded?"""
    outcome, metrics = run.scored.outcomes[run.lead], run.metrics[run.lead]
    gross, net, t = (float(metrics[name] or 0) for name in ("gross_mean", "net_mean", "gross_t"))

    def amount(value: float) -> str:
        return f"{show(float(value), PER_PERIOD)} a {run.period}"

    market = run.scored.universe if run.study.options.long_only else 0
    if run.study.options.long_only:
        t = newey_west_t(outcome.mean("gross") - market)
        gross, net = gross - np.mean(market), net - np.mean(market)
    beyond = " over the equal-weight universe" if run.study.options.long_only else ""
    answer = "Yes." if t >= _CLEAR_T else "Not clearly." if gross > 0 else "No."
    there = (
        f"{answer} Before costs, {run.lead} earns {amount(gross)}{beyond} (t = {t:.1f}), with an AUC of "
        f"{show(metrics['auc'], '.3f')}."
    )

    taken = (
        "There was nothing to take." if gross <= 0 else "All of it." if net <= 0 else f"{1 - net / gross:.0%} of it."
    )
    costs = (
        f"{taken} The book trades {metrics['turnover']:.2f} times its capital a {run.period}, which leaves "
        f"{amount(net)}."
    )

    instant, late = (outcome.by_timing[timing][0].mean() - np.mean(market) for timing in ("same_close", "next_close"))
    lost = (
        ""
        if instant <= 0
        else "Nothing. "
        if late >= instant
        else "All of it. "
        if late <= 0
        else f"{1 - late / instant:.0%} of it. "
    )
    delay = (
        f"{lost}The same scores earn {amount(instant)} at the same close and {amount(late)} at the next, before costs."
    )

    returns, dates = outcome.mean("gross") - market, run.scored.dates
    early, later = np.array_split(returns, 2)
    errors = [half.mean() / t if (t := newey_west_t(half)) else np.inf for half in (early, later)]
    change_t = (later.mean() - early.mean()) / np.hypot(errors[0], errors[1])
    faded = (
        "Yes."
        if change_t <= -_CLEAR_T
        else "Perhaps; the fall is within noise."
        if later.mean() < early.mean()
        else "No."
    )
    decay = (
        f"{faded} Before costs it earned {amount(early.mean())} up to {dates[len(early) - 1]} and "
        f"{amount(later.mean())} since."
    )
    return [
        ("Is there an edge?", there),
        ("What do costs take?", costs),
        (f"What does a {run.period}'s delay take?", delay),
        ("Has it faded?", decay),
    ]
