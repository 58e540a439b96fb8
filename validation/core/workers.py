"""Where work goes when the caller names no executor."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Executor]:
    """Processes on this machine, by default one a core. Loky's need no ``__main__`` guard in a script."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        count, initializer=_end_with, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A parent that a signal kills cannot stop its workers, so each watches for itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
