"""Numbers as people write them, with either decimal mark. A spelling with two readings is never guessed."""

from typing import Literal

import pandas as pd

type DecimalMark = Literal["point", "comma"]

_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def _pattern(mark: DecimalMark) -> str:
    decimal, thousands = _MARKS[mark]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


def is_number(cells: pd.Series, mark: DecimalMark) -> pd.Series:
    return cells.str.fullmatch(_pattern(mark))


def is_ambiguous(cells: pd.Series) -> pd.Series:
    """Whether each cell is one number with a decimal point and another with a decimal comma, as 1,234 is."""
    return cells.str.fullmatch(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:[eE][+-]?[0-9]+)?")


def evident_mark(cells: pd.Series) -> DecimalMark | None:
    """The decimal mark under which more of the cells are numbers."""
    points, commas = is_number(cells, "point").sum(), is_number(cells, "comma").sum()
    return None if points == commas else "point" if points > commas else "comma"


def to_numbers(cells: pd.Series, mark: DecimalMark) -> pd.Series:
    decimal, thousands = _MARKS[mark]
    plain = cells
    if cells.str.contains(rf"[,{thousands} '’+]").any():
        plain = cells.str.replace(rf"[{thousands} '’+]", "", regex=True).str.replace(
            decimal, ".", regex=False
        )
    # Arrow rounds correctly; pandas' own to_numeric can be wrong in the last digit.
    return plain.astype("float64[pyarrow]").astype("float64")
