"""skfolio's optimisers, run on our expected returns and covariance. Importing this module needs the extra."""

from typing import Any, Self

import numpy as np
from skfolio import RiskMeasure
from skfolio.cluster import HierarchicalClustering, LinkageMethod
from skfolio.distance import CovarianceDistance
from skfolio.optimization import HierarchicalRiskParity, MeanRisk, ObjectiveFunction
from skfolio.prior import BasePrior, ReturnDistribution
from skfolio.seriation import HierarchicalSeriation

from outsample.data.panel import Mask
from outsample.models.allocators import Outlook
from outsample.models.inputs import Floats

_SHORTLIST = 50
_INSIDE, _SLACK = 1e-4, 1e-5


class _Given(BasePrior):
    """Moments that were estimated elsewhere."""

    def __init__(self, expected: Floats, covariance: Floats) -> None:
        self.expected, self.covariance = expected, covariance

    def fit(self, X: Any, y: None = None, **fit_params: Any) -> Self:
        self.return_distribution_ = ReturnDistribution(self.expected, self.covariance, X)
        return self


def _solved(optimiser: Any, assets: int) -> Floats:
    # Variance reads the covariance alone, yet skfolio would multiply out every past return for each trial portfolio.
    return optimiser.fit(np.zeros((2, assets))).weights_


def risk_parity(outlook: Outlook, linkage: str) -> Floats:
    """Hierarchical risk parity, which never sells short."""
    tree = HierarchicalClustering(max_clusters=2, linkage_method=LinkageMethod(linkage))
    optimiser = HierarchicalRiskParity(
        prior_estimator=_Given(outlook.expected, outlook.covariance),
        distance_estimator=CovarianceDistance("precomputed"),
        seriation_estimator=HierarchicalSeriation(hierarchical_clustering_estimator=tree),
        min_weights=max(outlook.lowest, 0),
        max_weights=min(outlook.highest, 1),
    )
    return _solved(optimiser, len(outlook.expected))


def markowitz(outlook: Outlook, *, target: float | None = None, best_ratio: bool = False) -> Floats:
    """The least variance, the least that is expected to earn `target`, or the best Sharpe ratio.

    A long-only optimum holds few of many assets, and a solver's time grows with the cube of their number. So it is
    given a shortlist, and then any asset that would improve its answer, until there is none: the result is the same.
    """
    # The solver's tolerances are absolute, and a daily variance is near them.
    risk = outlook.covariance / np.diag(outlook.covariance).mean()
    unit = np.abs(outlook.expected).mean() or 1
    gain, assets = outlook.expected / unit, len(risk)
    uses_gain = best_ratio or target is not None
    listed = _shortlist(outlook, gain if uses_gain else None)
    while True:
        optimiser = MeanRisk(
            objective_function=ObjectiveFunction.MAXIMIZE_RATIO if best_ratio else ObjectiveFunction.MINIMIZE_RISK,
            risk_measure=RiskMeasure.STANDARD_DEVIATION,
            prior_estimator=_Given(gain[listed], risk[np.ix_(listed, listed)]),
            min_weights=outlook.lowest,
            max_weights=outlook.highest,
            min_return=None if target is None else target / unit,
            solver_params={"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "max_threads": 1},
        )
        weights = np.zeros(assets)
        weights[listed] = _solved(optimiser, int(listed.sum()))
        wanted = ~listed if listed.all() else _wanted(outlook, risk, gain if uses_gain else None, weights, listed)
        if not wanted.any():
            return weights
        listed |= wanted


def _shortlist(outlook: Outlook, gain: Floats | None) -> Mask:
    """The assets that move least with the rest and, so that a target stays in reach, those expected to earn most."""
    assets = len(outlook.expected)
    size = max(_SHORTLIST, int(2 / outlook.highest))
    listed = np.full(assets, outlook.lowest != 0 or assets <= 3 * size)
    listed[np.argsort(outlook.covariance.sum(axis=1))[:size]] = True
    if gain is not None:
        listed[np.argsort(-gain)[: size // 2 + 1]] = True
    return listed


def _wanted(outlook: Outlook, risk: Floats, gain: Floats | None, weights: Floats, listed: Mask) -> Mask:
    """At an optimum, the marginal risk of each asset inside its limits is one linear function of its expected return.

    An asset off the list whose marginal risk is below that line would be bought.
    """
    marginal, free = risk @ weights, (weights > _INSIDE) & (weights < outlook.highest - _INSIDE)
    terms = np.column_stack([np.ones(len(risk)), *([] if gain is None else [gain])])
    line, _, rank, _ = np.linalg.lstsq(terms[free] * weights[free, None], (marginal * weights)[free], rcond=1e-6)
    if rank < terms.shape[1]:
        return ~listed
    shortfall = np.where(listed, 0, terms @ line - marginal)
    # Taking in those that are near the line too saves a round.
    if shortfall.max() <= _SLACK * (weights @ marginal):
        return np.zeros(len(risk), bool)
    wanted = np.zeros(len(risk), bool)
    wanted[np.flatnonzero(~listed)[np.argsort(-shortfall[~listed])[: listed.sum() // 2]]] = True
    return wanted
