"""What each entry's holdings earned on the real paths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from outsample.data.panel import Dates, Mask
from outsample.fitting.runner import Fitted, scored_rows
from outsample.judging.evidence import Evidence
from outsample.judging.scores import score
from outsample.models.hedging import TAIL_SHARE, Paths, Risk, Terms, hedge_gain, traded
from outsample.models.inputs import Floats
from outsample.tasks.hedge.pose import Posed

BASELINES = ("delta", "band")
SHIFTED, OVER_SHIFT = "shifted_band", "over_shift"
"""The one-number model, and the question of whether another model beats it."""


@dataclass(frozen=True, eq=False)
class Scored:
    """Amounts are fractions of the underlying's price at the sale. By entry, each array is seeds by episodes."""

    sold: Dates
    expires: Dates
    doubted: Mask
    paths: Paths
    terms: Terms
    unhedged: Floats
    holdings: Mapping[str, Floats]
    turnover: Mapping[str, Floats]
    pnl: Mapping[str, Floats]

    @classmethod
    def of(cls, posed: Posed, fits: Mapping[str, Fitted], terms: Terms) -> Self:
        rows = scored_rows(posed.folds)
        paths = Paths.of(posed.problem.inputs["features"].values[rows])
        unhedged = terms.unhedged(paths)
        holdings = {name: each.outputs.astype(float) for name, each in fits.items()}
        turnover = {name: np.array([traded(each, paths.prices) for each in seeds]) for name, seeds in holdings.items()}
        pnl = {
            name: np.array([unhedged + hedge_gain(each, paths.prices, terms.cost_bps) for each in seeds])
            for name, seeds in holdings.items()
        }
        when = posed.sold[rows], posed.expires[rows], posed.doubted[rows]
        return cls(*when, paths, terms, unhedged, holdings, turnover, pnl)

    @property
    def costs(self) -> dict[str, Floats]:
        return {name: self.terms.cost_bps / 1e4 * each for name, each in self.turnover.items()}

    def evidence(self, risk: Risk, among: Mask | slice = slice(None)) -> Evidence:
        """Each episode's loss. Those sold within one life of each other share their price moves."""
        return Evidence(
            risk,
            {name: -each[:, among] for name, each in self.pnl.items()},
            BASELINES,
            self.sold[among],
            higher_is_better=False,
            statistic="cvar" if risk == "cvar" else "rms",
            overlap=self.paths.prices.shape[1] - 1,
        )

    def by_seed(self, risk: Risk) -> dict[str, Floats]:
        return {name: -each for name, each in score(self.evidence(risk)).by_seed.items()}

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        cvar, rms, costs = self.by_seed("cvar"), self.by_seed("rms_pnl"), self.costs
        figures = {
            name: {
                "cvar": cvar[name],
                "value_at_risk": -np.quantile(pnl, TAIL_SHARE, axis=1),
                "worst_loss": -pnl.min(axis=1),
                "rms_pnl": rms[name],
                "mean_pnl": pnl,
                "mean_cost": costs[name],
                "turnover": self.turnover[name],
                "gap_to_delta": np.abs(self.holdings[name] - self.holdings["delta"]),
            }
            for name, pnl in self.pnl.items()
        }
        return {name: {key: float(values.mean()) for key, values in each.items()} for name, each in figures.items()}
