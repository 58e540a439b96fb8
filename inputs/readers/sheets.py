"""A file's cells, uninterpreted, each row labelled with its place in the file."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from kensan.inputs.errors import InputError
from kensan.inputs.readers.layouts import DecimalMark

#: The separator of a file with a single column.
NO_SEPARATOR = "\x1f"
#: The names of columns that tell rows apart, as :func:`name_key` spells them.
ROW_LABELS = ("id", "", "unnamed: 0")


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of cells. The index holds line numbers (``unit`` is "line") or row numbers ("row")."""

    path: Path
    cells: pd.DataFrame
    unit: str
    separator: str | None = None
    #: The mark with which the columns of floats were written, if they were.
    decimal: DecimalMark | None = None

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
        if (found := self.find(name)) is None:
            raise no_column(self.path, name, self.cells.columns, option)
        return self.cells[found]

    def ids(self) -> pd.Series | None:
        """The column ``id`` as text, if there is one."""
        if (name := self.find("id")) is None:
            return None
        cells = self.cells[name]
        return (cells.fillna("").str.strip() if cells.dtype == "str" else cells.map(as_label)).rename("id")

    def complaint(self, cells: pd.Series, problem: str) -> InputError:
        """An error about the first of these cells."""
        place = f"{self.path}, {self.unit} {cells.index[0]}, column {cells.name!r}"
        return InputError(f"{place}: {abridged(cells.iloc[0])} {problem}")


def no_column(path: Path, name: str, columns: Sequence[str], option: str) -> InputError:
    return InputError(
        f"{path} has no column {name!r}. It has: {', '.join(map(abridged, columns[:20])) or 'none'}. "
        f"Name the right one with {option}, or give the file a header row."
    )


def abridged(value: object) -> str:
    return repr(str(value) if len(str(value)) <= 60 else str(value)[:57] + "...")


def name_key(name: str) -> str:
    """What two spellings of one column name share."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def as_label(cell: Any) -> str:
    """A cell as plain text: empty if it is missing, 1990 for 1990.0, and with one spelling for accents."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if not isinstance(cell, str) and pd.isna(cell) is True:
        return ""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).strip().strip("\0")
