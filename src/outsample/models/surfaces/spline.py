"""Cubic splines through option prices, all expiries at once, under the constraints that rule out static arbitrage.

A cubic spline is convex exactly when its B-spline coefficients are, and of two splines on the same knots the one with
the larger coefficients is the larger everywhere. So linear constraints on coefficients hold at every strike.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from outsample.data import black
from outsample.models.inputs import Floats
from outsample.models.surfaces.quadratic import constrained_least_squares
from outsample.models.surfaces.slices import SlicedSurface
from outsample.models.surfaces.smiles import Slices, Smiles

_WING_DOUBT = 0.25
"""The relative error expected of a deviation that is carried on beyond an expiry's last quote."""
_LEAST_PRICE = 1e-8
_FINEST_BEND = 0.04


class Spline(SlicedSurface):
    """`smoothing` weighs the bending of each density against errors in half spreads; `knots` spans all strikes."""

    knots_: Floats

    def __init__(self, smoothing: float = 0.03, knots: int = 100) -> None:
        self.smoothing, self.knots = smoothing, knots

    def _fit_smiles(self, smiles: Smiles) -> None:
        smoothing, level = self._number("smoothing", positive=True), smiles.at_the_money
        if self._whole("knots", 10) > 300:
            raise self._refuse("knots", "at most 300")
        self.knots_ = _knots(smiles.log_strike, level, self.knots)
        sites = _sites(self.knots_)
        count, bends = len(level), _differences(self.knots_, 2)
        # The unknowns are time values. The first is that of a zero strike, and from the last three on it is nothing.
        free = sparse.kron(sparse.eye_array(count), sparse.eye_array(len(sites), format="csr")[:, 1:-3], format="csr")
        kink = _payoff_bends(bends, sites)
        points = _with_wings(smiles, np.log(sites[1:-3]), level)
        fits, prices = _equations(points, self.knots_, count)
        roughness = [_roughness(self.knots_, each) * np.sqrt(smoothing) for each in level]
        design = sparse.vstack([fits, sparse.block_diag([each @ bends for each in roughness])], format="csr") @ free
        target = np.concatenate([prices, *(-each @ kink for each in roughness)])
        convex = sparse.kron(sparse.eye_array(count), bends[:-1], format="csr") @ free
        rising = sparse.eye_array(free.shape[1]) - sparse.eye_array(free.shape[1], k=4 - len(sites))
        least = np.concatenate([np.tile(-kink[:-1], count), np.zeros(free.shape[1])])
        limits = sparse.vstack([convex, rising], format="csr")
        solved = constrained_least_squares(design, target, limits, least, _start(sites, level))
        self.coefficients_ = (free @ solved).reshape(count, -1)

    def _price(self, at: Slices, strike: Floats, sign: Floats) -> Floats:
        overshoot = np.maximum(strike - self.knots_[-1], 0) * (sign < 0)
        return self._value(at, strike, sign, 0) + overshoot

    def _slope(self, at: Slices, strike: Floats, sign: Floats) -> Floats:
        return self._value(at, strike, sign, 1)

    def _value(self, at: Slices, strike: Floats, sign: Floats, order: int) -> Floats:
        sites = _sites(self.knots_)
        payoffs = np.maximum([sites - 1, 1 - sites], 0)
        both = BSpline(self.knots_, (self.coefficients_ + payoffs[:, None]).reshape(-1, len(sites)).T, 3)
        breaks = self.knots_[3:-3]
        strike = np.minimum(strike, breaks[-1])
        piece = np.minimum(np.searchsorted(breaks, strike, "right"), len(breaks) - 1) - 1
        # Taylor's series about the end nearer the wing, where the price is smallest and would otherwise be lost.
        end = piece + (sign > 0)
        offset, curve = strike - breaks[end], at + (sign > 0) * len(self.times_)
        value = both(breaks[:-1], 3)[piece, curve]
        for derivative in range(2, order - 1, -1):
            value = both(breaks, derivative)[end, curve] + value * offset / (derivative - order + 1)
        return value


def _knots(log_strike: Floats, level: Floats, count: int) -> Floats:
    """Close together at the forward, where the first expiry bends most, and wider apart in step with the distance."""
    unit = 2 * level[0]
    low, high = np.array([min(log_strike.min() - 0.5, -4 * level[-1]), max(log_strike.max() + 1, 6 * level[-1])])
    inner = np.exp(unit * np.sinh(np.linspace(np.arcsinh(low / unit), np.arcsinh(high / unit), count)))
    return np.concatenate([np.zeros(4), inner, np.full(3, inner[-1])])


