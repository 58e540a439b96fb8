"""Raw pointers and vectors of 16 numbers for Numba.

The vectors are LLVM's own, which it splits to fit whatever registers the processor has. Nothing here checks
bounds: inputs are validated before they reach compiled code.
"""

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model
from numpy.typing import DTypeLike, NDArray

WIDTH = 16
CACHE_LINE = 64

# Without Numba's runtime there is no allocation, and so no reference counting in the inner loops.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
#: For functions that Python calls.
compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(cache=True, nogil=True, **_OPTIONS)
#: For functions that only compiled code calls.
inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = register_jitable(forceinline=True, **_OPTIONS)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic

_INDEX = ir.IntType(32)


def by_table(function: Callable[..., Any]) -> Callable[..., Any]:
    """In compiled code, make ``function(table, ...)`` run the method of that name of the table's class."""

    @overload(function, jit_options={"forceinline": True, **_OPTIONS}, strict=False)
    @wraps(function)
    def select(table: Any, *arguments: Any) -> Any:
        return getattr(table.instance_class, function.__name__)

    return function


def padded(size: Any) -> Any:
    """`size` rounded up to whole vectors."""
    return (size + WIDTH - 1) // WIDTH * WIDTH


def aligned_zeros(rows: int, columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, and share none with any other array."""
    size = rows * columns * np.dtype(dtype).itemsize
    raw = np.zeros(size + 4 * CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % (2 * CACHE_LINE)
    return raw[start : start + size].view(dtype).reshape(rows, columns)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, WIDTH), lanes))


def _broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, WIDTH)(ir.Undefined), value, _INDEX(0))
    return _shuffle(builder, vector, vector, [0] * WIDTH)


def _as_vector(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """A number or a vector, converted lane by lane."""
    if not isinstance(source, Vector):
        return _broadcast(builder, context.cast(builder, value, source, target.dtype))
    if source == target:
        return value
    convert = builder.sitofp if isinstance(source.dtype, types.Integer) else builder.fpext
    return convert(value, context.get_value_type(target))


@_intrinsic
def at(_: Any, memory: Any, offset: Any) -> Any:
    """A pointer `offset` elements into an array, or past another pointer."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(memory, types.Array):
            start = context.make_array(memory)(context, builder, start).data
        return builder.gep(start, [arguments[1]])

    return types.CPointer(memory.dtype)(memory, types.int64), build


@_intrinsic
def load(_: Any, pointer: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(arguments[0], vector.as_pointer()), align=1)

    return Vector(pointer.dtype)(pointer), build


@_intrinsic
def store(_: Any, pointer: Any, value: Any) -> Any:
    """Store a vector, or 16 copies of a number."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _as_vector(context, builder, arguments[1], value, Vector(pointer.dtype))
        builder.store(vector, builder.bitcast(arguments[0], vector.type.as_pointer()), align=1)

    return types.none(pointer, value), build


@_intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(arguments[0], cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INDEX(0), _INDEX(3), _INDEX(1))

    return types.none(pointer), build


@_intrinsic
def gather(_: Any, pointer: Any, indices: Any) -> Any:
    """``pointer[indices]``, for float32 values and uint16 indices."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        wide = ir.VectorType(ir.IntType(64), WIDTH)
        offsets = builder.mul(builder.zext(arguments[1], wide), wide([4] * WIDTH))
        addresses = builder.add(_broadcast(builder, builder.ptrtoint(arguments[0], wide.element)), offsets)
        pointers = builder.inttoptr(addresses, ir.VectorType(arguments[0].type, WIDTH))
        every = ir.VectorType(ir.IntType(1), WIDTH)([1] * WIDTH)
        return _call(
            builder, "llvm.masked.gather.v16f32.v16p0", vector, pointers, _INDEX(4), every, vector(None)
        )

    return Vector(types.float32)(pointer, indices), build


@_intrinsic
def zeros_for(_: Any, memory: Any) -> Any:
    """A vector of zeros of the type that `memory` holds."""
    vector = Vector(memory.dtype)
    return vector(memory), lambda context, *_: context.get_value_type(vector)(None)


def _define_operator(python_operator: Any, instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        result = Vector(types.float32)

        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = zip(arguments, signature.args, strict=True)
            return getattr(builder, instruction)(
                *(_as_vector(context, builder, *x, result) for x in operands)
            )

        return result(left, right), build

    overload(python_operator, jit_options=_OPTIONS)(
        lambda left, right: (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None
    )


# Sums and products are float32, whether the operands are counts, float32 vectors or plain numbers.
_define_operator(operator.add, "fadd")
_define_operator(operator.mul, "fmul")


@_intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """``total + left * right``, in the precision of `total`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = Vector(types.float32)
        x, y = (_as_vector(context, builder, arguments[i], signature.args[i], single) for i in (1, 2))
        if total == single:
            return _call(builder, "llvm.fmuladd.v16f32", x.type, x, y, arguments[0])
        return builder.fadd(arguments[0], _as_vector(context, builder, builder.fmul(x, y), single, total))

    return total(total, left, right), build


@_intrinsic
def cumulative_sum(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for shift in (1, 2, 4, 8):
            shifted = _shuffle(
                builder, sums.type(None), sums, [WIDTH - shift + lane for lane in range(WIDTH)]
            )
            sums = builder.fadd(sums, shifted)
        return sums

    return vector(vector), build


@_intrinsic
def last(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], _INDEX(WIDTH - 1))

    return vector.dtype(vector), build


def _comparison(symbol: str) -> Callable[..., Any]:
    def lanes_where(_: Any, vector: Any, number: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = builder.fcmp_ordered if isinstance(vector.dtype, types.Float) else builder.icmp_unsigned
            lanes = compare(symbol, arguments[0], _as_vector(context, builder, arguments[1], number, vector))
            return builder.zext(builder.bitcast(lanes, ir.IntType(WIDTH)), ir.IntType(64))

        return types.int64(vector, number), build

    return _intrinsic(lanes_where)


#: The lanes of a vector that are above, or equal to, a number, as the bits of an integer.
lanes_above, lanes_equal = _comparison(">"), _comparison("==")


@_intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The lowest set bit; 64 if there is none."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), build


@_intrinsic
def decrement(_: Any, counts: Any, lanes: Any) -> Any:
    """`counts` less one in the given lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.trunc(arguments[1], ir.IntType(WIDTH))
        mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), WIDTH))
        return builder.add(arguments[0], builder.sext(mask, arguments[0].type))

    return counts(counts, types.int64), build
