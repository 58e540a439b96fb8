"""Writing a file so that it is either complete or as it was before."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import FilePath


def write_atomically(path: FilePath, content: bytes) -> None:
    with drafting(path) as file:
        file.write(content)


@contextmanager
def drafting(path: FilePath) -> Iterator[IO[bytes]]:
    """A file to write and read, which takes the place of ``path`` if all goes well."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
            with tempfile.TemporaryFile() as file, Path(path).open("wb") as pipe:
                yield file
                file.seek(0)
                shutil.copyfileobj(file, pipe)
        else:
            yield from _replacing(Path(path).resolve())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _replacing(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".kensan-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("x+b") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
