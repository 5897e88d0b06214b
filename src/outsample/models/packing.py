"""An object as a JSON list of nodes and a set of arrays, and back again. Nothing is pickled.

A node is `[kind, *parts]`. A part is a JSON scalar, or `[n]` for the n-th node, which always comes earlier.
"""

import copyreg
import inspect
import json
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from outsample.models.trust import COMPILED, Trust, UntrustedError, name_of

Arrays = dict[str, NDArray[Any]]

_SCALARS = (type(None), bool, int, float, str)
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (dict, OrderedDict)}
_BYTES: dict[str, Any] = {kind.__name__: kind for kind in (bytes, bytearray)}
_NODES = "nodes"


def take_apart(value: Any, trust: Trust) -> tuple[list[Any], Arrays]:
    """Raises UntrustedError for anything that `put_together` would refuse."""
    writer = _Writer(trust)
    try:
        writer.part([value])
    except RecursionError:
        raise UntrustedError("an object that holds itself") from None
    return writer.nodes, writer.arrays


def put_together(nodes: list[Any], arrays: Mapping[str, NDArray[Any]], trust: Trust) -> Any:
    made: list[Any] = []
    for kind, *parts in nodes:
        values = [made[part[0]] if isinstance(part, list) else part for part in parts]
        made.append(_make(kind, values, arrays.get(str(len(made))), trust))
    return made[-1][0]


def pack(value: Any) -> bytes:
    """Plain values and Outsample's own objects, as one safetensors file."""
    nodes, arrays = take_apart(value, Trust(ours_only=True))
    return safetensors.numpy.save({**arrays, _NODES: np.frombuffer(json.dumps(nodes).encode(), np.uint8)})


def unpack(packed: bytes) -> Any:
    arrays = safetensors.numpy.load(packed)
    return put_together(json.loads(arrays[_NODES].tobytes()), arrays, Trust(ours_only=True))


class _Writer:
    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self.nodes: list[Any] = []
        self.arrays: Arrays = {}
        # Each object is held, so that its id is not given to another.
        self._written: dict[int, tuple[Any, list[int]]] = {}

    def part(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if id(value) not in self._written:
            kind, values, array = self._split(value)
            node = [kind, *map(self.part, values)]
            if array is not None:
                self.arrays[str(len(self.nodes))] = array
            self._written[id(value)] = value, [len(self.nodes)]
            self.nodes.append(node)
        return self._written[id(value)][1]

    def _split(self, value: Any) -> tuple[str, Any, NDArray[Any] | None]:
        kind = type(value)
        if kind in _COLLECTIONS.values():
            return kind.__name__, value, None
        if kind in _MAPPINGS.values():
            return kind.__name__, [*value.keys(), *value.values()], None
        if kind is defaultdict:
            return "defaultdict", [value.default_factory, dict(value)], None
        if kind in _BYTES.values():
            return kind.__name__, [], np.frombuffer(value, np.uint8)
        if isinstance(value, np.generic):
            return "scalar", [np.asarray(value)], None
        if kind in (np.ndarray, np.memmap):
            return _split_array(value)
        if inspect.isclass(value) or inspect.isfunction(value):
            if self._trust.value(name_of(value)) is not value:
                raise UntrustedError(name_of(value))
            return "named", [name_of(value)], None
        try:
            reduced: tuple[Any, ...] = (*value.__reduce_ex__(4), None, None, None)
        except Exception:
            reduced = (None,) * 5
        make, arguments, state, items, pairs = reduced[:5]
        if make is vars(copyreg)["__newobj__"] and not items and (len(arguments) == 1 or isinstance(value, tuple)):
            if self._trust.kind(name_of(kind)) is not kind:
                raise UntrustedError(name_of(kind))
            return "object", [name_of(kind), arguments[1:], state, dict(pairs or ())], None
        return "skops", [], np.frombuffer(self._by_skops(value), np.uint8)

    def _by_skops(self, value: Any) -> bytes:
        """Compiled objects: scikit-learn's trees and losses, sparse matrices, random generators, ufuncs."""
        if self._trust.ours_only:
            raise UntrustedError(name_of(type(value)))
        import skops.io

        try:
            written = skops.io.dumps(value)
            skops.io.loads(written, trusted=COMPILED)
        except Exception:
            raise UntrustedError(name_of(type(value))) from None
        return written


def _split_array(array: NDArray[Any]) -> tuple[str, Any, NDArray[Any] | None]:
    if array.dtype == object:
        return "objects", [array.shape, *array.ravel()], None
    if array.dtype.hasobject:
        raise UntrustedError(str(array.dtype))
    # The order is kept, since a matrix product rounds differently in the other.
    by_column = array.flags.f_contiguous and not array.flags.c_contiguous
    flat = np.ascontiguousarray(array.T if by_column else array).reshape(-1)
    native = array.dtype.kind in "biuf" and array.dtype.isnative and array.itemsize <= 8
    described = [np.lib.format.dtype_to_descr(array.dtype), array.shape, by_column, array.flags.writeable]
    return "array", described, flat if native else np.frombuffer(flat.tobytes(), np.uint8)


def _make(kind: str, values: list[Any], array: Any, trust: Trust) -> Any:
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](values)
    if kind in _MAPPINGS:
        return _MAPPINGS[kind](zip(values[: len(values) // 2], values[len(values) // 2 :], strict=True))
    if kind in _BYTES:
        return _BYTES[kind](array.tobytes())
    match kind, values:
        case "defaultdict", [factory, contents]:
            return defaultdict(factory, contents)
        case "scalar", [held]:
            return held[()]
        case "array", [described, shape, by_column, writeable]:
            flat = np.frombuffer(array, np.lib.format.descr_to_dtype(described))
            made = flat.reshape(shape, order="F" if by_column else "C").copy("K")
            made.flags.writeable = writeable
            return made
        case "objects", [shape, *items]:
            return np.fromiter(items, object, len(items)).reshape(shape)
        case "named", [name]:
            return trust.value(name)
        case "object", [name, arguments, state, pairs]:
            return _restore(trust.kind(name), arguments, state, pairs)
        case "skops", [] if not trust.ours_only:
            import skops.io

            return skops.io.loads(array.tobytes(), trusted=COMPILED)
    raise UntrustedError(kind)


def _restore(kind: Any, arguments: tuple[Any, ...], state: Any, pairs: dict[Any, Any]) -> Any:
    made = tuple.__new__(kind, arguments) if issubclass(kind, tuple) else kind.__new__(kind)
    if pairs:
        dict.update(made, pairs)
    if state is None:
        return made
    if hasattr(kind, "__setstate__"):
        made.__setstate__(state)
        return made
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(made).update(attributes)
    for name, value in slots.items():
        object.__setattr__(made, name, value)
    return made
