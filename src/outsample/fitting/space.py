"""The values that a parameter may take: a list of choices, or a range written `2..12` or `0.001..1 log`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.errors import InputError, unknown_name

MOST_CHOICES = 1000
_POINTS_ON_A_CURVE = 6
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*(log)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included: whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def at(self, share: float) -> float:
        """The value that share of the way along."""
        value = self.low * (self.high / self.low) ** share if self.log else self.low + (self.high - self.low) * share
        return round(value) if self.whole else float(min(max(float(f"{value:.4g}"), self.low), self.high))

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int if self.whole else int | float) and self.low <= value <= self.high


Dimension = Range | tuple[Any, ...]
Space = Mapping[str, Dimension]


def space_of(name: str, estimator: Any, written: Mapping[str, Any]) -> Space:
    """Read the values to try for each of an estimator's parameters, nested ones such as `step__C` included."""
    known = estimator.get_params()
    for parameter in written.keys() - known.keys():
        raise unknown_name(f"parameter of {name}", parameter, known)
    # A fixed order, since the search draws its values one parameter after another.
    return {parameter: _dimension(f"{name}.{parameter}", written[parameter]) for parameter in sorted(written)}


def points(dimension: Dimension) -> tuple[Any, ...]:
    """Every choice, or a few values spread over a range."""
    if not isinstance(dimension, Range):
        return dimension
    return tuple(dict.fromkeys(map(dimension.at, np.linspace(0, 1, _POINTS_ON_A_CURVE).tolist())))


def _dimension(where: str, written: Any) -> Dimension:
    if isinstance(written, list | tuple | range | np.ndarray):
        if not 0 < len(written) <= MOST_CHOICES:
            raise InputError(
                f"{where} has {len(written):,} values to try. Give from 1 to {MOST_CHOICES:,}, or a range."
            )
        return tuple(written.tolist() if isinstance(written, np.ndarray) else written)
    if not (found := isinstance(written, str) and _RANGE.fullmatch(written)):
        raise InputError(
            f"The values to try for {where} are {written!r}. "
            'Write a list such as [2, 4, 8], or a range such as "2..12" or "0.001..1 log".'
        )
    low, high = (int(end) if end.lstrip("+-").isdigit() else float(end) for end in found.group(1, 2))
    if not -math.inf < low < high < math.inf:
        raise InputError(f"The range for {where}, {written!r}, must rise. Write the lower end first.")
    if found[3] and low <= 0:
        raise InputError(f"The range for {where}, {written!r}, is on a log scale. Start it above zero.")
    return Range(low, high, bool(found[3]))
