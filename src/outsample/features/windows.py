"""Rolling statistics, each built by merging the statistics of a window's older and newer part.

Nothing is ever subtracted from a running total, so no error builds up, a constant window has a variance of exactly
zero, and a value depends on its own window alone. The parts are nodes, so that a 60-bar window reuses the 30-bar one
and a slope reuses the moments of a standard deviation.
"""

import math
from collections.abc import Callable

import numpy as np

from outsample.features import cells
from outsample.features import window_kernels as kernels
from outsample.features.fields import BAR_NUMBER
from outsample.features.graph import Kind, Node, constant, shared, shift, step

_HALF_LIVES = 24
"""An exponential average stops here, where a weight is below what float32 can tell."""


def _new_bars(window: int) -> int:
    # Round windows split into round windows, which other features are likely to have asked for.
    return window // 10 * 5 if window >= 10 else window // 2


def _parts(statistic: Callable[..., Node], *of: object, window: int) -> tuple[Node, Node]:
    new_bars = _new_bars(window)
    return shift(statistic(*of, window - new_bars), new_bars), statistic(*of, new_bars)


def _present(x: Node) -> Node:
    return step(kernels.present, x)


@shared
def _folded(x: Node, merge: np.ufunc, window: int) -> Node:
    return x if window == 1 else step(merge, *_parts(_folded, x, merge, window=window))


def _count(used: Node, window: int) -> Node:
    return _folded(used, np.add, window)


def _enough(used: Node, window: int, fewest: int = 1) -> Node:
    """The number of values in the window, or missing if more than a fifth of them (rounded up) are."""
    return step(kernels.at_least, _count(used, window), float(max(window - math.ceil(window / 5), fewest)))


def _weights(used: Node, window: int) -> tuple[Node, Node]:
    old, new = _parts(_count, used, window=window)
    return old, step(cells.share, new, _count(used, window))


@shared
def _centre(x: Node, used: Node, window: int) -> Node:
    if window == 1:
        return step(kernels.zero_unless, x, used)
    return step(kernels.merge_means, *_parts(_centre, x, used, window=window), _weights(used, window)[1])


@shared
def _products(x: Node, y: Node, used: Node, window: int) -> Node:
    if window == 1:
        return constant(0)
    centres = (*_parts(_centre, x, used, window=window), *_parts(_centre, y, used, window=window))
    own = _parts(_products, x, y, used, window=window)
    return step(kernels.merge_products, *own, *centres, *_weights(used, window))


@shared
def _cubes(x: Node, used: Node, window: int) -> Node:
    if window == 1:
        return constant(0)
    lower = (*_parts(_products, x, x, used, window=window), *_parts(_centre, x, used, window=window))
    return step(kernels.merge_cubes, *_parts(_cubes, x, used, window=window), *lower, *_weights(used, window))


@shared
def _age(x: Node, pick: np.ufunc, window: int) -> Node:
    if window == 1:
        return constant(0)
    bests = _parts(_folded, x, pick, window=window)[0], _folded(x, pick, window)
    return step(kernels.merge_ages, *_parts(_age, x, pick, window=window), *bests, float(_new_bars(window)))


@shared
def _decayed(x: Node, decay: float, window: int) -> Node:
    if window == 1:
        return x
    return step(kernels.merge_decayed, *_parts(_decayed, x, decay, window=window), decay ** _new_bars(window))


def _if_enough(statistic: Node, x: Node, window: int) -> Node:
    return step(cells.keep, statistic, _enough(_present(x), window))


def _total(x: Node, window: int) -> Node:
    return _folded(step(kernels.zero_unless, x, _present(x)), np.add, window)


def _both(x: Node, y: Node) -> Node:
    return _present(x) if y is BAR_NUMBER else step(np.multiply, _present(x), _present(y))


def ts_sum(x: Node, window: int) -> Node:
    return _if_enough(_total(x, window), x, window)


def ts_mean(x: Node, window: int) -> Node:
    # A plain sum is exact for counts and flags, so that equal shares tie.
    return step(cells.divide, _total(x, window), _enough(_present(x), window))


def ts_std(x: Node, window: int) -> Node:
    return step(kernels.deviation, _products(x, x, _present(x), window), _enough(_present(x), window))


def ts_skew(x: Node, window: int) -> Node:
    used = _present(x)
    return step(kernels.skewness, _cubes(x, used, window), _products(x, x, used, window), _enough(used, window, 3))


def ts_min(x: Node, window: int) -> Node:
    return _if_enough(_folded(x, np.fmin, window), x, window)


def ts_max(x: Node, window: int) -> Node:
    return _if_enough(_folded(x, np.fmax, window), x, window)


def ts_argmin(x: Node, window: int) -> Node:
    return _if_enough(_age(x, np.fmin, window), x, window)


def ts_argmax(x: Node, window: int) -> Node:
    return _if_enough(_age(x, np.fmax, window), x, window)


def ts_rank(x: Node, window: int) -> Node:
    rank = step(kernels.rank_of_last, x, kind=Kind.HISTORY, back=window - 1)
    return step(cells.divide, rank, _enough(_present(x), window))


def ts_quantile(x: Node, window: int, share: float) -> Node:
    return step(kernels.quantile, x, _enough(_present(x), window), share, kind=Kind.HISTORY, back=window - 1)


def ts_cov(x: Node, y: Node, window: int) -> Node:
    used = _both(x, y)
    return step(cells.divide, _products(x, y, used, window), step(cells.subtract, _enough(used, window), constant(1)))


def ts_corr(x: Node, y: Node, window: int) -> Node:
    used = _both(x, y)
    sums = [_products(*pair, used, window) for pair in ((x, y), (x, x), (y, y))]
    return step(kernels.correlation, *sums, _enough(used, window))


def ts_beta(y: Node, x: Node, window: int) -> Node:
    used = _both(y, x)
    beta = step(cells.divide, _products(y, x, used, window), _products(x, x, used, window))
    return step(cells.keep, beta, _enough(used, window))


def ts_slope(x: Node, window: int) -> Node:
    return ts_beta(x, BAR_NUMBER, window)


def ts_r2(x: Node, window: int) -> Node:
    return step(np.square, ts_corr(x, BAR_NUMBER, window))


def ts_residual(x: Node, window: int) -> Node:
    above, later = (step(cells.subtract, each, _centre(each, _present(x), window)) for each in (x, BAR_NUMBER))
    return step(cells.subtract, above, step(np.multiply, ts_slope(x, window), later))


def ts_ewma(x: Node, half_life: float) -> Node:
    used, decay, window = _present(x), 0.5 ** (1 / half_life), math.ceil(_HALF_LIVES * half_life)
    total, weight = (_decayed(each, decay, window) for each in (step(kernels.zero_unless, x, used), used))
    return _if_enough(step(cells.divide, total, weight), x, math.ceil(half_life))


def bridged(x: Node, close: Node, gap_bars: int) -> Node:
    """`x` with its last value carried over up to `gap_bars` missing bars."""
    return step(kernels.bridge, x, close, kind=Kind.HISTORY, back=gap_bars)
