"""A timing study with its inputs read and its options resolved, checked before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from outsample.errors import InputError
from outsample.features.sets import Feature
from outsample.judging.ledger.fingerprint import fingerprint_panel
from outsample.judging.ledger.trials import Ledger
from outsample.models.catalog import MODELS
from outsample.models.penalised_logistic import PenalisedLogistic
from outsample.tasks.frame.windows import first_window
from outsample.tasks.lineup import Contender, Labels, line_up, names_of
from outsample.tasks.timing.market import Market
from outsample.tasks.timing.options import DEFAULTS, PRESETS, Frequency, TimingOptions
from outsample.tasks.timing.periods import MONTHS, frequency_of, period_ends
from outsample.tasks.timing.predictors import with_predictors
from outsample.tasks.timing.signals import features_of, first_ready

BASELINES = ("mean", "zero", "always_long")
LABEL = "target"

_FOR_RETURNS = {name: model for name, model in MODELS.items() if name != "lambdarank"}
_FOR_CLASSES = {
    **_FOR_RETURNS,
    "logistic": MODELS["linear"],
    **{
        name: replace(MODELS[name], classifier=PenalisedLogistic, params={"l1_ratio": share})
        for name, share in {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5}.items()
    },
}
_PAPER_YEARS = 20
_LASSO_TEST_RETURNS = 10


@dataclass(frozen=True, eq=False)
class Study:
    """Everything the pipeline reads."""

    options: TimingOptions
    market: Market
    frequency: Frequency
    features: tuple[Feature, ...]
    contenders: tuple[Contender, ...]
    ledger: Ledger
    assumed_lags: tuple[str, ...]

    @classmethod
    def of(cls, options: TimingOptions) -> Self:
        options = options.with_defaults(PRESETS.get(options.preset or "", {}))
        market = Market.read(options)
        _check_moves(market)
        frequency = options.frequency or frequency_of(market.panel)
        options = options.with_defaults({"frequency": frequency})
        ledger = Ledger(fingerprint_panel(market.panel), options)
        panel, assumed = with_predictors(market, options)
        # The paper's annual regressions alone go back to the years of averaged prices.
        early = options.preset == "welch_goyal" and frequency == "annual"
        first = market.goyal.first_exact if market.goyal and not early else 0
        stop = int(np.searchsorted(panel.dates, ledger.last_date(panel.dates[first:]), side="right"))
        market = replace(market, panel=panel).between(first, stop)
        usual = ("history", "predictors") if market.panel.characteristics else ("history",)
        options = options.with_defaults({"features": usual})
        features = features_of(options.features or (), market.panel)
        options = options.with_defaults(_defaults(options, market, frequency, features))
        start = ledger.first_scored(options.start, market.panel.dates[-1])
        options = options.model_copy(update={"seal": ledger.seal, "start": start})
        return cls(options, market, frequency, features, _contenders(options, frequency), ledger, tuple(assumed))

    @property
    def period(self) -> str:
        return DEFAULTS[self.frequency].period


def _check_moves(market: Market) -> None:
    panel = market.panel
    moves = np.diff(np.log(panel.close[:, 0].astype(float)))
    if len(moves) < 10:
        raise InputError(f"{panel.source.name} is too short: it has {len(panel.dates)} prices. Use a longer history.")
    if np.ptp(moves) < 1e-7:
        what = f"changes by the same {np.expm1(moves[0]):.3%} every period" if moves[0] else "is constant"
        raise InputError(f"{panel.source.name}: the price {what}, so there is nothing to forecast. Check the column.")


def _defaults(
    options: TimingOptions, market: Market, frequency: Frequency, features: Sequence[Feature]
) -> dict[str, Any]:
    usual, bars = DEFAULTS[frequency], period_ends(market.panel, frequency)
    usable = int(np.count_nonzero(bars >= first_ready(market.panel, features)))
    defaults = {
        "models": ("logistic" if options.classifies else "ols", "ridge", "lasso", "forest"),
        "metric": "log_loss" if options.classifies else "mse",
        # A long horizon is purged from the window, and again from the part of it that validates.
        "train": max(first_window(usual.train, usual.trade, usable), 4 * options.horizon),
        "trade": usual.trade,
    }
    if options.preset == "welch_goyal" and frequency in MONTHS:
        defaults["train"] = _PAPER_YEARS * 12 // MONTHS[frequency]
    walks = options.start or options.train or options.trade or options.open_seal or options.window == "rolling"
    if options.preset == "lasso50" and not walks:
        dates = market.panel.dates[bars]
        dates = dates if options.end is None else dates[dates <= np.datetime64(options.end)]
        if len(dates) > (held := (_LASSO_TEST_RETURNS + 1) * options.horizon + 1):
            defaults["split"] = dates[-held].astype("datetime64[D]").item()
    return defaults


def _contenders(options: TimingOptions, frequency: Frequency) -> tuple[Contender, ...]:
    models = [model for model in options.models or () if str(model).lower() not in BASELINES]
    if not models and not options.each_predictor:
        raise InputError("There is nothing to judge but the baselines, which always run. Name some --models.")
    if not options.classifies and "logistic" in names_of(models).values():
        raise InputError("logistic forecasts classes. Add --target sign or --target classes, or use ols.")
    leaf = {"min_samples_leaf": DEFAULTS[frequency].leaf}
    sizes: dict[str, dict[str, Any]] = {
        name: {"max_depth": 3, **leaf} for name in ("tree", "pruned_tree", "forest", "bagging")
    }
    labels = Labels(LABEL if options.classifies else None, LABEL)
    sizes["boosting"] = {"max_depth": 2, "learning_rate": 0.02, **leaf}
    catalog = _FOR_CLASSES if options.classifies else _FOR_RETURNS
    contenders = line_up(models, options.params, labels, sizes=sizes, taken=BASELINES, catalog=catalog)
    for each in contenders if options.classifies else ():
        estimator = each.entry.estimator
        if not each.entry.depends_on and not (is_classifier(estimator) or hasattr(estimator, "predict_proba")):
            raise InputError(
                f"Model {each.entry.name!r} forecasts a number, and --target {options.target} needs probabilities. "
                "Use logistic or a tree in its place, or --target return."
            )
        if not each.entry.depends_on and not hasattr(estimator, "predict_proba"):
            raise InputError(f"Model {each.entry.name!r} gives no probabilities. Give it `predict_proba`.")
    return tuple(contenders)
