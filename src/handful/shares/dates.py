"""Dates as people's files spell them, and the periods that a column of them is grouped by."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np

Unit = Literal["day", "week", "month", "quarter"]

LONGEST_SPAN: dict[Unit, int] = {"day": 7, "week": 120, "month": 2 * 366}  # days; then quarters
STRAYS = 0.01  # of the rows, at each end. A few placeholders such as 1900-01-01 set no range.

_TIME = re.compile(r"(?<=\d)(T|,? +|,? at )\d{1,2}:\d\d\b.*")
_EXTRAS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b")
_SHAPE = re.compile(r"(?=.*\d\d)(\d{1,4}|[a-z]{3,9})( (\d{1,4}|[a-z]{3,9})){1,2}")
_VERSION = re.compile(r"(?!\d\d\.\d\d\.\d\d$)\d\d?\.\d+\.\d\d?|\d+\.\d+")  # such as 1.2.10
_CERTAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_MONTHS = ("%Y %m", "%m %Y", "%b %Y", "%B %Y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")


class Readings(NamedTuple):
    """The two differ for a date such as 03/04/2025. Each is None if there is no such day."""

    day_first: date | None
    month_first: date | None


def without_time(cell: str) -> str:
    """The day is taken as it is written, whatever the time zone."""
    return _TIME.sub("", cell) if ":" in cell else cell


def read_date(text: str) -> Readings | None:
    parts = " ".join(re.split(r"[-/., ]+", _EXTRAS.sub("", text.lower()))).strip()
    if not _SHAPE.fullmatch(parts) or _VERSION.fullmatch(text):
        return None
    if certain := _parse(parts, (*_CERTAIN, *_MONTHS)):
        return Readings(certain, certain)
    day_first = _parse(parts, _DAY_FIRST)
    found = Readings(day_first, day_first if "." in text else _parse(parts, _MONTH_FIRST))
    return found if any(found) else None


def settle(readings: Mapping[str, Readings]) -> dict[str, date] | None:
    """Each text's date. None if the column does not show whether its days or months come first."""
    fitting = [
        dict(zip(readings, dates, strict=True))
        for dates in zip(*readings.values(), strict=True)
        if all(dates)
    ]
    return fitting[0] if fitting and fitting[0] == fitting[-1] else None


def timeline(days: list[date], rows: list[int]) -> tuple[Unit, list[date]]:
    """The unit that suits days with so many rows each, and the start of each period in order.

    Periods with no row are among them, so that a chart's steps are even.
    """
    numbers = [day.toordinal() for day in days]
    ends = np.quantile(numbers, [STRAYS, 1 - STRAYS], weights=rows, method="inverted_cdf")
    first, last = (date.fromordinal(int(end)) for end in ends)
    fitting = (unit for unit, span in LONGEST_SPAN.items() if (last - first).days < span)
    unit: Unit = next(fitting, "quarter")
    if unit != "quarter" and {day.day for day in days} == {1}:  # they stand for months
        unit = "month"
    return unit, sorted({start_of(day, unit) for day in (*days, *_days(first, last))})


def start_of(day: date, unit: Unit) -> date:
    if unit in ("day", "week"):
        return day - timedelta(day.weekday() if unit == "week" else 0)
    return date(day.year, day.month - (0 if unit == "month" else (day.month - 1) % 3), 1)


def period_name(start: date, unit: Unit) -> str:
    if unit == "quarter":
        return f"{start.year}-Q{(start.month + 2) // 3}"
    return {"day": f"{start}", "week": f"Week of {start}", "month": f"{start}"[:7]}[unit]


def _days(first: date, last: date) -> Iterator[date]:
    return map(date.fromordinal, range(first.toordinal(), last.toordinal()))


def _parse(parts: str, formats: Iterable[str]) -> date | None:
    for format in formats:
        with suppress(ValueError):
            return datetime.strptime(parts, format).date()
    return None
