"""Record a run's trials, then judge them beside all that were made before."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from outsample.judging.evidence import Evidence
from outsample.judging.judgement import Judgement
from outsample.judging.ledger.trials import Ledger, Recorded
from outsample.judging.verdict import judge
from outsample.results.folder import plain
from outsample.tasks.lineup import Contender
from outsample.tasks.options import TaskOptions

MAIN = "verdict"
"""The name of the question that decides."""


@dataclass(frozen=True, eq=False)
class Question:
    """One column of verdicts: the evidence, and the words for it."""

    evidence: Evidence
    measure: str
    """What completes "beats the baselines on ...", such as "squared error"."""
    spec: str
    """The format of an edge."""
    unit: str = ""
    """What follows an edge, such as " a day"."""
    stress: Mapping[str, Evidence] = field(default_factory=dict)
    """The same evidence under each doubt about the data, by words such as "with implausible ticks left out"."""


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Each question's judgement, by the question's name, and the run as the ledger took it down."""

    questions: Mapping[str, Question]
    judgements: Mapping[str, Judgement]
    recorded: Recorded

    @property
    def verdict(self) -> Judgement:
        return self.judgements[MAIN]

    def given(self, word: str, question: str = MAIN) -> list[str]:
        """The models whose verdict is `word`."""
        return [name for name, entry in self.judgements[question].entries.items() if entry.verdict == word]

    @property
    def by_promise(self) -> list[str]:
        """The models: those that beat the baselines first, suspect ones last, and otherwise by their edge."""

        def promise(name: str) -> tuple[bool, bool, float]:
            entry = self.verdict.entries[name]
            return entry.verdict == "beats", entry.verdict != "suspect", entry.edge or 0

        return sorted(self.verdict.entries, key=promise, reverse=True)


def decide(
    ledger: Ledger,
    options: TaskOptions,
    questions: Mapping[str, Question],
    trials: Mapping[str, Any],
    *,
    source: str,
    suspects: Mapping[str, str] | None = None,
    also_record: Sequence[Evidence] = (),
) -> Verdicts:
    """A verdict on every model for each question, the first of which is called `verdict`.

    `trials` describes all that was chosen for each model, and `suspects` says why any is not to be trusted.
    Questions on the same metric are judged once.
    """
    cases = {each.evidence.metric: each for each in questions.values()}
    recorded = ledger.record(
        plain(trials),
        *(each.evidence for each in cases.values()),
        *(each for each in also_record if each.metric not in cases),
        task=options.task,
        source=source,
        folder=options.out and options.out.absolute(),
    )
    judged = {
        metric: judge(each.evidence, stress=each.stress, suspect=suspects or {}, history=recorded.history[metric])
        for metric, each in cases.items()
    }
    ledger.conclude(recorded, *judged.values())
    return Verdicts(questions, {name: judged[each.evidence.metric] for name, each in questions.items()}, recorded)


def trials_of(contenders: Iterable[Contender], evidence: Evidence, **chosen: Any) -> dict[str, Any]:
    """Each judged model's description for the ledger. `chosen` is whatever else was set: inputs, horizon, period."""
    return {
        name: {"model": each.kind, "params": each.params, "seeds": len(evidence.values[name]), **chosen}
        for each in contenders
        if (name := each.entry.name) in evidence.models
    }
