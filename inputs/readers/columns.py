"""A sheet's columns as floats, or a message that names the cell in the way."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from kensan.inputs.readers import dates, numbers
from kensan.inputs.readers.layouts import DateOrder, DecimalMark, Input
from kensan.inputs.readers.sheets import ROW_LABELS, Sheet, as_label, name_key

_MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "-", "--", "?", ".")
_BOOLEANS = {"true": "1", "false": "0"}
_DATE_NAME = re.compile(r"date|day|time|week|month|when|modified|_at$")
#: A number with a sign or a unit around it, or a date.
_QUANTITY = (
    r"[^A-Za-z0-9]{0,4}[0-9][-+0-9.,:/'’ eET年月]*\S{0,8}$"
    r"|(?:[0-9]{1,4}(?:st|nd|rd|th|\.)?[ /-]?)[A-Za-zé]{3,9}\.?[ /,-]*[0-9]{2}"
    rf"|(?i:(?:[a-z]{{3,9}},? )?{dates.MONTH})\.?[ /-][0-9]"
)


def _plain(cells: pd.Series) -> pd.Series:
    """The cells that hold a value, in plain characters."""
    cells = cells.dropna()
    cells = (cells.map(as_label) if cells.dtype == object else cells).astype("str")
    if not cells.str.isascii().all():
        cells = cells.str.replace("[−–]", "-", regex=True).str.replace("[²³¹⁰-⁹]", "^", regex=True)
        cells = cells.str.normalize("NFKC")
    cells = cells.str.strip()
    short = cells[cells.str.len() <= 5].str.lower()
    if len(booleans := short[short.isin(_BOOLEANS)]):
        cells = cells.mask(cells.index.isin(booleans.index), booleans.replace(_BOOLEANS))
    return cells[~cells.index.isin(missing)] if len(missing := short.index[short.isin(_MISSING)]) else cells


def _majority(witnesses: dict[DecimalMark, pd.Series]) -> DecimalMark | None:
    points, commas = len(witnesses["point"]), len(witnesses["comma"])
    return None if points == commas else "point" if points > commas else "comma"


class Column:
    """Cells that are numbers already, as in JSON or a workbook, and cells that are written out."""

    def __init__(self, cells: pd.Series, written_with: DecimalMark | None) -> None:
        self.cells, self._written_with = cells, written_with if cells.dtype.kind == "f" else None
        self.floats, self.written = pd.Series(dtype="float64"), cells
        if cells.dtype.kind == "f":
            self.floats, self.written = cells.astype("float64").dropna(), cells.iloc[:0]
        elif cells.dtype == object:
            # A whole number may be a date, 20240131, and reads the same with either decimal mark.
            is_float = cells.map(
                lambda cell: isinstance(cell, float | Decimal) and not float(cell).is_integer()
            )
            self.floats, self.written = cells[is_float].astype("float64").dropna(), cells[~is_float]

    @cached_property
    def sample(self) -> pd.Series:
        """Some stretches of the cells that hold a value, from top to bottom."""
        cells = self.written
        if len(cells) > 1000:
            stretches = (
                cells.iloc[start : start + 50].tolist() for start in range(0, len(cells), len(cells) // 20)
            )
            cells = pd.Series(list(chain.from_iterable(stretches)), dtype=cells.dtype)
        return sample if len(sample := _plain(cells)) else _plain(self.written).iloc[:1000]

    @cached_property
    def is_text(self) -> bool:
        """Whether fewer than half of the values even resemble numbers or dates, as $5 and Jan 2024 do."""
        if len(self.sample) and numbers.plain_numbers(self.sample, "point") is not None:
            return False
        written = self.written.count() if len(self.sample) else 0
        share = self.sample.str.match(_QUANTITY).mean() if written else 0
        return 2 * (share * written + len(self.floats)) < max(1, written + len(self.floats))

    @cached_property
    def is_milliseconds(self) -> bool:
        """Whether these are dates as pandas writes them in JSON. It too knows them by the column's name."""
        is_named = self.cells.dtype == object and _DATE_NAME.search(name_key(self.cells.name))
        is_whole = is_named and pd.api.types.infer_dtype(self.cells.dropna()) == "integer"
        return bool(is_whole and 1e11 < self.cells.dropna().abs().max() < 1e13)

    @cached_property
    def is_date(self) -> bool:
        """Whether most of the values are dates, and not numbers."""
        cells = self.sample
        if cells.empty or 2 * len(self.floats) >= len(self.cells):
            return False
        if self.is_milliseconds or cells.str.fullmatch(dates.COMPACT).mean() > 0.5:
            return True
        if numbers.plain_numbers(cells, "point") is not None:
            return False
        others = cells[~(numbers.is_number(cells, "point") | numbers.is_number(cells, "comma"))]
        dated = others.str.count("[-/. 年月]") >= 2 - others.str.contains("[0-9]{4}")
        return 2 * int(dated.sum()) > len(cells) and bool(
            others.str.contains(r"[0-9]+[-/.][0-9]+[-/.][0-9]").any()
            or any(times.notna().any() for times in dates.readings(others).values())
        )

    @cached_property
    def evident_mark(self) -> DecimalMark | None:
        return self._written_with or _majority(numbers.witnesses(self.sample))


