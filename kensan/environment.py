"""What Kensan needs of the system that it runs on."""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import suppress


def require_supported_platform() -> None:
    """A check stops programs by process group and waits on their pipes, and Windows has neither."""
    if sys.platform == "win32":
        raise OSError("Kensan does not support Windows. Run it under WSL or in a Linux container.")


def give_pytensor_a_folder() -> None:
    """PyMC cannot be imported unless PyTensor can write under the home folder, or is told of another."""
    flags, usual = os.environ.get("PYTENSOR_FLAGS", ""), map(os.path.expanduser, ("~", "~/.pytensor"))
    if "compiledir" in flags or "PYTENSORRC" in os.environ or any(os.access(path, os.W_OK) for path in usual):
        return
    with suppress(OSError):  # with no temporary folder either, all that needs no PyMC still works
        folder = tempfile.mkdtemp(prefix="kensan-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{flags}"
