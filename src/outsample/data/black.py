"""Black's formula and its inverse, for a forward of 1 and no discounting.

`log_strike` is log(strike / forward), and `deviation` is the volatility times the square root of the time left.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import erfcx, ndtr, ndtri

Floats = NDArray[np.float64]
Numbers = Floats | float

_ROOT_TWO, _ROOT_TWO_PI = np.sqrt(2), np.sqrt(2 * np.pi)
_MOST_STEPS = 40


def _d1(log_strike: Numbers, deviation: Numbers) -> Floats:
    return np.divide(deviation, 2) - np.divide(log_strike, deviation)


def price(log_strike: Numbers, deviation: Numbers, sign: Numbers) -> Floats:
    """Of a call where `sign` is 1, and of a put where it is -1."""
    d1 = _d1(log_strike, deviation)
    return sign * (ndtr(sign * d1) - np.exp(log_strike) * ndtr(sign * (d1 - deviation)))


def outside_sign(log_strike: Numbers) -> Floats:
    """The side that is out of the money, whose price is all time value and so keeps its digits."""
    return np.where(np.less(log_strike, 0), -1.0, 1.0)


def time_value(log_strike: Numbers, deviation: Numbers) -> Floats:
    return price(log_strike, deviation, outside_sign(log_strike))


def delta(log_strike: Numbers, deviation: Numbers, sign: Numbers) -> Floats:
    return sign * ndtr(sign * _d1(log_strike, deviation))


def vega(log_strike: Numbers, deviation: Numbers) -> Floats:
    """The change in price for a unit of deviation. Divided by the deviation, it is gamma."""
    return np.exp(-(_d1(log_strike, deviation) ** 2) / 2) / _ROOT_TWO_PI


def implied_deviation(log_strike: ArrayLike, value: ArrayLike) -> Floats:
    """The deviation at which `time_value` is `value`; NaN where there is none.

    The log of the price is concave in the deviation, so Newton's method climbs to the root from any point below it.
    """
    log_strike, value = np.broadcast_arrays(np.asarray(log_strike, float), np.asarray(value, float))
    # A put is worth its strike times the call at the mirrored strike.
    call = value * np.exp(np.maximum(-log_strike, 0))
    solvable = (call > np.finfo(float).tiny) & (call < 1) & np.isfinite(log_strike)
    k, call = np.abs(log_strike[solvable]), call[solvable]
    d1 = ndtri(call * ((call + np.exp(k)) / (2 * call + np.expm1(k))))
    root = np.sqrt(d1**2 + 2 * k)
    deviation = np.maximum(np.where(d1 < 0, 2 * k / np.maximum(root - d1, 1e-300), d1 + root), call * _ROOT_TWO_PI)
    goal, moving = np.log(call), np.arange(len(k))
    for _ in range(_MOST_STEPS):
        now = deviation[moving]
        d1 = _d1(k[moving], now)
        # With the Gaussian factored out, nothing underflows however far away the strike is.
        scaled = np.maximum(erfcx(-d1 / _ROOT_TWO) - erfcx((now - d1) / _ROOT_TWO), 1e-300) / 2
        step = (goal[moving] + d1**2 / 2 - np.log(scaled)) * scaled * _ROOT_TWO_PI
        deviation[moving] += np.maximum(step, 0)
        moving = moving[step > 1e-9 * now]
        if not len(moving):
            break
    found = np.full(value.shape, np.nan)
    found[solvable] = deviation
    return found
