"""A user's class with `fit` and `predict` that does not derive from scikit-learn's base."""

from copy import deepcopy
from typing import Any, Self

from sklearn.base import BaseEstimator

_PASSED_ON = ("predict_proba", "decision_function", "predict", "feature_importances_")


class Adapted(BaseEstimator):
    """Builds the class afresh for every fit, so nothing that one fold learned can reach another."""

    def __init__(self, kind: type, settings: dict[str, Any]) -> None:
        self.kind, self.settings = kind, settings

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.kind, dict(self.settings))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self.settings)

    def set_params(self, **settings: Any) -> Self:
        self.settings = {**self.settings, **settings}
        return self

    def fit(self, X: Any, y: Any) -> Self:
        self.model_ = self.kind(**deepcopy(self.settings))
        self.model_.fit(X, y)
        return self

    def __getattr__(self, name: str) -> Any:
        if name not in _PASSED_ON:
            raise AttributeError(name)
        return getattr(vars(self).get("model_", self.kind), name)
