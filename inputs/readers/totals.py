"""Rows that sum up the others. A label alone may be a name and a sum alone a chance, so both are weighed."""

import numpy as np
import pandas as pd

from kensan.inputs.readers.sheets import Sheet

_SUM = (
    r"\b(?:(?:sub|grand)?tota(?:l|ls|le|les|ux|al)|sum|summe|somme|suma|gesamt\w*|insgesamt|all|overall)\b"
    "|計|计|итог|всего|합계"
)
_MEAN = r"\b(?:mean|average|avg|median|mittel\w*|durchschnitt|moyenne|media|promedio)\b|平均|средн|평균"
#: At each end of a table, the rows that are searched for labels, and the labelled rows that are examined.
_SEARCHED, _EXAMINED = 20_000, 20
_ROUNDING = 5e-3


@np.errstate(over="ignore", invalid="ignore")  # a sum that overflows equals nothing
def refuse_summary_rows(sheet: Sheet, values: pd.DataFrame) -> None:
    """``values`` has the inputs and then the target. Any other column may hold a label."""
    y = values.iloc[:, -1].to_numpy()
    for name, cells in sheet.cells.items():
        if name not in values and cells.dtype.kind == "O":
            _refuse_labelled(sheet, cells.astype("str"), y)
    filled = np.flatnonzero(~np.isnan(y))
    for row in filled[[0, -1]] if len(filled) > 4 else ():
        sums = (column.to_numpy() for _, column in values.items())
        if _is_sum(y, row) and sum(_is_sum(each, row) for each in sums) >= max(2, values.shape[1] / 2):
            raise sheet.complaint(
                values.iloc[[row], -1],
                "is the sum of the other rows. Delete this row, or if it is data, move it among them.",
            )


def _is_sum(column: np.ndarray, row: int) -> bool:
    """Of four numbers at least, since 1, 2, 3 is no row of totals."""
    adds_up = np.isclose(column[row], np.nansum(column) / 2, 5e-5, 0)
    return bool(adds_up and column[row] and np.count_nonzero(column) > 4)


def _refuse_labelled(sheet: Sheet, labels: pd.Series, y: np.ndarray) -> None:
    is_labelled = np.zeros(len(y), bool)
    for end in slice(_SEARCHED), slice(-_SEARCHED, None):
        is_labelled[end] = labels.iloc[end].str.contains(f"(?i){_SUM}|{_MEAN}")
    found = np.flatnonzero(is_labelled)
    breaks = np.r_[-1, found, len(y)]
    for place in sorted({*range(len(found))[:_EXAMINED], *range(len(found))[-_EXAMINED:]}):
        before, row, after = breaks[place : place + 3]
        data, label = y[~is_labelled & ~np.isnan(y)], labels.iloc[row : row + 1]
        is_mean = label.str.contains(f"(?i){_MEAN}").all() and len(found) <= 5 and row >= len(y) - 5
        is_bare = label.str.fullmatch(rf"(?i)\W*(?:grand |合)?(?:{_SUM})\W*").all() and row == len(y) - 1
        if len(data) > 1 and (
            any(
                len(part) > 1 and _near(y[row], np.nansum(part))
                for part in (data, y[before + 1 : row], y[row + 1 : after])
            )
            or (is_mean and min(abs(y[row] - [data.mean(), np.median(data)])) <= 0.05 * data.std())
            or (is_bare and y[row] > data.max())  # a total that has gone stale
        ):
            raise sheet.complaint(label, "marks a row of totals, which is not data. Delete the row.")


def _near(value: float, summary: float) -> bool:
    return bool(summary and abs(value - summary) <= _ROUNDING * abs(summary))
