"""A hash of an object and all that it refers to: parameters, data, and a user's code as it is in memory."""

import copyreg
import hashlib
import inspect
import logging
import operator
import os
import re
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePath
from types import CodeType, FunctionType, GetSetDescriptorType, MappingProxyType, MemberDescriptorType
from typing import Any, NamedTuple

import numpy as np

from outsample.fitting.environment import ABOVE_FITTING
from outsample.fitting.references import (
    Package,
    UnknowableError,
    check_module,
    check_name,
    is_library_file,
    is_users,
    referred_to,
)

_SCALARS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_VERSIONED = {"outsample", "numpy", "scipy", "sklearn", "numba", "lightgbm", "torch", *sys.stdlib_module_names}
"""The packages whose version every key holds."""
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__annotations__", "__annotate_func__", "__slotnames__"),
    *("__annotations_cache__", "__firstlineno__", "__static_attributes__", "__orig_bases__", "_abc_impl"),
}
_LIKE_A_PATH = re.compile(r"[./\\]\w")
_MOST_OBJECTS = 1_000_000


class Identity(NamedTuple):
    digest: str
    foreign: bool
    """Whether it uses a library, or a part of Outsample, that our own estimators do not."""


def identity(value: Any, *, vouched: bool = False) -> Identity:
    """Raises UnknowableError if it may read a file, the network or the date, unless it is `vouched` to read none."""
    walk = _Walk(vouched)
    try:
        return Identity(walk.digest(value).hex(), walk.foreign)
    except UnknowableError:
        raise
    except Exception as error:
        raise UnknowableError(f"holds something that cannot be compared ({error})") from None


