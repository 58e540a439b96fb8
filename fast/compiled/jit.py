"""How this package's functions are compiled, and the memory that they work in."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numba import njit
from numba.extending import overload, register_jitable
from numpy.typing import DTypeLike, NDArray

from kensan.fast.compiled.caching import cached

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# Without Numba's runtime there is no allocation, and so no reference counting in the inner loops.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINED_OPTIONS: Any = {"forceinline": True, **_OPTIONS}
#: For functions that only compiled code calls.
inlined: Decorator = register_jitable(**INLINED_OPTIONS)

_LINE_PAIR, _HUGE_PAGE = 128, 2**21


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For functions that Python calls."""
    return cached(njit(nogil=True, **_OPTIONS)(function))


def by_table(function: Callable[..., Any]) -> Callable[..., Any]:
    """In compiled code, make ``function(table, ...)`` run the method of that name of the table's class."""

    @overload(function, jit_options=INLINED_OPTIONS, strict=False)
    @wraps(function)
    def select(table: Any, *arguments: Any) -> Any:
        return getattr(table.instance_class, function.__name__)

    return function


def aligned_zeros(rows: int, columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, and share none with any other array.

    A large table starts on a huge page, which NumPy then asks for: it is read at random.
    """
    size = rows * columns * np.dtype(dtype).itemsize
    alignment = _HUGE_PAGE if size > _HUGE_PAGE // 4 else _LINE_PAIR
    raw = np.zeros(size + 2 * alignment, np.uint8)
    start = -raw.ctypes.data % alignment
    return raw[start : start + size].view(dtype).reshape(rows, columns)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Numba compiles anew for an array that differs only in being writeable, so inputs all go in one way."""
    view = array.view()
    view.flags.writeable = False
    return view
