"""CSV and TSV. Arrow parses them; here each line is accounted for, since Arrow forgives broken quoting."""

import csv
import io
import re
from collections import Counter
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as arrow
import pyarrow.csv

from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import suffix
from kensan.inputs.readers.header import TOP_ROWS, Header, Rows, Wanted, find_header
from kensan.inputs.readers.layouts import DecimalMark
from kensan.inputs.readers.numbers import MARKS, MISSING
from kensan.inputs.readers.sheets import NO_SEPARATOR, ROW_LABELS, Sheet, abridged, name_key

_QUOTED = '"(?:[^"]|"")*"'
_TOP_BYTES, _BLOCK_BYTES, _LONGEST_ROW = 2**21, 2**20, 2**27


def split_top(content: bytes) -> dict[str, Rows]:
    """The first rows by their line numbers, as each separator would cut them."""
    csv.field_size_limit(max(_TOP_BYTES, csv.field_size_limit()))
    top, splits = content[:_TOP_BYTES], {}
    for separator in ",;\t|":
        lines = (line.decode(errors="ignore") for line in io.BytesIO(top))
        reader, rows, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), {}, 1
        for cells in islice(reader, TOP_ROWS):
            rows[line], line = cells, reader.line_num + 1
        splits[separator] = rows = dict(list(rows.items())[: -1 if len(content) > len(top) else None])
        names, *below = list(rows.values()) or [[]]
        is_longer = {len(cells) for cells in below} == {len(names) + 1} and any(cells[-1] for cells in below)
        if is_longer and re.match(rb'".*"\n"', top):  # R's write.table gives its row names no header
            names.insert(0, "")
    return dict(splits)


def parse_delimited(path: Path, content: bytes, wanted: Wanted) -> Sheet:
    """The rows below the header as text. In a single column, a blank line is a missing cell."""
    header = find_header(path, split_top(content), wanted)
    body, names = _Body(path, content, header, wanted), header.names
    if body.start == len(content):
        raise InputError(f"{path} has no rows of data.")
    frame, misfits = body.parse()
    misfits = {line: n for line, n in misfits.items() if body.line(line).strip(body.separator + " \t")}
    for _, extra in frame.iloc[:, len(names) :].items():
        misfits |= dict.fromkeys(extra.index[extra.str.strip().fillna("") != ""][:1], body.n_cells)
    if misfits:
        raise body.complaint(
            min(misfits),
            f"has {misfits[min(misfits)]} cell(s), but the header names {len(names)}. Add the missing cells "
            f"or names, put quotation marks around a value that holds {body.separator!r} or a line break, or "
            "delete the line if it is not data.",
        )
    frame = frame.iloc[:, : len(names)].set_axis(names, axis="columns")
    if body.separator != NO_SEPARATOR and not body.floats and frame.iloc[:, 0].hasnans:
        empty = frame.index[frame.isna().all(axis="columns")]
        frame = frame.drop([line for line in empty if not body.line(line)])
    return Sheet(path, frame, "line", body.separator, body.decimal)


def _plain_columns(header: Header, marks: tuple[DecimalMark, ...]) -> tuple[DecimalMark | None, list[str]]:
    """The mark that the top of the table shows, as 1.234 does not, and the columns of bare numbers there."""
    tops = enumerate(zip(header.names, *header.fitting, strict=False))
    columns = {str(at): set(top) for at, (name, *top) in tops if name_key(name) not in ROW_LABELS}
    for mark in marks:
        decimal = re.escape(MARKS[mark][0])
        is_bare = re.compile(rf"-?(?:\d{{1,7}}|\d*{decimal}\d+)(?:e[-+]\d+)?").fullmatch  # not 20240131
        shows = re.compile(rf"-?(?:0{decimal}\d+|\d+{decimal}(?:\d\d?|\d{{4,}}))").fullmatch
        values = {at: top.difference(MISSING) for at, top in columns.items()}
        bare = [at for at, top in values.items() if top and all(map(is_bare, top))]
        if any(any(map(shows, columns[at])) for at in bare):
            return mark, bare
        if (header.separator, mark) == (",", "point"):
            return None, bare
    return None, []


