"""Dates and times as people write them, as seconds since 1970-01-01 UTC."""

import re
from contextlib import suppress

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
_TIME = (
    r"[ T,]+[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC|GMT|[+-][0-9:]{2,5})?"
)
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|ust|t?ember|ober|[eyt])?"
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")
_YEAR_2040 = 70 * 365.25 * 86_400
#: A date that could pass for a number, as 20240131 could.
COMPACT = r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])(?:$|T)"


def plain_dates(cells: pd.Series) -> pd.Series | None:
    """The values, if all are in ISO 8601, and all or none have a time zone."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")) if cells.dtype == "str" else ():
        with suppress(pa.ArrowInvalid):
            arrow_of(cells.iloc[:1000]).cast(kind)  # failing is slow, so try a few first
            return pd.Series(arrow_of(cells).cast(kind).cast(pa.int64()).to_numpy() / 1e6, cells.index)
    return None


def readings(cells: pd.Series) -> pd.DataFrame:
    """The cells in seconds, in a column for each order of day, month and year; NaN where it gives no date."""
    # A million rows have few days and few times of day, so each is converted once.
    bare = cells.str.replace(_TIME, " ", n=1, regex=True)
    day, days = bare.factorize()
    clocks = cells.str.replace(f"^.*?({_TIME}).*", r"\1", regex=True).where(bare != cells, "00:00")
    clock, clocks = clocks.factorize()
    seconds = _parse("1970-01-01 " + pd.Series(clocks).str.lstrip(" T,"), "mixed").to_numpy()
    return (
        _days(pd.Series(days).str.strip()).iloc[day].add(seconds[clock], axis="index").set_axis(cells.index)
    )


def _days(cells: pd.Series) -> pd.DataFrame:
    is_iso = cells.str.match(f"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}|{COMPACT}")
    dates = (
        cells.str.lower().str.replace(f"^{WEEKDAY}", "", regex=True).str.replace(MONTH, r" \1 ", regex=True)
    )
    dates = dates.str.replace(r"(?:(?:st|nd|rd|th)\b|[-/., 年月日년월일])+", " ", regex=True).str.strip()

    def completed(found: pd.Series, formats: tuple[str, ...]) -> pd.Series:
        for form in formats:
            shape = re.sub("%[dmy]", "[0-9]{1,2}", form).replace("%Y", "[0-9]{4}").replace("%b", "[a-z]{3}")
            if not (is_candidate := found.isna() & dates.str.fullmatch(shape)).any():
                continue
            parsed = _parse(dates[is_candidate], form)
            # A year such as 58 is read as 2058, and is at least as likely to mean 1958.
            found = found.fillna(parsed[parsed < _YEAR_2040] if "%y" in form else parsed)
        return found

    certain = completed(_parse(cells[is_iso], "ISO8601").reindex(cells.index), _UNAMBIGUOUS)
    return pd.DataFrame({order: completed(certain, formats) for order, formats in _BY_ORDER.items()})


def _parse(cells: pd.Series, form: str) -> pd.Series:
    times = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    return (times.dt.as_unit("us") - _EPOCH).dt.total_seconds()
