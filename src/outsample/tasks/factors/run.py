"""A finished study of factors, and the tables that it exports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from outsample.data.panel import Grid
from outsample.fitting.runner import Fits
from outsample.problem.problem import RowIndex
from outsample.tasks.factors.description import Description, Regime
from outsample.tasks.factors.hedges import Hedges
from outsample.tasks.factors.naming import SHAPES
from outsample.tasks.factors.options import FactorsOptions
from outsample.tasks.factors.scoring import BASELINE, Errors, Later, steady_loadings, worst_rows
from outsample.tasks.frame.result import prediction_table
from outsample.tasks.moves import words
from outsample.tasks.moves.study import Study

_MOST_WORST = 20


@dataclass(frozen=True, eq=False)
class Run:
    study: Study[FactorsOptions]
    whole: Description
    regimes: Sequence[Regime]
    fits: Fits
    later: Sequence[Later]
    errors: Errors
    hedges: Hedges | None
    metrics: Mapping[str, Mapping[str, Any]]

    @property
    def rows(self) -> RowIndex:
        return np.concatenate([each.rows for each in self.later])

    @cached_property
    def worst(self) -> dict[str, pl.DataFrame]:
        """For each entry, the rows that it fails to rebuild, worst first."""
        moves, tables = self.study.moves, {}
        for name, fitted in self.fits.items():
            found = pl.DataFrame(worst_rows(self.later, fitted, self.errors, _MOST_WORST))
            named = found.with_columns(series=pl.Series(moves.series).gather(found["series"])).drop("at")
            tables[name] = words.row_keys(moves, found["at"].to_numpy()).hstack(named)
        return tables

    def predictions(self) -> pl.LazyFrame:
        """A row for each entry, seed and scored cell."""
        moves, known = self.study.moves, [~np.isnan(each.values) for each in self.later]
        pairs = list(zip(self.later, known, strict=True))
        rows = np.concatenate([np.repeat(each.rows, cells.sum(axis=1)) for each, cells in pairs])
        series = np.concatenate([np.flatnonzero(each.chosen)[np.nonzero(cells)[1]] for each, cells in pairs])
        keys = words.row_keys(moves, rows).with_columns(pl.Series(words.series_key(moves), moves.series).gather(series))
        outputs = {
            name: np.array(
                [np.concatenate([each.rebuilt(seed)[cells] for each, cells in pairs]) for seed in fit.outputs]
            )
            for name, fit in self.fits.items()
        }
        return prediction_table(keys, outputs, np.concatenate([each.values[cells] for each, cells in pairs]))

    def exports(self) -> dict[str, pl.DataFrame]:
        moves, whole = self.study.moves, self.whole
        series = pl.DataFrame({words.series_key(moves): whole.series})
        rebuilt = whole.scores @ whole.loadings.T * whole.pca.scale + whole.pca.centre
        spectrum = {"variance": whole.spectrum, "explained": whole.shares, "cumulative": whole.shares.cumsum()}
        tables = {
            **self._later_tables(),
            "scores_in_sample": self._by_row(whole.rows, whole.names, whole.scores),
            "residuals_in_sample": self._by_row(
                whole.rows, whole.series, (moves.values[np.ix_(whole.rows, whole.chosen)] - rebuilt).astype(np.float32)
            ),
            "loadings": series.hstack(_frame(whole.names, whole.loadings)),
            "spectrum": pl.DataFrame(spectrum).with_row_index("component", 1),
            "worst": pl.concat(each.select(pl.lit(name).alias("entry"), pl.all()) for name, each in self.worst.items()),
        }
        if self.regimes:
            tables["loadings_by_regime"] = pl.concat(
                series.select(pl.lit(each.name).alias("regime"), pl.all()).hstack(_frame(whole.names, each.loadings))
                for each in self.regimes
            )
        if self.hedges:
            ratios = np.column_stack([self.hedges.ratios, self.hedges.removed])
            names = [*(f"sell {name}" for name in self.hedges.instruments), "variance_removed"]
            tables["hedge_ratios"] = series.hstack(_frame(names, ratios))
        return tables

    @cached_property
    def scores(self) -> dict[str, Grid]:
        """PCA's scores on the scored rows, each from the loadings that were known before it."""
        curve = self.study.moves.kind == "curve"
        pairs = zip(self.later, steady_loadings(self.later, curve=curve), strict=True)
        scores = np.concatenate([each.pca.filled(each.values) @ loadings for each, loadings in pairs])
        return {SHAPES[at] if curve and at < len(SHAPES) else f"pc{at + 1}": x for at, x in enumerate(scores.T)}

    def _later_tables(self) -> dict[str, pl.DataFrame]:
        moves = self.study.moves
        used = np.any([each.chosen for each in self.later], axis=0)
        residuals, first = np.full((len(self.rows), used.sum()), np.nan, np.float32, order="F"), 0
        for each in self.later:
            missed = each.values - each.rebuilt(self.fits[BASELINE].outputs[0])
            residuals[first : first + len(missed), each.chosen[used]] = missed
            first += len(missed)
        return {
            "scores": self._by_row(self.rows, list(self.scores), np.column_stack(list(self.scores.values()))),
            "residuals": self._by_row(self.rows, [moves.series[at] for at in np.flatnonzero(used)], residuals),
        }

    def _by_row(self, rows: RowIndex, names: Sequence[str], values: Grid) -> pl.DataFrame:
        keys = words.row_keys(self.study.moves, rows)
        table = keys.hstack(_frame([f"{name} (other)" if name in keys.columns else name for name in names], values))
        return table if "date" in keys.columns else table.sort("row")


def _frame(names: Sequence[str], values: Grid) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names, np.asfortranarray(values).T, strict=True)), nan_to_null=True)
