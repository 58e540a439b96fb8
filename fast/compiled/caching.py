"""Keeps compiled code on disk for as long as the source that it came from is unchanged.

Numba's own cache watches only the file of the cached function. After an edit to a function that it calls, or
a ``git pull``, it would go on running the old code.
"""

import hashlib
import inspect
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


def cached(dispatcher: Any) -> Any:
    """Cache a Numba function, until any module in its folder changes."""
    dispatcher._cache = _FolderCache(inspect.unwrap(dispatcher))
    return dispatcher


class _FolderCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = _digest(Path(inspect.getfile(function)).parent)
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)


@cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).digest()
