"""Raw pointers and vectors of 16 numbers for Numba.

The vectors are LLVM's own, which it splits to fit whatever registers the processor has. A set of a vector's
lanes is the bits of an integer. Nothing here checks bounds: inputs are validated before they get this far.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, overload, register_model

from kensan.fast.compiled.jit import INLINED_OPTIONS, Decorator

WIDTH = 16
intrinsic: Decorator = numba_intrinsic

_INT32, _MASK = ir.IntType(32), ir.VectorType(ir.IntType(1), WIDTH)


def padded(size: Any, multiple: int = WIDTH) -> Any:
    """`size` rounded up to whole vectors."""
    return (size + multiple - 1) // multiple * multiple


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


FLOATS, INTEGERS = Vector(types.float32), Vector(types.int32)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, WIDTH)(lanes))


def load_vector(builder: Any, pointer: Any, element: Any) -> Any:
    return builder.load(builder.bitcast(pointer, ir.VectorType(element, WIDTH).as_pointer()), align=1)


def _shift_up(builder: Any, vector: Any, shift: int) -> Any:
    """Move each value `shift` lanes up, and fill with zeros."""
    return shuffle(builder, vector.type(None), vector, list(range(WIDTH - shift, 2 * WIDTH - shift)))


def _to_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """A number copied to every lane, or a vector converted lane by lane."""
    vector = context.get_value_type(target)
    if not isinstance(source, Vector):
        first = builder.insert_element(
            vector(None), context.cast(builder, value, source, target.dtype), _INT32(0)
        )
        return shuffle(builder, first, first, [0] * WIDTH)
    if value.type == vector:
        return value
    if target == FLOATS:
        return (builder.fptrunc if source.dtype == types.float64 else builder.sitofp)(value, vector)
    return (builder.zext if source.dtype.bitwidth < target.dtype.bitwidth else builder.trunc)(value, vector)


def _common(*operands: Any) -> Vector:
    """float32 if any operand is a float; otherwise the type of the first vector."""
    if any(isinstance(getattr(operand, "dtype", operand), types.Float) for operand in operands):
        return FLOATS
    return next(operand for operand in operands if isinstance(operand, Vector))


def _lanewise(operands: tuple[Any, ...], emit: Any, returns: Any = None) -> Any:
    """The signature and code of ``emit(builder, is_float, *vectors)``, on operands brought to one type."""
    common = _common(*operands)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = (
            _convert(context, builder, *pair, common) for pair in zip(arguments, operands, strict=True)
        )
        return emit(builder, common == FLOATS, *vectors)

    return (returns or common)(*operands), build


def _define(python_operator: Any, emit: Any, returns: Any = None) -> None:
    apply = intrinsic(lambda _, left, right: _lanewise((left, right), emit, returns))

    @overload(python_operator, jit_options=INLINED_OPTIONS, strict=False)
    def select(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: apply(left, right)
        return None


def _arithmetic(name: str) -> Any:
    return lambda builder, is_float, x, y: getattr(builder, "f" + name if is_float else name)(x, y)


def _comparison(symbol: str) -> Any:
    return lambda builder, is_float, x, y: _to_bits(
        builder, (builder.fcmp_ordered if is_float else builder.icmp_signed)(symbol, x, y)
    )


for _operator, _name in (
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.truediv, "div"),
    (operator.xor, "xor"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
):
    _define(_operator, _arithmetic(_name))
# A comparison gives the set of lanes where it holds.
for _operator, _name in ((operator.eq, "=="), (operator.gt, ">"), (operator.le, "<=")):
    _define(_operator, _comparison(_name), types.int64)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    return _lanewise(
        (left, right, addend), lambda builder, _, *x: _call(builder, "llvm.fmuladd.v16f32", x[0].type, *x)
    )


@intrinsic
def where(_: Any, lanes: Any, chosen: Any, other: Any) -> Any:
    common = _common(chosen, other)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(builder.trunc(arguments[0], ir.IntType(WIDTH)), _MASK)
        return builder.select(
            mask, *(_convert(context, builder, arguments[i], signature.args[i], common) for i in (1, 2))
        )

    return common(types.int64, chosen, other), build


@intrinsic
def filled(_: Any, dtype: Any, value: Any) -> Any:
    """A vector of `dtype`, from a number or another vector."""
    vector = Vector(dtype.instance_type)
    return vector(dtype, value), lambda context, builder, _, x: _convert(
        context, builder, x[1], value, vector
    )


@intrinsic
def lane_numbers(_: Any) -> Any:
    return INTEGERS(), lambda *_: ir.VectorType(_INT32, WIDTH)(list(range(WIDTH)))


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The lowest of a set of lanes; 64 if it is empty. ``lanes &= lanes - 1`` drops that lane."""
    return types.int64(types.int64), lambda _, builder, __, x: builder.cttz(x[0], cgutils.false_bit)


