"""Regression data from a file, and new inputs read in the same way."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kensan.inputs.errors import InputError
from kensan.inputs.readers.columns import Columns
from kensan.inputs.readers.files import FilePath
from kensan.inputs.readers.formats import Source, read_sheet, rows_that_spell
from kensan.inputs.readers.header import Wanted
from kensan.inputs.readers.layouts import DateOrder, DecimalMark, Input, TableLayout
from kensan.inputs.readers.sheets import ROW_LABELS, Sheet, name_key
from kensan.inputs.readers.totals import refuse_summary_rows

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Table:
    """Inputs ``x`` (n x p) and outputs ``y`` (n), all finite, with the file's ``ids`` if it had some."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    layout: TableLayout
    ids: pd.Series | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The name of each column of ``x``."""
        return tuple(column.name for column in self.layout.inputs)

    @property
    def frame(self) -> pd.DataFrame:
        """``x`` with its column names and its dates. A GP fitted to this remembers how the file was read."""
        frame = pd.DataFrame(
            {c.name: c.labelled(x) for c, x in zip(self.layout.inputs, self.x.T, strict=True)}
        )
        frame.attrs["kensan"] = json.dumps(asdict(self.layout))
        return frame


def read_table(
    path: FilePath,
    target: str,
    *,
    inputs: str | Sequence[str] = (),
    drop_missing: bool = False,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read regression data from CSV, TSV, JSON, Parquet or a workbook, gzipped or not.

    :param target: the column to predict. Names match in any letter case.
    :param inputs: by default, every other column of numbers or dates but ``id``.
    :param drop_missing: leave out rows with a missing value, and say so, instead of refusing the file.
    :param decimal: the decimal mark of every number; by default the file shows it.
    :param date_order: the order in every date such as 01/02/2024; by default the file shows it.
    :param encoding: that of a text file; by default UTF-8.
    :param sheet: that of a workbook; by default the only one with the target.
    """
    inputs = [inputs] if isinstance(inputs, str) else inputs
    wanted = Wanted([target], "--target", 2, (decimal,) if decimal else ("point", "comma"))
    file = read_sheet(Source.of(path, encoding, sheet), wanted)
    columns = Columns(file, decimal, date_order)
    target = file.column(target, "--target").name
    names = [file.column(name, "--input").name for name in inputs] or _default_inputs(columns, target)
    if len({target, *names}) <= len(names):
        raise InputError("Name each input once, and do not name the target as an input.")
    x, read = zip(*(columns.read(name, Input(name)) for name in names), strict=True)
    y, _ = columns.read(target, Input(target, is_date=False))
    values = pd.concat([*x, y], axis="columns", keys=[*names, target])
    refuse_summary_rows(file, values)
    kept, ids = _complete_rows(file, values, drop_missing), file.ids()
    whole = np.stack([column.to_numpy()[kept] for _, column in values.items()])
    ids = None if ids is None else ids.iloc[kept].reset_index(drop=True)
    return Table(whole[:-1].T, whole[-1], TableLayout(read, target), ids)


def read_inputs(
    source: Source,
    layout: TableLayout,
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
) -> tuple[pd.DataFrame, pd.Series | None]:
    """A fit's inputs in every row of another file, with gaps for missing values, and the rows' ids."""
    names = [column.name for column in layout.inputs]
    columns = Columns(read_sheet(source, Wanted(names, "--input", len(names))), decimal, date_order)
    read = (columns.read(columns.sheet.column(c.name, "--input").name, c) for c in layout.inputs)
    x, ids = pd.DataFrame({c.name: c.labelled(values.to_numpy()) for values, c in read}), columns.sheet.ids()
    return x, None if ids is None else ids.reset_index(drop=True)


def _default_inputs(columns: Columns, target: str) -> list[str]:
    sheet = columns.sheet
    others = [name for name in sheet.cells.columns if name != target]
    named = [sheet.column(name, "--input").name for name in others if name_key(name) not in ROW_LABELS]
    names = [name for name in named if not columns.by_name[name].is_text]
    names = names or [name for name in others if name == "" and columns.by_name[name].is_date]  # an index
    if not names:
        raise InputError(
            f"{sheet.path} has no column of numbers or dates besides {target!r} to use as input."
        )
    if left_out := [name for name in others if name not in names]:
        _log.warning("%s: not used as inputs, being text, empty or row labels: %s.", sheet.path, left_out)
    return names


def _complete_rows(sheet: Sheet, values: pd.DataFrame, drop_missing: bool) -> np.ndarray | slice:
    if not (has_gap := np.any([np.isnan(column.to_numpy()) for _, column in values.items()], axis=0)).any():
        return slice(None)
    doubtful = sheet.cells[has_gap]
    lost = doubtful.index.difference(rows_that_spell(doubtful, [""] * doubtful.shape[1]))
    if len(lost):
        if not drop_missing:
            raise sheet.complaint(
                sheet.cells.loc[lost, values.loc[lost[0]].isna().idxmax()].astype("str").fillna(""),
                f"is a missing value; {len(lost):,} of {len(values):,} rows have one. Fill them in, delete "
                "rows that are not data, or leave these rows out with --drop-missing.",
            )
        _log.warning(
            "%s: left out %d row(s) with a missing value, the first at %s %d.",
            *(sheet.path, len(lost), sheet.unit, lost[0]),
        )
    if len(doubtful) == len(values):
        raise InputError(f"{sheet.path} has no row with a value in each of {list(values.columns)}.")
    return ~has_gap
