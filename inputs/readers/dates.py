"""Dates and times as people write them, as seconds since 1970-01-01 UTC."""

from typing import Literal

import numpy as np
import pandas as pd

type DateOrder = Literal["dmy", "mdy", "ymd"]

# Formats apply after every run of punctuation has become one space.
_UNAMBIGUOUS = ("%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%d %b %y")
_BY_ORDER: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_TIME = r"[ T,]+[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC|[+-][0-9:]{2,5})?$"
_COMPACT = r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")
_SECOND = np.timedelta64(1, "s")
_YEAR_2040 = 70 * 365.25 * 86_400


def is_compact(cells: pd.Series) -> pd.Series:
    """Whether each cell is a date that could pass for a number, as 20240131 could."""
    return cells.str.fullmatch(_COMPACT)


def readings(cells: pd.Series) -> dict[DateOrder, pd.Series]:
    """The cells in seconds under each order of day, month and year; NaN where that gives no date."""
    is_iso = cells.str.match("[0-9]{4}-[0-9]{2}-[0-9]{2}") | is_compact(cells)
    iso = _parse(cells[is_iso], "ISO8601").reindex(cells.index)
    rest = cells[iso.isna()]
    dates = rest.str.replace(_TIME, "", regex=True).str.lower().str.replace(_MONTH, r"\1", regex=True)
    dates = dates.str.replace(r"(?:st|nd|rd|th)\b|[-/., 年月日]+", " ", regex=True).str.strip()
    clocks = rest.str.extract(f"({_TIME})", expand=False).str.lstrip(" T,").fillna("00:00")
    time_of_day = _parse("1970-01-01 " + clocks, "mixed")

    def seconds(formats: tuple[str, ...]) -> pd.Series:
        found = pd.Series(np.nan, dates.index)
        for form in formats:
            parsed = _parse(dates[found.isna() & dates.str.contains("[0-9]")], form)
            # A year such as 58 is read as 2058, and is at least as likely to mean 1958.
            found = found.fillna(parsed[parsed < _YEAR_2040] if "%y" in form else parsed)
        return found + time_of_day

    certain = iso.fillna(seconds(_UNAMBIGUOUS))
    return {order: certain.fillna(seconds(formats)) for order, formats in _BY_ORDER.items()}


def _parse(cells: pd.Series, form: str) -> pd.Series:
    return (pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.as_unit("us") - _EPOCH) / _SECOND
