"""A check for static arbitrage that knows nothing of how a surface was made: it prices options on a grid."""

from typing import NamedTuple

import numpy as np

from outsample.data import black
from outsample.models.inputs import Floats

_ROUNDING = 4 * float(np.finfo(np.float32).eps)
"""Predictions are kept in single precision."""
_STRIKES, _STEPS_BETWEEN, _FEWEST_TIMES = 201, 3, 30


class Violations(NamedTuple):
    """Counts of grid points."""

    butterfly: int
    """A butterfly or a vertical spread has a negative price."""
    calendar: int
    """The later of two options at one moneyness is the cheaper."""


def count_violations(log_strikes: Floats, deviations: Floats) -> Violations:
    """`deviations` are times by strikes, both rising, and NaN where the surface is not to be checked."""
    k, strikes = log_strikes, np.exp(log_strikes)
    impossible = deviations <= 0
    deviations = np.where(impossible, np.nan, deviations)
    doubt = _ROUNDING * deviations * black.vega(k, deviations) + 1e-15
    gaps = np.diff(strikes)
    slope_doubt = (doubt[:, 1:] + doubt[:, :-1]) / gaps
    puts, calls = (np.diff(black.price(k, deviations, sign)) / gaps for sign in (-1.0, 1.0))
    # Each side is taken where it is out of the money, and so has no intrinsic value to swamp its digits.
    bends = np.where(k[1:-1] < 0, np.diff(puts), np.diff(calls))
    concave = bends < -(slope_doubt[:, 1:] + slope_doubt[:, :-1])
    backwards = np.where(k[1:] < 0, puts, -calls) < -slope_doubt
    falling = np.diff(deviations, axis=0) < -_ROUNDING * deviations[1:]
    return Violations(int(impossible.sum() + concave.sum() + backwards.sum()), int(falling.sum()))


def quoted_range(log_strike: Floats, time: Floats, at: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest log strike quoted at each time in `at`, or at any earlier expiry."""
    times, expiry = np.unique(time, return_inverse=True)
    low, high = np.full((2, len(times)), [[np.inf], [-np.inf]])
    np.minimum.at(low, expiry, log_strike)
    np.maximum.at(high, expiry, log_strike)
    return np.interp(at, times, np.minimum.accumulate(low)), np.interp(at, times, np.maximum.accumulate(high))


class Grid(NamedTuple):
    """Every expiry and times between them, by strikes that are densest at the forward."""

    log_strikes: Floats
    years: Floats
    trading_years: Floats
    inside: np.ndarray
    """Times by strikes: within the quoted range, where a model has had the chance to learn."""

    @classmethod
    def over(cls, log_strike: Floats, years: Floats, trading_years: Floats, deviation: Floats) -> "Grid":
        times, first = np.unique(years, return_index=True)
        steps = max(_STEPS_BETWEEN, _FEWEST_TIMES // len(times))
        places = np.arange((len(times) - 1) * steps + 1) / steps
        calendar, trading = (np.interp(places, np.arange(len(times)), each) for each in (times, trading_years[first]))
        unit = 2 * deviation.min()
        ends = np.arcsinh(np.array([log_strike.min(), log_strike.max()]) / unit)
        strikes = unit * np.sinh(np.linspace(ends[0], ends[1], _STRIKES))
        low, high = quoted_range(log_strike, years, calendar)
        return cls(strikes, calendar, trading, (strikes >= low[:, None]) & (strikes <= high[:, None]))

    @property
    def rows(self) -> Floats:
        """The inputs of a prediction at each point inside."""
        time, strike = np.nonzero(self.inside)
        return np.column_stack([self.log_strikes[strike], self.years[time], self.trading_years[time]])

    def violations(self, volatilities: Floats) -> Violations:
        """Of predictions at `rows`. A missing one is a violation too."""
        surface = np.full(self.inside.shape, np.nan)
        surface[self.inside] = np.nan_to_num(volatilities, nan=0, posinf=0)
        return count_violations(self.log_strikes, surface * np.sqrt(self.years)[:, None])
