"""Vectors of 16 numbers, with which formulas in compiled code read as they would for one number.

Numba vectorises neither ``exp`` nor short loops. These vectors are LLVM's own, which it splits to fit
the processor's registers. A comparison gives the set of lanes where it holds, as the bits of an integer.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from kensan.fast.compiled.llvm import FLOATS, INT32, INTEGERS, WIDTH, Code, VectorType, instruction, lower

#: Annotates a vector, which exists only in compiled code.
type Vector = Any


def _common(*kinds: Any) -> VectorType:
    """The first vector of floats; or else float32, if a number is a float; or else the first vector."""
    vectors = [kind for kind in kinds if isinstance(kind, VectorType)]
    floats = [vector for vector in vectors if isinstance(vector.dtype, types.Float)]
    return (floats + [FLOATS for kind in kinds if isinstance(kind, types.Float)] + vectors)[0]


def _alike(code: Code, *arguments: Any) -> list[Any]:
    common = _common(*(code.types[argument] for argument in arguments))
    return [code.convert(argument, common) for argument in arguments]


def _arithmetic(name: str, code: Code, *arguments: Any) -> Any:
    if isinstance(code.returns.dtype, types.Integer):
        return getattr(code.builder, name)(*_alike(code, *arguments))
    # Only float64 may fuse a product with a sum: in float32, compensated sums count on each rounding.
    flags = ["contract"] if code.returns.dtype == types.float64 else []
    return getattr(code.builder, "f" + name)(*_alike(code, *arguments), flags=flags)


def _compare(symbol: str, code: Code, *arguments: Any) -> Any:
    left, right = _alike(code, *arguments)
    integers = isinstance(left.type.element, ir.IntType)
    return _as_set(
        code, (code.builder.icmp_signed if integers else code.builder.fcmp_ordered)(symbol, left, right)
    )


def _as_set(code: Code, mask: Any) -> Any:
    return code.builder.zext(code.builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


def _define(python_operator: Any, emit: Callable[..., Any], returns: Any = None) -> None:
    def result(left: Any, right: Any) -> Any:
        return returns or _common(left, right) if VectorType in (type(left), type(right)) else None

    type_callable(python_operator)(lambda _: result)
    for kinds in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(python_operator, *kinds)(partial(lower, emit))


for _name in ("add", "sub", "mul", "xor"):
    _define(getattr(operator, _name), partial(_arithmetic, _name))
for _operator, _name in ((operator.truediv, "div"), (operator.lshift, "shl"), (operator.rshift, "lshr")):
    _define(_operator, partial(_arithmetic, _name))
for _operator, _name in ((operator.eq, "=="), (operator.gt, ">"), (operator.le, "<=")):
    _define(_operator, partial(_compare, _name), types.int64)

_lanewise = instruction(lambda *kinds: _common(*kinds)(*kinds))


def _llvm_function(name: str, code: Code, *arguments: Any) -> Any:
    vectors = _alike(code, *arguments)
    return code.call(f"llvm.{name}.{{}}", vectors[0].type, *vectors)


sqrt = _lanewise(lambda code, x: _llvm_function("sqrt", code, x))
magnitude = _lanewise(lambda code, x: _llvm_function("fabs", code, x))
nearest_integer = _lanewise(lambda code, x: _llvm_function("rint", code, x))
multiply_add = _lanewise(lambda code, x, y, addend: _llvm_function("fmuladd", code, x, y, addend))
maximum = _lanewise(lambda code, x, y: _select(code, _compare(">", code, x, y), x, y))
minimum = _lanewise(lambda code, x, y: _select(code, _compare("<", code, x, y), x, y))


def _select(code: Code, lanes: Any, chosen: Any, other: Any) -> Any:
    bits = code.builder.trunc(lanes, ir.IntType(WIDTH))
    mask = code.builder.bitcast(bits, ir.VectorType(cgutils.bool_t, WIDTH))
    return code.builder.select(mask, *_alike(code, chosen, other))


where = instruction(lambda _, *kinds: _common(*kinds)(types.int64, *kinds))(_select)


@instruction(lambda dtype, value: VectorType(dtype.instance_type)(dtype, value))
def filled(code: Code, dtype: Any, value: Any) -> Any:
    """A vector of `dtype`, from a number or another vector."""
    return code.convert(value, code.returns)


@instruction(lambda dtype, vector: VectorType(dtype.instance_type)(dtype, vector))
def same_bits(code: Code, dtype: Any, vector: Any) -> Any:
    return code.builder.bitcast(vector, code.context.get_value_type(code.returns))


@instruction(lambda: INTEGERS())
def lane_numbers(code: Code) -> Any:
    return ir.VectorType(INT32, WIDTH)(list(range(WIDTH)))


@instruction(lambda _: types.int64(types.int64))
def first_lane(code: Code, lanes: Any) -> Any:
    """The lowest of a set of lanes; 64 if it is empty. ``lanes &= lanes - 1`` drops that lane."""
    return code.builder.cttz(lanes, cgutils.false_bit)


def _shift_up(code: Code, vector: Any, shift: int) -> Any:
    """Move each value `shift` lanes up, and fill with zeros."""
    return code.shuffle(vector.type(None), vector, range(WIDTH - shift, 2 * WIDTH - shift))


@instruction(lambda _: types.int64(INTEGERS))
def repeats(code: Code, values: Any) -> Any:
    """The lanes that hold 0, or the same value as a lower lane."""
    nearest = values
    for shift in range(1, WIDTH):
        difference = code.builder.xor(values, _shift_up(code, values, shift))
        nearest = code.call("llvm.umin.{}", values.type, nearest, difference)
    return _as_set(code, code.builder.icmp_signed("==", nearest, values.type(None)))


@_lanewise
def cumulative_sum(code: Code, sums: Any) -> Any:
    for shift in (1, 2, 4, 8):
        sums = code.builder.fadd(sums, _shift_up(code, sums, shift))
    return sums


@instruction(lambda vector: vector.dtype(vector))
def last(code: Code, vector: Any) -> Any:
    return code.builder.extract_element(vector, INT32(WIDTH - 1))


@instruction(lambda vector: vector.dtype(vector))
def total(code: Code, vector: Any) -> Any:
    """The sum of the lanes, in whatever order is quickest."""
    zero = vector.type.element(-0.0)
    return code.call("llvm.vector.reduce.fadd.{}", zero.type, zero, vector, fastmath=("reassoc",))
