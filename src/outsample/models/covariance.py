"""Covariance matrices that an optimiser can invert."""

from typing import Literal

import numpy as np

from outsample.models.components import principal_axes
from outsample.models.inputs import Floats

Method = Literal["shrinkage", "factors", "sample"]

_LEAST_OWN_SHARE = 1e-4
"""Of an asset's variance. Two copies of one asset would otherwise leave the matrix singular."""


def covariance(returns: Floats, method: Method, components: int = 3) -> Floats:
    """Every method keeps each asset's own variance, and differs in its correlations."""
    standard = returns - returns.mean(axis=0)
    deviations = np.sqrt(np.einsum("ij,ij->j", standard, standard) / (len(returns) - 1))
    standard /= deviations
    if method == "factors":
        variances, loadings = principal_axes(standard, min(components, *(size - 1 for size in standard.shape)))
        exposures = loadings * np.sqrt(variances * (1 - _LEAST_OWN_SHARE))
        correlation = exposures @ exposures.T
    else:
        correlation = standard.T @ standard
        kept = 1 - max(shrinkage(standard, correlation), _LEAST_OWN_SHARE) if method == "shrinkage" else 1
        correlation *= kept / (len(returns) - 1)
    np.fill_diagonal(correlation, 1)
    correlation *= np.outer(deviations, deviations)
    return correlation


def shrinkage(centred: Floats, products: Floats) -> float:
    """Ledoit and Wolf's weight on a multiple of the identity. `products` is `centred.T @ centred`."""
    rows, columns = centred.shape
    squares = np.einsum("ij,ij", products, products)
    noise = np.sum(np.einsum("ij,ij->i", centred, centred) ** 2) - squares / rows
    spread = squares - np.trace(products) ** 2 / columns
    return float(min(noise / spread, 1)) if spread > 0 else 1.0
