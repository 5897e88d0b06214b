"""An estimator as plain values that a study file can hold, and back again. Nothing is pickled."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from outsample.errors import InputError, unknown_name
from outsample.features.imports import import_object

# TOML has no null.
_NONE = "None"


def class_path(estimator: Any) -> str:
    """`module:Class`, by the public module where the defining one is private."""
    kind = type(estimator)
    public = kind.__module__.partition("._")[0]
    try:
        found = import_object(f"{public}:{kind.__qualname__}") is kind
    except InputError:
        found = False
    return f"{public if found else kind.__module__}:{kind.__qualname__}"


def settings_of(estimator: Any) -> dict[str, Any]:
    """The arguments that it was built with."""
    try:
        if hasattr(estimator, "get_params"):
            return dict(estimator.get_params(deep=False))
        declared = inspect.signature(type(estimator)).parameters.values()
        # `*args` and `**kwargs` keep their stars, and so are reported as not kept.
        return {each.name: getattr(estimator, str(each).split(":")[0].split("=")[0]) for each in declared}
    except AttributeError as error:
        raise InputError(
            f"{type(estimator).__name__} cannot be copied for each fold: {error}. Its constructor must name each "
            "argument and keep it under the same name, as `self.depth = depth`."
        ) from None


def parameters_of(estimator: Any) -> dict[str, Any]:
    """The parameters that differ from the constructor's defaults, as plain values."""
    declared = inspect.signature(type(estimator)).parameters
    plain = {name: to_plain(value) for name, value in settings_of(estimator).items()}
    return {
        name: value
        for name, value in plain.items()
        if name not in declared or value != to_plain(declared[name].default)
    }


def build(kind: Any, parameters: Mapping[str, Any]) -> Any:
    """Make an estimator from its class and plain parameters."""
    if not (inspect.isclass(kind) and hasattr(kind, "fit")):
        raise InputError(f"{kind!r} is not an estimator class. Name a class with `fit` and `predict`.")
    declared = inspect.signature(kind).parameters
    if all(each.kind is not each.VAR_KEYWORD for each in declared.values()):
        for name in parameters:
            if name not in declared:
                raise unknown_name(f"parameter of {kind.__name__}", name, declared)
    try:
        return kind(**{name: from_plain(value) for name, value in parameters.items()})
    except TypeError as error:
        raise InputError(f"{kind.__name__} cannot be built: {error}. Give its parameters in --params.") from None


def to_plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    # A run replaces every generator with its own seed.
    if value is None or isinstance(value, np.random.RandomState):
        return _NONE
    if isinstance(value, str | int | float):
        return value if value == value else {"float": "nan"}
    if isinstance(value, list):
        return [to_plain(each) for each in value]
    if isinstance(value, tuple):
        return {"tuple": [to_plain(each) for each in value]}
    if isinstance(value, dict):
        return {"dict": [[to_plain(key), to_plain(each)] for key, each in value.items()]}
    if inspect.isclass(value) or inspect.isroutine(value):
        return {"import": f"{value.__module__}:{value.__qualname__}"}
    if hasattr(value, "get_params"):
        return {"class": class_path(value), "params": parameters_of(value)}
    return {"unsaved": type(value).__name__}


def from_plain(value: Any) -> Any:
    match value:
        case list():
            return [from_plain(each) for each in value]
        case {"float": "nan"}:
            return float("nan")
        case {"tuple": list(items)}:
            return tuple(from_plain(items))
        case {"dict": list(pairs)}:
            return dict(from_plain(pairs))
        case {"import": str(path)}:
            return import_object(path)
        case {"class": str(path)}:
            return build(import_object(path), value.get("params", {}))
        case {"unsaved": kind}:
            raise InputError(f"A parameter of type {kind} could not be written to this study. Run it from Python.")
        case str() if value == _NONE:
            return None
    return value
