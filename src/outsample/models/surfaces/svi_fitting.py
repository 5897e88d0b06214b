"""Least squares for SVI smiles, one expiry at a time, with penalties for arbitrage that stiffen sweep by sweep.

The search runs over a shape: the level, slope and bend at the forward, which quotes pin down, and then the centre and
the width, which they hardly do. In the raw parameters the valley is so curved that a search crawls.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from outsample.models.inputs import Floats

_SOFT, _STIFF = (30.0, 30.0, 100.0, 100.0, 300.0), (300.0, 1000.0, 5000.0)
_LEAST_SHARE = 0.03
"""Of the variance at the forward, the least that a smile may fall to."""
_MOST_STEPS = 40
_DENSITY_MARGIN, _CALENDAR_MARGIN = 0.02, 0.001
_STEEP = 1.8
_MILD = np.array([0.0, 0.0, 0.3, 0.0, 0.0])
"""A shape that is free of arbitrage."""
_NUDGE = 1e-7
_PULL = 2.0


@register_jitable
def variance(smile: Any, k: Any) -> tuple[Any, Any, Any]:
    """Total variance and its first two derivatives in the log strike, from a, the two wings' slopes, m and sigma."""
    x, mean, tilt = k - smile[3], (smile[2] + smile[1]) / 2, (smile[2] - smile[1]) / 2
    root = np.sqrt(x * x + smile[4] * smile[4])
    return smile[0] + tilt * x + mean * root, tilt + mean * x / root, mean * smile[4] * smile[4] / (root * root * root)


@register_jitable(error_model="numpy")
def density_factor(k: Any, w: Any, slope: Any, bend: Any) -> Any:
    """Gatheral's g, which has the sign of the risk-neutral density. Tensors serve as well as arrays."""
    return (1 - k * slope / (2 * w)) ** 2 - slope**2 / 4 * (1 / w + 1 / 4) + bend / 2


def fit_smiles(k: Floats, deviation: Floats, weight: Floats, bounds: Any, level: Floats, grids: Floats) -> Floats:
    """A row of parameters for each expiry, whose quotes lie between `bounds` and whose constraints hold on its grid."""
    count = len(level)
    shapes, smiles = np.tile(_MILD, (count, 1)), np.zeros((count, 5))
    quotes = np.split(np.array([k, deviation, weight]), bounds[1:-1], axis=1)
    quotes = [np.ascontiguousarray(each) for each in quotes]

    def search(at: int, stiffnesses: Sequence[float], neighbours: Sequence[int]) -> float:
        walls = np.zeros((2, grids.shape[1] + 2))
        walls[0, :-2], walls[1] = _LEAST_SHARE * level[at] ** 2, np.inf
        for other in neighbours:
            if 0 <= other < count:
                walls[int(other > at)] = np.append(variance(smiles[other], grids[at])[0], smiles[other, 1:3])
        room, small = np.zeros((7, quotes[at].shape[1] + 2 * grids.shape[1] + 7)), np.zeros((11, 6))
        for stiffness in stiffnesses:
            smiles[at] = _search(shapes[at], level[at], quotes[at], grids[at], walls, stiffness, room, small)
        return float(room[5] @ room[5])

    for at in range(count):
        search(at, _SOFT[:1], ())
    # Neighbours that cross give way to each other by turns.
    for sweep, stiffness in enumerate(_SOFT):
        for at in range(count)[:: 1 if sweep % 2 else -1]:
            search(at, [stiffness], (at - 1, at + 1))
    # In the end each answers to the one before alone, which it can always clear.
    for at in range(count):
        cost, found = search(at, _STIFF, (at - 1,)), smiles[at].copy()
        if at:
            # A search can stall against the penalties. One that sets out from the smile before begins clear of them.
            shapes[at] = _shape_of(smiles[at - 1], level[at])
            if search(at, _STIFF, (at - 1,)) > cost:
                smiles[at] = found
    return smiles


def _shape_of(smile: Floats, level: float) -> Floats:
    (left, middle, right), slopes, _ = variance(smile, level * np.array([-1, 0, 1]))
    bend = (left + right - 2 * middle) / level**2
    height = np.log(max(middle / level**2, _LEAST_SHARE))
    return np.array([height, slopes[1] / level, bend, smile[3] / level, np.log(smile[4] / level)])


