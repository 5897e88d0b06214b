"""Evidence of any statistic, restated so that every question about it is a question about means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.errors import InputError
from outsample.judging.evidence import Evidence

Floats = NDArray[np.float64]

ROUNDING = 1e-10
"""A difference below this share of the numbers compared is arithmetic, not evidence."""
_CVAR_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Scores:
    """Each entry's statistic and each key's share of its sampling error. Higher is better throughout."""

    keys: NDArray[Any]
    """The dates, groups or rows that are resampled whole; sorted and distinct."""
    counts: Floats
    """Units under each key."""
    by_seed: Mapping[str, Floats]
    level: Mapping[str, float]
    """What a seed earns on average, which for a Sharpe ratio is less than a blend of the seeds earns."""
    residuals: Mapping[str, Floats]
    """Seeds by keys; each row sums to zero."""
    unit_spread: Mapping[str, Floats]
    """The seed-averaged value of each unit, less its mean."""


def score(evidence: Evidence) -> Scores:
    """Sum up evidence by key. It must have at least one unit."""
    keys, position = _keys(evidence)
    counts = np.bincount(position).astype(np.float64)
    by_seed, residuals, unit_spread = {}, {}, {}
    for name in sorted(evidence.values):
        values = _linearise(checked_values(evidence, name), evidence)
        by_seed[name] = values.mean(axis=1)
        values = values - by_seed[name][:, None]
        residuals[name] = np.array([np.bincount(position, row) for row in values]) / len(position)
        unit_spread[name] = values.mean(axis=0)
    level = {name: float(seeds.mean()) for name, seeds in by_seed.items()}
    return Scores(keys, counts, by_seed, level, residuals, unit_spread)


def labels(evidence: Evidence) -> NDArray[Any]:
    """The key of each unit: its date, group or row."""
    if evidence.resample == "groups" and evidence.groups is None:
        raise ValueError("Evidence that resamples groups must give the group of each unit.")
    found = np.asarray(evidence.groups if evidence.resample == "groups" else evidence.units)
    return found.astype(str) if found.dtype == object else found


def _keys(evidence: Evidence) -> tuple[NDArray[Any], NDArray[np.intp]]:
    keys, position = np.unique(labels(evidence), return_inverse=True)
    if evidence.resample == "rows" and len(keys) < len(position):
        return np.arange(len(position)), np.arange(len(position))
    return keys, position


def checked_values(evidence: Evidence, name: str) -> Floats:
    """An entry's values, seeds by units, all finite."""
    values = np.atleast_2d(np.asarray(evidence.values[name], dtype=np.float64))
    if values.shape[1] != len(evidence.units):
        raise ValueError(f"{name!r} has {values.shape[1]} values a seed for {len(evidence.units)} units.")
    unusable = ~np.isfinite(values).all(axis=0)
    if unusable.any():
        raise InputError(
            f"The {evidence.metric} of {name!r} is missing or infinite at {evidence.units[unusable.argmax()]} "
            f"({unusable.sum():,} in all), so it cannot be judged. Check its predictions there, or leave it out."
        )
    return values


def _linearise(values: Floats, evidence: Evidence) -> Floats:
    """The statistic plus each unit's influence on it: values with the statistic's mean and sampling error."""
    sign = 1.0 if evidence.higher_is_better else -1.0
    if evidence.statistic == "sharpe":
        return sign * _sharpe_influence(values) * np.sqrt(evidence.periods_per_year)
    if evidence.statistic == "rms":
        root = np.sqrt(np.mean(values**2, axis=1, keepdims=True))
        return sign * (root + values**2 / np.where(root > 0, root, 1)) / 2
    if evidence.statistic == "cvar":
        # Rockafellar and Uryasev (2000): at the value at risk, the error in that threshold cancels to first order.
        at_risk = np.quantile(sign * values, _CVAR_SHARE, axis=1, keepdims=True, method="inverted_cdf")
        return at_risk + np.minimum(sign * values - at_risk, 0) / _CVAR_SHARE
    return sign * values


def _sharpe_influence(returns: Floats) -> Floats:
    """Returns that never vary, such as those of cash, have a Sharpe ratio of zero."""
    mean = returns.mean(axis=1, keepdims=True)
    deviation = returns.std(axis=1, ddof=int(returns.shape[1] > 1), keepdims=True)
    deviation = np.where(deviation > ROUNDING * np.abs(mean), deviation, np.inf)
    standard = (returns - mean) / deviation
    square = standard**2
    return standard + mean / deviation * (1 - (square - square.mean(axis=1, keepdims=True)) / 2)
