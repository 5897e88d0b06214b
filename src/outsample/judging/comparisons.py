"""Questions about the whole field: is any model better, which entries may be best, and does picking one overfit?

Levels are higher-is-better statistics, and errors are their bootstrap errors, entries by draws.
"""

from functools import cache
from itertools import combinations

import numpy as np

from outsample.judging.bootstrap import exact_product
from outsample.judging.scores import ROUNDING, Floats

_SLICES = 16


def superior_predictive_ability(edges: Floats, errors: Floats, units: int) -> float:
    """Hansen's (2005) consistent p-value for the hypothesis that no model has an edge over one benchmark."""
    t, draws = _studentise(edges, errors, ROUNDING * np.abs(errors).max())
    # A model that is plainly worse than the benchmark is left where it is, so that it cannot mask a good one.
    hopeless = t < -np.sqrt(2 * np.log(np.log(max(units, 3))))
    largest = np.maximum((draws + np.where(hopeless, t, 0)[:, None]).max(axis=0), 0)
    return float(np.mean(largest >= t.max()))


def model_confidence_set(levels: Floats, errors: Floats) -> Floats:
    """Each entry's p-value by the range statistic (Hansen, Lunde and Nason, 2011); the set keeps the high ones.

    The order of elimination does not depend on the draws. Rebuilding the set in reverse, each entry then adds only its
    own pairs to the running maximum, which takes entries squared steps where recomputing it takes entries cubed.
    """
    entries = len(levels)
    rounding = ROUNDING * (np.abs(errors).max() + np.abs(levels).max())
    deviation = np.zeros((entries, entries))
    for entry in range(1, entries):
        gaps = errors[:entry] - errors[entry]
        deviation[entry, :entry] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps) / errors.shape[1])
    deviation = np.maximum(deviation + deviation.T, rounding + np.finfo(float).tiny)
    behind = levels - levels[:, None]
    behind = np.where(np.abs(behind) > rounding, behind, 0) / deviation

    order, ranges = np.empty(entries, np.intp), np.empty(entries)
    for place in reversed(range(entries)):
        worst = behind.argmax() // entries
        order[place], ranges[place] = worst, behind.max()
        behind[worst] = behind[:, worst] = -np.inf

    errors, deviation = errors[order], deviation[np.ix_(order, order)]
    p_values, largest = np.ones(entries), np.zeros(errors.shape[1])
    for place in range(1, entries):
        gaps = np.abs(errors[:place] - errors[place])
        gaps /= deviation[place, :place, None]
        np.maximum(largest, gaps.max(axis=0), out=largest)
        p_values[place] = np.mean(largest >= ranges[place])
    return np.maximum.accumulate(p_values[::-1])[::-1][np.argsort(order)]


def overfitting_probability(values: Floats) -> float | None:
    """How often the best entry on half of the data is below the median on the other half (Bailey et al., 2017).

    `values` are entries by units, whose sum over any units is the performance there. All ways to halve 16 consecutive
    slices are tried. Ties count half. None with fewer than two entries or 16 units.
    """
    entries, units = values.shape
    if entries < 2 or units < _SLICES:
        return None
    slices = np.add.reduceat(values, np.arange(_SLICES) * units // _SLICES, axis=1)
    inside = exact_product(slices, _halves())
    # The halves are listed so that the last is the complement of the first.
    outside = inside[:, ::-1]
    chosen = np.take_along_axis(outside, inside.argmax(axis=0)[None], axis=0)
    lead = np.sum(outside < chosen, axis=0) - np.sum(outside > chosen, axis=0)
    return float(np.mean((lead < 0) + (lead == 0) / 2))


@cache
def _halves() -> Floats:
    chosen = np.array(list(combinations(range(_SLICES), _SLICES // 2)))
    halves = np.zeros((_SLICES, len(chosen)))
    np.put_along_axis(halves, chosen.T, 1, axis=0)
    return halves


def _studentise(edges: Floats, errors: Floats, rounding: float) -> tuple[Floats, Floats]:
    deviation = np.sqrt(np.mean(errors**2, axis=1))
    deviation = np.maximum(deviation, rounding + ROUNDING * np.abs(edges) + np.finfo(float).tiny)
    return edges / deviation, errors / deviation[:, None]
