"""The file that holds a model: netCDF-4 with a format version, and a checksum after its end."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import h5netcdf
import h5py
import numpy as np
from numpy.typing import NDArray

from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import FilePath, require_room
from kensan.storage.writing import drafting

FORMAT_VERSION = 2
_FORMAT = "Kensan model"
_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CHECKSUM_MARK = b"\nkensan sha256 "  # HDF5 readers ignore whatever follows the end of their data
_BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}

type Arrays = Mapping[str, NDArray[Any]]


def write_container(
    path: FilePath, attributes: Mapping[str, str], arrays: Arrays, dimensions: Mapping[str, tuple[str, ...]]
) -> None:
    """Arrays of strings have dtype object. An array that is a single number ignores its ``dimensions``."""
    with drafting(path) as draft:  # straight to disk: a fit may leave no memory for a copy of itself
        _write_netcdf(draft, attributes, arrays, dimensions)
        draft.seek(0)
        draft.write(_CHECKSUM_MARK + hashlib.file_digest(draft, "sha256").hexdigest().encode())  # type: ignore[call-overload]


def _write_netcdf(
    content: IO[bytes],
    attributes: Mapping[str, str],
    arrays: Arrays,
    dimensions: Mapping[str, tuple[str, ...]],
) -> None:
    with h5netcdf.File(content, "w") as file:
        file.attrs.update({"format": _FORMAT, "format_version": FORMAT_VERSION, **attributes})
        file.dimensions = {
            axis: size
            for name in arrays
            for axis, size in zip(dimensions[name], arrays[name].shape, strict=False)
        }
        for name, array in arrays.items():
            dtype = h5py.string_dtype() if array.dtype == object else array.dtype
            file.create_variable(
                name, dimensions[name][: array.ndim], dtype, data=array if array.size else None
            )


def read_container(path: FilePath) -> tuple[dict[str, Any], Arrays]:
    """The file's attributes and arrays."""
    try:
        with Path(path).open("rb") as file:
            if file.read(len(_SIGNATURE)) != _SIGNATURE:
                raise InputError(f"{path} is not a Kensan model, such as `kensan fit --save` writes.")
            content = _SIGNATURE + file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    # HDF5 trusts a file's own structure and can crash on a damaged one, so the checksum comes first.
    # A file that another program has saved again has none, and rests on the checks of its contents.
    end = len(content) - len(_CHECKSUM_MARK) - 64
    if content[end:-64] == _CHECKSUM_MARK and content[-64:] != _checksum(memoryview(content)[:end]):
        raise InputError(f"{path} is damaged: its checksum does not match its contents.")
    with as_damage(path):
        file = h5py.File(io.BytesIO(content))
    with file:
        with as_damage(path):
            # The netCDF library writes text as bytes, or as an array of one string.
            attributes = {
                name: np.ravel(value)[0] for name, value in file.attrs.items() if np.size(value) == 1
            }
            attributes |= {
                name: text.decode() for name, text in attributes.items() if isinstance(text, bytes)
            }
            is_model = str(attributes.get("format")) == _FORMAT
            version = int(attributes["format_version"]) if is_model else None
        if version is None:
            raise InputError(f"{path} is an HDF5 or netCDF file, but not a Kensan model.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, from a newer Kensan; this one reads up to version "
                f"{FORMAT_VERSION}. Upgrade Kensan."
            )
        with as_damage(path):
            return attributes, dict(_stored_arrays(Path(path), file, len(content)))


@contextmanager
def as_damage(path: FilePath) -> Iterator[None]:
    """Blame the file for whatever goes wrong in making sense of it."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is truncated or damaged: {cause}.") from error


def _checksum(content: bytes | memoryview) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _stored_arrays(path: Path, file: h5py.File, file_size: int) -> Iterator[tuple[str, NDArray[Any]]]:
    """HDF5 lets an array point into other files, load a plug-in, or claim any size while storing nothing."""
    for name in file:
        array = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
        if not isinstance(array, h5py.Dataset) or array.external or array.is_virtual:
            raise InputError(f"{name!r} is not an array stored in the file itself")
        if array.size and not array.id.get_storage_size():
            continue  # a dimension without labels
        properties = array.id.get_create_plist()
        filters = {properties.get_filter(number)[0] for number in range(properties.get_nfilters())}
        if not filters <= _BUILT_IN_FILTERS or (not filters and array.nbytes > file_size):
            raise InputError(f"{name!r} is compressed by a plug-in, or larger than the file")
        if filters:
            require_room(path, array.nbytes // 4)
        yield name, np.asarray((array.asstr() if h5py.check_string_dtype(array.dtype) else array)[()])
