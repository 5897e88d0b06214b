"""Each model against each baseline on its own, before any allowance for what else was tried."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from outsample.judging.bootstrap import Bootstrap, autocorrelation, block_length
from outsample.judging.evidence import Evidence
from outsample.judging.judgement import LEVEL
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
    draw_freedom: float
    """Fewer than the sample's, whose variance is estimated from blocks that overlap."""
    seed_variance: float
    """The variance of one seed's lasting edge: what more data would not average away."""
    seeds: int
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

    def p_value(self, side: int, *, seeded: bool = True) -> float:
        """One-sided: that the edge is positive (`side` 1) or negative (-1). Not `seeded`, seeds are taken as exact."""
        if not self.sampling_variance + seeded * self.seed_variance:
            p = float(side * self.edge <= 0)
        else:
            plain_t = side * self.edge / (self.sampling_variance or self.seed_variance) ** 0.5
            errors = self._errors(side, stdtr(self.sampling_freedom, -plain_t), seeded * self.seed_variance)
            p = max(float(stdtr(freedom, -side * self.edge / error)) for error, freedom in errors)
        # Two entries that differ on three dates can fall the same way on all three one time in eight.
        return max(p, 0.5**self.differing)

    def margin(self, side: int, tail: float) -> float:
        """The size of edge on `side` whose p-value would be `tail`."""
        if self.t is None:
            return 0.0
        errors = self._errors(side, tail, self.seed_variance)
        return max(float(-stdtrit(freedom, tail) * error) for error, freedom in errors)

    def _errors(self, side: int, tail: float, seed_variance: float) -> list[tuple[float, float]]:
        """Standard errors with their degrees of freedom; a claim must hold under each."""
        tail = min(max(tail, _RESOLVED_TAILS[0]), _RESOLVED_TAILS[1])
        drawn = side * self.draws[::-side][int(tail * len(self.draws))]
        # Widened where the draws have a longer tail than Student's, and never narrowed.
        sampling = self.sampling_variance * max(1, drawn / -stdtrit(self.draw_freedom, tail)) ** 2
        if not seed_variance:
            return [(sampling**0.5, self.sampling_freedom)]
        # The seed that is deployed keeps all of its variance; two or three seeds also measure that variance badly.
        few_seeds = max(1, (stdtrit(self.seeds - 1, LEVEL) / ndtri(LEVEL)) ** 2 / self.seeds)
        one_seed = sampling + few_seeds * seed_variance
        # The average seed, by Welch and Satterthwaite: the stricter of the two far out in the tail.
        average = sampling + seed_variance / self.seeds
        share = sampling / average
        freedom = 1 / (share**2 / self.sampling_freedom + (1 - share) ** 2 / (self.seeds - 1))
        return [(one_seed**0.5, self.sampling_freedom), (average**0.5, freedom)]


@dataclass(frozen=True, eq=False)
class Pooled:
    """One entry as the bootstrap sees it."""

    pieces: Floats
    """Averaged over seeds."""
    seeds: int
    lasting: float
    """The part of the statistic's variance across seeds that would remain on a sample of any length."""


def pool(scores: Scores, bootstrap: Bootstrap, at: np.ndarray | None = None) -> dict[str, Pooled]:
    """Sum each entry over the bootstrap's pieces, and split the spread of its seeds into luck and a lasting part."""
    pooled = {}
    for name, residuals in scores.residuals.items():
        pieces, seeds = bootstrap.pieces(residuals, at), len(residuals)
        average = pieces.mean(axis=0)
        between = luck = 0.0
        if seeds > 1 and np.ptp(scores.by_seed[name]) > ROUNDING * abs(scores.level[name]):
            between = float(scores.by_seed[name].var(ddof=1))
            luck = float(np.sum((pieces - average) ** 2)) / bootstrap.span / (seeds - 1)
        pooled[name] = Pooled(average, seeds, max(between - luck, 0))
    return pooled


def plan_bootstrap(evidence: Evidence, scores: Scores) -> Bootstrap:
    """The draws that suit the most persistent difference between a model and a baseline."""
    keys = len(scores.keys)
    if evidence.resample != "blocks":
        return Bootstrap.of_independent(keys)
    series = {name: residuals.mean(axis=0) for name, residuals in scores.residuals.items()}
    persistence = max(
        autocorrelation(series[name] - series[baseline], evidence.overlap)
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
    size = {name: np.abs(spread).mean() + abs(scores.level[name]) for name, spread in scores.unit_spread.items()}

    def one(model: str, baseline: str, pieces: Floats, draws: Floats) -> Contrast:
        rounding = ROUNDING * (size[model] + size[baseline])
        edge = scores.level[model] - scores.level[baseline]
        difference = series[model] - series[baseline]
        variance = float(np.sum(pieces**2 * leverage))
        memory = 1.0
        if variance**0.5 <= rounding:
            variance = 0.0
        elif evidence.resample == "blocks":
            memory = 1 / (1 - autocorrelation(difference))
            # Blocks miss the covariance across their ends; this is its share when `memory` dates overlap.
            variance /= 1 - min((memory - 1 / memory) / 3 * bootstrap.taken / len(difference), 0.5)
        unit_variance = (scores.unit_spread[model] - scores.unit_spread[baseline]).var()
        most_units = units / evidence.overlap
        seeded = [each for each in (pooled[model], pooled[baseline]) if each.lasting]
        return Contrast(
            edge=edge if abs(edge) > rounding else 0.0,
            sampling_variance=variance,
            sampling_freedom=freedom * 3 / (2 + 1 / bootstrap.span**2),
            draw_freedom=freedom,
            seed_variance=sum(each.lasting for each in seeded),
            seeds=min((each.seeds for each in seeded), default=1),
            draws=draws,
            differing=int(np.sum(np.abs(difference * units / scores.counts + edge) > rounding)),
            effective_units=float(min(unit_variance / variance, most_units) if variance else most_units),
            enough=independent / max(evidence.overlap, memory) >= _FEWEST_INDEPENDENT[evidence.resample],
        )

    pairs = list(product(evidence.models, evidence.baselines))
    differences = np.array([pooled[model].pieces - pooled[baseline].pieces for model, baseline in pairs])
    contrasts: dict[str, dict[str, Contrast]] = {model: {} for model in evidence.models}
    for (model, baseline), row, draws in zip(pairs, differences, bootstrap.studentised(differences), strict=True):
        contrasts[model][baseline] = one(model, baseline, row, np.sort(draws))
    return contrasts
