"""SciPy's BLAS and LAPACK, called from compiled code on blocks of a matrix without copying them.

A routine takes one tuple, in Fortran's order. An array stands for its address and leading dimension.
Fortran reads a row-major block as its transpose.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from kensan.fast.compiled.llvm import Code, instruction

PLAIN, TRANSPOSED, LOWER, LEFT, NOT_UNIT = map(ord, "NTLLN")


def _routine(library: str, name: str) -> Any:
    # Linked by name, not by address, so that Numba can cache the callers.
    symbol = f"kensan_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    @instruction(lambda arguments: types.void(arguments))
    def routine(code: Code, arguments: Any) -> None:
        # On a little-endian processor a 64-bit integer also serves as a narrower one, or as a letter.
        builder, pointers = code.builder, []
        for kind, value in zip(code.types[arguments], cgutils.unpack_tuple(builder, arguments), strict=True):
            if isinstance(kind, types.Array):
                array = code.context.make_array(kind)(code.context, builder, value)
                pointers.append(array.data)
                value = builder.sdiv(builder.extract_value(array.strides, 0), array.itemsize)
            pointers.append(cgutils.alloca_once_value(builder, value))
        code.call(symbol, ir.VoidType(), *pointers)

    return routine


dgemm = _routine("blas", "dgemm")
dsyr = _routine("blas", "dsyr")
dsyrk = _routine("blas", "dsyrk")
dtrmm = _routine("blas", "dtrmm")
dtrsv = _routine("blas", "dtrsv")
dlauum = _routine("lapack", "dlauum")
