"""CSV and TSV: find the header, then insist that every row fits it.

Sniffers that guess a file's shape from its rows pass over the rows that do not fit, without a word. Here
the name of a wanted column marks both the header and the separator, and a row that does not fit is an error.
"""

import csv
import logging
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import batched, islice
from pathlib import Path

import pandas as pd

from kensan.inputs.errors import InputError

MAX_TITLE_LINES = 100
MAX_CELL_CHARACTERS = 100_000_000
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_ROWS_AT_ONCE = 20_000  # as Python strings, cells take several times the memory that they take in pandas

_log = logging.getLogger(__name__)


def name_key(name: str) -> str:
    """What two spellings of one column name share."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def parse_delimited(path: Path, lines: list[str], names: Sequence[str]) -> tuple[pd.DataFrame, str]:
    """The cells as text, indexed by the line on which each row starts, and the separator."""
    csv.field_size_limit(max(MAX_CELL_CHARACTERS, csv.field_size_limit()))
    start, separator = _find_header(lines, names)
    if any(line.strip(_SEPARATORS + " \n") for line in lines[:start]):
        _log.warning("%s: skipped the %d line(s) above the header.", path, start)
    try:
        return _frame(path, _rows(path, lines, start, separator, quoted=True), separator), separator
    except _BrokenQuotes:
        if separator not in ("\t", _NO_SEPARATOR) or lines[start].startswith('"'):
            raise
    # Many programs write TSV with no quoting at all, so that a text may well begin with a quotation mark.
    return _frame(path, _rows(path, lines, start, separator, quoted=False), separator), separator


class _BrokenQuotes(InputError):
    pass


def _find_header(lines: list[str], names: Sequence[str]) -> tuple[int, str]:
    """The first of the fullest lines that hold a wanted name, and the separator that makes it so."""
    wanted = {name_key(name) for name in names}
    top = [(number, line) for number, line in enumerate(lines[: MAX_TITLE_LINES + 1]) if not line.isspace()]

    def merit(candidate: tuple[int, str, str]) -> tuple[bool, int]:
        _, line, separator = candidate
        cells = next(csv.reader([line[:1_000_000]], delimiter=separator, skipinitialspace=True))
        keys = [name_key(cell) for cell in cells]
        # The first cell always counts, as pandas leaves the name of its index empty.
        return not wanted.isdisjoint(keys), 1 + sum(map(bool, keys[1:]))

    candidates = [
        (number, line, separator)
        for number, line in top
        for separator in [*(s for s in _SEPARATORS if s in line), _NO_SEPARATOR]
    ]
    best = max(candidates, key=merit, default=None)
    if best is None:
        return 0, ","
    if not merit(best)[0]:  # there is no such column: show the user the likeliest header, the first line
        best = max((candidate for candidate in candidates if candidate[0] == top[0][0]), key=merit)
    return best[0], best[2]


def _rows(
    path: Path, lines: list[str], start: int, separator: str, *, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line number. Blank lines, and rows of bare separators at the end, are no rows."""
    end = len(lines)
    while end > start and not lines[end - 1].strip(separator + " \t\n"):
        end -= 1
    reader = csv.reader(
        islice(lines, start, end),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = start + 1
    try:
        for row in reader:
            if separator == _NO_SEPARATOR:  # in a single column, a blank line is an empty cell
                yield number, row or [""]
            elif len(row) > 1 or (row and row[0].strip()):
                yield number, row
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise _BrokenQuotes(
            f"{path}, line {number}: cannot split {lines[number - 1].strip()[:60]!r} into cells ({error}). "
            'A quoted cell must end with a quotation mark, and one inside it is written twice ("").'
        ) from None


def _frame(path: Path, rows: Iterator[tuple[int, list[str]]], separator: str) -> pd.DataFrame:
    _, header = next(rows, (0, []))
    names = [name.strip() for name in header]
    while names and not names[-1]:
        names.pop()
    width = 0
    parts = []
    for batch in batched(rows, _ROWS_AT_ONCE):
        # A separator may end every row without ending the header, or the other way round.
        width = width or len(batch[0][1])
        for number, row in batch:
            if len(row) != width or len(row) < len(names) or "".join(row[len(names) :]).strip():
                if len(row) == len(header) != width:
                    number, row = batch[0]
                raise InputError(
                    f"{path}, line {number}: {separator.join(row)[:60]!r} has {len(row)} cell(s), but the "
                    f"header names {len(names)}. Add the missing cells or names, put quotation marks around "
                    f"a value that holds {separator!r} or a line break, or delete the line if it is not data."
                )
        numbers, cells = zip(*batch, strict=True)
        parts.append(pd.DataFrame(cells, index=numbers, dtype="str").iloc[:, : len(names)])
    return pd.concat(parts).set_axis(names, axis="columns") if parts else pd.DataFrame()
