"""CSV and TSV. Arrow parses them; here each line is accounted for, since Arrow forgives broken quoting."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as arrow
import pyarrow.csv

from kensan.inputs.errors import InputError
from kensan.inputs.readers.header import TOP_ROWS, Header, Rows
from kensan.inputs.readers.layouts import DecimalMark
from kensan.inputs.readers.numbers import MARKS
from kensan.inputs.readers.sheets import NO_SEPARATOR, ROW_LABELS, Sheet, abridged, name_key

_QUOTED = '"(?:[^"]|"")*"'
_TOP_BYTES, _BLOCK_BYTES, _LONGEST_ROW = 2**21, 2**20, 2**27

_log = logging.getLogger(__name__)


def split_top(content: bytes) -> dict[str, Rows]:
    """The first rows by their line numbers, as each separator would cut them."""
    csv.field_size_limit(max(_TOP_BYTES, csv.field_size_limit()))
    top, splits = content[:_TOP_BYTES], {}
    for separator in ",;\t|":
        lines = (line.decode(errors="ignore") for line in io.BytesIO(top))
        reader, rows, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), {}, 1
        for cells in islice(reader, TOP_ROWS):
            rows[line], line = cells, reader.line_num + 1
        splits[separator] = dict(list(rows.items())[: -1 if len(content) > len(top) else None])
    return dict(splits)


def parse_delimited(path: Path, content: bytes, header: Header, *, marks: Sequence[DecimalMark]) -> Sheet:
    """The rows below the header as text. In a single column, a blank line is a missing cell.

    In a large file, columns that are plainly numbers with one of these ``marks`` are read as floats at once.
    """
    body, names = _Body(path, content, header, marks if len(content) > _BLOCK_BYTES else ()), header.names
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
    if body.separator != NO_SEPARATOR and frame.iloc[:, 0].hasnans:
        empty = frame.index[frame.isna().all(axis="columns")]
        frame = frame.drop([line for line in empty if not body.line(line)])
    return Sheet(path, frame, "line", body.separator, body.decimal)


def _plain_columns(header: Header, mark: DecimalMark) -> list[str]:
    """The positions of the columns in which some cell at the top shows this mark, as 1.234 does not."""
    decimal = re.escape(MARKS[mark][0])
    shows = re.compile(rf"-?(?:0{decimal}\d+|\d+{decimal}(?:\d\d?|\d{{4,}}))").fullmatch
    tops = enumerate(zip(header.names, *header.fitting, strict=False))
    return [str(at) for at, (name, *top) in tops if name_key(name) not in ROW_LABELS and any(map(shows, top))]


class _Body:
    """The lines below the header."""

    def __init__(self, path: Path, content: bytes, header: Header, marks: Sequence[DecimalMark]) -> None:
        self.path, self.content, cells = path, content, header.rows[header.number]
        self.separator = header.separator if len(cells) > 1 else NO_SEPARATOR
        # A separator may end every row without ending the header, or the other way round.
        lengths = Counter(map(len, header.fitting if len(cells) > 1 else ()))
        self.n_cells = max(lengths, key=lengths.__getitem__, default=len(header.names))
        self.decimal: DecimalMark = next((mark for mark in marks if _plain_columns(header, mark)), "point")
        self.floats = _plain_columns(header, self.decimal) if self.decimal in marks else []
        self.first = header.number + 1 + "".join(cells).count("\n")
        above = list(islice(io.BytesIO(content), self.first - 1))
        self.start, self.is_header_quoted = sum(map(len, above)), b'"' in above[-1]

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
        self, body: pa.Buffer, *, quoted: bool, block: int = _BLOCK_BYTES
    ) -> tuple[pd.DataFrame, dict[int, int]]:
        names, misfits = list(map(str, range(self.n_cells))), {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            misfits[row.number - 1] = row
            return "skip"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if quoted else False,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={
                        name: pa.float64() if name in self.floats else pa.large_string() for name in names
                    },
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                    check_utf8=False,
                    decimal_point=MARKS[self.decimal][0],
                ),
            )
        except pa.ArrowInvalid as error:
            if block < _LONGEST_ROW:  # the quick way fails on a row longer than a block, or on an odd number
                self.floats = []
                return self._rows(body, quoted=quoted, block=_LONGEST_ROW)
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
            self._doubt_long_cells(lines[breaks > 0], breaks[breaks > 0])
        frame = table.to_pandas(use_threads=False, split_blocks=True).set_axis(
            lines.delete(list(misfits)) if misfits else lines
        )
        return frame, {lines[record]: row.actual_columns for record, row in misfits.items()}

    def _doubt_long_cells(self, starts: pd.Index, breaks: np.ndarray) -> None:
        """Two stray quotation marks make one cell of all between them, and valid CSV of the file."""
        for start, end in zip(starts, starts + breaks, strict=True) if self.n_cells > 1 else ():
            lines = map(self.line, range(start, end + 1))
            if all(line.count(self.separator) == self.n_cells - 1 for line in lines if line.strip()):
                doubt = self.complaint(
                    start,
                    f"opens a quotation that runs to line {end}, over lines that look like rows. If they "
                    "are, remove the mark. Only in a file with commas are they one cell.",
                )
                if self.separator != ",":
                    raise doubt
                _log.warning("%s", doubt)  # with commas quoting is the standard, and prose is full of them
                return
