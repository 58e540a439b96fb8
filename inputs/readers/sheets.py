"""A file's cells, uninterpreted, each row labelled with its place in the file."""

import gzip
import json
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import psutil
import pyarrow.parquet

from kensan.inputs.errors import InputError
from kensan.inputs.readers.delimited import name_key, parse_delimited

type FilePath = str | PathLike[str]

#: Peak memory for each byte of a file's content, which limits the size of a file.
MEMORY_PER_BYTE = 12

_JSON = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 19 else digits)  # fits int64


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of cells. The index holds line numbers (``unit`` is "line") or row numbers ("row")."""

    path: Path
    cells: pd.DataFrame
    unit: str
    separator: str | None = None

    def find(self, *names: str) -> str | None:
        """The file's spelling of the first of these names that it has, in any letter case."""
        columns = list(self.cells.columns)
        for name in names:
            found = [c for c in columns if c == name] or [c for c in columns if name_key(c) == name_key(name)]
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} columns named {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def column(self, name: str, option: str) -> pd.Series:
        found = self.find(name)
        if found is None:
            columns = ", ".join(abridged(column) for column in self.cells.columns[:20])
            raise InputError(
                f"{self.path} has no column {name!r}. It has: {columns or 'none'}. "
                f"Name the right one with {option}, or give the file a header row."
            )
        return self.cells[found]

    def complaint(self, cells: pd.Series, problem: str) -> InputError:
        """An error about the first of these cells."""
        place = f"{self.path}, {self.unit} {cells.index[0]}, column {cells.name!r}"
        return InputError(f"{place}: {abridged(cells.iloc[0])} {problem}")


def abridged(value: object) -> str:
    return repr(str(value) if len(str(value)) <= 60 else str(value)[:57] + "...")


def read_sheet(path: FilePath, header: Sequence[str]) -> Sheet:
    """Read a local file in the format that its name gives. The header row holds a name in ``header``."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"Expected the path of a file, not a {type(path).__name__}.")
    for name in header:
        if not isinstance(name, str):
            raise InputError(f"A column's name must be a string, not {name!r:.60}.")
    path = Path(path)
    zipped = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if zipped else path).suffix.lower()
    opener: Any = gzip.open if zipped else open
    try:
        if suffix in (".parquet", ".pq"):
            with opener(path, "rb") as file:
                sheet = Sheet(path, _parse_parquet(path, file), "row")
        else:
            with opener(path, "rt", encoding="utf-8-sig") as file:
                lines = _read_lines(path, file)
            if suffix in (".jsonl", ".ndjson", ".json"):
                sheet = _parse_json(path, lines)
            else:
                cells, separator = parse_delimited(path, lines, header)
                sheet = Sheet(path, cells, "line", separator)
    except UnicodeDecodeError:
        advice = "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or unpack it if it is a ZIP file."
        raise InputError(f"{path} is not UTF-8 text. {advice}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    if len(sheet.cells) == 0:
        raise InputError(f"{path} has no rows of data.")
    return sheet


class _Allowance:
    """Counts a file's content against the memory that was free when reading began."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.left = self.limit = psutil.virtual_memory().available // MEMORY_PER_BYTE

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise InputError(
                f"{self.path} holds more than {self.limit / 2**20:,.0f} MiB. Reading takes up to "
                f"{MEMORY_PER_BYTE} times a file's content in memory, and that much is not free."
            )


def _read_lines(path: Path, file: TextIO) -> list[str]:
    _Allowance(path).spend(path.stat().st_size)
    lines, allowance = [], _Allowance(path)
    while line := file.readline(allowance.left + 1):  # a gzipped file may hold any amount
        allowance.spend(len(line))
        lines.append(line)
    return lines


def _parse_parquet(path: Path, file: Any) -> pd.DataFrame:
    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        about = parquet.metadata
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        _Allowance(path).spend(max(stored, about.num_rows * about.num_columns))
        table = parquet.read()
        table.validate(full=True)
        frame = table.to_pandas(integer_object_nulls=True)
    except InputError:
        raise
    except Exception as error:  # damage to the metadata raises almost anything
        raise OSError(f"it is damaged, or not Parquet ({error})") from None
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    return frame.rename(columns=str).set_axis(range(1, len(frame) + 1))


def _parse_json(path: Path, lines: list[str]) -> Sheet:
    filled = {number: line for number, line in enumerate(lines, 1) if not line.isspace()}
    if filled and filled[min(filled)].lstrip().startswith("["):
        unit, records = "row", dict(enumerate(_decode(path, 1, "".join(lines)), 1))
    else:
        unit, records = "line", {number: _decode(path, number, line) for number, line in filled.items()}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, {unit} {number}: {abridged(record)} is not a JSON object, {{...}}.")
    cells = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    return Sheet(path, _merge_spellings(cells), unit)


def _decode(path: Path, first_line: int, text: str) -> Any:
    try:
        return _JSON.decode(text.rstrip())
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{path}, line {line}: {abridged(text.split('\n')[line - first_line])} is not valid JSON "
            f"({getattr(error, 'msg', error)}). Each line must hold one whole JSON object."
        ) from None


def _merge_spellings(cells: pd.DataFrame) -> pd.DataFrame:
    """Make one column of "Text" in some records and "text" in the others."""
    first_spelling: dict[str, str] = {}
    for name in list(cells.columns):
        first = first_spelling.setdefault(name_key(name), name)
        if first != name and not (cells[first].notna() & cells[name].notna()).any():
            cells[first] = cells[first].where(cells[first].notna(), cells.pop(name))
    return cells


def clean(text: str) -> str:
    """One spelling for accents, no padding, and nothing that UTF-8 cannot hold."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).strip().strip("\0")
