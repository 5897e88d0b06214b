"""The contents of `summary.json`."""

from typing import Any

from outsample.results.folder import plain
from outsample.results.result import summary_head
from outsample.tasks.rank import words
from outsample.tasks.rank.report.fit import fit_summary
from outsample.tasks.rank.run import Run
from outsample.tasks.recording import describe_panel

_SHOWN = (
    "auc",
    "rank_ic",
    "r2_oos",
    "gross_mean",
    "gross_t",
    "net_mean",
    "net_over_universe",
    "net_sharpe",
    "turnover",
)


def summarise(run: Run) -> dict[str, Any]:
    """Plain values only; fractions, never percentages."""
    options, dates = run.study.options, run.scored.dates
    return plain(
        {
            **summary_head(options.task),
            "headline": words.headline(run),
            "scope": words.scope(run),
            "cautions": words.cautions(run),
            "tradeable": run.study.tradeable,
            "entries": {name: _entry(run, name) for name in run.fitted},
            "leaderboard": {
                "decided_on": options.metric,
                "higher_is_better": True,
                "verdicts": ["verdict", "skill"],
                "metrics": [name for name in _SHOWN if any(each[name] is not None for each in run.metrics.values())],
                "units": f"Verdict is on {words.DECIDED_ON[options.metric]}, skill on rank IC. Returns and turnover "
                f"are per {run.period}; Sharpe ratios use the data's {run.study.panel.periods_per_year:.0f} "
                f"{run.period}s a year.",
            },
            "scored": {
                "first_date": dates[0],
                "last_date": dates[-1],
                "dates": len(dates),
                "folds": len(run.layout.fold_starts),
            },
            "judgement": {"verdict": run.verdicts.verdict.as_dict(), "skill": run.verdicts.skill.as_dict()},
            "audit": run.audit.as_dict(),
            "ledger": run.verdicts.recorded.state,
            "data": describe_panel(run.study.panel, run.study.signals),
        }
    )


def _entry(run: Run, name: str) -> dict[str, Any]:
    outcome, role = run.scored.outcomes[name], run.fitted[name].entry.role
    entry: dict[str, Any] = {
        "role": role,
        "verdict": run.verdicts.verdict.entries[name].verdict if role == "model" else None,
        "skill": run.verdicts.skill.entries[name].verdict if role == "model" else None,
        "reason": run.verdicts.verdict.entries[name].reason if role == "model" else None,
        "seeds": len(outcome.backtests),
        "metrics": run.metrics[name],
        "by_timing": {
            timing: {"gross_mean": gross.mean(), "net_mean": net.mean()}
            for timing, (gross, net) in outcome.by_timing.items()
        },
        "ended_while_held": len(outcome.backtests[0].ended),
    }
    if name in run.verdicts.sharpe:
        entry["sharpe"] = vars(run.verdicts.sharpe[name])
    if name in run.insight.alphas:
        entry["alpha"] = {against: vars(alpha) for against, alpha in run.insight.alphas[name].items()}
    if name in run.insight.analyses:
        entry["signal_analysis"] = run.insight.analyses[name].summary.to_dicts()
    if outcome.choices:
        entry["paces"] = [{"from": choice.fold_start, **choice.pace._asdict()} for choice in outcome.choices]
    if run.lift:
        entry["with_todays_members"] = run.lift[name]
    return entry | fit_summary(run, name)
