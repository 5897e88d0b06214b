"""Gatheral's raw SVI smile for each expiry, fitted so that none has a negative density and no two cross.

With x = k - m, total variance is a + b (rho x + sqrt(x^2 + sigma^2)). It is held here as the level a, the slopes of the
left and right wings, b (1 - rho) and b (1 + rho), the centre m, and the width sigma.
"""

import numpy as np
from scipy.special import ndtr

from outsample.data import black
from outsample.models.inputs import Floats
from outsample.models.surfaces.slices import SlicedSurface
from outsample.models.surfaces.smiles import Slices, Smiles
from outsample.models.surfaces.svi_fitting import density_factor, fit_smiles, variance

_STEEPEST = 1.99
"""Lee's moment formula allows no wing a slope of 2."""
_STRONGEST_PULL = 1000
_FARTHEST = 12.0
_COARSE, _FINE = 64, 2001


class SVI(SlicedSurface):
    """Errors are weighed in half spreads. The constraints are penalties while fitting, and made exact afterwards."""

    def _fit_smiles(self, smiles: Smiles) -> None:
        level = smiles.at_the_money
        # Five parameters cannot follow both wings and the middle, and the middle is where the money is.
        weight = np.exp(-((smiles.log_strike / smiles.deviation) ** 2) / 4) / smiles.noise
        # However many and tight an expiry's quotes, they must not outweigh the penalties.
        pull = np.sqrt(np.bincount(smiles.slice, weight**2)) * level
        weight *= np.minimum(_STRONGEST_PULL / np.maximum(pull, 1), 1)[smiles.slice]
        bounds = np.append(smiles.starts, len(weight))
        found = fit_smiles(smiles.log_strike, smiles.deviation, weight, bounds, level, _grid(level[:, None], _COARSE))
        self.coefficients_ = _lifted(found, _grid(level[0], _FINE))

    def _deviation(self, at: Slices, log_strike: Floats) -> Floats:
        return np.sqrt(variance(self.coefficients_.T[:, at], log_strike)[0])

    def _price(self, at: Slices, strike: Floats, sign: Floats) -> Floats:
        return black.price(np.log(strike), self._deviation(at, np.log(strike)), sign)

    def _slope(self, at: Slices, strike: Floats, sign: Floats) -> Floats:
        k = np.log(strike)
        w, slope, _ = variance(self.coefficients_.T[:, at], k)
        deviation = np.sqrt(w)
        # Vega over the strike is vega at the mirrored strike.
        return black.vega(-k, deviation) * slope / (2 * deviation) - sign * ndtr(-sign * (k + w / 2) / deviation)


def _grid(unit: float | Floats, points: int) -> Floats:
    return unit * np.sinh(np.linspace(-1, 1, points) * np.arcsinh(_FARTHEST / unit))


def _lifted(smiles: Floats, grid: Floats) -> Floats:
    """Each smile raised by the little it takes to clear the one before and to have a positive density.

    Raising always succeeds in the end: g tends to 1 - slope^2 / 16 + bend / 2, which is positive.
    """
    floor, wings = np.zeros(len(grid)), np.zeros(2)
    for smile in smiles:
        middle = variance(smile, 0)[0]
        smile[1:3] = np.clip(smile[1:3], wings, _STEEPEST)
        smile[0] += middle - variance(smile, 0)[0]
        w = variance(smile, grid)[0]
        # A crossing far out in a wing is mended by a factor: a constant of that size would swamp the middle.
        wanted = np.max(floor / w) if w.min() > 0 else 1
        smile[:3] *= max(1, min(wanted, 1.1, _STEEPEST / (smile[1:3].max() + 1e-12)))
        w, slope, bend = variance(smile, grid)
        # The margins cover what lies between two points of the grid.
        lift, step = max(np.max(floor - w) + 1e-12, 0), 1e-4 * abs(w[len(w) // 2]) + 1e-12
        while density_factor(grid, w + lift, slope, bend).min() < 1e-3:
            lift, step = lift + step, step * 1.5
        smile[0] += lift
        floor, wings = (w + lift) * (1 + 1e-4), smile[1:3]
    return smiles
