"""Names, order and signs for factors. An eigenvector has no sign of its own, and close ones swap places."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from outsample.models.inputs import Floats

SHAPES = ("level", "slope", "curvature")
_RESEMBLES = 0.6


def shapes(tenors: int, count: int) -> Floats:
    """What a curve's factors look like: flat, rising with maturity, humped in the middle, and ever wavier."""
    basis, triangle = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, tenors), count - 1))
    return basis * np.sign(np.diag(triangle)) * np.where(np.arange(count) == 2, -1, 1)


def aligned(loadings: Floats, reference: Floats) -> Floats:
    """The loadings reordered and flipped, so that each column is the one most like that column of `reference`."""
    likeness = reference.T @ loadings
    rows, order = linear_sum_assignment(np.abs(likeness), maximize=True)
    return loadings[:, order] * _signs(likeness[rows, order])


def signed(loadings: Floats) -> Floats:
    """The first factor rises with most series, and each other with those that it moves most."""
    leaning = (loadings**3).sum(axis=0)
    leaning[0] = loadings[:, 0].sum()
    return loadings * _signs(leaning)


def named(loadings: Floats, *, curve: bool) -> tuple[Floats, list[str]]:
    """Signs and names for loadings in order of variance. A factor is named for a shape only if it has that shape."""
    tenors, count = loadings.shape
    names, loadings = [f"pc{number + 1}" for number in range(count)], signed(loadings)
    if curve:
        likeness = loadings[:, :3].T @ shapes(tenors, min(tenors, 3))
        for factor, shape in zip(*linear_sum_assignment(np.abs(likeness), maximize=True), strict=True):
            if abs(likeness[factor, shape]) >= _RESEMBLES:
                names[factor] = SHAPES[shape]
                loadings[:, factor] *= np.sign(likeness[factor, shape])
    return loadings, names


def _signs(values: Floats) -> NDArray[np.int64]:
    return np.where(values < 0, -1, 1)
