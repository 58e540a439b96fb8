"""How the functions of ``fast`` are compiled."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numba import njit
from numba.extending import overload, register_jitable

from kensan.fast.compiled.caching import cached

# Without Numba's runtime there is no allocation, and so no reference counting in the inner loops.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    """For functions that Python calls."""
    return cached(njit(nogil=True, **_OPTIONS)(function))


def internal(function: Callable[..., Any]) -> Any:
    """For large or recursive functions that only compiled code calls."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """For small functions that only compiled code calls."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def by_table(function: Callable[..., Any]) -> Callable[..., Any]:
    """In compiled code, make ``function(table, ...)`` run the method of that name of the table's class."""

    @overload(function, jit_options={"forceinline": True, **_OPTIONS}, strict=False)
    @wraps(function)
    def select(table: Any, *arguments: Any) -> Any:
        return getattr(table.instance_class, function.__name__)

    return function
