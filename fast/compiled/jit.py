"""How Kensan's functions are compiled. Use these in place of ``numba.njit``."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numba import config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import overload, register_jitable

from kensan.fast.compiled.caching import Cache

# Without Numba's runtime there is no allocation, and so no reference counting in the inner loops.
_BARE: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: Any = {"forceinline": True, **_BARE}


class _AlwaysCompiled(CPUDispatcher):
    """``NUMBA_DISABLE_JIT`` is for the user's functions: Python has no vectors or pointers to run ours."""

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            settings: Any = config
            asked, settings.DISABLE_JIT = settings.DISABLE_JIT, False
            try:
                return super().compile(signature)
            finally:
                settings.DISABLE_JIT = asked


def jit(cache: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like ``numba.njit``, with a cache that does not go stale."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = _AlwaysCompiled(function, targetoptions={"nopython": True, **options})
        if cache:
            dispatcher._cache = Cache(dispatcher)
        return dispatcher

    return decorate


#: For functions that Python calls.
compiled = jit(cache=True, nogil=True, **_BARE)
#: For large or recursive functions that only compiled code calls.
internal = jit(no_cpython_wrapper=True, **_BARE)
#: For small ones.
inlined: Callable[[Callable[..., Any]], Any] = register_jitable(**_INLINED)


def by_table(function: Callable[..., Any]) -> Callable[..., Any]:
    """In compiled code, make ``function(table, ...)`` run the method of that name of the table's class."""

    @overload(function, jit_options=_INLINED, strict=False)
    @wraps(function)
    def select(table: Any, *arguments: Any) -> Any:
        return getattr(table.instance_class, function.__name__)

    return function
