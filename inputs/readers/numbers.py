"""Numbers as people write them, with either decimal mark."""

import pandas as pd
import pyarrow as pa

from kensan.inputs.readers.layouts import DecimalMark

#: The decimal mark and the thousands mark of each convention.
MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
#: These are missing values in any letter case.
MISSING = (
    "",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NaT",
    "NULL",
    "null",
    "None",
    "<NA>",
    "-",
    "--",
    "?",
    ".",
)


def arrow_of(cells: pd.Series) -> pa.ChunkedArray:
    return pa.table([cells], [""])[0]


def is_number(cells: pd.Series, mark: DecimalMark) -> pd.Series:
    decimal, thousands = MARKS[mark]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+)"
    return cells.str.fullmatch(
        rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )


def witnesses(cells: pd.Series) -> dict[DecimalMark, pd.Series]:
    """For each mark, the cells that are numbers only if it is the decimal one. 1,234 is in neither."""
    point, comma = is_number(cells, "point"), is_number(cells, "comma")
    return {"point": cells[point & ~comma], "comma": cells[comma & ~point]}


def plain_numbers(cells: pd.Series, mark: DecimalMark) -> pd.Series | None:
    """The values, if no cell has anything but a sign, digits, this decimal mark and an exponent."""
    if cells.dtype != "str":
        return None
    text = arrow_of(cells)
    if mark == "comma":
        if cells.str.contains(".", regex=False).any():
            return None
        text = arrow_of(cells.str.replace(",", "."))
    try:
        text[:100].cast(pa.float64())  # failing is slow, so try a few first
        # Arrow rounds correctly; pandas' own to_numeric can be wrong in the last digit.
        return pd.Series(text.cast(pa.float64()).to_numpy(), cells.index, copy=False)
    except pa.ArrowInvalid:
        return None


def to_numbers(cells: pd.Series, mark: DecimalMark) -> pd.Series:
    """The values of cells that :func:`is_number` accepts."""
    values = plain_numbers(cells.str.replace(rf"[{MARKS[mark][1]} '’]", "", regex=True), mark)
    assert values is not None
    return values
