"""The contents of `summary.json`."""

from typing import Any

from outsample.results.folder import plain
from outsample.results.result import summary_head
from outsample.tasks.rank import words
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
                "are per "
                f"{run.period}; Sharpe ratios use the data's {run.study.panel.periods_per_year:.0f} "
                f"{run.period}s a year.",
            },
            "scored": {
                "first_date": dates[0],
                "last_date": dates[-1],
                "dates": len(dates),
                "folds": len(run.layout.fold_starts),
            },
            "judgement": {"verdict": run.verdict.as_dict(), "skill": run.skill.as_dict()},
            "data": describe_panel(run.study.panel),
        }
    )


def _entry(run: Run, name: str) -> dict[str, Any]:
    outcome, role = run.scored.outcomes[name], run.fitted[name].entry.role
    entry: dict[str, Any] = {
        "role": role,
        "verdict": run.verdict.entries[name].verdict if role == "model" else None,
        "skill": run.skill.entries[name].verdict if role == "model" else None,
        "reason": run.verdict.entries[name].reason if role == "model" else None,
        "seeds": len(outcome.backtests),
        "metrics": run.metrics[name],
        "by_timing": {
            timing: {"gross_mean": gross.mean(), "net_mean": net.mean()}
            for timing, (gross, net) in outcome.by_timing.items()
        },
        "ended_while_held": len(outcome.backtests[0].ended),
    }
    if run.lift:
        entry["with_todays_members"] = run.lift[name]
    return entry
