"""Dates and times as people write them, as seconds since 1970-01-01 UTC."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from kensan.inputs.readers.layouts import DateOrder
from kensan.inputs.readers.numbers import arrow_of

# Formats apply after every run of punctuation has become one space.
_UNAMBIGUOUS = ("%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%d %b %y")
_BY_ORDER: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_TIME = r"[ T,]+[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC|[+-][0-9:]{2,5})?$"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")
_SECOND = np.timedelta64(1, "s")
_YEAR_2040 = 70 * 365.25 * 86_400
#: A date that could pass for a number, as 20240131 could.
COMPACT = r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"


def plain_dates(cells: pd.Series) -> pd.Series | None:
    """The values, if all are in ISO 8601, and all or none have a time zone."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")) if cells.dtype == "str" else ():
        with suppress(pa.ArrowInvalid):
            arrow_of(cells.iloc[:1000]).cast(kind)  # failing is slow, so try a few first
            return pd.Series(arrow_of(cells).cast(kind).cast(pa.int64()).to_numpy() / 1e6, cells.index)
    return None


def readings(cells: pd.Series) -> dict[DateOrder, pd.Series]:
    """The cells in seconds under each order of day, month and year; NaN where that gives no date."""
    days = cells.str.replace(_TIME, "", regex=True)
    time_of_day: pd.Series | float = 0.0
    if not days.equals(cells):
        clocks = cells.str.replace(f"^.*?({_TIME})", r"\1", regex=True).where(days != cells, "00:00")
        time_of_day = _distinct(clocks, lambda each: _parse("1970-01-01 " + each.str.lstrip(" T,"), "mixed"))
    by_order = _distinct(days, _days)
    return {order: by_order[order] + time_of_day for order in _BY_ORDER}


def punctuation(cells: pd.Series) -> pd.Series:
    """The mark after each date's first number."""
    return cells.str.replace(r"(?s)^[0-9]*(.?).*", r"\1", regex=True)


def _distinct(cells: pd.Series, convert: Callable[[pd.Series], pd.Series | pd.DataFrame]) -> pd.DataFrame:
    """Convert each distinct cell once: a million rows have few days, and few times of day."""
    codes, distinct = cells.factorize()
    return convert(pd.Series(distinct)).iloc[codes].set_axis(cells.index)


def _days(cells: pd.Series) -> pd.DataFrame:
    is_iso = cells.str.match(f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}|{COMPACT}(?:$|T)")
    dates = cells.str.lower().str.replace(MONTH, r"\1", regex=True)
    dates = dates.str.replace(r"(?:st|nd|rd|th)\b|[-/., 年月日]+", " ", regex=True).str.strip()

    def completed(found: pd.Series, formats: tuple[str, ...]) -> pd.Series:
        for form in formats:
            parsed = _parse(dates[found.isna() & dates.str.contains("[0-9]")], form)
            # A year such as 58 is read as 2058, and is at least as likely to mean 1958.
            found = found.fillna(parsed[parsed < _YEAR_2040] if "%y" in form else parsed)
        return found

    certain = completed(_parse(cells[is_iso], "ISO8601").reindex(cells.index), _UNAMBIGUOUS)
    return pd.DataFrame({order: completed(certain, formats) for order, formats in _BY_ORDER.items()})


def _parse(cells: pd.Series, form: str) -> pd.Series:
    return (pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.as_unit("us") - _EPOCH) / _SECOND
