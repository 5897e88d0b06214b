"""The table of Welch and Goyal (2008): each predictor over its own history, against the mean of that history."""

from typing import Any

import numpy as np

from outsample.data.panel import Grid
from outsample.judging.statistics import clark_west
from outsample.tasks.timing.forecasts import ALL, Forecasts
from outsample.tasks.timing.least_squares import running_mean
from outsample.tasks.timing.pose import Posed
from outsample.tasks.timing.scoring import Scored

LATE_YEAR = 1965
"""The paper's second test period begins with this year's returns."""


def predictor_table(posed: Posed, forecasts: Forecasts, scored: Scored) -> dict[str, dict[str, Any]]:
    """By predictor. Years are those in which the forecast returns end."""
    values, horizon, table = posed.features.values, scored.study.options.horizon, {}
    years = posed.trades.known_at(horizon)[scored.rows].astype("datetime64[Y]").astype(int) + 1970
    for name, alone in forecasts.alone.items():
        inputs = values if name == ALL else values[:, [posed.features.names.index(name)]]
        target = np.where(np.isfinite(inputs).all(axis=1), posed.target, np.nan)
        model, mean = alone[: len(years)], running_mean(target, posed.folds)[: len(years)]
        made = np.isfinite(model)
        if made.sum() < 2:
            continue
        known = np.isfinite(target) & (np.arange(len(target)) <= scored.rows[-1])
        in_sample, slopes = _in_sample(inputs[known].astype(float), target[known])
        row: dict[str, Any] = {"first_year": int(years[made][0]), "forecasts": int(made.sum())}
        row["r2_in_sample_adjusted"] = _adjusted(in_sample, int(known.sum()), slopes)
        late = made & (years >= LATE_YEAR)
        for suffix, rows in {"": made, **({f"_from_{LATE_YEAR}": late} if late.any() else {})}.items():
            outcome = scored.target[rows]
            plain = float(1 - np.sum((outcome - model[rows]) ** 2) / np.sum((outcome - mean[rows]) ** 2))
            row |= {f"r2_oos{suffix}": plain, f"r2_oos_adjusted{suffix}": _adjusted(plain, len(outcome), slopes)}
        table[name] = row | {"clark_west_p": clark_west(scored.target[made], model[made], mean[made], horizon).p_value}
    return table


def _in_sample(inputs: Grid, target: Grid) -> tuple[float, int]:
    """R² and the number of slopes that are not collinear."""
    centred, spread = target - target.mean(), inputs.std(axis=0)
    design = (inputs - inputs.mean(axis=0)) / np.where(spread > 0, spread, 1)
    slopes, _, rank, _ = np.linalg.lstsq(design, centred, rcond=1e-6)
    return float(1 - np.sum((centred - design @ slopes) ** 2) / np.sum(centred**2)), int(rank)


def _adjusted(r2: float, count: int, slopes: int) -> Any:
    return 1 - (1 - r2) * (count - 1) / (count - 1 - slopes) if count > slopes + 1 else None
