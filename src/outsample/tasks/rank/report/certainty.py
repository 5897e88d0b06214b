"""The verdict, and how sure it is."""

from outsample.judging.judgement import Judgement
from outsample.results.content import Block, Points, Section, Table
from outsample.results.formats import COUNT, P_VALUE, RATIO, SHARE, Heading
from outsample.tasks.rank import words
from outsample.tasks.rank.report.questions import four_questions
from outsample.tasks.rank.run import MOST_CHARTED, Run


def verdict(run: Run) -> Section:
    described = run.by_promise[:MOST_CHARTED]
    lead = (
        ""
        if len(described) == 1
        else f"The most promising entry is {run.lead}. It was picked with hindsight, which flatters these "
        "answers; the verdicts allow for that."
    )
    blocks: list[Block] = [lead] if lead else []
    if run.verdicts.verdict.entries[run.lead].verdict != "suspect":
        blocks.append(Points(four_questions(run)))
    blocks.append(
        Points(
            [
                (f"{name}: {run.verdicts.verdict.entries[name].verdict}", words.model_verdict(run, name))
                for name in described
            ]
        )
    )
    return Section("The verdict", blocks)


def certainty(run: Run) -> Section:
    blocks: list[Block] = [
        "To beat the baselines, a model must be better than every one of them at the 5% level, in a paired bootstrap "
        "that resamples blocks of dates and seeds, and allows for every other model tried on this data. The verdict "
        "must also hold when doubtful data is set against it.",
        _edges(run.verdicts.verdict),
    ]
    if run.verdicts.verdict.metric != run.verdicts.skill.metric:
        blocks.append(_edges(run.verdicts.skill))
    doubts = list(run.verdicts.verdict.entries[run.lead].stress)
    if doubts:
        spec = words.EDGE_FORMATS[run.verdicts.verdict.metric]
        headings = [heading for doubt in doubts for heading in (Heading(doubt.capitalize()), Heading("Edge", spec))]
        rows = [
            [name, *(value for doubt in doubts for value in (entry.stress[doubt].verdict, entry.stress[doubt].edge))]
            for name, entry in run.verdicts.verdict.entries.items()
        ]
        blocks.append(Table([Heading("Model"), *headings], rows, "Under doubts about the data"))
    return Section("How sure is this?", [*blocks, *_whole_run(run)])


def _whole_run(run: Run) -> list[Block]:
    judged = run.verdicts.verdict
    earlier = f", {judged.earlier_trials:,} of them before this run" if judged.earlier_trials else ""
    points = [("Trials allowed for", f"{judged.trials:,}{earlier}.")]
    if judged.spa_p_value is not None:
        points.append(
            (
                "Superior predictive ability",
                f"p = {judged.spa_p_value:.3f} for the hypothesis that no model here beats the hardest baseline.",
            )
        )
    if judged.confidence_set:
        points.append(
            (
                "Model confidence set",
                f"With 90% confidence the best is among {words.listed(judged.confidence_set, 12)}.",
            )
        )
    if judged.overfitting_probability is not None:
        text = "of ways to halve the dates, the best model of one half falls below the median in the other."
        points.append(("Backtest overfitting", f"In {judged.overfitting_probability:.0%} {text}"))
    headings = [
        Heading("Model"),
        *(Heading(title, RATIO) for title in ("Net Sharpe", "Best by luck")),
        *(Heading(title, SHARE) for title in ("Confidence above zero", "Above luck (deflated)")),
        Heading("Years needed to prove", ",.1f"),
    ]
    rows = [
        [name, each.sharpe, each.best_by_luck, each.probabilistic, each.deflated, each.minimum_track_record_years]
        for name, each in run.verdicts.sharpe.items()
    ]
    return [Table(headings, rows, "Sharpe ratios, allowing for fat tails and for every trial"), Points(points)]


def _edges(judgement: Judgement) -> Table:
    spec = words.EDGE_FORMATS[judgement.metric]
    headings = [
        *(Heading(title) for title in ("Model", "Verdict", "Best baseline")),
        *(Heading(title, spec) for title in ("Edge", "Detectable edge")),
        Heading("t", "+.1f"),
        *(Heading(title, P_VALUE) for title in ("p, alone", "p, all trials", "p, loses")),
        Heading("Independent periods", COUNT),
    ]
    rows = [
        [
            name,
            each.verdict,
            each.best_baseline,
            each.edge,
            each.detectable_edge,
            each.edge_t,
            each.p_beats_alone,
            each.p_beats,
            each.p_loses,
            each.effective_units,
        ]
        for name, each in judgement.entries.items()
    ]
    return Table(headings, rows, f"On {words.DECIDED_ON[judgement.metric]}")
