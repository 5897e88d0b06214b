"""Models by name. A new model is one class and one line here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from outsample.models.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor
from outsample.models.forest import ForestClassifier, ForestRegressor
from outsample.models.linear import OLS, ElasticNet, Lasso, Logistic, Ridge
from outsample.models.tree import TreeClassifier, TreeRegressor


@dataclass(frozen=True)
class Model:
    """The estimator for classes, if there is one, the estimator for numbers, and the sizes that suit noisy data."""

    classifier: type | None
    regressor: type
    params: Mapping[str, Any] = field(default_factory=dict)
    binned: bool = False
    """Whether it can read a fold's shared bins in place of the numbers."""
    inputs: str = "features"
    """The input of the problem that it reads."""
    rehearsed: bool = True
    """Whether a trial fit on one column of numbers can check its parameters."""


_TREE = {"max_depth": 8, "min_samples_leaf": 500}
_FOREST = {"n_estimators": 60, "max_depth": 12, "min_samples_leaf": 200}

MODELS = {
    "linear": Model(Logistic, OLS),
    "tree": Model(TreeClassifier, TreeRegressor, _TREE, binned=True),
    "forest": Model(ForestClassifier, ForestRegressor, {**_FOREST, "max_features": "sqrt"}, binned=True),
    "boosting": Model(BoostingClassifier, BoostingRegressor, binned=True),
    "pruned_tree": Model(TreeClassifier, TreeRegressor, {**_TREE, "prune": True}, binned=True),
    "bagging": Model(ForestClassifier, ForestRegressor, {**_FOREST, "max_features": 1.0}, binned=True),
    "ols": Model(None, OLS),
    "ridge": Model(None, Ridge),
    "lasso": Model(None, Lasso),
    "elastic_net": Model(None, ElasticNet),
    "lambdarank": Model(None, BoostingRanker, binned=True),
}

ENSEMBLES = {"ensemble": ("forest", "boosting")}
"""Entries that average others."""
