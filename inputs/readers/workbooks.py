"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import read_bytes, require_room
from kensan.inputs.readers.header import TOP_ROWS, Wanted, candidates, find_header
from kensan.inputs.readers.sheets import Sheet, as_label


def parse_workbook(path: Path, wanted: Wanted, sheet: str | None) -> Sheet:
    """The named ``sheet``, or else the only one that has a wanted column."""
    content = read_bytes(path)
    try:
        _check_archive(path, io.BytesIO(content))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if sheet not in (None, *names) or not names:
            raise InputError(f"{path} has no sheet {sheet!r}. It has: {names}.")
        grids = {name: _grid(book, name) for name in ([sheet] if sheet else names)}
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        raise InputError(f"Cannot read {path}: it is damaged, or not a workbook ({error}).") from None
    tops = {
        name: {"": {number: list(map(as_label, row)) for number, row in enumerate(grid[:TOP_ROWS], 1)}}
        for name, grid in grids.items()
    }
    chosen, *others = [name for name, top in tops.items() if candidates(top, wanted)] or list(tops)[:1]
    if others:
        raise InputError(
            f"{path} has {wanted.names[0]!r} in the sheets {[chosen, *others]}. Say --sheet NAME."
        )
    header, grid = find_header(path, tops[chosen], wanted), grids[chosen]
    cells = pd.DataFrame(grid, range(1, len(grid) + 1), list(header.rows[header.number]), object)
    cells = cells.iloc[header.number :]
    return Sheet(path, cells.loc[:, (cells.columns != "") | cells.notna().any().to_numpy()], "row")


def _grid(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
        False, preserve_errors=True, empty_as_none=True
    )
    return [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]


def _check_archive(path: Path, content: io.BytesIO) -> None:
    """Libraries that write formulas do not work them out: they store 0 or nothing, and ask Excel to."""
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        require_room(path, sum(part.file_size for part in archive.infolist()) // 4)  # most of it is markup
        parts = archive.namelist()
        if "xl/workbook.xml" in parts and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"):
            for part in (part for part in parts if part.startswith("xl/worksheets/")):
                if cell := re.search(rb'<c r="(\w+)"[^>]*><f[ >]', archive.read(part)):
                    raise InputError(
                        f"{path}: cell {cell[1].decode()} holds a formula that was never worked out. Open "
                        "the file in a spreadsheet and save it, or write the cell as text."
                    )
