"""``--scheduler ADDRESS``: run independent pieces of work on a dask.distributed cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Annotated

import typer

from kensan.inputs.errors import InputError

WAIT_SECONDS = 30

SchedulerOption = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Run on the dask.distributed scheduler at this address (tcp://HOST:PORT), not on this machine.",
    ),
]


@contextmanager
def connect(address: str | None) -> Iterator[Executor | None]:
    """An executor on the scheduler at ``address``. With no address it is None, which means this machine."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "--scheduler needs Kensan's extra `dask`: in Kensan's folder, pip install '.[dask]'."
        ) from None
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers: dask worker {address}") from None
        try:
            # Tasks are functions of their seeds, so one that Dask repeats after a worker dies gives the same.
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise InputError(f"Workers keep dying, perhaps for lack of memory. {error}") from None
        except CancelledError as error:
            raise InputError(
                f"The scheduler at {address} went away, or cancelled the work. {error}"
            ) from None
        except ModuleNotFoundError as error:
            raise InputError(f"{error}. Install Kensan on the scheduler and on every worker.") from None