@njit(cache=True, nogil=True, error_model="numpy")
def _errors(
    shape: Floats, level: float, quotes: Floats, grid: Floats, walls: Floats, stiffness: float, out: Floats
) -> tuple[float, float, float, float, float]:
    """Fills `out` with what is squared and summed, and returns the smile's parameters."""
    # A wider smile would leave its wings to guesswork.
    centre, width = level * min(max(shape[3], -3.0), 3.0), level * np.exp(min(max(shape[4], -3.0), 0.7))
    root, middle = np.hypot(centre, width), level * level * np.exp(shape[0])
    mean = shape[2] * level * level / (np.hypot(centre - level, width) + np.hypot(centre + level, width) - 2 * root)
    tilt = shape[1] * level + mean * centre / root
    smile = (middle + tilt * centre - mean * root, mean - tilt, mean + tilt, centre, width)
    count, points, least = quotes.shape[1], len(grid), 0.01 * middle
    for i in range(count):
        out[i] = (np.sqrt(max(variance(smile, quotes[0, i])[0], least)) - quotes[1, i]) * quotes[2, i]
    for i in range(points):
        w, slope, bend = variance(smile, grid[i])
        size = max(w, least)
        out[count + i] = stiffness * min(density_factor(grid[i], size, slope, bend) - _DENSITY_MARGIN, 0.0)
        below, above = w - walls[0, i] * (1 + _CALENDAR_MARGIN), walls[1, i] - w * (1 + _CALENDAR_MARGIN)
        out[count + points + i] = stiffness * (min(below, 0.0) + min(above, 0.0)) / level / (level + abs(grid[i]) / 2)
    rest = count + 2 * points
    for side in range(2):
        wing = mean + (2 * side - 1) * tilt
        outside = min(wing - walls[0, points + side], 0.0) + min(min(walls[1, points + side], _STEEP) - wing, 0.0)
        out[rest + side] = 3 * stiffness * outside / level
        # A steep wing that no quote calls for would bind every later expiry.
        out[rest + 2 + side] = _PULL * wing / level
    for i in range(3):
        out[rest + 4 + i] = _PULL / 4 * (shape[2 + i] - _MILD[2 + i])
    return smile


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit(cache=True, nogil=True, error_model="numpy")
def _search(
    shape: Floats,
    level: float,
    quotes: Floats,
    grid: Floats,
    walls: Floats,
    stiffness: float,
    room: Floats,
    small: Floats,
) -> tuple[float, float, float, float, float]:
    """Levenberg and Marquardt's method. It moves `shape`, and works in `room` and `small`."""
    errors, tried, trial = room[5], room[6], small[10]
    smile = _errors(shape, level, quotes, grid, walls, stiffness, errors)
    cost, damping = _dot(errors, errors), 1e-3
    for _ in range(_MOST_STEPS):
        for i in range(5):
            for j in range(5):
                trial[j] = shape[j] + _NUDGE * (i == j)
            _errors(trial, level, quotes, grid, walls, stiffness, tried)
            for j in range(len(errors)):
                room[i, j] = (tried[j] - errors[j]) / _NUDGE
        for i in range(5):
            for j in range(i, 6):
                small[i, j] = _dot(room[i], room[j])
        before = cost
        while cost == before and damping < 1e6:
            # Gaussian elimination on the upper triangle, with the gradient as its last column.
            for i in range(5):
                for j in range(i, 6):
                    small[5 + i, j] = small[i, j] + damping * (cost + 1e-3) * (i == j)
                    for earlier in range(i):
                        small[5 + i, j] -= small[5 + earlier, i] * small[5 + earlier, j] / small[5 + earlier, earlier]
            for i in range(4, -1, -1):
                for j in range(i + 1, 5):
                    small[5 + i, 5] -= small[5 + i, j] * small[5 + j, 5]
                small[5 + i, 5] /= small[5 + i, i]
                trial[i] = shape[i] - small[5 + i, 5]
            found = _errors(trial, level, quotes, grid, walls, stiffness, tried)
            if _dot(tried, tried) < cost:
                smile, cost, damping = found, _dot(tried, tried), damping / 5
                for j in range(len(errors)):
                    errors[j] = tried[j]
                for i in range(5):
                    shape[i] = trial[i]
            else:
                damping *= 4
        if before - cost <= 1e-4 * cost:
            break
    return smile
