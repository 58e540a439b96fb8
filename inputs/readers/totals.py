"""Rows that sum up the others. A label alone may be a name and a sum alone a chance, so both are weighed."""

import math
import re

import numpy as np
import pandas as pd

from kensan.inputs.readers.sheets import Sheet

_SUM = (
    r"\b(?:\w*tota(?:l|ls|les?|ux|al)|\w*s[ou]mm?[ae]|sum|\w*gesamt\w*|all|overall)\b|[計计]|итог|всего|합계"
)
_MEAN = (
    r"\b(?:mean|average|avg|median?|mittel\w*|durchschnitt|gemiddeld|moyenne|promedio)e?\b|平均|средн|평균"
)
_BARE_SUM = re.compile(rf"\W*(?:grand |合)?(?:{_SUM})\W*")
#: The rows that are searched at each end of a table, and how far rounding may move a sum.
_ENDS, _ROUNDING = 2000, 2e-3


@np.errstate(all="ignore")  # a sum that overflows equals nothing
def refuse_summary_rows(sheet: Sheet, values: pd.DataFrame) -> None:
    """``values`` has the inputs and then the target. Any other column may hold a label."""
    columns, n = [column.to_numpy() for _, column in values.items()], len(values)
    rows = np.union1d(np.arange(min(n, _ENDS)), np.arange(max(0, n - _ENDS), n))
    others = (c for name, c in sheet.cells.items() if name not in values and c.dtype.kind == "O")
    texts = [cells.iloc[rows].astype("str") for cells in others]
    has_names = any(cells.str.contains(r"[^\d\s.,]").any() for cells in texts)
    labels: dict[int, pd.Series] = {}
    for cells in texts:
        found = np.flatnonzero(cells.str.contains(f"(?i){_SUM}|{_MEAN}"))
        labels |= {rows[at]: cells.iloc[[at]] for at in (*found[:10], *found[-10:])}
    y, running = columns[-1], np.r_[0, np.nancumsum(columns[-1])]
    like_sums = _near(y[rows], running[rows]) | _near(y[rows], running[-1] - y[rows])

    for row in sorted({*labels, *rows[like_sums][:20], n - 1}):
        label = labels[row].iloc[0].lower() if row in labels else ""
        slack = 0.1 if list(labels) == [n - 1] and _BARE_SUM.fullmatch(label) else _ROUNDING  # gone stale
        before = max((other + 1 for other in labels if other < row), default=0)
        after = min((other for other in labels if other > row), default=n)
        may_be_mean = has_names and row > max(2, n - 5) and len(labels) <= 5
        is_summary = may_be_mean and _is_mean([column[: row + 1] for column in columns], label)
        for start, end in (0, row + 1), (0, n), (before, row + 1), (row, after):
            is_enough = end - start > (2 if has_names else 3)
            if is_enough and _near(y[row], running[end] - running[start] - y[row], slack):
                *inputs, target = (_odds(column[start:end], row - start, slack) for column in columns)
                if label:
                    is_summary |= target > 1 and (max(inputs) > 1 or (target >= 15 and start == 0))
                elif row in (0, n - 1) or abs(y[row]) == np.nanmax(abs(y[start:end])):  # or signs may cancel
                    # Two columns must agree, or the target alone beyond doubt. 1, 2, 3 is no evidence.
                    is_summary |= min(max(inputs), target) > 4 and max(inputs) * target > 300
                    is_summary |= has_names and row == n - 1 and target > 1000
        if is_summary and label:
            raise sheet.complaint(labels[row], "marks a row of totals, which is not data. Delete the row.")
        if is_summary:
            raise sheet.complaint(
                values.iloc[[row], -1],
                "is the sum or mean of other rows. Delete it, or if it is data, move it.",
            )


def _near(values: np.ndarray, sums: np.ndarray, slack: float = _ROUNDING) -> np.ndarray:
    return (values != 0) & (abs(values - sums) <= slack * abs(values))


def _odds(column: np.ndarray, row: int, slack: float) -> float:
    """Roughly, against the cell being the sum of the others by chance. For 30 after 10 and 20, it is 3."""
    others = np.nan_to_num(np.delete(column, row))
    is_doubling = row > 1 and column[row] == 2 * column[row - 1] == 4 * column[row - 2]
    is_repeat = _near(column[row], others, 2 * slack).any()  # the other terms are lost in the rounding
    if is_doubling or is_repeat or not _near(column[row], others.sum(), slack):
        return 1
    step = np.gcd.reduce(np.round(others * 1e6).astype(np.int64)) / 1e6
    odds = min(abs(column[row] / step), 0.5 / slack)
    # Positive numbers are the less likely to add up to one of their kind, the more of them there are.
    return odds * math.factorial(min(int(np.count_nonzero(others)), 4)) / 2 if others.min() >= 0 else odds


def _is_mean(columns: list[np.ndarray], label: str) -> bool:
    """Whether the last row is the mean in every column. With no label it has to be close, and not whole."""
    is_called, filled = re.search(_MEAN, label), [c for c in columns if not np.isnan(c[-1])]
    is_rounded = len(filled) > 1 and len(filled[0]) <= _ENDS and any(c[-1] % 1 for c in filled)
    if np.isnan(columns[-1][-1]) or not (is_called or is_rounded):
        return False
    centre = np.nanmedian if "median" in label else np.nanmean
    gaps = np.array([abs(c[-1] - centre(c)) / np.nanstd(c) for c in filled]) / (10 if is_called else 1)
    return bool(gaps.max() < 0.02 and gaps.min() < 0.001)