def _sites(knots: Floats) -> Floats:
    """Greville's abscissae: the coefficients of the straight line y = x."""
    return (knots[1:-3] + knots[2:-2] + knots[3:-1]) / 3


def _differences(knots: Floats, order: int) -> sparse.csr_array:
    """From a cubic spline's coefficients to those of its derivative of this order."""
    matrix = sparse.eye_array(len(knots) - 4, format="csr")
    for done in range(order):
        inner = knots[done + 1 : len(knots) - done - 1]
        degree = 3 - done
        matrix = (matrix[1:] - matrix[:-1]) * (degree / (inner[degree:] - inner[:-degree]))[:, None]
        matrix = matrix.tocsr()
    return matrix


def _payoff_bends(bends: sparse.csr_array, sites: Floats) -> Floats:
    """Each side from the payoff that is zero there, so that away from the forward the result is exactly zero."""
    return np.where(sites[1:-1] < 1, bends @ np.maximum(sites - 1, 0), bends @ np.maximum(1 - sites, 0))


def _with_wings(smiles: Smiles, log_sites: Floats, level: Floats) -> Smiles:
    """Adds faint quotes beyond the real ones, where total variance runs on straight, as it must in the end."""
    parts: list[Any] = [smiles]
    earlier, ends = np.zeros(len(log_sites)), smiles.starts[1:]
    for at, (k, variance) in enumerate(
        zip(np.split(smiles.log_strike, ends), np.split(smiles.deviation**2, ends), strict=True)
    ):
        line, outside = np.interp(log_sites, k, variance), np.zeros(len(log_sites), bool)
        for edge, side in ((0, -1), (-1, 1)):
            apart = np.copysign(max(abs(k[edge]), level[at]), side * k[edge])
            slope, further = min((variance[edge] - level[at] ** 2) / apart, 1), side * (log_sites - k[edge])
            wing = np.maximum(variance[edge] + slope * further, min(variance[edge], level[at] ** 2))
            line, outside = np.where(further > 0, wing, line), outside | (further > level[at] / 4)
        # A guess below an earlier expiry would drag that one's real quotes down with it.
        earlier = np.maximum(earlier, line)
        deviation = np.sqrt(earlier[outside])
        parts.append((np.full(len(deviation), at), log_sites[outside], deviation, _WING_DOUBT * deviation))
    return Smiles(*map(np.concatenate, zip(*parts, strict=True)))


def _equations(points: Smiles, knots: Floats, count: int) -> tuple[sparse.csr_array, Floats]:
    """A row for each quote, scaled by vega so that its error is one of volatility, in units of its noise."""
    k, sites = points.log_strike, _sites(knots)
    basis = BSpline.design_matrix(np.exp(k), knots, 3)
    payoff = np.where(k < 0, basis @ np.maximum(sites - 1, 0), basis @ np.maximum(1 - sites, 0))
    weights = 1 / np.maximum(black.vega(k, points.deviation) * points.noise, _LEAST_PRICE)
    columns = basis.indices + np.repeat(points.slice * len(sites), 4)
    rows = sparse.csr_array((basis.data * np.repeat(weights, 4), columns, basis.indptr), (len(k), count * len(sites)))
    return rows, (black.time_value(k, points.deviation) - payoff) * weights


def _roughness(knots: Floats, level: float) -> sparse.csr_array:
    """From the density at the knots to its bending, in units of the expiry's own spread and dearer in the tails."""
    breaks = knots[3:-3]
    gaps = np.diff(breaks) / level
    slopes = sparse.diags_array([-level / gaps, level / gaps], offsets=[0, 1], shape=(len(gaps), len(breaks))).tocsr()
    widths = (gaps[1:] + gaps[:-1]) / 2
    tails = 1 + (np.log(breaks[1:-1]) / level) ** 2
    # Knots placed for the first expiry are so close for the last that its equations would be too stiff to solve.
    eased = np.minimum(widths / _FINEST_BEND, 1) ** 3.5
    return ((slopes[1:] - slopes[:-1]) * (tails * eased / np.sqrt(widths))[:, None]).tocsr()


def _start(sites: Floats, level: Floats) -> Floats:
    """Hyperbolas, which are strictly convex and ordered however far out one looks."""
    strike, width = sites[1:-2], (np.tanh(level / 2) ** 2)[:, None]
    value = 2 * width * strike / (np.sqrt((strike - 1) ** 2 + 4 * width * strike) + np.abs(strike - 1))
    return (value - value[:, -1:] * strike / strike[-1])[:, :-1].ravel()
