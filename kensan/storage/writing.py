"""Writing a file so that it is either complete or as it was before."""

import os
import secrets
import shutil
from pathlib import Path

from kensan.inputs.errors import InputError
from kensan.inputs.readers.sheets import FilePath


def write_atomically(path: FilePath, *parts: bytes) -> None:
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
            Path(path).write_bytes(b"".join(parts))
        else:
            _replace(Path(path).resolve(), parts)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _replace(path: Path, parts: tuple[bytes, ...]) -> None:
    draft = path.with_name(f".kensan-{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
