"""Record a run's trials, then judge them beside all that were made before."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from outsample.features.sets import Feature
from outsample.judging.judgement import Judgement
from outsample.judging.ledger.trials import Recorded
from outsample.judging.sharpe import SharpeStatistics, sharpe_statistics
from outsample.judging.verdict import judge
from outsample.portfolio.options import BookOptions
from outsample.results.folder import plain
from outsample.tasks.rank.evidence import evidence_for
from outsample.tasks.rank.scoring import Scored
from outsample.tasks.rank.study import Study
from outsample.tasks.study_file import data_fields

_TRAINING = ("target", "scale", "train", "trade", "window")


@dataclass(frozen=True)
class Verdicts:
    verdict: Judgement
    skill: Judgement
    """On rank IC, whatever decides the verdict."""
    sharpe: Mapping[str, SharpeStatistics]
    recorded: Recorded


def decide(study: Study, scored: Scored, suspects: Mapping[str, str]) -> Verdicts:
    """Both verdicts for every model. `suspects` gives the audit's reason for each entry that failed it."""
    options = study.options
    # Net returns are always recorded: the deflated Sharpe ratio of a later run needs them.
    net = "net_sharpe" if options.metric == "net_sharpe" else "net_mean"
    cases = {metric: evidence_for(study, scored, metric) for metric in (options.metric, "rank_ic", net)}
    recorded = study.ledger.record(
        _trials(study, scored),
        *(evidence for evidence, _ in cases.values()),
        task=options.task,
        source=study.panel.source.name,
        folder=options.out and options.out.absolute(),
    )
    judged = {
        metric: judge(evidence, stress=stress, suspect=suspects, history=recorded.history[metric])
        for metric, (evidence, stress) in cases.items()
        if metric in (options.metric, "rank_ic")
    }
    study.ledger.conclude(recorded, *judged.values())
    sharpe = sharpe_statistics(cases[net][0], history=recorded.history[net])
    return Verdicts(judged[options.metric], judged["rank_ic"], sharpe, recorded)


def _trials(study: Study, scored: Scored) -> dict[str, Any]:
    """All that was chosen for each model. The ledger also compares results, which tells files and functions apart."""
    options, files = study.options, data_fields(BookOptions)
    book = {name: getattr(options, name) for name in BookOptions.model_fields}
    shared = {
        **{name: value is not None if name in files else value for name, value in book.items()},
        "metric": options.metric,
        "min_history": options.min_history,
        "period": f"{scored.dates[0]} to {scored.dates[-1]}",
    }
    training = {
        "features": [_named(each) for each in study.features],
        **{name: getattr(options, name) for name in _TRAINING},
    }
    trials = {name: {"model": "signal", **shared} for name in study.signals}
    for each in study.contenders:
        seeds = len(scored.outcomes[each.entry.name].backtests)
        trials[each.entry.name] = {"model": each.kind, "params": each.params, "seeds": seeds, **training, **shared}
        if each.entry.space or (options.tune and each.entry.depends_on):
            trials[each.entry.name] |= {"tune": options.tune, "space": options.space}
    return plain(trials)


def _named(feature: Feature) -> str:
    return feature.definition if isinstance(feature.definition, str) else feature.name