@dataclass(eq=False)
class Columns:
    """Reads columns by name, with NaN for missing values. ``decimal`` and ``date_order`` bind every cell."""

    sheet: Sheet
    decimal: DecimalMark | None
    date_order: DateOrder | None

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {name: Column(cells, self.sheet.decimal) for name, cells in self.sheet.cells.items()}

    def read(self, name: str, fitted: Input) -> tuple[pd.Series, Input]:
        """A column's values and how they were written. ``fitted`` says how a model's own data were."""
        column = self.by_name[name]
        is_date = column.is_date if fitted.is_date is None else fitted.is_date
        values, found = (self._seconds if is_date else self._numbers)(
            column, replace(fitted, is_date=bool(is_date))
        )
        if len(column.floats):
            values = pd.concat([values, column.floats]) if len(values) else column.floats
        if (infinite := np.isinf(values)).any():
            cells = column.cells.loc[values.index[infinite]]
            raise self.sheet.complaint(cells, "is not a finite number. Correct it or leave it empty.")
        return values.reindex(column.cells.index), found

    def _numbers(self, column: Column, fitted: Input) -> tuple[pd.Series, Input]:
        # What the user said binds. Next come the column's own cells, and then the fit and the other columns.
        own = self.decimal or column.evident_mark
        around = {own} if own else {fitted.decimal, *(other.evident_mark for other in self._numeric)} - {None}
        mark = next(iter(around)) if len(around) == 1 else None
        found = replace(fitted, decimal=mark, thousands=False)
        if column.written.empty:
            return column.floats.iloc[:0], found
        by_custom: DecimalMark | None = None if around or self.sheet.separator == ";" else "point"
        likely = mark or by_custom
        if likely and (values := numbers.plain_numbers(column.written, likely)) is not None:
            return values, found
        cells = _plain(column.written)
        is_settled = likely or not cells.str.contains(".", regex=False).any()
        if is_settled and (values := numbers.plain_numbers(cells, likely or "point")) is not None:
            return values, found

        witnesses = numbers.witnesses(cells)
        mark = self.decimal or _majority(witnesses) or likely
        if len(wrong := cells[~numbers.is_number(cells, mark or "point")]):
            raise self.sheet.complaint(
                wrong,
                f"is not a number with a decimal {mark or 'point'}. Write it as one, with no unit and any "
                "minus sign in front, delete the row if it is not data, or choose other inputs with --input.",
            )
        marked = cells[cells.str.contains(f"[{numbers.MARKS[mark][1] if mark else '.,'}]")]
        if len(marked) and not (
            mark and self._shows_thousands(column, mark, marked, witnesses[mark], fitted)
        ):
            raise self.sheet.complaint(
                marked, "may have a decimal mark or a thousands mark. Say --decimal point or --decimal comma."
            )
        return numbers.to_numbers(cells, mark or "point"), replace(
            found, decimal=mark, thousands=len(marked) > 0
        )

    def _shows_thousands(
        self, column: Column, mark: DecimalMark, marked: pd.Series, witnesses: pd.Series, fitted: Input
    ) -> bool:
        """To read 1,250 as 1250 takes more than one odd cell, as an error would be a thousandfold."""
        if self.decimal or (fitted.thousands and fitted.decimal == mark) or marked.isin(witnesses).any():
            return True
        others = (numbers.witnesses(_plain(c.written))[mark] for c in self._numeric if c is not column)
        floats = (len(c.floats) for c in self._numeric if c.evident_mark == mark)
        return 2 * (len(witnesses) + sum(map(len, others)) + sum(floats)) > len(marked)

    @cached_property
    def _numeric(self) -> list[Column]:
        return [c for name, c in self.by_name.items() if name_key(name) not in ROW_LABELS and not c.is_text]

    def _seconds(self, column: Column, fitted: Input) -> tuple[pd.Series, Input]:
        if column.is_milliseconds:
            return column.cells.astype("float64") / 1000, replace(fitted, date_order=self.date_order)
        if len(column.floats):
            raise self.sheet.complaint(column.floats, "is not a date.")
        if (values := dates.plain_dates(column.written)) is not None:
            return values, replace(fitted, date_order=self.date_order)
        cells = _plain(column.written)
        order, readings = self.date_order or fitted.date_order, dates.readings(cells)
        allowed = {order: readings[order]} if order else readings
        whole = {order: times for order, times in allowed.items() if times.notna().all()}
        if not whole:
            like = f"in the order {order} (see --date-order)" if order else "like the others"
            raise self.sheet.complaint(
                cells[max(allowed.values(), key=pd.Series.count).isna()],
                f"is not a date {like}. Write dates as 2024-01-31, with all four digits of the year.",
            )
        (best, times), *others = whole.items()
        depends = np.any([times != other for other in readings.values()], axis=0)
        doubtful = np.any([times != other for _, other in others], axis=0)
        if not order and not doubtful.any() and depends.any():  # 04/21/2024 says nothing about 02.03.2024
            marks = dates.punctuation(cells)
            two_ways = depends & (sum(other.notna().astype(int) for other in readings.values()) > 1)
            doubtful = two_ways & ~marks.isin(marks[depends & ~two_ways].unique())
        if doubtful.any():
            raise self.sheet.complaint(
                cells[doubtful],
                "is a date in more than one order. Choose with --date-order "
                f"{' or '.join(whole if others else readings)}.",
            )
        return times, replace(fitted, date_order=best if order or depends.any() else None)
