"""A sheet's columns as floats, or a message that names the cell in the way."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from kensan.inputs.readers import dates, numbers
from kensan.inputs.readers.formats import require_choice
from kensan.inputs.readers.layouts import DateOrder, DecimalMark, Input
from kensan.inputs.readers.sheets import ROW_LABELS, Sheet, as_label, name_key

_BOOLEANS = {"true": "1", "false": "0"}
_DATE_NAME = re.compile(r"date|day|time|week|month|when|modified|_at$")
#: A number with a sign or a unit around it, or a date.
_QUANTITY = (
    r"[^A-Za-z0-9]{0,4}[0-9][-+0-9.,:/'’ eET年月]*\S{0,8}$"
    r"|(?:[0-9]{1,4}(?:st|nd|rd|th|\.)?[ /-]?)[A-Za-zé]{3,9}\.?[ /,-]*[0-9]{2}"
    r"|[0-9]{1,2}\.? (?:de )?[^\s0-9]+ (?:de )?[0-9]{4}"
    rf"|(?i:(?:{dates.WEEKDAY})?{dates.MONTH})\.?[ /-][0-9]"
)


def _plain(cells: pd.Series) -> pd.Series:
    """The cells that hold a value, in plain characters."""
    if (cells := cells.dropna()).empty:
        return cells.astype("str")
    cells = (cells.map(as_label) if cells.dtype == object else cells).astype("str")
    if not cells.str.isascii().all():
        cells = cells.str.replace("[−–]", "-", regex=True).str.replace("[²³¹⁰-⁹]", "^", regex=True)
        cells = cells.str.normalize("NFKC")
    cells = cells.str.strip()
    short = cells[cells.str.len() <= 5].str.lower()
    if len(booleans := short[short.isin(_BOOLEANS)]):
        cells = cells.mask(cells.index.isin(booleans.index), booleans.replace(_BOOLEANS))
    return (
        cells[~cells.index.isin(missing)]
        if len(missing := short.index[short.isin([word.lower() for word in numbers.MISSING])])
        else cells
    )


def _majority(witnesses: dict[DecimalMark, pd.Series]) -> DecimalMark | None:
    points, commas = len(witnesses["point"]), len(witnesses["comma"])
    return None if points == commas else "point" if points > commas else "comma"


class Column:
    """Cells that are numbers already, as in JSON or a workbook, and cells that are written out."""

    def __init__(self, cells: pd.Series, written_with: DecimalMark | None) -> None:
        self.cells, self._written_with = cells, written_with if cells.dtype.kind == "f" else None
        self.floats, self.written = pd.Series(dtype="float64"), cells
        if cells.dtype.kind == "f":
            self.floats, self.written = cells.astype("float64"), cells.iloc[:0]
        elif cells.dtype == object:
            # A whole number may be a date, 20240131, and reads the same with either decimal mark.
            is_float = cells.map(
                lambda cell: isinstance(cell, float | Decimal) and not float(cell).is_integer()
            )
            self.floats, self.written = cells[is_float].astype("float64").dropna(), cells[~is_float]

    @cached_property
    def sample(self) -> pd.Series:
        """Some of the cells that hold a value, from top to bottom."""
        sample = _plain(self.written.iloc[:: len(self.written) // 1000 + 1])
        return sample if len(sample) else _plain(self.written).iloc[:1000]

    @cached_property
    def is_text(self) -> bool:
        """Whether fewer than half of the values even resemble numbers or dates, as $5 and Jan 2024 do."""
        written, floats = self.written.count() if len(self.sample) else 0, self.floats.count()
        share = self.sample.str.match(_QUANTITY).mean() if written else 0
        return 2 * (share * written + floats) < max(1, written + floats) and not self.is_date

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
        if self.is_milliseconds or cells.str.match(dates.COMPACT).mean() > 0.5:
            return True
        is_number = numbers.is_number(cells, "point") | numbers.is_number(cells, "comma")
        others = cells[~is_number & cells.str.contains("[0-9]{2}")]
        return 2 * len(others) > len(cells) and bool(
            others.str.match(r"[0-9]+[-/.][0-9]+[-/.][0-9]").mean() > 0.5
            or dates.readings(others).notna().any(axis="columns").mean() >= 0.5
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

    def __post_init__(self) -> None:
        require_choice("decimal", self.decimal, DecimalMark)
        require_choice("date_order", self.date_order, DateOrder)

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
        shown = next(iter(around)) if len(around) == 1 else None
        found = replace(fitted, decimal=shown, thousands=False)
        mark: DecimalMark | None = shown or (None if around or self.sheet.separator == ";" else "point")
        if column.written.empty:
            return column.floats.iloc[:0], found
        if mark and (values := numbers.plain_numbers(column.written, mark)) is not None:
            return values, found
        cells = _plain(column.written)
        witnesses = numbers.witnesses(cells)
        shown = self.decimal or _majority(witnesses) or shown
        mark = shown or mark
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
        found = replace(found, decimal=mark if len(marked) else shown, thousands=len(marked) > 0)
        return numbers.to_numbers(cells, mark or "point"), found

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
        codes, distinct = column.written.factorize()  # a million rows have few days
        firsts = np.flatnonzero(codes > np.maximum.accumulate(np.r_[-1, codes[:-1]]))
        distinct = pd.Series(distinct, column.written.index[firsts], name=column.cells.name)
        cells = _plain(distinct)
        order, readings = self.date_order or fitted.date_order, dates.readings(cells)
        allowed = readings[[order]] if order else readings
        if (whole := allowed.dropna(axis="columns")).columns.empty:
            like = f"in the order {order} (see --date-order)" if order else "like the others"
            raise self.sheet.complaint(
                cells[allowed[allowed.count().idxmax()].isna()],
                f"is not a date {like}. Write dates as 2024-01-31, with all four digits of the year.",
            )
        times, doubtful = whole.iloc[:, 0], whole.min(axis="columns") < whole.max(axis="columns")
        depends = readings.ne(times, axis="index").any(axis="columns")
        if not order and not doubtful.any():  # 04/21/2024 says nothing about 02.03.2024
            marks = cells.str.replace(r"(?s)^[0-9]*(.?).*", r"\1", regex=True)
            two_ways = depends & (readings.count(axis="columns") > 1)
            doubtful = two_ways & ~marks.isin(marks[depends & ~two_ways].unique())
        if doubtful.any():
            orders = " or ".join(whole if whole.shape[1] > 1 else readings)
            raise self.sheet.complaint(
                cells[doubtful], f"is a date in more than one order. Choose with --date-order {orders}."
            )
        values = pd.Series(np.append(times.reindex(distinct.index), np.nan)[codes], column.written.index)
        return values, replace(fitted, date_order=times.name if order or depends.any() else None)
