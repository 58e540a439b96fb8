"""Which row is the header: the first that names a wanted column, unless it is plainly a title."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kensan.inputs.errors import InputError
from kensan.inputs.readers.layouts import DecimalMark
from kensan.inputs.readers.sheets import name_key, no_column

#: The header is sought in half of these rows, and held against the rest.
TOP_ROWS = 200
_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d")

_log = logging.getLogger(__name__)

#: Rows of cells, each under its number in the file.
type Rows = Mapping[int, Sequence[str]]


@dataclass(frozen=True)
class Wanted:
    """The header holds one of ``names``, which ``option`` changes, among ``narrowest`` columns or more."""

    names: Sequence[str]
    option: str
    narrowest: int = 1
    #: If the columns are to be numbers, the decimal marks that they may have.
    marks: tuple[DecimalMark, ...] = ()

    def __post_init__(self) -> None:
        for name in self.names:
            if not isinstance(name, str):
                raise InputError(f"A column's name must be a string, not {name!r:.60}.")

    @cached_property
    def keys(self) -> set[str]:
        return set(map(name_key, self.names))

    def among(self, cells: Sequence[str]) -> bool:
        return not self.keys.isdisjoint(name_key(cell) for cell in cells if len(cell) < 1000)


@dataclass(frozen=True)
class Header:
    """The row of this ``number``, taken as the header of the ``rows`` that ``separator`` makes."""

    rows: Rows
    number: int
    separator: str

    @property
    def names(self) -> list[str]:
        return [cell.strip() for cell in self.rows[self.number][: width(self.rows[self.number])]]

    @cached_property
    def below(self) -> list[Sequence[str]]:
        return [cells for number, cells in self.rows.items() if number > self.number and width(cells)]

    @cached_property
    def fitting(self) -> list[Sequence[str]]:
        n_names = len(self.names)
        return [cells for cells in self.below if width(cells) <= n_names <= len(cells)]

    @property
    def fits(self) -> bool:
        return len(self.fitting) == len(self.below)

    def n_known(self, wanted: Wanted) -> int:
        return len((wanted.keys | {"id", "tags", "tag"}).intersection(map(name_key, self.names)))


def width(cells: Sequence[str]) -> int:
    """How many cells there are, up to the last that holds something."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def candidates(splits: Mapping[str, Rows], wanted: Wanted) -> list[Header]:
    """Each row that names a wanted column under some separator, in the order of the file."""
    found = [
        Header(rows, number, separator)
        for separator, rows in splits.items()
        for number, cells in list(rows.items())[: TOP_ROWS // 2 + 1]
        if wanted.among(cells)
    ]
    return sorted(found, key=lambda h: (h.number, -len(h.names), not h.fits, -len(h.rows[h.number])))


def find_header(path: Path, splits: Mapping[str, Rows], wanted: Wanted) -> Header:
    """``splits`` has the rows at the top of the file, as each possible separator would cut them."""
    if not (found := candidates(splits, wanted)):
        tops = [
            next((row[: width(row)] for row in rows.values() if width(row)), ()) for rows in splits.values()
        ]
        if not any(tops):
            raise InputError(f"{path} has no rows of data.")
        raise no_column(path, wanted.names[0], max(tops, key=len), wanted.option)
    header = first = found[0]
    if _may_be_title(first, wanted):
        # Only a wider table that every row fits, and that is not the tail of a longer one, overrules it.
        wider = (h for h in found if len(h.names) > len(first.names) and h.fits)
        wider = (h for h in wider if h.n_known(wanted) >= first.n_known(wanted) + _may_be_prose(h, wanted))
        header = next(
            (h for h in wider if len(h.below) >= max(1, len(first.below) - len(h.below) - 1)), first
        )
    _account_for_titles(path, splits, header, wanted)
    return header


def _may_be_prose(header: Header, wanted: Wanted) -> bool:
    """Writers leave semicolons and bars unquoted, so a single column of text may seem to be cut by them."""
    is_first_text = width(header.rows.get(header.number - 1, ())) == 1
    return header.separator in (";", "|") and wanted.narrowest == 1 and is_first_text


def _may_be_title(header: Header, wanted: Wanted) -> bool:
    if len(header.names) > 1:
        return not header.fits
    # Any line fits a single column, so a lone name is the header only if it stands just as one would.
    as_asked = header.names[0] in wanted.names and len(header.rows[header.number]) == 1
    return wanted.narrowest > 1 or not as_asked or not width(header.rows.get(header.number + 1, "x"))


def _account_for_titles(path: Path, splits: Mapping[str, Rows], header: Header, wanted: Wanted) -> None:
    """What stands above the header is a title, unless it could as well be the top of the table."""
    n_names, above = len(header.names), {n: cells for n, cells in header.rows.items() if n < header.number}
    gap = max((number for number, cells in above.items() if not width(cells)), default=0)
    alike = {n: row for n, row in above.items() if n > gap and width(row) == n_names and row[0][:1] != "#"}
    has_data = any(all(map(_NUMBER.match, row[:n_names])) for row in alike.values())
    named = [position for position, name in enumerate(header.names) if wanted.among([name])]
    over_numbers = all(_NUMBER.match(row[position]) for row in header.fitting[:1] for position in named)
    is_sure = not has_data and (over_numbers or header.n_known(wanted) > 1)
    # Rows that another separator cuts evenly are a table with no header, and the name is part of its prose.
    other_cuts = (rows.values() for mark, rows in splits.items() if mark != header.separator)
    lengths = ({len(row) for row in rows if row} for rows in other_cuts)
    is_cut_otherwise = (
        above and all(map(width, above.values())) and any(len(n) == 1 < min(n) for n in lengths)
    )
    if is_cut_otherwise or (len(alike) > (n_names == 1) and not is_sure):
        raise InputError(
            f"{path}, line {min(alike or above)}: this may be a row of the table, but "
            f"{header.names[named[0]]!r} first stands in line {header.number}. If that is the header, put a "
            f"blank line above it. If not, name the right column with {wanted.option}."
        )
    if n_titles := sum(width(cells) > 0 for cells in above.values()):
        _log.warning("%s: skipped the %d line(s) above the header.", path, n_titles)
