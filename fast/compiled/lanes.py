"""A Numba type for sixteen float64 values that are worked on at once.

Numba vectorises neither ``exp`` nor short loops. With this type, formulas read as scalar code and
LLVM maps them to whatever vector registers the processor has. No arithmetic of the model is here.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from kensan.fast.compiled.caching import cached

WIDTH = 16

#: Annotates a value of this type, which exists only in compiled code.
type Vector = Any

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_ALIGNMENT = ir.IntType(32)(8)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023

#: Compiled code here never allocates, so it runs without reference counts, which cost more than short rows.
_jit: Any = partial(njit, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
#: For functions that only compiled code calls.
internal: Any = partial(_jit, no_cpython_wrapper=True)
inlined: Any = partial(internal, forceinline=True)

# Callers pass no typing context, which Numba's own annotations do not allow for.
_intrinsic: Any = intrinsic


def compiled(function: Callable[..., Any]) -> Any:
    """For functions that Python calls."""
    return cached(_jit(function))


class Lanes(types.Type):
    """The type, as Numba sees it."""


lanes = Lanes("gp.lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _repeat(builder: Any, scalar: Any) -> Any:
    vector = ir.VectorType(scalar.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(vector, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _call(name: str, builder: Any, *arguments: Any, result: Any = _FLOATS, **options: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name.format(f"v{WIDTH}f64"))
    return builder.call(function, arguments, **options)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Emit a lane-by-lane operation. Plain numbers among its arguments fill every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value if kind == lanes else _repeat(builder, context.cast(builder, value, kind, types.float64))
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _unary(emit: Callable[..., Any]) -> Any:
    return _intrinsic(lambda _, a: (lanes(a), _lowering(emit)))


def _choice(comparison: str) -> Any:
    lower = _lowering(lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b))
    return _intrinsic(lambda _, a, b: (lanes(a, b), lower))


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    type_callable(function)(lambda _: lambda a, b: lanes if lanes in (a, b) else None)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _power_of_two(builder: Any, exponent: Any) -> Any:
    # Adding 2^52 leaves a whole number in the low bits; shifted up, it is an exponent.
    biased = builder.fadd(exponent, _FLOATS(2.0**_MANTISSA_BITS + _EXPONENT_BIAS))
    return builder.bitcast(
        builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS(_MANTISSA_BITS)), _FLOATS
    )


def _exponent(builder: Any, value: Any) -> Any:
    biased = builder.lshr(builder.bitcast(value, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    return builder.fsub(builder.sitofp(biased, _FLOATS), _FLOATS(float(_EXPONENT_BIAS)))


spread = _unary(lambda builder, a: a)
sqrt = _unary(partial(_call, "llvm.sqrt.{}"))
magnitude = _unary(partial(_call, "llvm.fabs.{}"))
nearest_integer = _unary(partial(_call, "llvm.rint.{}"))
maximum = _choice(">")
minimum = _choice("<")
#: 2^k for whole k from -1022 to 1023, and 0 for k = -1023.
power_of_two = _unary(_power_of_two)
#: floor(log2(x)) for positive x.
exponent_of = _unary(_exponent)


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, zero = "llvm.vector.reduce.fadd.{}", ir.DoubleType()(-0.0)
        return _call(name, builder, zero, values[0], result=zero.type, fastmath=("reassoc",))

    return types.float64(vector), lower


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, values[1:3])
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _mask(builder: Any, j: Any, start: Any, stop: Any) -> Any:
    lane = _INTEGERS(list(range(WIDTH)))
    started = builder.icmp_signed(">=", lane, _repeat(builder, builder.sub(start, j)))
    return builder.and_(started, builder.icmp_signed("<", lane, _repeat(builder, builder.sub(stop, j))))


@_intrinsic
def load(_: Any, matrix: Any, i: Any, j: Any) -> Any:
    """``matrix[i, j:j + WIDTH]``, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_FLOATS)

    return lanes(matrix, types.intp, types.intp), lower


@_intrinsic
def store(_: Any, matrix: Any, i: Any, j: Any, vector: Any) -> Any:
    """``matrix[i, j:j + WIDTH] = vector``, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values), align=8)

    return types.void(matrix, types.intp, types.intp, lanes), lower


@_intrinsic
def load_between(_: Any, matrix: Any, i: Any, j: Any, start: Any, stop: Any) -> Any:
    """Like ``load``, reading only the columns from ``start`` to before ``stop``. Other lanes are 0."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, mask = _address(context, builder, signature, values), _mask(builder, *values[2:5])
        return _call("llvm.masked.load.{}.p0", builder, address, _ALIGNMENT, mask, _FLOATS(0.0))

    return lanes(matrix, *[types.intp] * 4), lower


@_intrinsic
def store_between(_: Any, matrix: Any, i: Any, j: Any, start: Any, stop: Any, vector: Any) -> Any:
    """Like ``store``, writing only the columns from ``start`` to before ``stop``."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, mask = _address(context, builder, signature, values), _mask(builder, *values[2:5])
        _call("llvm.masked.store.{}.p0", builder, values[5], address, _ALIGNMENT, mask, result=ir.VoidType())

    return types.void(matrix, *[types.intp] * 4, lanes), lower
