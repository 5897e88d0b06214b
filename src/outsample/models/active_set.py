"""The lasso and elastic net along a path of penalties, by exact solves on the features in use.

Coordinate descent crawls when features are nearly collinear, as windows of one price are. This does not.
"""

import numpy as np

from outsample.models.inputs import Floats

_RIDGE = 1e-10
"""Keeps exactly collinear features solvable. Features and target are standardised, so this has no units."""
_SLACK = 1e-9


def sparse_path(gram: Floats, with_target: Floats, penalties: Floats, l1_ratio: float) -> Floats:
    """Slopes, features by penalties, from the covariances among features and with the target."""
    path, slopes = np.zeros((len(gram), len(penalties))), np.zeros(len(gram))
    for place, penalty in enumerate(penalties):
        slopes = path[:, place] = sparse_solve(gram, with_target, penalty, l1_ratio, slopes)
    return path


def sparse_solve(gram: Floats, with_target: Floats, penalty: float, l1_ratio: float, slopes: Floats) -> Floats:
    """The slopes at one penalty, found from these, which are quickest if they are near."""
    curvature, absolute = gram + (penalty * (1 - l1_ratio) + _RIDGE) * np.eye(len(gram)), penalty * l1_ratio
    signs, tried = np.sign(slopes), set()
    # Each round lowers the loss, so signs come up twice only at the solution, or when rounding is all that is left.
    while (pattern := signs.astype(np.int8).tobytes()) not in tried:
        tried.add(pattern)
        slopes = _keeping_signs(curvature, with_target - absolute * signs, signs, slopes)
        pull = with_target - curvature @ slopes
        signs = np.where((slopes == 0) & (np.abs(pull) > absolute + _SLACK), np.sign(pull), np.sign(slopes))
    return slopes


def _keeping_signs(curvature: Floats, pull: Floats, signs: Floats, start: Floats) -> Floats:
    """Move from `start` to the least loss with these signs, dropping each feature that would cross zero."""
    used = np.flatnonzero(signs)
    now = start[used]
    while True:
        goal = np.linalg.solve(curvature[np.ix_(used, used)], pull[used])
        crossing = goal * signs[used] < 0
        if not crossing.any():
            break
        reached = np.divide(now, now - goal, out=np.full(len(used), np.inf), where=crossing)
        kept = reached > reached.min()
        used, now = used[kept], (now + reached.min() * (goal - now))[kept]
    slopes = np.zeros(len(start))
    slopes[used] = goal
    return slopes
