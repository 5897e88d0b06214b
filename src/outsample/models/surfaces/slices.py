"""A surface made of one smile for each expiry, and joined in time so that no arbitrage comes in between them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import median_filter
from sklearn.base import RegressorMixin

from outsample.data import black
from outsample.models.inputs import Estimator, Floats

FEATURES = ("log_strike", "years", "trading_years")
QUOTE_COLUMNS = (*FEATURES, "half_spread")
"""The half spread, in volatility, weighs a quote in training. No prediction reads it."""

Slices = NDArray[np.intp]

_LEAST_NOISE = 0.001
_FEWEST_TO_SPOT_STALE = 9
_FEWEST_TO_TELL_WEEKENDS = 8
_SESSION_SHARES = np.arange(10) / 10
_HALVINGS = 42
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(48)


def _noise(volatility: Floats, half_spread: Floats) -> Floats:
    """The error expected of each mid of one smile. Even a locked quote is not exact, and a stale one is far from it."""
    noise = np.hypot(half_spread, _LEAST_NOISE)
    if len(volatility) < _FEWEST_TO_SPOT_STALE:
        return noise
    # Where a smile runs one way, each quote is the median of its neighbourhood.
    apart = np.abs(volatility - median_filter(volatility, 5, mode="nearest"))
    return np.where(apart > 4 * (noise + np.median(np.abs(np.diff(volatility)))), 10 * apart, noise)


def session_share(table: Floats, volatility: Floats) -> float:
    """How much of the variance accrues only while the market is open, judging by each expiry's neighbours.

    Weekends and nights show plainly where expiries are days apart. Unless they do, time is the calendar's.
    """
    order = np.lexsort((table[:, 0], table[:, 1]))
    years, first = np.unique(table[order, 1], return_index=True)
    if len(years) < _FEWEST_TO_TELL_WEEKENDS:
        return 0.0
    smiles = zip(np.split(table[order, 0], first[1:]), np.split(volatility[order], first[1:]), strict=True)
    variance = np.array([np.interp(0, *smile) for smile in smiles]) ** 2 * years
    times = years + _SESSION_SHARES[:, None] * (table[order[first], 2] - years)
    elapsed = (times[:, 1:-1] - times[:, :-2]) / (times[:, 2:] - times[:, :-2])
    misses = np.abs((variance[:-2] + elapsed * (variance[2:] - variance[:-2])) / variance[1:-1] - 1).sum(axis=1)
    return float(_SESSION_SHARES[misses.argmin()]) if misses.min() < 0.8 * misses[0] else 0.0


def variance_time(table: Floats, share: float) -> Floats:
    return table[:, 1] + share * (table[:, 2] - table[:, 1])


class Smiles(NamedTuple):
    """Quotes by expiry, then strike."""

    slice: Slices
    log_strike: Floats
    deviation: Floats
    noise: Floats
    """Of the deviation."""

    @property
    def starts(self) -> Slices:
        return np.flatnonzero(np.diff(self.slice, prepend=-1))

    @property
    def at_the_money(self) -> Floats:
        """Each expiry's deviation at the forward, made to rise with time as it must."""
        strikes, deviations = (np.split(each, self.starts[1:]) for each in (self.log_strike, self.deviation))
        found = np.maximum.accumulate([np.interp(0, *smile) for smile in zip(strikes, deviations, strict=True)])
        return found * 1.002 ** np.arange(len(found))


