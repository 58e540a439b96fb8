"""Raw pointers, loads and stores of vectors, and the arrays that they work in.

`memory` is an array or a pointer. Nothing here checks bounds: inputs are validated before they get this far.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from kensan.fast.compiled.llvm import FLOATS, INT32, INTEGERS, WIDTH, Code, VectorType, instruction
from kensan.inputs.parameters import Array

_LINE_PAIR, _HUGE_PAGE = 128, 2**21


def padded(size: Any, multiple: int = WIDTH) -> Any:
    """`size` rounded up to whole vectors."""
    return (size + multiple - 1) // multiple * multiple


def aligned_zeros(rows: int, columns: int, dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, and share none with any other array.

    A large table starts on a huge page, which NumPy then asks for: it is read at random.
    """
    size = rows * columns * np.dtype(dtype).itemsize
    alignment = _HUGE_PAGE if size > _HUGE_PAGE // 4 else _LINE_PAIR
    raw = np.zeros(size + 2 * alignment, np.uint8)
    start = -raw.ctypes.data % alignment
    return raw[start : start + size].view(dtype).reshape(rows, columns)


def read_only(array: Array) -> Array:
    """Numba compiles anew for an array that differs only in being writeable, so inputs all go in one way."""
    view = array.view()
    view.flags.writeable = False
    return view


@instruction(lambda memory, _: types.CPointer(memory.dtype)(memory, types.int64))
def at(code: Code, memory: Any, offset: Any) -> Any:
    """A pointer `offset` elements into `memory`."""
    return code.address(memory, offset)


@instruction(lambda memory, _: VectorType(memory.dtype)(memory, types.int64))
def load(code: Code, memory: Any, offset: Any) -> Any:
    return code.builder.load(code.vector_address(memory, offset), align=1)


@instruction(lambda memory, _, value: types.none(memory, types.int64, value))
def store(code: Code, memory: Any, offset: Any, value: Any) -> None:
    """Store a vector, or 16 copies of a number."""
    vector = code.convert(value, VectorType(code.types[memory].dtype))
    code.builder.store(vector, code.vector_address(memory, offset), align=1)


def _between(code: Code, offset: Any, start: Any, stop: Any) -> Any:
    builder, lanes = code.builder, ir.VectorType(offset.type, WIDTH)(list(range(WIDTH)))
    started = builder.icmp_signed(">=", lanes, code.repeat(builder.sub(start, offset)))
    return builder.and_(started, builder.icmp_signed("<", lanes, code.repeat(builder.sub(stop, offset))))


@instruction(lambda memory, *_: VectorType(memory.dtype)(memory, *[types.int64] * 3))
def load_between(code: Code, memory: Any, offset: Any, start: Any, stop: Any) -> Any:
    """Like `load`, reading only the elements from `start` to before `stop`. The other lanes are 0."""
    zeros, mask = code.context.get_value_type(code.returns)(None), _between(code, offset, start, stop)
    address = code.vector_address(memory, offset)
    return code.call("llvm.masked.load.{}.p0", zeros.type, address, INT32(1), mask, zeros)


@instruction(lambda memory, *_: types.none(memory, *[types.int64] * 3, VectorType(memory.dtype)))
def store_between(code: Code, memory: Any, offset: Any, start: Any, stop: Any, vector: Any) -> None:
    """Like `store`, writing only the elements from `start` to before `stop`."""
    address, mask = code.vector_address(memory, offset), _between(code, offset, start, stop)
    code.call("llvm.masked.store.{}.p0", ir.VoidType(), vector, address, INT32(1), mask)


@instruction(lambda memory, _: types.none(memory, types.int64))
def prefetch(code: Code, memory: Any, offset: Any) -> None:
    """Start fetching a cache line. The address need not be valid."""
    address = code.builder.bitcast(code.address(memory, offset), cgutils.voidptr_t)
    code.call("llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))


@instruction(lambda memory, _: FLOATS(memory, INTEGERS))
def gather(code: Code, memory: Any, indices: Any) -> Any:
    """``memory[indices]``, for float32 values."""
    zeros, pointers = code.context.get_value_type(FLOATS)(None), code.address(memory, INT32(0))
    # llvmlite does not know that GEP maps over vectors.
    pointers.indices, pointers.type = [indices], ir.VectorType(pointers.type, WIDTH)
    name = f"llvm.masked.gather.{{}}.v{WIDTH}p0"
    return code.call(name, zeros.type, pointers, INT32(4), code.repeat(cgutils.true_bit), zeros)


@instruction(lambda memory, indices: VectorType(memory.dtype)(memory, indices))
def look_up(code: Code, memory: Any, indices: Any) -> Any:
    """``memory[indices[:16]]``, for indices in memory. Plain loads beat the gather instruction at this."""
    builder, vector = code.builder, code.context.get_value_type(code.returns)(None)
    for lane in map(INT32, range(WIDTH)):
        # Atomic only so that LLVM does not merge these into a vector load and slow extractions.
        index = builder.load_atomic(
            code.address(indices, lane), "monotonic", code.types[indices].dtype.bitwidth // 8
        )
        value = builder.load(code.address(memory, builder.zext(index, ir.IntType(64))))
        vector = builder.insert_element(vector, value, lane)
    return vector
