"""Each model against each baseline on its own, before any allowance for what else was tried."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from outsample.judging.bootstrap import Bootstrap, autocorrelation, block_length
from outsample.judging.evidence import Evidence
from outsample.judging.scores import ROUNDING, Floats, Scores

_FEWEST_INDEPENDENT = {"blocks": 20, "rows": 20, "groups": 10}
_RESOLVED_TAILS = (0.01, 0.25)
"""The tail shares at which the draws pin a quantile down; further out, the widening found at 1% is carried on."""


@dataclass(frozen=True, eq=False)
class Contrast:
    """One model's edge over one baseline, and how sure it is."""

    edge: float
    sampling_variance: float
    sampling_freedom: float
    seed_variance: float
    """The variance of the edge from the few seeds that were run, beyond what sampling explains."""
    seed_noise: float
    """The variance of `seed_variance` as an estimate, halved: its term in the Welch-Satterthwaite formula."""
    seed_deviation: float
    """The standard deviation of one fresh seed's lasting edge."""
    draws: Floats
    """The studentised bootstrap distribution, sorted."""
    differing: int
    """Keys on which the two differ at all."""
    effective_units: float
    enough: bool

    @property
    def t(self) -> float | None:
        """None if the edge has no error to be divided by."""
        variance = self.sampling_variance + self.seed_variance
        return self.edge / variance**0.5 if variance else None

    def p_value(self, side: int) -> float:
        """One-sided: that the edge is positive (`side` 1) or negative (-1)."""
        if self.t is None:
            p = float(side * self.edge <= 0)
        else:
            error, freedom = self._error(side, stdtr(self.sampling_freedom, -side * self.t))
            p = float(stdtr(freedom, -side * self.edge / error))
        # Two entries that differ on three dates can fall the same way on all three one time in eight.
        return max(p, 0.5**self.differing)

    def margin(self, side: int, tail: float) -> float:
        """The size of edge on `side` whose p-value would be `tail`."""
        if self.t is None:
            return 0.0
        error, freedom = self._error(side, tail)
        return float(-stdtrit(freedom, tail) * error)

    def _error(self, side: int, tail: float) -> tuple[float, float]:
        """The standard error and its degrees of freedom, widened where the draws have a longer tail than Student's."""
        tail = min(max(tail, _RESOLVED_TAILS[0]), _RESOLVED_TAILS[1])
        drawn = side * self.draws[::-side][int(tail * len(self.draws))]
        sampling = self.sampling_variance * max(1, drawn / -stdtrit(self.sampling_freedom, tail)) ** 2
        total = sampling + self.seed_variance
        return total**0.5, max(1, total**2 / (sampling**2 / self.sampling_freedom + self.seed_noise))


@dataclass(frozen=True, eq=False)
class Pooled:
    """One entry as the bootstrap sees it."""

    pieces: Floats
    """Averaged over seeds."""
    seeds: int
    between_seeds: float
    """The variance of the statistic across seeds."""
    lasting: float
    """The part of that variance which would remain on a sample of any length."""


def pool(scores: Scores, bootstrap: Bootstrap, at: np.ndarray | None = None) -> dict[str, Pooled]:
    """Sum each entry over the bootstrap's pieces, and split the spread of its seeds into luck and a lasting part."""
    pooled = {}
    for name, residuals in scores.residuals.items():
        pieces, seeds = bootstrap.pieces(residuals, at), len(residuals)
        average = pieces.mean(axis=0)
        between = luck = 0.0
        if seeds > 1 and np.ptp(scores.by_seed[name]) > ROUNDING * abs(scores.level(name)):
            between = float(scores.by_seed[name].var(ddof=1))
            luck = float(np.sum((pieces - average) ** 2)) / bootstrap.span / (seeds - 1)
        pooled[name] = Pooled(average, seeds, between, max(between - luck, 0))
    return pooled


def plan_bootstrap(evidence: Evidence, scores: Scores) -> Bootstrap:
    """The draws that suit the most persistent difference between a model and a baseline."""
    keys = len(scores.keys)
    if evidence.resample != "blocks":
        return Bootstrap.of_independent(keys)
    series = {name: residuals.mean(axis=0) for name, residuals in scores.residuals.items()}
    persistence = max(
        float(autocorrelation(series[name] - series[baseline]))
        for name in evidence.models or evidence.baselines
        for baseline in evidence.baselines
    )
    return Bootstrap.of_blocks(keys, block_length(keys, evidence.overlap, persistence))


def contrast(
    evidence: Evidence, scores: Scores, bootstrap: Bootstrap, pooled: dict[str, Pooled]
) -> dict[str, dict[str, Contrast]]:
    """For each model, its contrast with each baseline."""
    units = scores.counts.sum()
    share = bootstrap.pieces(scores.counts[None] / units)[0]
    # Residuals are taken about the sample's own mean, which hides most of all the error of a large group.
    leverage = 1 / np.maximum(1 - share, 1 / (len(share) + 1)) / bootstrap.span
    freedom = max(bootstrap.span / np.sum(share**2) - 1, 1)
    independent = units**2 / np.sum(scores.counts**2)
    series = {name: residuals.mean(axis=0) for name, residuals in scores.residuals.items()}
    size = {name: np.abs(spread).mean() + abs(scores.level(name)) for name, spread in scores.unit_spread.items()}

    def one(model: str, baseline: str, pieces: Floats, draws: Floats) -> Contrast:
        rounding = ROUNDING * (size[model] + size[baseline])
        edge = scores.level(model) - scores.level(baseline)
        difference = series[model] - series[baseline]
        variance = float(np.sum(pieces**2 * leverage))
        memory = 1.0
        if variance**0.5 <= rounding:
            variance = 0.0
        elif evidence.resample == "blocks":
            memory = 1 / (1 - float(autocorrelation(difference)))
            # Blocks miss the covariance across their ends; this is its share when `memory` dates overlap.
            variance /= 1 - min((memory - 1 / memory) / 3 * bootstrap.taken / len(difference), 0.5)
        unit_variance = (scores.unit_spread[model] - scores.unit_spread[baseline]).var()
        most_units = units / evidence.overlap
        seeded = [each for each in (pooled[model], pooled[baseline]) if each.lasting]
        return Contrast(
            edge=edge if abs(edge) > rounding else 0.0,
            sampling_variance=variance,
            sampling_freedom=freedom,
            seed_variance=sum(each.lasting / each.seeds for each in seeded),
            seed_noise=sum((each.between_seeds / each.seeds) ** 2 / (each.seeds - 1) for each in seeded),
            seed_deviation=sum(each.lasting for each in seeded) ** 0.5,
            draws=draws,
            differing=int(np.sum(np.abs(difference * units / scores.counts + edge) > rounding)),
            effective_units=float(min(unit_variance / variance, most_units) if variance else most_units),
            enough=independent / max(evidence.overlap, memory) >= _FEWEST_INDEPENDENT[evidence.resample],
        )

    contrasts: dict[str, dict[str, Contrast]] = {model: {} for model in evidence.models}
    for baseline in evidence.baselines:
        pieces = np.array([pooled[model].pieces - pooled[baseline].pieces for model in evidence.models])
        for model, row, draws in zip(evidence.models, pieces, np.sort(bootstrap.studentised(pieces)), strict=True):
            contrasts[model][baseline] = one(model, baseline, row, draws)
    return contrasts
