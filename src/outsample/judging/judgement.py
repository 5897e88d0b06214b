"""What judging returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from outsample.judging.statistics import ForecastTest

Verdict = Literal["beats", "loses", "inconclusive", "suspect"]

LEVEL = 0.05
"""The chance of a wrong `beats` that is accepted, over all models and trials together; likewise for `loses`."""
POWER = 0.80
"""The chance of finding an edge of the size called detectable."""
CONFIDENCE_SET_SIZE = 0.10


@dataclass(frozen=True)
class Versus:
    """One model against one baseline. Edges are in the statistic's units, and positive is better."""

    edge: float
    edge_interval: tuple[float, float] | None
    """90%, so that each end is a 5% test; for this pair alone, with no allowance for other trials."""
    edge_t: float | None
    p_beats: float
    p_loses: float


@dataclass(frozen=True)
class EntryJudgement:
    """One model's verdict. The edge is over the best baseline; None stands for what the evidence cannot give."""

    verdict: Verdict
    reason: str
    best_baseline: str | None = None
    edge: float | None = None
    edge_interval: tuple[float, float] | None = None
    edge_t: float | None = None
    p_beats: float = 1.0
    """Against the hardest baseline, adjusted for all models and trials."""
    p_loses: float = 1.0
    p_beats_alone: float = 1.0
    """What `p_beats` would be had nothing else been tried."""
    loses_to: tuple[str, ...] = ()
    detectable_edge: float | None = None
    """The true edge over the best baseline that would get `beats` four times in five."""
    effective_units: float = 0.0
    enough_units: bool = False
    seed_edges: tuple[float, ...] = ()
    baselines: Mapping[str, Versus] = field(default_factory=dict)
    stress: Mapping[str, "EntryJudgement"] = field(default_factory=dict)


@dataclass(frozen=True)
class Judgement:
    """The verdict on each model, and statistics of the run as a whole."""

    metric: str
    entries: Mapping[str, EntryJudgement]
    units: int
    resample: str
    trials: int
    """This run's models and `earlier_trials` together."""
    earlier_trials: int
    """From the ledger, and declared."""
    counted_trials: int
    """Those of the earlier trials that entered as a number, without their correlation."""
    block_length: int | None = None
    spa_p_value: float | None = None
    """For the hypothesis that no model in this run beats the hardest baseline."""
    confidence_set: tuple[str, ...] = ()
    """The entries, baselines included, among which the best lies with 90% confidence; best first."""
    confidence_set_p_values: Mapping[str, float] = field(default_factory=dict)
    overfitting_probability: float | None = None
    diebold_mariano: Mapping[str, Mapping[str, ForecastTest]] = field(default_factory=dict)
    """By model and baseline, on each date's values averaged over seeds. A pair that never differs is left out."""

    def as_dict(self) -> dict[str, Any]:
        """Plain values for JSON, with no NaN."""
        return asdict(self, dict_factory=lambda pairs: {k: list(v) if type(v) is tuple else v for k, v in pairs})
