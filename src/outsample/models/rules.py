"""A tree as rules that a person can read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outsample.models import nodes
from outsample.models.binning import Bins


class Level(NamedTuple):
    """The name of a feature that is 1 where a column of categories has this value, and else 0."""

    column: str
    value: str


@dataclass(frozen=True)
class _Range:
    """The values of one feature that are still allowed: above `low`, up to `high`, and perhaps missing."""

    low: float = -np.inf
    high: float = np.inf
    missing: bool = True

    def describe(self, name: str, had_missing: bool) -> str:
        if self.low >= self.high:
            return f"{name} is missing"
        if self.low == -np.inf and self.high == np.inf:
            return f"{name} is not missing"
        # More digits only where four would show the two ends as equal.
        digits = 4 if f"{self.low:.4g}" != f"{self.high:.4g}" else 9
        low, high = (
            np.format_float_positional(end, digits, fractional=False, trim="-") for end in (self.low, self.high)
        )
        if self.low == -np.inf:
            text = f"{name} <= {high}"
        else:
            text = f"{name} > {low}" if self.high == np.inf else f"{low} < {name} <= {high}"
        return f"{text} or missing" if self.missing and had_missing else text


def conditions_by_leaf(
    tree: nodes.Nodes, bins: Bins, names: Sequence[str | Level], had_missing: NDArray[np.bool_]
) -> Iterator[tuple[int, list[str]]]:
    """Each leaf, left to right, with one condition for each feature tested on the way to it."""
    child, features, missing_left = nodes.children(tree), nodes.features(tree), nodes.missing_left(tree)
    thresholds = bins.edges[features, nodes.cuts(tree)]
    pending: list[tuple[int, dict[int, _Range]]] = [(0, {})]
    while pending:
        node, ranges = pending.pop()
        if child[node] == node:
            yield node, _conditions(ranges, names, had_missing)
            continue
        feature, threshold = features[node], float(thresholds[node])
        so_far = ranges.get(feature, _Range())
        left = replace(so_far, high=min(so_far.high, threshold), missing=so_far.missing and missing_left[node])
        right = replace(so_far, low=max(so_far.low, threshold), missing=so_far.missing and not missing_left[node])
        pending += [(child[node] + 1, ranges | {feature: right}), (child[node], ranges | {feature: left})]


def _conditions(ranges: dict[int, _Range], names: Sequence[str | Level], had_missing: NDArray[np.bool_]) -> list[str]:
    """Tests of one column's levels make one condition: it is this, or it is none of these."""
    said: dict[int | str, str] = {}
    for feature, allowed in ranges.items():
        name = names[feature]
        if isinstance(name, str):
            said[feature] = allowed.describe(name, had_missing[feature])
        elif allowed.low > -np.inf:
            said[name.column] = f"{name.column} is {name.value}"
        elif name.column in said:
            said[name.column] += f" or {name.value}"
        else:
            said[name.column] = f"{name.column} is not {name.value}"
    return list(said.values())
