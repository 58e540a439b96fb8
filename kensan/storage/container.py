"""The file that holds a model: netCDF-4 with a format version, and a checksum after its end."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import xarray as xr

from kensan.inputs.errors import InputError
from kensan.inputs.readers.sheets import FilePath
from kensan.storage.writing import write_atomically

FORMAT_VERSION = 1
_FORMAT = "Kensan model"
_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CHECKSUM_MARK = b"\nkensan sha256 "  # HDF5 readers ignore whatever follows the end of their data


def write_dataset(path: FilePath, dataset: xr.Dataset) -> None:
    content = dataset.assign_attrs(format=_FORMAT, format_version=FORMAT_VERSION).to_netcdf(engine="h5netcdf")
    write_atomically(path, content, _CHECKSUM_MARK, _checksum(content))


def read_dataset(path: FilePath) -> xr.Dataset:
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
    with as_damage(path), h5py.File(io.BytesIO(content)) as file:
        name, version = (file.attrs.get(key) for key in ("format", "format_version"))
        is_model = isinstance(name, str) and name == _FORMAT
        version = int(version.item()) if is_model else None
    if version is None:
        raise InputError(f"{path} is an HDF5 or netCDF file, but not a Kensan model.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer Kensan; this one reads up to version "
            f"{FORMAT_VERSION}. Upgrade Kensan."
        )
    with as_damage(path):
        _require_self_contained(content)
        return xr.load_dataset(content, engine="h5netcdf", decode_cf=False)


@contextmanager
def as_damage(path: FilePath) -> Iterator[None]:
    """Blame the file for whatever goes wrong in making sense of it."""
    try:
        yield
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is truncated or damaged: {cause}.") from error


def _checksum(content: bytes | memoryview) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _require_self_contained(content: bytes) -> None:
    """HDF5 lets an array point into other files, load a plug-in, or claim any size while storing nothing."""
    with h5py.File(io.BytesIO(content)) as file:
        for name in file:
            array = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
            if not isinstance(array, h5py.Dataset) or array.external or array.is_virtual:
                raise InputError(f"{name!r} is not an array stored in the file itself")
            if array.id.get_create_plist().get_nfilters() or array.size > len(content):
                raise InputError(f"{name!r} is compressed, or larger than the file")
