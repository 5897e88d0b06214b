"""Each entry's errors on what was held out, and its arbitrage."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.black import Floats
from outsample.fitting.runner import Fitted
from outsample.judging.evidence import Evidence
from outsample.tasks.surface.pose import LABEL, Posed

BASELINES = ("spline", "svi")


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Quotes that a fit did not see, with each entry's volatilities for them: seeds by quotes."""

    quotes: pl.DataFrame
    rows: NDArray[np.integer]
    predictions: Mapping[str, Floats]
    liquid: NDArray[np.bool_]
    """All of them where none is."""

    @classmethod
    def of(cls, posed: Posed, rows: NDArray[np.integer], predictions: Mapping[str, Floats]) -> Self:
        liquid = posed.liquid[rows]
        return cls(posed.quotes.frame[rows], rows, predictions, liquid | ~liquid.any())

    def errors(self, name: str) -> Floats:
        return self.predictions[name] - self.quotes[LABEL].to_numpy()

    def rmse(self, name: str, among: NDArray[np.bool_] | slice = slice(None)) -> Floats:
        """By seed."""
        return np.sqrt(np.mean(self.errors(name)[:, among] ** 2, axis=1))

    def inside_spread(self, name: str, among: NDArray[np.bool_] | slice = slice(None)) -> float | None:
        bid, ask = self.quotes["bid_volatility"].to_numpy(), self.quotes["ask_volatility"].to_numpy()
        inside = (self.predictions[name] >= bid) & (self.predictions[name] <= ask)
        return float(inside[:, among].mean()) if (ask > bid).any() else None

    def evidence(self, metric: str, *, liquid_only: bool) -> Evidence:
        """One expiry's errors rise and fall together, so expiries are what is resampled."""
        among = self.liquid | (not liquid_only)
        return Evidence(
            metric,
            {name: self.errors(name)[:, among] for name in self.predictions},
            BASELINES,
            self.rows[among],
            higher_is_better=False,
            statistic="rms",
            resample="groups",
            groups=self.quotes["expires"].to_numpy()[among],
        )


@dataclass(frozen=True, eq=False)
class Scored:
    quotes: HeldOut
    expiries: HeldOut | None
    on_grid: Mapping[str, Floats]
    metrics: Mapping[str, Mapping[str, float | None]]

    @classmethod
    def of(cls, posed: Posed, fits: Mapping[str, Fitted]) -> Self:
        ends = np.cumsum([len(posed.held_quotes), int(posed.grid.inside.sum())])
        parts = {name: np.split(each.outputs.astype(float), ends, axis=1) for name, each in fits.items()}
        first, on_grid, second = ({name: each[part] for name, each in parts.items()} for part in range(3))
        quotes = HeldOut.of(posed, posed.held_quotes, first)
        expiries = HeldOut.of(posed, posed.held_expiries, second) if len(posed.held_expiries) else None
        metrics = {}
        for name in fits:
            butterfly, calendar = np.max([posed.grid.violations(each) for each in on_grid[name]], axis=0).tolist()
            metrics[name] = {
                **_accuracy(quotes, name, ""),
                **(_accuracy(expiries, name, "_expiries") if expiries else {}),
                "butterfly_violations": butterfly,
                "calendar_violations": calendar,
            }
        return cls(quotes, expiries, on_grid, metrics)


def _accuracy(held: HeldOut, name: str, suffix: str) -> dict[str, float | None]:
    return {
        f"rmse{suffix}": float(held.rmse(name, held.liquid).mean()),
        f"rmse_all{suffix}": float(held.rmse(name).mean()),
        f"inside_spread{suffix}": held.inside_spread(name, held.liquid),
        f"inside_spread_all{suffix}": held.inside_spread(name),
    }
