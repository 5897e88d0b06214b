"""Every entry's out-of-sample forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from outsample.data.panel import Grid
from outsample.errors import InputError
from outsample.fitting.runner import Fitted, scored_rows
from outsample.models.linear import OLS
from outsample.tasks.frame.fitting import fit_entries
from outsample.tasks.timing.least_squares import refitted_forecasts, running_mean
from outsample.tasks.timing.options import DEFAULTS
from outsample.tasks.timing.pose import Posed
from outsample.tasks.timing.study import BASELINES, Study

ALL = "all"
"""The regression on every feature at once, which Welch and Goyal call the kitchen sink."""


@dataclass(frozen=True, eq=False)
class Forecasts:
    outputs: Mapping[str, Grid]
    """Seeds by test rows: a return, the chance of a rise, or the chances of sell, hold and buy."""
    fitted: Mapping[str, Fitted]
    """Of the entries that the runner fitted."""
    alone: Mapping[str, Grid]
    """Each feature's own regression, NaN where it has no forecast."""
    failed: Mapping[str, str]


def forecast(study: Study, posed: Posed) -> Forecasts:
    values, target, folds = posed.features.values, posed.target, posed.folds
    entries = [each.entry for each in study.contenders]
    parts = {part for entry in entries for part in entry.depends_on}
    exact = [entry.name for entry in entries if type(entry.estimator) is OLS and entry.name not in parts]
    outputs = {name: refitted_forecasts(values, target, folds)[None] for name in exact}
    fitted, failed = dict[str, Fitted](), dict[str, str]()
    if others := [entry for entry in entries if entry.name not in exact]:
        try:
            fitted = fit_entries(study.options, posed.problem, folds, others)
            failed = dict(fitted.failed)
        except InputError as error:
            if not (exact or study.options.each_predictor):
                raise
            failed = dict.fromkeys((entry.name for entry in others), str(error))
    for name, each in fitted.items():
        if np.isfinite(each.outputs).all():
            outputs[name] = each.outputs
        else:
            failed[name] = "Some of its forecasts are missing or infinite. Make it give a number for every row."
    outputs = {entry.name: outputs[entry.name] for entry in entries if entry.name in outputs}
    baselines = _baselines(posed)
    alone = _each_alone(study, posed) if study.options.each_predictor else {}
    outputs |= {name: np.where(np.isnan(each), baselines["mean"], each) for name, each in alone.items()}
    if not outputs:
        raise InputError(" ".join(f"Model {name!r}: {why}" for name, why in failed.items()))
    single = {name: each.astype(np.float32) for name, each in (outputs | baselines).items()}
    return Forecasts(single, {name: each for name, each in fitted.items() if name in outputs}, alone, failed)


def _baselines(posed: Posed) -> dict[str, Grid]:
    rows, classes = len(scored_rows(posed.folds)), len(posed.thresholds) + 1
    if classes <= 2:
        return {"mean": running_mean(posed.target, posed.folds)[None], "zero": np.full((1, rows), (classes - 1) / 2)}
    shares = running_mean(posed.target[:, None] == np.arange(classes), posed.folds)
    return {"mean": shares[None], "zero": np.full((1, rows, classes), 1 / classes)}


def _each_alone(study: Study, posed: Posed) -> dict[str, Grid]:
    values, names = posed.features.values, posed.features.names
    for name in {*names, ALL} & {*BASELINES, *(each.entry.name for each in study.contenders)} | {ALL} & {*names}:
        raise InputError(f"With --each-predictor, two entries would be called {name!r}. Rename the model or feature.")
    columns = {name: [at] for at, name in enumerate(names)}
    columns |= {ALL: list(range(len(names)))} if len(names) > 1 else {}
    # A predictor that begins late waits for as much history as the first forecast had.
    fewest = min(study.options.train or DEFAULTS[study.frequency].train, len(posed.folds[0].train))
    return {
        name: refitted_forecasts(values[:, at], posed.target, posed.folds, fewest_complete=fewest)
        for name, at in columns.items()
    }
