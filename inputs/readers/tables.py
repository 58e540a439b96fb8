"""Regression data from a file, and new inputs read in the same way."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kensan.inputs.errors import InputError
from kensan.inputs.readers.columns import Columns
from kensan.inputs.readers.dates import DateOrder
from kensan.inputs.readers.delimited import name_key
from kensan.inputs.readers.numbers import DecimalMark
from kensan.inputs.readers.sheets import FilePath, Sheet, read_sheet

_ROW_LABELS = ("", "id", "unnamed: 0")
_SUMMARY = r"(?i)\s*(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|合計|計|平均)\s*:?\s*"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    """A column of x. A date is in seconds since 1970, and ``date_order`` is how 01/02/2024 was read.

    If ``is_date`` is None, the file decides.
    """

    name: str
    is_date: bool | None = None
    date_order: DateOrder | None = None

    def labelled(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """The values as the user knows them: times if this is a date, else themselves."""
        return np.round(values * 1e6).astype("datetime64[us]") if self.is_date else values


@dataclass(frozen=True)
class TableLayout:
    """How a table was read. A saved model keeps this, so that new rows are read alike."""

    inputs: tuple[Input, ...]
    target: str

    def read(
        self, path: FilePath, *, decimal: DecimalMark | None = None, date_order: DateOrder | None = None
    ) -> pd.DataFrame:
        """The inputs of every row of another file, as floats and times, with gaps for missing values."""
        columns = _open(path, [column.name for column in self.inputs], decimal, date_order)
        read = (_read_input(columns, column) for column in self.inputs)
        return pd.DataFrame({column.name: column.labelled(values.to_numpy()) for values, column in read})


@dataclass(frozen=True, eq=False)
class Table:
    """Inputs ``x`` (n x p) and outputs ``y`` (n), all finite."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    layout: TableLayout

    @property
    def columns(self) -> tuple[str, ...]:
        """The name of each column of ``x``."""
        return tuple(column.name for column in self.layout.inputs)

    @property
    def frame(self) -> pd.DataFrame:
        """``x`` with its column names, and with its dates as times."""
        return pd.DataFrame(
            {c.name: c.labelled(x) for c, x in zip(self.layout.inputs, self.x.T, strict=True)}
        )


def read_table(
    path: FilePath,
    target: str,
    *,
    inputs: str | Sequence[str] = (),
    drop_missing: bool = False,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
) -> Table:
    """Read regression data from CSV, TSV, JSON Lines or Parquet, gzipped or not.

    :param target: the column to predict. Names match in any letter case.
    :param inputs: by default, every other column of numbers or dates but ``id``.
    :param drop_missing: leave out rows with a missing value, and say so, instead of refusing the file.
    :param decimal: how to read 1,234 and 1.234 where the file does not show it.
    :param date_order: how to read 01/02/2024 where the file does not show it.
    """
    inputs = [inputs] if isinstance(inputs, str) else inputs
    columns = _open(path, [target], decimal, date_order)
    sheet = columns.sheet
    target = sheet.column(target, "--target").name
    names = [sheet.column(name, "--input").name for name in inputs] or _default_inputs(columns, target)
    if len({target, *names}) <= len(names):
        raise InputError("Name each input once, and do not name the target as an input.")
    _refuse_summary_row(sheet)
    x, read = zip(*(_read_input(columns, Input(name)) for name in names), strict=True)
    values = pd.concat([*x, columns.numbers(target)], axis="columns", keys=[*names, target])
    values = _complete_rows(sheet, values, drop_missing).to_numpy()
    return Table(values[:, :-1].copy(), values[:, -1].copy(), TableLayout(read, target))


def _open(
    path: FilePath, header: Sequence[str], decimal: DecimalMark | None, date_order: DateOrder | None
) -> Columns:
    for name, value, kind in ("decimal", decimal, DecimalMark), ("date_order", date_order, DateOrder):
        if value not in (None, *get_args(kind.__value__)):
            raise InputError(f"{name} must be one of {get_args(kind.__value__)}, not {value!r}.")
    return Columns(read_sheet(path, header), decimal, date_order)


def _default_inputs(columns: Columns, target: str) -> list[str]:
    sheet = columns.sheet
    others = [name for name in sheet.cells.columns if name != target]
    named = [sheet.column(name, "--input").name for name in others if name_key(name) not in _ROW_LABELS]
    names = [name for name in named if not columns.is_text(name)]
    if not names:
        raise InputError(
            f"{sheet.path} has no column of numbers or dates besides {target!r} to use as input."
        )
    if left_out := [name for name in others if name not in names]:
        _log.warning("%s: not used as inputs, being text, empty or row labels: %s.", sheet.path, left_out)
    return names


def _read_input(columns: Columns, column: Input) -> tuple[pd.Series, Input]:
    name = columns.sheet.column(column.name, "--input").name
    if not (columns.is_date(name) if column.is_date is None else column.is_date):
        if name_key(name) in ("date", "datetime", "datum", "日付"):
            _log.warning("Column %r holds numbers, not dates, and they are used as they are.", name)
        return columns.numbers(name), Input(column.name, False)
    seconds, order = columns.seconds(name, column.date_order)
    return seconds, Input(column.name, True, order)


def _refuse_summary_row(sheet: Sheet) -> None:
    for _, cells in sheet.cells.iloc[-1:].items():
        if isinstance(cells.iloc[0], str) and cells.str.fullmatch(_SUMMARY).all():
            raise sheet.complaint(cells, "marks a row of totals, which is not data. Delete the row.")


def _complete_rows(sheet: Sheet, values: pd.DataFrame, drop_missing: bool) -> pd.DataFrame:
    gaps = values.isna()
    doubtful = sheet.cells.loc[gaps.any(axis="columns")]
    is_blank = doubtful.isin([""]).all(axis="columns")  # bare separators hold nothing to lose
    lost = doubtful.index[~is_blank]
    if len(lost):
        name = gaps.loc[lost[0]].idxmax()
        if not drop_missing:
            raise sheet.complaint(
                sheet.cells.loc[lost, name],
                f"is a missing value; {len(lost):,} of {len(values):,} rows have one. Fill them in, delete "
                "rows that are not data, or leave these rows out with --drop-missing.",
            )
        _log.warning(
            "%s: left out %d row(s) with a missing value, the first at %s %d.",
            *(sheet.path, len(lost), sheet.unit, lost[0]),
        )
    if len(doubtful) == len(values):
        raise InputError(f"{sheet.path} has no row with a value in each of {list(values.columns)}.")
    return values.dropna()
