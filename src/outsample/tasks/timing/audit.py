"""The leak audit that every timing study gets."""

import warnings

import numpy as np
import polars as pl

from outsample.data.panel import Grid
from outsample.judging.audit.checks import Audit, Check, outcomes
from outsample.judging.audit.functions import FunctionAudit
from outsample.judging.audit.models import later_rows
from outsample.tasks.timing.forecasts import ALL, Forecasts
from outsample.tasks.timing.pose import Posed, on_bars
from outsample.tasks.timing.scoring import Scored
from outsample.tasks.timing.study import BASELINES, Study

_MOST_CORRELATION = {"intraday": 0.5, "daily": 0.5, "weekly": 0.6}
_MOST_WHEN_SLOW = 0.7
"""Far beyond any published predictor, and short of the 0.87 that the bare sign of the return would have."""
_STANDARD_ERRORS = 2


def audit(study: Study, posed: Posed, forecasts: Forecasts, scored: Scored) -> Audit:
    panel, horizon = study.market.panel, study.options.horizon
    models = [name for name in forecasts.outputs if name not in BASELINES]
    together = tuple(name for name in models if name not in forecasts.alone or name == ALL)
    limit = _MOST_CORRELATION.get(study.frequency, _MOST_WHEN_SLOW)
    closes = panel.close[posed.bars, 0]
    # A position that opens a bar later cannot earn the next bar's return, but an input that holds it still leaks.
    later = {
        "the return that it is to predict": (posed.returns, horizon),
        f"the next {study.period}'s return": (np.r_[closes[1:] / closes[:-1], np.nan], 1),
    }
    checks: list[Check] = []
    for name, values in zip(posed.features.names, posed.features.values.T, strict=True):
        for what, (returns, overlap) in later.items():
            if (found := _beyond(values, returns, overlap, limit)) is not None:
                detail = (
                    f"Feature {name!r} is too good to be true: its rank correlation with {what} is {found:+.2f}. "
                    "Check its dates and its publication lag."
                )
                checks.append(Check("Inputs as forecasts", "failed", detail, (*together, *[name] * (name in models))))
                break
    if not checks:
        passed = f"No feature's rank correlation with a later return is clearly beyond {limit}."
        checks.append(Check("Inputs as forecasts", "passed", passed, tuple(models)))

    def too_good(name: str) -> str | None:
        outputs = scored.outputs[name][0]
        lean = outputs[:, -1] - outputs[:, 0] if outputs.ndim == 2 else outputs
        found = _beyond(lean, posed.returns[scored.rows], horizon, limit)
        if found is None or found < 0:
            return None
        return f"The result of {name!r} is too good to be true: its rank correlation with the return is {found:.2f}."

    faults = {name: too_good(name) for name in models}
    checks += outcomes("Too good to be true", faults, f"No forecast's rank correlation is clearly beyond {limit}.")
    if functions := {each.name: each.definition for each in study.features if not isinstance(each.definition, str)}:
        checks += FunctionAudit(panel, functions, on_bars(panel, posed.bars)).cut_off(tuple(models))
    outsiders = [each.entry for each in study.contenders if not each.built_in and each.entry.name in models]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        checks += later_rows(posed.problem, posed.folds[0], outsiders)
    return Audit.of(checks, [each.entry for each in study.contenders if each.entry.name in models])


def _beyond(values: Grid, returns: Grid, overlap: int, limit: float) -> float | None:
    """The rank correlation, if it passes the limit by more than chance would."""
    known = np.isfinite(values) & np.isfinite(returns)
    independent = known.sum() / overlap - 3
    if independent < 1 or not (np.ptp(values[known]) and np.ptp(returns[known])):
        return None
    found = float(np.corrcoef([pl.Series(each[known]).rank().to_numpy() for each in (values, returns)])[0, 1])
    return found if abs(found) > np.tanh(np.arctanh(limit) + _STANDARD_ERRORS / np.sqrt(independent)) else None
