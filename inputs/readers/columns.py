"""A sheet's columns as floats, or a message that names the cell in the way."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from kensan.inputs.readers import dates, numbers
from kensan.inputs.readers.dates import DateOrder
from kensan.inputs.readers.numbers import DecimalMark
from kensan.inputs.readers.sheets import Sheet, clean

_MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "-", "--", "?", ".")
_BOOLEANS = {"true": "1", "false": "0"}
_FLOATS = ("floating", "mixed-integer-float", "decimal")


def _sample(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: 1 + len(cells) // 1000]


@dataclass(eq=False)
class Columns:
    """Reads columns by name. Missing values become NaN; ``decimal`` and ``date_order`` settle ambiguity."""

    sheet: Sheet
    decimal: DecimalMark | None
    date_order: DateOrder | None
    _texts: dict[str, pd.Series] = field(default_factory=dict)

    def text(self, name: str) -> pd.Series:
        """The cells that hold a value, in plain characters."""
        if name not in self._texts:
            cells = self.sheet.cells[name].dropna()
            cells = (cells.map(lambda cell: clean(str(cell))) if cells.dtype == object else cells).astype(
                "str"
            )
            if not cells.str.isascii().all():
                cells = cells.str.replace("[−–]", "-", regex=True).str.replace("[²³¹⁰-⁹]", "^", regex=True)
                cells = cells.str.normalize("NFKC")
            cells = cells.str.strip()
            lower = cells.str.lower()
            cells = cells.mask(lower.isin(_BOOLEANS), lower.replace(_BOOLEANS))
            self._texts[name] = cells[~lower.isin(_MISSING)]
        return self._texts[name]

    def is_text(self, name: str) -> bool:
        """Whether fewer than half of the values even resemble numbers or dates, as $5 and Jan 2024 do."""
        if self._holds_floats(name):
            return bool(self.sheet.cells[name].isna().all())
        resembles = _sample(self.text(name)).str.match(
            r"[^A-Za-z0-9]{0,4}[0-9]|[A-Za-z]{3,9}\.?[ -][0-9a-z, -]*[0-9]{4}\b"
        )
        return not resembles.mean() >= 0.5

    def is_date(self, name: str) -> bool:
        """Whether more of the first values are dates than numbers."""
        if self._holds_floats(name) or self.text(name).empty:
            return False
        if dates.is_compact(self.text(name)).all():
            return True
        cells = self.text(name).iloc[:100]
        others = cells[~(numbers.is_number(cells, "point") | numbers.is_number(cells, "comma"))]
        dated = others.str.count("[-/. 年月]") >= 2 - others.str.contains("[0-9]{4}")
        return 2 * int(dated.sum()) > len(cells) and bool(
            others.str.contains(r"[0-9]+[-/.][0-9]+[-/.][0-9]").any()
            or any(times.notna().any() for times in dates.readings(others).values())
        )

    def numbers(self, name: str) -> pd.Series:
        if self._holds_floats(name):
            values = pd.to_numeric(self.sheet.cells[name].dropna(), errors="coerce").astype("float64")
        else:
            cells = self.text(name)
            mark = self._mark(cells)
            wrong = cells[~numbers.is_number(cells, mark)]
            if len(wrong):
                raise self.sheet.complaint(
                    wrong,
                    f"is not a number with a decimal {mark}. Write it as one, with no unit and any minus "
                    "sign in front, delete the row if it is not data, or choose other inputs with --input.",
                )
            values = numbers.to_numbers(cells, mark)
        if not np.isfinite(values).all():
            cells = self.sheet.cells[name].loc[values.index[~np.isfinite(values)]]
            raise self.sheet.complaint(cells, "is not a finite number. Correct it or leave it empty.")
        return values.reindex(self.sheet.cells.index)

    def seconds(self, name: str, fitted: DateOrder | None) -> tuple[pd.Series, DateOrder | None]:
        """Seconds since 1970, and the order of day and month if it mattered. ``fitted`` is the fit's."""
        cells = self.text(name)
        readings = dates.readings(cells)
        whole = {order: times for order, times in readings.items() if times.notna().all()}
        if not whole:
            best = max(readings.values(), key=pd.Series.count)
            raise self.sheet.complaint(
                cells[best.isna()],
                "is not a date like the others. Write dates as 2024-01-31, with all four digits of the year.",
            )
        order = next((o for o in (self.date_order, fitted) if o in whole), None)
        if order is None:
            order, *others = whole
            for other in others:
                if not whole[order].equals(whole[other]):
                    raise self.sheet.complaint(
                        cells[whole[order] != whole[other]],
                        f"is a date in more than one order. Choose with --date-order {' or '.join(whole)}.",
                    )
        mattered = not all(times.equals(whole[order]) for times in readings.values())
        return whole[order].reindex(self.sheet.cells.index), order if mattered else None

    def _holds_floats(self, name: str) -> bool:
        return pd.api.types.infer_dtype(self.sheet.cells[name].dropna()) in _FLOATS

    def _mark(self, cells: pd.Series) -> DecimalMark:
        """The column's own evidence, the user's word, the other columns' evidence, the format's custom."""
        if mark := numbers.evident_mark(_sample(cells)) or numbers.evident_mark(cells) or self.decimal:
            return mark
        ambiguous = cells[numbers.is_ambiguous(cells)]
        if ambiguous.empty:
            return "point"
        if len(self._evident_marks) == 1:
            return next(iter(self._evident_marks))
        if self.sheet.separator != ";" and not ambiguous.str.contains(",").any():
            return "point"
        raise self.sheet.complaint(
            ambiguous, "may have a decimal mark or a thousands mark. Say --decimal point or --decimal comma."
        )

    @cached_property
    def _evident_marks(self) -> set[DecimalMark]:
        unique = self.sheet.cells.columns.drop_duplicates(keep=False)
        marks = (numbers.evident_mark(self.text(name)) for name in unique if not self.is_text(name))
        return {mark for mark in marks if mark}
