"""Dates and times as days since 1970-01-01. A time alone is a fraction of a day."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regcli.data import arrow
from regcli.data.calendar import SECONDS
from regcli.numeric.arrays import Floats

ORDERS = DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"
"""The last is that of 24-03-31. A year of four digits needs no order."""
_YEARS_AHEAD = 10
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896.999
"""Those of the years 1 and 9999."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

SHAPE = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?
    (?P<date>\d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\ ?\d\d?[-/.]\ ?\d{4} | \d\d?/\d\d?/\d\d | \d\d[-.]\d\d[-.]\d\d
      | \d\d?(?:st|nd|rd|th|\.)?[-/\ ]?[a-z]{3,9}\.?,?[-/\ ]?\d\d(?:\d\d)?
      | [a-z]{3,9}\.?[-\ ]\d\d?(?:st|nd|rd|th)?,?[-\ ]\d{4} | \d{4}[-/\ ][a-z]{3,9}[-/\ ]\d\d?)?
    (?:(?:^|t|,?\ +)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d)(?:[.,](?P<fraction>\d+))?)?
      \s?(?P<half>[ap]m)?\ ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_DURATION = re.compile(r"(-?)([0-9]{1,6}):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)")
_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d")
_FORMATS = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y"), YEAR_FIRST: ()}
_ByOrder = tuple[float | None, ...]


def _parsed(text: str, form: str) -> float | None:
    try:
        moment = datetime.strptime(text, form)
        if "%y" in form:
            latest = date.today().year + _YEARS_AHEAD
            moment = moment.replace(year=latest - (latest - moment.year) % 100)
    # A format that has a field twice is no valid pattern.
    except (ValueError, re.error):
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


@lru_cache(maxsize=1 << 16)
def _midnights(written: str) -> _ByOrder:
    """In seconds, under each order."""
    words = re.findall(r"\d+|[a-z]{3,}", written.lower())
    text = " ".join(word if word.isdigit() else word[:3] for word in words)
    # With points or slashes, a year of two digits comes last.
    formats = _FORMATS | ({YEAR_FIRST: ("%y %m %d",)} if re.fullmatch(r"\d\d-\d\d-\d\d", written) else {})

    def first_that_fits(forms: Sequence[str]) -> float | None:
        return next((at for form in forms if (at := _parsed(text, form)) is not None), None)

    plain = first_that_fits(_UNAMBIGUOUS)
    return tuple(first_that_fits(formats[order]) if plain is None else plain for order in ORDERS)


def seconds_by_order(cell: str) -> _ByOrder:
    """Hours alone may run past 24, if seconds show that they are hours."""
    if duration := _DURATION.fullmatch(cell):
        seconds = int(duration[2]) * 3600 + int(duration[3]) * 60 + float(duration[4].replace(",", "."))
        return (-seconds if duration[1] else seconds,) * len(ORDERS)
    match = SHAPE.fullmatch(cell)
    if match is None or not (match["date"] or match["hour"]):
        return (None,) * len(ORDERS)
    seconds = 0.0
    if match["hour"]:
        hour = int(match["hour"])
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"].lower() == "pm")
        seconds += hour * 3600 + int(match["minute"]) * 60 + float(f"{match['second'] or 0}.{match['fraction'] or 0}")
    if zone := match["zone"]:
        seconds -= int(f"{zone[0]}1") * (int(zone[1:3]) * 3600 + int(zone[3:].lstrip(":") or 0) * 60)
    midnights = _midnights(match["date"]) if match["date"] else (0.0,) * len(ORDERS)
    return tuple(None if midnight is None else midnight + seconds for midnight in midnights)


class Moment(NamedTuple):
    """What a cell is under one style."""

    seconds: float | None
    is_date: bool
    """Under this style, or under another order."""
    has_short_year: bool
    ruled_out: tuple[str, ...] = ()
    """The orders under which it is no date, if it is one under any."""
    rivals: tuple[str, ...] = ()
    """The orders under which it is another date."""


NO_MOMENT = Moment(None, False, False)


@lru_cache(maxsize=1 << 16)
def moment_of(cell: str, style: str) -> Moment:
    if style not in ORDERS:
        seconds = _parsed(cell, style)
        return Moment(seconds, seconds is not None, "%y" in style)
    found = dict(zip(ORDERS, seconds_by_order(cell), strict=True))
    ruled_out = tuple(order for order in ORDERS if found[order] is None)
    if ruled_out == ORDERS:
        return NO_MOMENT
    match = SHAPE.fullmatch(cell)
    has_short_year = bool(match and match["date"] and not re.search(r"\d{4}", match["date"]))
    rivals = tuple(order for order in ORDERS if found[order] not in (None, found[style]))
    return Moment(found[style], True, has_short_year, ruled_out, rivals)


def days(cell: str, style: str) -> float | None:
    """`style` is an order, or a strptime format."""
    seconds = moment_of(cell, style).seconds
    return None if seconds is None else seconds / SECONDS


def order_of(style: str) -> str | None:
    """That which a column of this style has shown, if any."""
    if style in ORDERS:
        return style
    fields = "".join(re.findall(r"%([dmyY])", style)).replace("Y", "y" if not style.startswith("%Y") else "Y")
    return {"dmy": DAY_FIRST, "mdy": MONTH_FIRST, "ymd": YEAR_FIRST}.get(fields)


def read_iso(cells: Any) -> Floats | None:
    """The days if the column is of a date type, or every cell is null or in ISO 8601; else None."""
    for zone in (None, "UTC"):
        if (stamps := arrow.cast_or_none(cells, pa.timestamp("us", zone))) is not None:
            microseconds = stamps.cast(pa.int64()).cast(pa.float64(), safe=False)
            return arrow.to_numpy(microseconds, np.float64, np.nan) / 1e6 / SECONDS
    return None


def spell_date(value: float) -> str:
    if not _FIRST_DAY <= value <= _LAST_DAY:
        return f"day {value:g}"
    moment = _EPOCH + timedelta(seconds=round(value * SECONDS, 3))
    return moment.date().isoformat() if value == int(value) else moment.replace(tzinfo=None).isoformat(" ")
