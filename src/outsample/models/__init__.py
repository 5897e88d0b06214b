"""Estimators in scikit-learn's style, baselines included."""

from outsample.models.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor
from outsample.models.forest import ForestClassifier, ForestRegressor
from outsample.models.linear import OLS, ElasticNet, Lasso, Logistic, Ridge
from outsample.models.networks.chart import CNNClassifier, CNNRegressor
from outsample.models.networks.dense import MLPClassifier, MLPRegressor
from outsample.models.networks.sequence import (
    LSTMClassifier,
    LSTMRegressor,
    TransformerClassifier,
    TransformerRegressor,
)
from outsample.models.tree import TreeClassifier, TreeRegressor

__all__ = [
    "OLS",
    "BoostingClassifier",
    "BoostingRanker",
    "BoostingRegressor",
    "CNNClassifier",
    "CNNRegressor",
    "ElasticNet",
    "ForestClassifier",
    "ForestRegressor",
    "LSTMClassifier",
    "LSTMRegressor",
    "Lasso",
    "Logistic",
    "MLPClassifier",
    "MLPRegressor",
    "Ridge",
    "TransformerClassifier",
    "TransformerRegressor",
    "TreeClassifier",
    "TreeRegressor",
]
