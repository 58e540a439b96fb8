"""Starts a command so that nothing it starts outlives it."""

import os
import signal
import subprocess
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import psutil

#: Every descendant inherits this variable, so it finds those that left the process group.
_MARK = "KENSAN_BATCH"


@contextmanager
def contained(
    command: Sequence[str], stdin: IO[bytes]
) -> Iterator[tuple[subprocess.Popen[bytes], Callable[[], None]]]:
    """Yield the process, with its output piped, and a function that kills it and its descendants.

    They are killed on leaving too, whatever the reason.
    """
    mark, earlier = uuid.uuid4().hex, set(psutil.pids())
    with (
        _signals_as_exits(),
        subprocess.Popen(
            command,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, _MARK: mark},
            start_new_session=True,
        ) as process,
    ):

        def kill() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            for pid in set(psutil.pids()) - earlier:
                with suppress(psutil.Error):
                    if (newcomer := psutil.Process(pid)).environ().get(_MARK) == mark:
                        newcomer.kill()

        try:
            yield process, kill
        finally:
            kill()


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """By default these signals end Python at once, before it could kill the program."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is signal.SIG_DFL:
                    restore.callback(signal.signal, number, signal.signal(number, leave))
        yield
