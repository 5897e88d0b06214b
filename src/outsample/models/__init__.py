"""Estimators in scikit-learn's style, baselines included."""

from outsample.models.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor
from outsample.models.descent import DescentClassifier, DescentRegressor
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
from outsample.models.polynomial import PolynomialClassifier, PolynomialRegressor
from outsample.models.tree import TreeClassifier, TreeRegressor

__all__ = [
    "OLS",
    "BoostingClassifier",
    "BoostingRanker",
    "BoostingRegressor",
    "CNNClassifier",
    "CNNRegressor",
    "DescentClassifier",
    "DescentRegressor",
    "ElasticNet",
    "ForestClassifier",
    "ForestRegressor",
    "LSTMClassifier",
    "LSTMRegressor",
    "Lasso",
    "Logistic",
    "MLPClassifier",
    "MLPRegressor",
    "PolynomialClassifier",
    "PolynomialRegressor",
    "Ridge",
    "TransformerClassifier",
    "TransformerRegressor",
    "TreeClassifier",
    "TreeRegressor",
]
