"""The classes and functions that a stored file may name. Nothing else is imported or built on a file's word."""

import importlib
import inspect
import operator
import sys
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

_OURS = ("data", "features", "problem", "portfolio", "models", "fitting", "tasks")
_LIGHTGBM = {"lightgbm.basic:Booster", *(f"lightgbm.sklearn:LGBM{kind}" for kind in ("Classifier", "Regressor"))}
_SCORING = ("sklearn.metrics.", "sklearn.feature_selection.")
_NOT_ESTIMATING = ("sklearn.externals", "sklearn.datasets", "sklearn.utils._testing", "sklearn.conftest")
_PLAIN_TYPES = (bool, int, float, str, list, dict, set, OrderedDict, *np.sctypeDict.values())

COMPILED = [
    "numpy.dtype",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
]
"""What skops may load, beyond the types that it trusts itself."""


class UntrustedError(ValueError):
    """A class or function outside the fixed list."""


def name_of(target: Any) -> str:
    return f"{target.__module__}:{target.__qualname__}"


class Trust:
    """Our classes, scikit-learn's and LightGBM's, and those of `like`, an estimator that the caller already holds."""

    def __init__(self, like: Any = None, *, ours_only: bool = False) -> None:
        self.ours_only = ours_only
        self._given: dict[str, Any] = {}
        for each in _held_by(like):
            # Two lambdas share one name, and so neither can be found by it.
            self._given[name_of(each)] = each if self._given.get(name_of(each), each) is each else None
        packages = {name.partition(":")[0].partition(".")[0] for name in self._given}
        self._packages = packages - {"outsample", "sklearn", "numpy", "scipy", *sys.stdlib_module_names}

    def kind(self, name: str) -> type:
        """A class whose instances may be restored. Its constructor is not called."""
        found = self._find(name)
        if not inspect.isclass(found):
            raise UntrustedError(name)
        return found

    def value(self, name: str) -> Any:
        """A class or function that may be held as a value, and so called: an estimator, a score or a plain type."""
        plain = {name_of(each): each for each in _PLAIN_TYPES}
        if name in plain or self._given.get(name):
            return plain.get(name) or self._given[name]
        found = self._find(name)
        is_score = inspect.isfunction(found) and name.startswith(_SCORING)
        if not (is_score or (inspect.isclass(found) and hasattr(found, "fit"))):
            raise UntrustedError(name)
        return found

    def _find(self, name: str) -> Any:
        if name in self._given:
            return self._given[name]
        module, _, attribute = name.partition(":")
        package, *inner = module.split(".")
        if package == "outsample" and inner and inner[0] in _OURS:
            with suppress(ImportError):
                importlib.import_module(module)
        elif self.ours_only:
            raise UntrustedError(name)
        elif name in _LIGHTGBM:
            importlib.import_module("lightgbm")
        elif package == "sklearn" and not module.startswith(_NOT_ESTIMATING):
            if module not in sys.modules:
                _import_scikit_learn()
        elif package not in self._packages:
            raise UntrustedError(name)
        with suppress(KeyError, AttributeError):
            found = operator.attrgetter(attribute)(sys.modules[module])
            # A module also holds what it imported, which is not its own to vouch for.
            if name_of(found) == name:
                return found
        raise UntrustedError(name)


@cache
def _import_scikit_learn() -> None:
    from sklearn.utils import all_estimators

    all_estimators()


def _held_by(value: Any) -> Iterator[Any]:
    """The classes and functions in an estimator and its parameters."""
    if inspect.isclass(value) or inspect.isfunction(value):
        yield value
    elif isinstance(value, partial):
        yield from _held_by([value.func, value.args, value.keywords])
    elif isinstance(value, Mapping):
        yield from _held_by(list(value.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _held_by(each)
    elif hasattr(value, "get_params"):
        yield from _held_by([type(value), value.get_params(deep=False), getattr(value, "kind", None)])
    elif hasattr(value, "__dict__") and not inspect.ismodule(value) and not inspect.isroutine(value):
        yield type(value)