class SlicedSurface(RegressorMixin, Estimator, ABC):
    """A subclass fits smiles that are each convex in price and rise from one expiry to the next."""

    times_: Floats
    coefficients_: Floats
    """A row for each expiry."""

    @abstractmethod
    def _fit_smiles(self, smiles: Smiles) -> None: ...

    @abstractmethod
    def _price(self, at: Slices, strike: Floats, sign: Floats) -> Floats:
        """Of a call or a put, with the strike and the price as multiples of the forward."""

    @abstractmethod
    def _slope(self, at: Slices, strike: Floats, sign: Floats) -> Floats:
        """Of the price against the strike."""

    def _deviation(self, at: Slices, log_strike: Floats) -> Floats:
        return black.implied_deviation(log_strike, self._price(at, np.exp(log_strike), black.outside_sign(log_strike)))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`X` has `QUOTE_COLUMNS`, and `y` is the implied volatility."""
        table = np.column_stack([X, y])
        table = table[np.lexsort((table[:, 0], table[:, 1]))]
        log_strike, years, _, half_spread, volatility = table.T
        self.session_share_ = session_share(table, volatility)
        self.times_, at = np.unique(variance_time(table, self.session_share_), return_inverse=True)
        ends = np.flatnonzero(np.diff(at)) + 1
        noise = np.concatenate(list(map(_noise, np.split(volatility, ends), np.split(half_spread, ends))))
        self._fit_smiles(Smiles(at, log_strike, volatility * np.sqrt(years), noise * np.sqrt(years)))
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The implied volatility; NaN so far out that the surface puts no value at all on the option."""
        table = np.asarray(X, float)
        log_strike, years, time = table[:, 0], table[:, 1], variance_time(table, self.session_share_)
        last = len(self.times_) - 1
        later = np.searchsorted(self.times_, time)
        beyond = later > last
        between = ~beyond & (later > 0) & (time < self.times_[np.minimum(later, last)])
        own = ~beyond & ~between
        deviation = np.empty(len(time))
        # Shrinking a smile's total variance by one factor cannot make its density negative.
        deviation[own] = self._deviation(later[own], log_strike[own]) * np.sqrt(time[own] / self.times_[later[own]])
        for rows, prices in ((between, self._between), (beyond, self._beyond)):
            if rows.any():
                found = prices(np.exp(log_strike[rows]), time[rows], black.outside_sign(log_strike[rows]))
                deviation[rows] = black.implied_deviation(log_strike[rows], found)
        return deviation / np.sqrt(years)

    def _at_the_money(self) -> Floats:
        return self._deviation(np.arange(len(self.times_)), np.zeros(len(self.times_)))

    def _between(self, strike: Floats, time: Floats, sign: Floats) -> Floats:
        """Average the quantiles of the two expiries' distributions, which is to interpolate at a fixed delta.

        Calendar arbitrage is absent exactly when integrated quantiles are ordered, and averaging keeps that order.
        """
        after = np.searchsorted(self.times_, time)
        before, level = after - 1, self._at_the_money()
        elapsed = (time - self.times_[before]) / (self.times_[after] - self.times_[before])
        # The share at which the variance at the money grows in step with time.
        reached = np.sqrt(np.interp(time, self.times_, level**2))
        share = np.clip(elapsed * (level[before] + level[after]) / (level[before] + reached), 1e-6, 1 - 1e-6)
        part, step = np.full(len(strike), 0.5), 0.25
        for _ in range(_HALVINGS):
            early, late = strike * part / (1 - share), strike * (1 - part) / share
            part -= step * np.sign(self._slope(before, early, sign) - self._slope(after, late, sign))
            step /= 2
        return (1 - share) * self._price(before, early, sign) + share * self._price(after, late, sign)

    def _beyond(self, strike: Floats, time: Floats, sign: Floats) -> Floats:
        """The last expiry's distribution, spread further by an independent lognormal move at its own volatility."""
        further = self._at_the_money()[-1] * np.sqrt(time / self.times_[-1] - 1)
        moves = np.exp(np.outer(_NODES, further))
        moves /= _NODE_WEIGHTS @ moves / _NODE_WEIGHTS.sum()
        at = np.full(len(strike), len(self.times_) - 1)
        prices = np.array([move * self._price(at, strike / move, sign) for move in moves])
        return _NODE_WEIGHTS @ prices / _NODE_WEIGHTS.sum()

    def explain(self, feature_names: Sequence[str]) -> dict[str, Any]:
        """The whole fitted surface as plain lists, from which `restore` makes it again."""
        return {name[:-1]: np.asarray(value).tolist() for name, value in vars(self).items() if name.endswith("_")}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        surface = cls()
        vars(surface).update({f"{name}_": np.array(value, float) for name, value in state.items()})
        return surface
