"""How well each entry rebuilt the later rows, on the same cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from outsample.data.moves import Moves
from outsample.data.panel import Grid, Mask
from outsample.errors import InputError
from outsample.fitting.runner import Fitted, scored_rows
from outsample.judging.evidence import Evidence
from outsample.models.components import Components
from outsample.models.inputs import Floats
from outsample.problem.problem import RowIndex
from outsample.problem.splits import Fold
from outsample.tasks.factors.naming import aligned, shapes, signed

BASELINE = "pca"


@dataclass(frozen=True, eq=False)
class Later:
    """One fold's scored rows, and the PCA that was fitted before them."""

    rows: RowIndex
    outputs: RowIndex
    """Where they stand among the runner's outputs."""
    chosen: Mask
    pca: Components
    values: Grid
    """Of the chosen series."""

    def rebuilt(self, outputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """One seed's outputs on these cells."""
        return outputs[self.outputs][:, self.chosen]


def later_rows(moves: Moves, folds: Sequence[tuple[Fold, Mask]], baseline: Fitted) -> list[Later]:
    """A row is scored if it has most of its fold's series, and more of them than there are factors."""
    found, first = [], 0
    for (fold, chosen), details in zip(folds, baseline.details, strict=True):
        values, pca = moves.values[fold.test][:, chosen], details["pca"]
        known = np.count_nonzero(~np.isnan(values), axis=1)
        kept = np.flatnonzero((known > len(pca.variances)) & (2 * known >= chosen.sum()))
        if len(kept):
            found.append(Later(fold.test[kept], first + kept, chosen, pca, values[kept]))
        first += len(fold.test)
    if not found:
        rows = len(scored_rows([fold for fold, _ in folds]))
        raise InputError(f"None of the {rows:,} later rows of {moves.name} has enough values. Try fewer --components.")
    return found


@dataclass(frozen=True, eq=False)
class Errors:
    """Means over each scored row's cells, in the units that PCA works in."""

    squared: Mapping[str, Floats]
    absolute: Mapping[str, Floats]
    """Both by entry, seeds by rows."""
    variance: Floats
    """The squared error of the training mean."""
    cells: Floats

    @classmethod
    def of(cls, later: Sequence[Later], fits: Mapping[str, Fitted]) -> Self:
        cells = np.concatenate([np.count_nonzero(~np.isnan(each.values), axis=1) for each in later])

        def means(outputs: NDArray[np.float32] | None) -> Floats:
            sums = []
            for each in later:
                missed = each.values - (each.pca.centre if outputs is None else each.rebuilt(outputs))
                missed /= each.pca.scale
                np.copyto(missed, 0, where=np.isnan(each.values))
                sums.append([np.einsum("ij,ij->i", missed, missed), np.abs(missed).sum(axis=1)])
            return np.concatenate(sums, axis=1) / cells

        both = {name: np.array([means(outputs) for outputs in fitted.outputs]) for name, fitted in fits.items()}
        squared, absolute = ({name: each[:, at] for name, each in both.items()} for at in (0, 1))
        return cls(squared, absolute, means(None)[0], cells)

    def values(self, metric: str, name: str, kept: Mask) -> Floats:
        """Seeds by rows. Their mean, or for `rmse` their root mean square, is the metric over all cells."""
        weights = self.cells[kept] / self.cells[kept].mean()
        if metric == "mae":
            return self.absolute[name][:, kept] * weights
        squared, variance = self.squared[name][:, kept] * weights, self.variance[kept] * weights
        return np.sqrt(squared) if metric == "rmse" else 1 - squared / (variance.mean() or 1)

    def metrics(self, name: str, kept: Mask) -> dict[str, float]:
        rmse = np.sqrt(np.mean(self.values("rmse", name, kept) ** 2, axis=1)).mean()
        return {"rmse": rmse} | {each: self.values(each, name, kept).mean() for each in ("explained", "mae")}

    def evidence(self, metric: str, moves: Moves, rows: RowIndex, kept: Mask) -> Evidence:
        return Evidence(
            metric,
            {
                name: self.values(metric, name, kept) if kept.any() else each[:, kept]
                for name, each in self.squared.items()
            },
            (BASELINE,),
            rows[kept] if moves.dates is None else moves.dates[rows[kept]],
            higher_is_better=metric == "explained",
            statistic="rms" if metric == "rmse" else "mean",
            resample="rows" if moves.dates is None else "blocks",
        )


def steady_loadings(later: Sequence[Later], *, curve: bool) -> Iterator[Floats]:
    """Each fold's loadings, matched to a curve's shapes or else to the fold before, so that scores join up."""
    before: Floats | None = None
    for each in later:
        loadings = each.pca.loadings
        if curve:
            loadings = aligned(loadings, shapes(*loadings.shape))
        else:
            loadings = signed(loadings) if before is None else aligned(loadings, before[each.chosen])
        before = np.zeros((len(each.chosen), loadings.shape[1]))
        before[each.chosen] = loadings
        yield loadings


def worst_rows(later: Sequence[Later], fitted: Fitted, errors: Errors, most: int) -> list[dict[str, Any]]:
    """The rows that an entry rebuilds worst, over its seeds, each with the series that it misses by most."""
    squared = errors.squared[fitted.entry.name].mean(axis=0)
    places = [(each, at) for each in later for at in range(len(each.rows))]
    worst = []
    for position in np.argsort(-squared, kind="stable")[:most]:
        each, at = places[position]
        rebuilt = fitted.outputs[:, each.outputs[at]].mean(axis=0)[each.chosen]
        series = int(np.nanargmax(np.abs(each.values[at] - rebuilt) / each.pca.scale))
        worst.append(
            {
                "at": int(each.rows[at]),
                "rmse": np.sqrt(squared[position]),
                "times_usual": np.sqrt(squared[position] / (squared.mean() or 1)),
                "series": int(np.flatnonzero(each.chosen)[series]),
                "actual": each.values[at, series],
                "rebuilt": float(rebuilt[series]),
            }
        )
    return worst
