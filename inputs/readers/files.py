"""A local file's bytes or text, gzipped or not."""

import gzip
import zlib
from os import PathLike
from pathlib import Path

from kensan.inputs.errors import InputError
from kensan.inputs.memory import available_bytes

type FilePath = str | PathLike[str]

#: Peak memory for each byte of a file's content, which limits the size of a file.
MEMORY_PER_BYTE = 12


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_room(path: Path, size: int) -> None:
    if size > (limit := available_bytes() // MEMORY_PER_BYTE):
        raise InputError(
            f"{path} holds more than {limit / 2**20:,.0f} MiB. Reading takes up to {MEMORY_PER_BYTE} times a "
            "file's content in memory, and that much is not free."
        )


def read_bytes(path: Path) -> bytes:
    try:
        require_room(path, path.stat().st_size)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        parts: list[bytes] = []
        with gzip.open(path) as file:
            while part := file.read(2**24):  # a gzipped file may hold any amount
                parts.append(part)
                require_room(path, sum(map(len, parts)))
        return b"".join(parts)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_utf8(path: Path, encoding: str | None = None) -> bytes:
    """The text in UTF-8, as Arrow takes it, with every line ending in a line feed."""
    content = read_bytes(path)
    try:
        if encoding or not content.isascii():
            content = content.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"{encoding!r} is no encoding. Some are utf-8, utf-16, cp1252 and cp932.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as cp1252, "
            "cp932 or utf-16, or save it as UTF-8."
        ) from None
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def read_text(path: Path, encoding: str | None = None) -> str:
    return read_utf8(path, encoding).decode()
