"""Estimators in scikit-learn's style, baselines included."""

from outsample.models.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor
from outsample.models.forest import ForestClassifier, ForestRegressor
from outsample.models.linear import OLS, ElasticNet, Lasso, Logistic, Ridge
from outsample.models.tree import TreeClassifier, TreeRegressor

__all__ = [
    "OLS",
    "BoostingClassifier",
    "BoostingRanker",
    "BoostingRegressor",
    "ElasticNet",
    "ForestClassifier",
    "ForestRegressor",
    "Lasso",
    "Logistic",
    "Ridge",
    "TreeClassifier",
    "TreeRegressor",
]
