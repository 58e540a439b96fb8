"""The vector type as Numba sees it, and the means to write its operations in LLVM's instructions."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 16
INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


FLOATS, INTEGERS = VectorType(types.float32), VectorType(types.int32)


class Code:
    """One operation that is being written: LLVM's ``builder``, and the Numba types that go in and out."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.returns = context, builder, signature.return_type
        self.types = dict(zip(values, signature.args, strict=True))

    def call(self, name: str, returns: Any, *values: Any, **options: Any) -> Any:
        """A ``{}`` in the name stands for the type of the vector that is returned, or else first passed."""
        for kind in (returns, *(value.type for value in values)):
            if isinstance(kind, ir.VectorType) and "{}" in name:
                name = name.format(f"v{WIDTH}{kind.element.intrinsic_name}")
        prototype = ir.FunctionType(returns, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, prototype, name)
        return self.builder.call(function, values, **options)

    def shuffle(self, first: Any, second: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT32, WIDTH)(list(lanes)))

    def repeat(self, number: Any) -> Any:
        first = self.builder.insert_element(ir.VectorType(number.type, WIDTH)(None), number, INT32(0))
        return self.shuffle(first, first, [0] * WIDTH)

    def convert(self, argument: Any, target: VectorType) -> Any:
        """A number copied to every lane, or a vector converted lane by lane."""
        builder, source, vector = self.builder, self.types[argument], self.context.get_value_type(target)
        if not isinstance(source, VectorType):
            return self.repeat(self.context.cast(builder, argument, source, target.dtype))
        widens = source.dtype.bitwidth < target.dtype.bitwidth
        if isinstance(source.dtype, types.Float):
            return (builder.fpext if widens else builder.fptrunc)(argument, vector)
        if isinstance(target.dtype, types.Float):
            return builder.sitofp(argument, vector)
        return (builder.zext if widens else builder.trunc)(argument, vector)

    def address(self, memory: Any, offset: Any) -> Any:
        """`offset` elements into an argument that is an array or a pointer."""
        if isinstance(kind := self.types[memory], types.Array):
            memory = self.context.make_array(kind)(self.context, self.builder, memory).data
        return self.builder.gep(memory, [offset])

    def vector_address(self, memory: Any, offset: Any) -> Any:
        vector = self.context.get_value_type(VectorType(self.types[memory].dtype))
        return self.builder.bitcast(self.address(memory, offset), vector.as_pointer())


def lower(emit: Callable[..., Any], context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return emit(Code(context, builder, signature, values), *values)


def instruction(signature_for: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn ``emit(code, *arguments)`` into an operation that compiled code calls as ``emit(*arguments)``.

    `signature_for` gives its signature, from the types of the arguments.
    """

    def define(emit: Callable[..., Any]) -> Any:
        return intrinsic(wraps(emit)(lambda _, *kinds: (signature_for(*kinds), partial(lower, emit))))

    return define
