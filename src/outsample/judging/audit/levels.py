"""Whether a feature or a signal reads the level of an adjusted price, which later splits and dividends have set."""

from collections.abc import Sequence

import numpy as np

from outsample.data.panel import Grid, Mask, Panel
from outsample.features.compute import feature_matrix
from outsample.features.sets import Feature
from outsample.judging.audit.changes import Values, changed
from outsample.judging.audit.panels import rescaled, window
from outsample.problem.ranking import rank_ic

NAME = "Price levels"

_TOLERANCE = 1e-3
_MOVED_SHARE = 0.005
"""A logarithm rounds differently at another level, which can break a few ties."""
_MOST_VALUES = 10_000_000
_SAME_ORDER = 0.9


def levels_are_safe(panel: Panel) -> bool:
    """Whether the only prices are those of the day."""
    return panel.as_traded and panel.quoted_close is None


def level_fault(name: str, before: Values, after: Values, assets: np.ndarray) -> str | None:
    """The evidence against a feature, from its values on the same cells of a panel and of its rescaled twin."""
    moved = changed(before, after, _TOLERANCE)
    if not moved.any():
        return None
    own = np.bincount(assets)
    throughout = (own >= 20) & (np.bincount(assets, moved) > own / 2)
    share = moved.sum() / np.count_nonzero(moved | ~np.isnan(before))
    if share <= _MOVED_SHARE and not throughout.any():
        return None
    return (
        f"Feature {name!r} depends on the level of an adjusted price or volume, which holds later splits: {share:.1%} "
        "of its values moved when each ticker's prices were multiplied, and its volume divided, by a constant. "
        "Use a ratio of prices, or dollar volume."
    )


def expression_levels(
    panel: Panel, features: Sequence[Feature], rows: Mask, dates: slice, jobs: int | None
) -> dict[str, str | None]:
    """Each expression's fault, judged on the `rows` of some `dates`."""
    start = max(dates.start - max(each.lookback for each in features), 0)
    part, rows = window(panel, slice(start, dates.stop)), rows[start : dates.stop].copy()
    rows[: dates.start - start] = False
    twin, assets = rescaled(part), np.nonzero(rows)[1]
    faults, step = {}, max(_MOST_VALUES // max(len(assets), 1), 1)
    for at in range(0, len(features), step):
        some = features[at : at + step]
        before, after = (feature_matrix(each, some, rows, jobs=jobs) for each in (part, twin))
        moving = (before.view(np.uint32) != after.view(np.uint32)).any(axis=0)
        for each, old, new, moves in zip(some, before.T, after.T, moving, strict=True):
            faults[each.name] = level_fault(each.name, old, new, assets) if moves else None
    return faults


def signal_level(name: str, signal: Grid, close: Grid) -> str | None:
    """A signal cannot be computed again, but it can be seen to follow the adjusted close."""
    correlations = rank_ic(signal, close)
    correlations = correlations[np.count_nonzero(~np.isnan(signal + close), axis=1) >= 10]
    if not len(correlations) or abs(mean := correlations.mean()) < _SAME_ORDER:
        return None
    return (
        f"Signal {name!r} ranks names by the level of their adjusted price (rank correlation {mean:+.2f}), which "
        "holds later splits."
    )
