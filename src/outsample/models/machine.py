"""What the tree kernels need and numba does not offer: bare pointers and a few processor instructions.

Indexing a pointer has no negative-index test and no reference count, which is most of the cost of a loop that does
one add per element. Index with `np.int64` only: LLVM reads a narrower index as signed.
"""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

# Kernels allocate nothing (their callers do, in NumPy), so numba's memory runtime is left out: it halves compile time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
kernel = njit(cache=True, **_OPTIONS)
step = njit(no_cpython_wrapper=True, **_OPTIONS)
"""A function that only kernels call."""

Pointer = Any
_I32, _I64 = ir.IntType(32), ir.IntType(64)


@intrinsic
def pointer(_: Any, source: Any, offset: Any) -> Any:
    """The address `offset` elements into a contiguous array, or past another pointer."""
    is_array = isinstance(source, types.Array)
    if is_array and source.layout != "C":
        return None

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        start = context.make_array(source)(context, builder, args[0]).data if is_array else args[0]
        return builder.gep(start, [args[1]])

    return types.CPointer(source.dtype)(source, types.int64), generate


@intrinsic
def nonzero_bits(_: Any, words: Any) -> Any:
    """Bit i is set where `words[i]` is not zero, for 64 words of 64 bits."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector = ir.VectorType(_I64, 64)
        loaded = builder.load(builder.bitcast(args[0], vector.as_pointer()), align=8)
        return builder.bitcast(builder.icmp_unsigned("!=", loaded, ir.Constant(vector, None)), _I64)

    return types.int64(words), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit, of which there must be one."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def float_bits(_: Any, value: Any) -> Any:
    """A float32's bits, which order as the floats do while these are not negative."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], _I32), _I64)

    return types.int64(types.float32), generate


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Ask for the cache line at `address`, which need not be valid."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        read, keep_close, data = _I32(0), _I32(3), _I32(1)
        builder.call(function, [builder.bitcast(args[0], cgutils.voidptr_t), read, keep_close, data])
        return context.get_dummy_value()

    return types.none(address), generate