class _Body:
    """The lines below the header. In a large table, Arrow makes ``floats`` of the bare numbers at once."""

    def __init__(self, path: Path, content: bytes, header: Header, wanted: Wanted) -> None:
        self.path, self.content, self.header, cells = path, content, header, header.rows[header.number]
        self.separator = header.separator if len(cells) > 1 else NO_SEPARATOR
        # A separator may end every row without ending the header, or the other way round.
        lengths = Counter(map(len, header.fitting if len(cells) > 1 else ()))
        self.n_cells = max(lengths, key=lengths.__getitem__, default=len(header.names))
        self.decimal, self.floats = _plain_columns(
            header, wanted.marks if len(content) > _BLOCK_BYTES else ()
        )
        self.first = header.number + 1 + "".join(cells).count("\n")
        above = list(islice(io.BytesIO(content), self.first - 1))
        self.start, self.is_header_quoted = sum(map(len, above)), b'"' in above[-1]
        # R quotes every text, so that a bare NA among its documents is none.
        is_by_r = (
            wanted.option == "--text"
            and len(cells) > 1
            and above[-1].count(b'"') >= 2 * sum(map(bool, cells))
        )
        self.missing = ["", "NA"] if is_by_r else [""]

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.content.split(b"\n")

    def line(self, number: int) -> str:
        return self._lines[number - 1].decode()

    def complaint(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {abridged(self.line(line))} {problem}")

    def parse(self) -> tuple[pd.DataFrame, dict[int, int]]:
        """The rows that have the right number of cells, and the lengths of the others, by line number."""
        body = pa.py_buffer(self.content)[self.start :]
        if self.content.find(b'"', self.start) < 0:
            return self._rows(body, quoted=False)
        ends = self.separator + "\n"
        bare = f' *(?:[^ "{ends}][^{ends}]*)?'
        tight, padded = f"(?:{_QUOTED}|{bare})", f"(?: *{_QUOTED} *|{bare})"
        whole = pa.Array.from_buffers(
            pa.large_binary(), 1, [None, pa.py_buffer(np.array([0, body.size])), body]
        )
        for cell in tight, padded:
            if arrow.match_substring_regex(whole, f"^{cell}(?:[{ends}]{cell})*$")[0].as_py():
                unpadding = f'(?<![^{ends}]) *("(?:[^"]++|"")*+") *'.encode()
                return self._rows(body if cell is tight else re.sub(unpadding, rb"\1", body), quoted=True)
        if self.is_header_quoted or self.separator not in ("\t", NO_SEPARATOR):
            rest = arrow.replace_substring_regex(whole, f"^(?:{padded}[{ends}])*", "", max_replacements=1)
            raise self.complaint(
                len(self._lines) - rest[0].as_py().count(b"\n"),
                'has a quotation mark too many or too few. Inside a quoted cell, write it twice ("").',
            )
        # Many programs write TSV with no quoting at all, so that a text may well begin with a quotation mark.
        self.floats = []
        frame, misfits = self._rows(body, quoted=False)
        for name, cells in frame.items():
            frame[name] = cells.mask(cells.str.fullmatch(_QUOTED), cells.str[1:-1].str.replace('""', '"'))
        return frame, misfits

    def _rows(
        self, body: pa.Buffer, *, quoted: bool, block: int = _BLOCK_BYTES, threads: bool = True
    ) -> tuple[pd.DataFrame, dict[int, int]]:
        names, misfits = list(map(str, range(self.n_cells))), {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            misfits[row.number - 1] = row
            return "skip"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=threads, block_size=block),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if quoted else False,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=None if threads else set_aside,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={
                        name: pa.float64() if name in self.floats else pa.large_string() for name in names
                    },
                    null_values=MISSING if self.floats else self.missing,
                    strings_can_be_null=not self.floats,
                    quoted_strings_can_be_null=False,
                    check_utf8=False,
                    decimal_point=MARKS[self.decimal or "point"][0],
                ),
            )
        except pa.ArrowInvalid as error:
            if threads:  # only a single thread can tell the number of a row that does not fit
                return self._rows(body, quoted=quoted, threads=False)
            if block < _LONGEST_ROW:  # the quick way fails on a row longer than a block, or on an odd number
                self.floats = []
                return self._rows(body, quoted=quoted, block=_LONGEST_ROW, threads=False)
            raise InputError(f"Cannot read {self.path}: {error}.") from None
        n_records = len(table) + len(misfits)
        lines = pd.RangeIndex(self.first, self.first + n_records)
        if quoted and self.content.count(b"\n", self.start, -1) >= max(1, n_records):
            breaks = sum(
                arrow.count_substring(cells, "\n").fill_null(0).to_numpy()
                for cells in table.drop_columns(self.floats).columns
            )
            places = np.array(list(misfits), int) - np.arange(len(misfits))
            breaks = np.insert(breaks, places, [row.text.count("\n") for row in misfits.values()])
            lines += np.cumsum(breaks) - breaks
            for start, n_breaks in zip(lines[breaks > 0], breaks[breaks > 0], strict=True):
                self._refuse_swallowed_rows(start, start + n_breaks)
        frame = table.to_pandas(use_threads=False, split_blocks=True).set_axis(
            lines.delete(list(misfits)) if misfits else lines
        )
        return frame, {lines[record]: row.actual_columns for record, row in misfits.items()}

    def _refuse_swallowed_rows(self, start: int, end: int) -> None:
        """Two stray quotation marks make one cell of all between them, and valid CSV of the file."""
        lines = [line for line in map(self.line, range(start, end + 1)) if line.strip()]
        if any(line.count(self.separator) != self.n_cells - 1 for line in lines):
            return
        # With commas such quoting is the standard, so it takes two signs more: a mark for inches at the end,
        # whole lines whose commas have no space after them, or cells like those of their columns.
        rows, signs = [line.split(self.separator) for line in lines], 1 - self.n_cells
        signs += bool(re.search(r' \d+"', lines[-1]))
        signs += sum("," in line and ", " not in line for line in lines[1:-1]) * (self.separator == ",")
        signs += sum(
            (at, _shape(cell)) in self._shapes for row in rows for at, cell in enumerate(row) if cell
        )
        if self.separator in ";\t|" or signs >= (1 if suffix(self.path) == ".tsv" else 2):
            raise self.complaint(
                start,
                f"opens a quotation that runs to line {end}, over lines that look like rows. If they are, "
                "remove the mark. If they are one cell, save the file as JSON, Parquet or a workbook.",
            )

    @cached_property
    def _shapes(self) -> set[tuple[int, str]]:
        rows = self.header.fitting if self.n_cells > 1 else ()
        return {(at, _shape(cell)) for row in rows for at, cell in enumerate(row)}


def _shape(cell: str) -> str:
    return re.sub("[0-9]+", "0", cell)
