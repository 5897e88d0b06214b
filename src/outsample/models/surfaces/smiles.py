"""Quotes made ready to fit: the clock that variance runs on, each mid's noise, and stepping stones across wide gaps."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import median_filter
from scipy.optimize import isotonic_regression

from outsample.models.inputs import Floats

FEATURES = ("log_strike", "years", "trading_years")
QUOTE_COLUMNS = (*FEATURES, "half_spread")
"""The half spread, in volatility, weighs a quote in training. No prediction reads it."""

Slices = NDArray[np.intp]

_LEAST_NOISE = 0.001
_FEWEST_TO_SPOT_STALE = 9
_FEWEST_TO_TELL_WEEKENDS = 8
_SESSION_SHARES = np.arange(10) / 10
_WIDEST_GAP = 0.025
"""Between two expiries' deviations at the forward."""
_MOST_STONES, _POINTS_A_STONE, _STONE_DOUBT = 8, 30, 2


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
        found = np.log([np.interp(0, *smile) for smile in zip(strikes, deviations, strict=True)])
        # An expiry quoted only in a wing says little of its middle, so it takes that from its neighbours.
        nearest = np.minimum.reduceat(np.abs(self.log_strike) / self.deviation, self.starts)
        sound, every = np.flatnonzero(nearest <= max(nearest.min(), 1)), np.arange(len(found))
        return np.exp(np.interp(every, sound, isotonic_regression(found[sound]).x) + 1e-3 * every)

    @classmethod
    def of(cls, table: Floats, volatility: Floats, share: float) -> tuple[Floats, Self]:
        """The time of each smile, and the smiles: the quoted ones, with more between those that are far apart."""
        order = np.lexsort((table[:, 0], table[:, 1]))
        table, volatility = table[order], volatility[order]
        times, at = np.unique(variance_time(table, share), return_inverse=True)
        ends, root = np.flatnonzero(np.diff(at)) + 1, np.sqrt(table[:, 1])
        noise = np.concatenate(list(map(_noise, np.split(volatility, ends), np.split(table[:, 3], ends))))
        quoted = np.column_stack([table[:, 0], volatility * root, noise * root])
        level, parts = cls(at, *quoted.T).at_the_money, np.split(quoted, ends)
        smiles = dict(zip(times, parts, strict=True))
        for gap in range(len(times) - 1):
            pair = slice(gap, gap + 2)
            smiles |= _stones(times[pair], level[pair], parts[pair])
        rising = [smiles[time] for time in sorted(smiles)]
        at = np.repeat(np.arange(len(rising)), list(map(len, rising)))
        return np.array(sorted(smiles)), cls(at, *np.concatenate(rising).T)


def _stones(times: Floats, levels: Floats, smiles: list[Floats]) -> dict[float, Floats]:
    """Smiles whose total variance runs straight from one expiry to the next, at a fixed number of deviations out.

    That is accurate over any gap but may hold arbitrage, which fitting them removes. The rule that joins fitted smiles
    is the other way about: never any arbitrage, and accurate only over short gaps.
    """
    count = min(int((levels[1] - levels[0]) / _WIDEST_GAP), _MOST_STONES)
    distances = [smile[:, 0] / level for smile, level in zip(smiles, levels, strict=True)]
    low, high = max(each[0] for each in distances), min(each[-1] for each in distances)
    if not count or high - low < 1:
        return {}
    points = np.sinh(np.linspace(np.arcsinh(low), np.arcsinh(high), _POINTS_A_STONE))
    early, late = (
        PchipInterpolator(each, smile[:, 1:] ** 2)(points) for each, smile in zip(distances, smiles, strict=True)
    )
    stones = {}
    for level in np.linspace(levels[0], levels[1], count + 2)[1:-1]:
        elapsed = (level**2 - levels[0] ** 2) / (levels[1] ** 2 - levels[0] ** 2)
        blended = np.sqrt(early + elapsed * (late - early)) * [1, _STONE_DOUBT]
        stones[times[0] + elapsed * (times[1] - times[0])] = np.column_stack([points * level, blended])
    return stones
