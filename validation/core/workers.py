"""Where work goes when the caller names no executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Executor]:
    """Processes on this machine, by default one a core. Loky's need no ``__main__`` guard in a script."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, env={"OPENBLAS_NUM_THREADS": "1"})
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