@intrinsic
def repeats(_: Any, vector: Any) -> Any:
    """The lanes that hold 0, or the same value as a lower lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = nearest = arguments[0]
        for shift in range(1, WIDTH):
            difference = builder.xor(values, _shift_up(builder, values, shift))
            nearest = _call(builder, "llvm.umin.v16i32", values.type, nearest, difference)
        return _to_bits(builder, builder.icmp_signed("==", nearest, values.type(None)))

    return types.int64(INTEGERS), build


@intrinsic
def cumulative_sum(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for shift in (1, 2, 4, 8):
            sums = builder.fadd(sums, _shift_up(builder, sums, shift))
        return sums

    return FLOATS(FLOATS), build


@intrinsic
def last(_: Any, vector: Any) -> Any:
    return vector.dtype(vector), lambda _, builder, __, x: builder.extract_element(x[0], _INT32(WIDTH - 1))


def _address(context: Any, builder: Any, memory: Any, value: Any, offset: Any) -> Any:
    start = (
        context.make_array(memory)(context, builder, value).data if isinstance(memory, types.Array) else value
    )
    return builder.gep(start, [offset])


@intrinsic
def at(_: Any, memory: Any, offset: Any) -> Any:
    """A pointer `offset` elements into `memory`, which here and below is an array or another pointer."""
    signature = types.CPointer(memory.dtype)(memory, types.int64)
    return signature, lambda context, builder, _, x: _address(context, builder, memory, *x)


@intrinsic
def load(_: Any, memory: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _address(context, builder, memory, *arguments)
        return load_vector(builder, pointer, context.get_value_type(memory.dtype))

    return Vector(memory.dtype)(memory, types.int64), build


@intrinsic
def store(_: Any, memory: Any, offset: Any, value: Any) -> Any:
    """Store a vector, or 16 copies of a number."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _convert(context, builder, arguments[2], value, Vector(memory.dtype))
        pointer = _address(context, builder, memory, *arguments[:2])
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)

    return types.none(memory, types.int64, value), build


@intrinsic
def prefetch(_: Any, memory: Any, offset: Any) -> Any:
    """Start fetching a cache line. The address need not be valid."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, memory, *arguments), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.none(memory, types.int64), build


@intrinsic
def gather(_: Any, memory: Any, indices: Any) -> Any:
    """``memory[indices]``, for float32 values."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, offsets = (
            context.get_value_type(FLOATS),
            _convert(context, builder, arguments[1], indices, INTEGERS),
        )
        pointers = _address(context, builder, memory, arguments[0], _INT32(0))
        pointers.indices = [offsets]
        # llvmlite does not know that GEP maps over vectors.
        pointers.type = ir.VectorType(pointers.type, WIDTH)
        arguments = pointers, _INT32(4), _MASK([1] * WIDTH), floats(None)
        return _call(builder, "llvm.masked.gather.v16f32.v16p0", floats, *arguments)

    return FLOATS(memory, indices), build


@intrinsic
def look_up(_: Any, memory: Any, indices: Any) -> Any:
    """``memory[indices[:16]]``, for indices in memory. Plain loads beat the gather instruction at this."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)(None)
        for lane in map(_INT32, range(WIDTH)):
            # Atomic only so that LLVM does not merge these into a vector load and slow extractions.
            index = builder.load_atomic(
                builder.gep(arguments[1], [lane]), "monotonic", indices.dtype.bitwidth // 8
            )
            index = builder.zext(index, ir.IntType(64))
            value = builder.load(_address(context, builder, memory, arguments[0], index))
            vector = builder.insert_element(vector, value, lane)
        return vector

    return Vector(memory.dtype)(memory, indices), build
