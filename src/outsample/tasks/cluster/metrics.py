"""The figures that stand beside each entry's silhouette."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from outsample.data.moves import Moves
from outsample.fitting.runner import Fitted
from outsample.models import grouping
from outsample.models.grouping import Groups
from outsample.tasks.cluster.given import RANDOM, Given
from outsample.tasks.cluster.scoring import Grouped, Silhouettes, traded


def metrics_of(
    moves: Moves, folds: Sequence[Grouped], scores: Silhouettes, fits: Mapping[str, Fitted], given: Given | None
) -> dict[str, dict[str, Any]]:
    """Means over folds and seeds."""
    of_assets = moves.kind != "table"
    together = [_correlations(moves, each) for each in folds] if of_assets else []
    metrics = {}
    for name, values in scores.values.items():
        rival = given.entry if given and name not in (given.entry, RANDOM) else None
        steps = pairwise(folds) if of_assets and name in fits else ()
        metrics[name] = {
            "silhouette": values.mean(),
            "silhouette_in_sample": _mean(_in_training(fits[name]) if name in fits else ()),
            "clusters": _mean(len(np.unique(x[x >= 0])) for each in folds for x in each.groups[name][: len(values)]),
            "correlation_within": _mean(each[name][0] for each in together),
            "correlation_between": _mean(each[name][1] for each in together),
            "agreement": _mean(
                agreement(x, each.groups[rival][0]) for each in folds if rival for x in each.groups[name]
            ),
            "persistence": _mean(
                agreement(a.groups[name][0][b.chosen[a.chosen]], b.groups[name][0][a.chosen[b.chosen]])
                for a, b in steps
            ),
        }
    return metrics


def agreement(one: Groups, other: Groups) -> float:
    """The adjusted Rand index, over the members that both put in a group: 1 for the same groups, and 0 for chance."""
    both = (one >= 0) & (other >= 0)
    if both.sum() < 2:
        return np.nan

    def pairs(codes: Groups) -> float:
        sizes = np.bincount(codes).astype(float)
        return float(sizes @ (sizes - 1) / 2)

    one, other = one[both], other[both]
    chance, most = pairs(one) * pairs(other) / pairs(0 * one), (pairs(one) + pairs(other)) / 2
    return (pairs(one * (other.max() + 1) + other) - chance) / (most - chance) if most > chance else 1.0


def _in_training(fitted: Fitted) -> list[float]:
    return [each["silhouettes"][each["counts"].index(each["count"])] for each in fitted.details if "counts" in each]


def _correlations(moves: Moves, each: Grouped) -> dict[str, tuple[float, float]]:
    """The mean correlation of two assets of one group, and of different groups, over a fold's later dates."""
    values = moves.values[each.fold.test][:, each.chosen]
    kept = traded(values)
    units = grouping.placed(np.nan_to_num(values[:, kept].T), "correlation")
    found = {}
    for name, by_seed in each.groups.items():
        means = []
        for groups in by_seed[:, kept]:
            members = (groups == np.unique(groups[groups >= 0])[:, None]).astype(float)
            sums, sizes = members @ units, members.sum(axis=1)
            inside, pairs = np.sum(sums**2), sizes @ sizes
            across = np.sum(sums.sum(axis=0) ** 2) - inside
            with np.errstate(divide="ignore", invalid="ignore"):
                means.append(((inside - sizes.sum()) / (pairs - sizes.sum()), across / (sizes.sum() ** 2 - pairs)))
        found[name] = tuple(np.mean(means, axis=0))
    return found


def _mean(values: Iterable[float]) -> float | None:
    known = [each for each in values if np.isfinite(each)]
    return float(np.mean(known)) if known else None
