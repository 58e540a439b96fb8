"""Keeps compiled code on disk for as long as all that went into it is unchanged.

Numba's own cache watches only the file of the cached function, so it goes on running the old code of the
functions that it calls. It also stops a program that has nowhere to write, and a write that fails halfway
leaves its index pointing at the wrong code. Here each entry is one file that vouches for itself.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.dispatcher import Dispatcher
from numba.core.serialize import dumps

#: This folder's operators and options reach compiled code without being named in it.
_COMPILER = [numba.__version__, *(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))]


class Cache(NullCache):
    """An entry is a checksum and the code. The checksum covers the code and all that it was compiled from."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            store, path = self._locate(signature, context.codegen())
            checksum, _, code = path.read_bytes().partition(b"\n")
            if checksum == self._checksum(signature, code):
                return store.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            store, path = self._locate(signature, result.codegen)
            if store.check_cachable(result):
                code = dumps(store.reduce(result))
                path.write_bytes(self._checksum(signature, code) + b"\n" + code)

    def _locate(self, signature: Any, codegen: Any) -> tuple[Any, Path]:
        """In the first that can be written of ``NUMBA_CACHE_DIR``, ``__pycache__`` and the user's cache."""
        function = self._dispatcher.py_func
        try:
            store = CompileResultCacheImpl(function)
        except RuntimeError as error:
            raise PermissionError("There is nowhere to keep compiled code.") from error
        variant = sha256(repr((signature, codegen.magic_tuple(), sys.version)).encode()).hexdigest()[:16]
        return store, Path(
            store.locator.get_cache_path(), f"{function.__module__}.{function.__name__}.{variant}.nbc"
        )

    def _checksum(self, signature: Any, code: bytes) -> bytes:
        digest = sha256(code)
        for ingredient in _ingredients(self._dispatcher, signature):
            digest.update(pickle.dumps(ingredient))
        return digest.hexdigest().encode()


def _ingredients(dispatcher: Any, signature: Any) -> Iterator[Any]:
    """The bytecode, constants and options that compiling reaches, within the function's top-level package."""
    package, seen = dispatcher.py_func.__module__.partition(".")[0], set()
    pending: list[Any] = [*_COMPILER, os.environ.get("NUMBA_BOUNDSCHECK"), dispatcher, tuple(signature)]
    while pending:
        match item := pending.pop():
            case tuple() | numba.types.BaseTuple():  # a named tuple brings its class's fields and methods
                pending += [getattr(item, "instance_class", None), *cast(Any, item)]
            case None | Number() | str() | bytes() | np.ndarray() | np.generic() | np.dtype():
                yield item
            case CodeType():
                pending += [item.co_code, item.co_consts, item.co_names, item.co_varnames]
            case Dispatcher():
                pending += [item.py_func, repr(item.targetoptions)]
            case type() | FunctionType() if (
                item not in seen and str(item.__module__).partition(".")[0] == package
            ):
                seen.add(item)
                pending += vars(item).values() if isinstance(item, type) else _used_by(item)


def _used_by(function: FunctionType) -> list[Any]:
    """Its code, defaults and closure, and whatever it names in its own module or in another."""
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = [name for code in codes for name in code.co_names]
    named, modules = [function.__globals__.get(name) for name in names], set()
    for value in named:
        if isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            named += [vars(value)[name] for name in names if name in vars(value)]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, *closure, *named]