class _Walk:
    def __init__(self, vouched: bool) -> None:
        self._vouched, self.foreign = vouched, False
        # Each object is held, so that its id is not given to another.
        self._seen: dict[int, tuple[Any, bytes]] = {}
        self._depth = 0

    def digest(self, value: Any) -> bytes:
        if type(value) in _SCALARS:
            if isinstance(value, str) and not self._vouched and _names_a_file(value):
                raise UnknowableError(f"names {value}, a file that may change")
            return hashlib.sha256(repr(value).encode()).digest()
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if len(self._seen) > _MOST_OBJECTS:
            raise UnknowableError(f"refers to more than {_MOST_OBJECTS:,} objects")
        # Until it is done, an object that refers back to itself stands for its depth.
        self._depth += 1
        self._seen[id(value)] = value, b"%032d" % self._depth
        vouched = self._vouched
        hashed = hashlib.sha256()
        if not inspect.isclass(value) and hasattr(value, "fit") and callable(getattr(value, "fingerprint", None)):
            # Ours name the device, and know nothing of what a user's subclass or inner estimator reads.
            self._vouched |= not value.fingerprint.__module__.startswith("outsample.")
            hashed.update(self.digest(value.fingerprint()))
        if isinstance(value, np.ndarray | np.generic) and not (value.dtype.hasobject or np.ma.isMaskedArray(value)):
            hashed.update(f"{value.dtype}{value.shape}".encode())
            hashed.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        elif isinstance(value, set | frozenset):
            hashed.update(b"set" + b"".join(sorted(map(self.digest, value))))
        else:
            for part in self._parts(value):
                hashed.update(self.digest(part))
        self._depth, self._vouched = self._depth - 1, vouched
        self._seen[id(value)] = value, hashed.digest()
        return hashed.digest()

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__.encode(), *value]
        if kind in (dict, MappingProxyType):
            return [b"dict", *value.items()]
        if kind is np.ndarray:
            return [b"array", value.shape, value.ravel().tolist()]
        if kind is Package:
            return self._library(value, "")
        if inspect.ismodule(value):
            return self._module(value)
        if inspect.isclass(value):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_exceptiontable, repr((shape, value.co_names)).encode(), value.co_consts]
        if isinstance(value, PurePath) and not self._vouched:
            raise UnknowableError(f"names {value}, a file that may change")
        return self._instance(value)

    def _instance(self, value: Any) -> list[Any]:
        if isinstance(value, logging.Logger | GetSetDescriptorType | MemberDescriptorType):
            return [type(value)]
        if isinstance(value, property):
            return [property, value.fget, value.fset]
        if isinstance(value, cached_property):
            return [property, value.func]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if isinstance(value, np.ufunc):
            if "(vectorized)" in value.__name__:
                raise UnknowableError("holds a ufunc made from a Python function")
            return [np.ufunc, value.__name__.encode()]
        if isinstance(value, staticmethod | classmethod) or hasattr(value, "cache_info") or hasattr(value, "py_func"):
            return [type(value), repr(getattr(value, "targetoptions", "")).encode(), value.__wrapped__]
        if type(value).__module__.startswith("outsample.") and callable(getattr(value, "digest", None)):
            return [type(value), value.digest()]
        if type(value).__name__ == "LazyFrame" or value is os.environ:
            raise UnknowableError(f"holds a {type(value).__name__}, which reads outside its inputs")
        if type(value).__module__.startswith("torch") and hasattr(value, "numpy"):
            return [type(value), value.detach().cpu().numpy()]
        reduced = copyreg.dispatch_table.get(type(value), operator.methodcaller("__reduce_ex__", 4))(value)
        if isinstance(reduced, str):
            module = getattr(value, "__module__", None) or type(value).__module__
            if is_users(module):
                raise UnknowableError(f"holds {reduced}, whose code cannot be read")
            return self._library(module, reduced)
        make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
        return [make, arguments, state, list(items or ()), list(pairs or ())]

    def _library(self, module: str, name: str) -> list[Any]:
        package, *inner = module.split(".")
        self.foreign |= package not in _VERSIONED or (package == "outsample" and any(map(inner.count, ABOVE_FITTING)))
        if not self._vouched:
            check_name(name)
            check_module(module)
        return [f"{module}:{name}".encode()]

    def _module(self, module: Any) -> list[Any]:
        if not is_users(module.__name__):
            return self._library(module.__name__, "")
        return [b"module", _named({name: each for name, each in vars(module).items() if not name.startswith("__")})]

    def _class(self, kind: type) -> list[Any]:
        if not is_users(kind.__module__) and (_found_by_name(kind) or not kind.__flags__ & (1 << 9)):
            return self._library(kind.__module__, kind.__qualname__)
        own = {name: each for name, each in vars(kind).items() if name not in _BOOKKEEPING}
        return [b"class", kind.__qualname__.encode(), kind.__bases__, type(kind), _named(own)]

    def _function(self, function: FunctionType) -> list[Any]:
        # By its globals, since a decorator's wrapper carries the name and module of what it wraps.
        module = function.__globals__.get("__name__", "__main__")
        users = is_users(module) and not is_library_file(function.__code__.co_filename)
        if not users and not is_users(function.__module__ or module) and _found_by_name(function):
            return self._library(function.__module__, function.__qualname__)
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        bound = [function.__defaults__, function.__kwdefaults__, held, vars(function)]
        if not users:
            return [*self._library(module, function.__code__.co_qualname), function.__code__.co_firstlineno, *bound]
        return [function.__code__, *bound, list(referred_to(function, vouched=self._vouched))]


def _named(values: Mapping[str, Any]) -> list[Any]:
    return [(name.encode(), values[name]) for name in sorted(values)]


def _found_by_name(value: Any) -> bool:
    try:
        return operator.attrgetter(value.__qualname__)(sys.modules[value.__module__]) is value
    except (KeyError, AttributeError):
        return False


def _names_a_file(text: str) -> bool:
    """A bare word such as `linear` is taken for a word, even where a folder has that name."""
    # os.path raises nothing, whatever the text.
    return bool(_LIKE_A_PATH.search(text)) and os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111
