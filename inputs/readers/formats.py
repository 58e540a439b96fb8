"""Any file as a sheet. Each of its rows is data, the header, a title or blank, or is refused by number."""

import logging
import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from kensan.inputs.errors import InputError
from kensan.inputs.readers.delimited import parse_delimited, split_top
from kensan.inputs.readers.files import FilePath, read_text, read_utf8, suffix
from kensan.inputs.readers.header import Wanted, candidates
from kensan.inputs.readers.records import parse_json, parse_parquet
from kensan.inputs.readers.sheets import ROW_LABELS, Sheet, name_key

type Format = Literal["table", "lines", "uci", "ldac"]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
_TABLES = (".csv", ".tsv", ".tab", ".psv", ".parquet", ".pq", *_JSON, *_WORKBOOKS)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """A path, and what the user said about how to open it."""

    path: Path
    encoding: str | None = None
    sheet: str | None = None

    @classmethod
    def of(cls, path: FilePath, encoding: str | None, sheet: str | None) -> "Source":
        if not isinstance(path, str | PathLike):
            raise InputError(f"Expected the path of a file, not a {type(path).__name__}.")
        if sheet is not None and suffix(Path(path)) not in _WORKBOOKS:
            raise InputError(f"--sheet is for a workbook, and {path} is not one.")
        return cls(Path(path), encoding, sheet)

    def content(self) -> bytes:
        return read_utf8(self.path, self.encoding)


def require_choice(name: str, value: object, choices: object) -> None:
    """``value`` is None, or one of those in the alias of a ``Literal``."""
    if value not in (None, *(allowed := get_args(getattr(choices, "__value__", None)))):
        raise InputError(f"{name} must be one of {allowed}, not {value!r}.")


def read_sheet(source: Source, wanted: Wanted, content: bytes = b"") -> Sheet:
    """A table, in the format that the file's name gives. ``content`` saves reading it twice."""
    path = source.path
    if suffix(path) in (".parquet", ".pq"):
        sheet = parse_parquet(path)
    elif suffix(path) in _JSON:
        sheet = parse_json(path, source.content().decode(), wanted)
    elif suffix(path) in _WORKBOOKS:
        from kensan.inputs.readers.workbooks import parse_workbook

        sheet = _without_padding(parse_workbook(path, wanted, source.sheet))
    else:
        sheet = _without_padding(parse_delimited(path, content or source.content(), wanted))
    if len(sheet.cells) == 0:
        raise InputError(f"{path} has no rows of data.")
    return sheet


def rows_that_spell(cells: pd.DataFrame, texts: list[str]) -> pd.Index:
    """The rows that hold these texts, one in each column, in any letter case. A missing cell is empty."""
    for position in np.argsort([kind.kind != "f" for kind in cells.dtypes], stable=True):  # quick ones first
        column, text = cells.iloc[:, position], texts[position]
        if column.dtype.kind == "f":
            matches = np.isnan(column.to_numpy()) & (not text)
        else:
            spelled = column if column.dtype == "str" else column.map(str, na_action="ignore").astype("str")
            bare = spelled.fillna("").str.strip('\ufeff" ' if text else " ")
            matches = (bare.str.len() == len(text)).to_numpy(copy=True)
            matches[matches] = bare[matches].str.lower() == text.lower()
        if not matches.any():
            return cells.index[:0]
        cells = cells[matches]
    return cells.index


def _without_padding(sheet: Sheet) -> Sheet:
    """Empty rows are dropped at the end, or where rows have labels. Elsewhere they keep the rest in step."""
    cells, names = sheet.cells, list(sheet.cells.columns)
    if len(names) > 1 and len(again := rows_that_spell(cells, names)):
        raise InputError(f"{sheet.path}, {sheet.unit} {again[0]} repeats the header. Delete it.")
    empty = rows_that_spell(cells, [""] * len(names))
    if len(names) == 1:
        empty = empty[cells.loc[empty].iloc[:, 0].isna()]  # "" is how a writer says that the row is meant
    if not set(map(name_key, names)) & set(ROW_LABELS):
        empty = empty[cells.index.get_indexer(empty) == np.arange(len(cells) - len(empty), len(cells))]
    if len(empty) and len(names) > 1:
        _log.warning("%s: skipped %d empty row(s), from %s %d.", sheet.path, len(empty), sheet.unit, empty[0])
    return replace(sheet, cells=cells.drop(empty)) if len(empty) else sheet


def may_be_plain_text(path: Path) -> bool:
    return suffix(path) not in _TABLES and not path.is_dir()


def format_of(path: Path, content: bytes, wanted: Wanted) -> Format:
    """What a text is, when the name of its file does not say."""
    top = content[:100_000].decode(errors="ignore").lstrip()
    if re.match(r"(\d+ *\n){3}(\d+[ \t]+\d+[ \t]+\S|\s*$)", top):
        return "uci"
    if re.match(r"(0 *\n)*\d+[ \t]+\d+:[\d.]+([ \t]+\d+:| *\n| *$)", top):
        return "ldac"
    if suffix(path) not in (".txt", ".text", "") or re.match(r'\{"|"\w+" "\w+"', top):
        return "table"
    splits, lines = split_top(top.encode()), top.split("\n")
    for header in candidates(splits, Wanted([*wanted.names, "id", "tags"], wanted.option)):
        # In prose a comma has a space after it, and "text" between two of them is no header.
        is_prose = header.number > 1 or f"{header.separator} " in lines[0]
        if header.n_known(wanted) > 1 or not is_prose or (header.separator == "\t" and header.names[1:]):
            return "table"
    return "table" if all("\t" in line.strip() for line in lines[:-1] or lines if line.strip()) else "lines"


def read_lines(path: Path, content: bytes, name: str) -> Sheet:
    """A document for each line that is not blank, with the line's number as its id."""
    rows = {n: (str(n), line) for n, line in enumerate(content.decode().split("\n"), 1) if line.strip()}
    if not rows:
        raise InputError(f"{path} has no rows of data.")
    return Sheet(path, pd.DataFrame(rows.values(), list(rows), ["id", name], object), "line")


def read_folder(source: Source, name: str) -> Sheet:
    """A document for each .txt file, with its path as its id, and a column ``folder`` that can be a tag."""
    found = sorted(path.relative_to(source.path) for path in source.path.rglob("*") if not path.is_dir())
    files = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    rows = [
        (path.as_posix(), "/".join(path.parent.parts), read_text(source.path / path, source.encoding))
        for path in files
        if suffix(path) == ".txt"
    ]
    if not rows:
        raise InputError(f"The folder {source.path} has no .txt files.")
    if others := [path for path in files if suffix(path) != ".txt"]:
        _log.warning("%s: left out %d file(s) not .txt, such as %s.", source.path, len(others), others[0])
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), ["id", "folder", name], object)
    return Sheet(source.path, cells, "file")
