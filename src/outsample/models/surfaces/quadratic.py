"""Least squares under linear inequalities, where every equation ties together only nearby unknowns."""

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

from outsample.models.inputs import Floats

_MOST_STEPS = 80
_GAP = 1e-5


def constrained_least_squares(
    design: sparse.csr_array, target: Floats, limits: sparse.csr_array, least: Floats, start: Floats
) -> Floats:
    """Minimise |design x - target|^2 with limits x >= least, from a `start` that is strictly inside the limits.

    Mehrotra's interior-point method. Every step stays inside, so the limits hold wherever it stops.
    """
    x, slack = start, limits @ start - least
    curvature, across = design.T @ design, limits.T.tocsr()
    dual = max(float(np.sum((design @ x - target) ** 2)) / len(slack), 1.0) / slack
    for _ in range(_MOST_STEPS):
        gradient, gap = design.T @ (design @ x - target), float(slack @ dual) / len(slack)
        if gap < _GAP:
            break
        try:
            factor = _factor(curvature + across @ (limits * (dual / slack)[:, None]))
        except LinAlgError:
            # Rounding has overtaken what little is left to gain.
            break
        aim = np.zeros(len(slack))
        for corrected in (False, True):
            step = cho_solve_banded((factor, True), across @ (aim / slack) - gradient, check_finite=False)
            slack_step = limits @ step
            dual_step = (aim - dual * slack_step) / slack - dual
            reach = min(_reach(slack, slack_step), _reach(dual, dual_step))
            if not corrected:
                hoped = (slack + reach * slack_step) @ (dual + reach * dual_step) / len(slack)
                aim = (hoped / gap) ** 3 * gap - reach * slack_step * dual_step
        x, slack, dual = x + reach * step, slack + reach * slack_step, dual + reach * dual_step
    return x


def _reach(values: Floats, step: Floats) -> float:
    """The share of a step that keeps every value positive."""
    return 0.995 / max(float(np.max(-step / values)), 0.995)


def _factor(matrix: sparse.csr_array) -> Floats:
    lower = sparse.tril(matrix, format="coo")
    bands = np.zeros((np.max(lower.row - lower.col) + 1, matrix.shape[0]), order="F")
    bands[lower.row - lower.col, lower.col] = lower.data
    bands[0] *= 1 + 4e-15
    return cholesky_banded(bands, overwrite_ab=True, lower=True, check_finite=False)
