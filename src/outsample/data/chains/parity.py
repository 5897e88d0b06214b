"""Each expiry's forward and discount factor from put-call parity: call - put = discount * (forward - strike)."""

from typing import NamedTuple

import numpy as np
import polars as pl

from outsample.data.black import Floats

_FEWEST_PAIRS = 4
_RATE_DOUBT = 0.01
"""How far one expiry's rate is expected to lie from the chain's."""
_RATES = (-0.05, 1.0)
_REWEIGHTINGS = 4


class _Pairs(NamedTuple):
    """One expiry's strikes with both a call and a put, nearest the money first."""

    years: float
    strike: Floats
    gap: Floats
    noise: Floats
    distance: Floats
    """From the forward, in standard deviations of the price at expiry."""


def parity(quotes: pl.DataFrame, *, american: bool = False, rate: float | None = None) -> pl.DataFrame:
    """`years`, `forward`, `rate` and the fitted `slope` of each expiry that has a call and a put at one strike.

    A week's discounting is smaller than a spread, so each rate is drawn towards the chain's as far as it is in doubt.
    `quotes` has `years`, `strike`, `sign`, `bid` and `ask`.
    """
    sides = quotes.select(
        "years", "strike", "sign", mid=(pl.col("bid") + pl.col("ask")) / 2, spread=pl.col("ask") - pl.col("bid")
    )
    joined = sides.filter(sign=1).join(sides.filter(sign=-1), on=["years", "strike"]).sort("years", "strike")
    values = joined.select("years", "strike", "mid", "mid_right", "spread", "spread_right").to_numpy()
    parts = np.split(values, np.flatnonzero(np.diff(values[:, 0])) + 1) if len(values) else []
    expiries = [_pairs(part) for part in parts]
    years = np.array([each.years for each in expiries])
    slopes, variances = np.array([_slope(each, american) for each in expiries]).reshape(-1, 2).T
    rates = np.full(len(years), rate) if rate is not None else _rates(years, slopes, variances, american)
    forwards = [_forward(each, np.exp(-own * each.years)) for each, own in zip(expiries, rates, strict=True)]
    found = {"years": years, "forward": forwards, "rate": rates, "slope": slopes}
    return pl.DataFrame(found, dict.fromkeys(found, pl.Float64), nan_to_null=True).filter(pl.col("forward") > 0)


def _pairs(values: Floats) -> _Pairs:
    years, strike, call, put, call_spread, put_spread = values.T
    gap = call - put
    central = np.argsort(np.abs(gap), kind="stable")[:3]
    forward, straddle = np.median((strike + gap)[central]), np.median((call + put)[central])
    distance = (strike - forward) / straddle * np.sqrt(2 / np.pi)
    order = np.argsort(np.abs(distance), kind="stable")
    noise = np.hypot(call_spread, put_spread) / 2 + 1e-3 * straddle
    return _Pairs(years[0], strike[order], gap[order], noise[order], distance[order])


def _discounted(errors: Floats) -> Floats:
    """Cauchy's weights, under which a stale quote counts for next to nothing."""
    scale = max(float(np.median(np.abs(errors))), 0.01)
    return 1 / (1 + (errors / (3 * scale)) ** 2)


def _rates(years: Floats, slopes: Floats, variances: Floats, american: bool) -> Floats:
    falling = slopes < 0
    if not falling.any():
        return np.zeros(len(years))
    own = -np.log(np.where(falling, -slopes, 1)) / years
    precision = np.where(falling, (slopes * years) ** 2 / variances, 0)
    order = np.argsort(own)
    common = own[order[np.searchsorted(np.cumsum(precision[order]), precision.sum() / 2)]]
    blended = (own * precision + common / _RATE_DOUBT**2) / (precision + 1 / _RATE_DOUBT**2)
    return np.clip(blended, 0 if american else _RATES[0], _RATES[1])


def _slope(pairs: _Pairs, american: bool) -> tuple[float, float]:
    """Of call less put against the strike, with its variance."""
    # An American put in the money carries a premium for early exercise, which would pass for a negative rate.
    kept = (pairs.distance > -2) & (pairs.distance < (0 if american else 2))
    if kept.sum() < _FEWEST_PAIRS:
        kept = np.arange(len(kept)) < _FEWEST_PAIRS
    strike, gap, noise = pairs.strike[kept], pairs.gap[kept], pairs.noise[kept]
    if len(strike) < 2:
        return np.nan, np.nan
    order, half = np.argsort(strike), len(strike) // 2
    low, high = order[:half], order[-half:]
    slope = np.median((gap[high] - gap[low]) / (strike[high] - strike[low]))
    errors = gap - slope * strike - np.median(gap - slope * strike)
    for _ in range(_REWEIGHTINGS):
        weights = _discounted(errors / noise) / noise**2
        across, above = (each - each @ weights / weights.sum() for each in (strike, gap))
        spread = weights @ across**2
        slope = weights @ (across * above) / spread
        errors = above - slope * across
    # Neighbouring quotes come from one dealer's model and err together, so a good fit is not trusted in full.
    variance = max(float(np.mean(weights * errors**2)), 0.01 if len(strike) > 2 else 1) * len(strike) / spread
    return slope, variance


def _forward(pairs: _Pairs, discount: float) -> float:
    near = max(int(np.sum(np.abs(pairs.distance) < 0.25)), _FEWEST_PAIRS)
    implied, noise = (pairs.strike + pairs.gap / discount)[:near], pairs.noise[:near]
    weights = _discounted((implied - np.median(implied)) / noise) / noise**2
    return float(implied @ weights / weights.sum())
