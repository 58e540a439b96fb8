"""SciPy's BLAS and LAPACK, called from compiled code on blocks of a matrix without copying them.

A routine takes one tuple, in Fortran's order. An array stands for its address and leading dimension.
Fortran reads a row-major block as its transpose.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address
from threadpoolctl import threadpool_limits

from kensan.fast.compiled.llvm import Code, instruction

PLAIN, TRANSPOSED, LOWER, LEFT, NOT_UNIT = map(ord, "NTLLN")

#: On several threads, OpenBLAS' ``dsyrk`` packs each thread's share of the rows into a buffer of fixed size,
#: and from about 15,000 rows writes past its end. ``dpotrf``, ``dpstrf``, ``dlauum`` and NumPy's ``a.T @ a``
#: all call it. So larger results are made in panels of this many rows, or on one thread.
LARGEST_SYRK = 10_000


def one_thread_if_large(n_rows: int) -> AbstractContextManager[Any]:
    """For a call that cannot be cut into panels, and gives a symmetric matrix or its factor."""
    return threadpool_limits(1, "blas") if n_rows > LARGEST_SYRK else nullcontext()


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
