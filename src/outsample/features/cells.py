"""Kernels that work cell by cell on flat arrays, writing to the last one. A missing input gives a missing result."""

import numpy as np

from outsample.features.compiled import Floats, kernel

ROUNDING = 1e-13
"""Numbers this close, relative to their size, are equal.

Adjusting prices leaves equal ones a few bits apart, and only for assets that later split or pay a dividend. Left in,
that noise would break ties in a way that tells the future.
"""


def constant(value: float, out: Floats) -> None:
    out.fill(value)


def maximum(x: Floats, y: Floats, out: Floats) -> None:
    np.maximum(x, y, out=out)


def minimum(x: Floats, y: Floats, out: Floats) -> None:
    np.minimum(x, y, out=out)


def compare(x: Floats, y: Floats, test: np.ufunc, out: Floats) -> None:
    """1 where `test` holds and 0 where it does not."""
    out[:] = test(x, y)
    out[np.isnan(x) | np.isnan(y)] = np.nan


def where(condition: Floats, then: Floats, otherwise: Floats, out: Floats) -> None:
    out[:] = np.where(condition != 0, then, otherwise)
    out[np.isnan(condition)] = np.nan


def fill_missing(x: Floats, fallback: Floats, out: Floats) -> None:
    out[:] = np.where(np.isnan(x), fallback, x)


def single_precision(x: Floats, out: Floats) -> None:
    out[:] = x.astype(np.float32)


@kernel
def subtract(x: Floats, y: Floats, out: Floats) -> None:
    for at in range(len(out)):
        apart = x[at] - y[at]
        out[at] = 0.0 if abs(apart) < ROUNDING * abs(x[at]) else apart


@kernel
def divide(x: Floats, y: Floats, out: Floats) -> None:
    for at in range(len(out)):
        ratio = x[at] / y[at]
        out[at] = ratio if np.isfinite(ratio) else np.nan


@kernel
def share(part: Floats, whole: Floats, out: Floats) -> None:
    """`part / whole`, and 0 where the whole is 0."""
    for at in range(len(out)):
        out[at] = part[at] / (whole[at] if whole[at] != 0 else np.inf)


# NumPy picks among several routines for the next three by an array's place in memory, which can change the last bit.
@kernel
def log(x: Floats, out: Floats) -> None:
    for at in range(len(out)):
        out[at] = np.log(x[at]) if x[at] > 0 else np.nan


@kernel
def exp(x: Floats, out: Floats) -> None:
    for at in range(len(out)):
        value = np.exp(x[at])
        out[at] = value if np.isfinite(value) else np.nan


@kernel
def power(x: Floats, y: Floats, out: Floats) -> None:
    for at in range(len(out)):
        value = x[at] ** y[at]
        out[at] = value if np.isfinite(value) and not np.isnan(x[at] + y[at]) else np.nan


@kernel
def keep(x: Floats, other: Floats, out: Floats) -> None:
    """`x` where `other` is not missing."""
    for at in range(len(out)):
        value = x[at]
        out[at] = np.nan if np.isnan(other[at]) else value
