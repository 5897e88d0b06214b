"""The named sets of features that `timing` adds, each as names and expressions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from outsample.data.panel import Panel
from outsample.errors import InputError
from outsample.features.sets import Feature, resolve
from outsample.tasks.timing.periods import frequency_of

_RETURN_BARS = {
    "intraday": (1, 5, 21, 63, 252),
    "daily": (1, 5, 21, 63, 252),
    "weekly": (1, 4, 13, 52),
    "monthly": (1, 3, 12),
    "quarterly": (1, 4),
    "annual": (1, 3),
}


def history(panel: Panel) -> dict[str, str]:
    """Returns over a bar up to a year, and the trend, drawdown and volatility where a year has enough bars."""
    windows = _RETURN_BARS[frequency_of(panel)]
    signals, year = {f"return_{bars}": f"pct_change(close, {bars})" for bars in windows}, windows[-1]
    if year >= 12:
        signals["trend"] = f"close / ts_mean(close, {year * 10 // 12}) - 1"
        signals["drawdown"] = f"close / ts_max(close, {year}) - 1"
        signals["volatility"] = f"ts_std(returns, {max(year // 12, 12)})"
    return signals


def signals50(panel: Panel) -> dict[str, str]:
    """Fifty common technical signals of daily closes."""
    months = (21, 63, 126, 252)
    families: dict[str, tuple[str, Sequence[Any]]] = {
        "return": ("pct_change(close, {0})", (1, 2, 3, 5, 10, 21, 42, 63, 126, 252)),
        "trend": ("close / ts_mean(close, {0}) - 1", (5, 10, 21, 50, 100, 200)),
        "volatility": ("ts_std(returns, {0})", (5, 10, *months)),
        "rsi": ("share(ts_sum(max(returns, 0), {0}), ts_sum(abs(returns), {0}))", (7, 14, 28, 63)),
        "drawdown": ("close / ts_max(close, {0}) - 1", months),
        "rebound": ("close / ts_min(close, {0}) - 1", months),
        "skew": ("ts_skew(returns, {0})", months),
        "up_days": ("ts_mean(returns > 0, {0})", (10, 21, 63, 126)),
        "crossover": ("ts_mean(close, {0}) / ts_mean(close, {1}) - 1", (5, 10, 21, 50)),
        "volatility_ratio": ("ts_std(returns, {0}) / ts_std(returns, {1})", (5, 10, 21, 63)),
    }
    return {
        f"{name}_{bars}": expression.format(bars, 4 * bars)
        for name, (expression, windows) in families.items()
        for bars in windows
    }


def features_of(listed: Sequence[Any], panel: Panel) -> tuple[Feature, ...]:
    return resolve(list(_expanded(listed, panel)), panel)


def first_ready(panel: Panel, features: Sequence[Feature]) -> int:
    """The bar on which every window is full and the first outside predictor, if there are any, has a value."""
    grids = [panel.characteristics[each.name] for each in features if each.name in panel.characteristics]
    arrives = min((int(np.append(np.isfinite(grid), True).argmax()) for grid in grids), default=0)
    return max(arrives, *(each.lookback for each in features))


def _expanded(listed: Sequence[Any], panel: Panel) -> Iterator[Any]:
    for item in listed:
        if item == "predictors":
            if not panel.characteristics:
                raise InputError(
                    f"{panel.source.name} comes with no predictors. Add a file of them with --predictors, or choose "
                    "other --features."
                )
            yield "characteristics"
        elif item in ("history", "signals50"):
            signals = (history if item == "history" else signals50)(panel)
            yield {f"own_{name}" if name in panel.characteristics else name: text for name, text in signals.items()}
        else:
            yield item
