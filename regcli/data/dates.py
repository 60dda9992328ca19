"""Dates and times as days since 1970-01-01. A time alone is a fraction of a day."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from regcli.data import arrow
from regcli.data.calendar import SECONDS
from regcli.numeric.arrays import Floats

DAY_FIRST, MONTH_FIRST = "day first", "month first"
OTHER_ORDER = {DAY_FIRST: MONTH_FIRST, MONTH_FIRST: DAY_FIRST}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_SHAPE = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?
    (?P<date>\d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\ ?\d\d?[-/.]\ ?\d{4} | \d\d?/\d\d?/\d\d | \d\d[-.]\d\d[-.]\d\d
      | \d\d?(?:st|nd|rd|th|\.)?[-/\ ]?[a-z]{3,9}\.?,?[-/\ ]?\d\d(?:\d\d)?
      | [a-z]{3,9}\.?[-\ ]\d\d?(?:st|nd|rd|th)?,?[-\ ]\d{4} | \d{4}[-/\ ][a-z]{3,9}[-/\ ]\d\d?)?
    (?:(?:^|t|,?\ +)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?
      \s?(?P<half>[ap]m)?\ ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d")
_FORMATS = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y")}


def _parsed(text: str, form: str) -> float | None:
    try:
        moment = datetime.strptime(text, form)
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


@lru_cache(maxsize=1 << 16)
def _midnight(date: str, order: str) -> float | None:
    words = re.findall(r"\d+|[a-z]{3,}", date.lower())
    text = " ".join(word if word.isdigit() else word[:3] for word in words)
    return next((at for form in _FORMATS[order] + _UNAMBIGUOUS if (at := _parsed(text, form)) is not None), None)


def days(cell: str, style: str) -> float | None:
    """`style` is an order of day and month, or a strptime format."""
    if style not in OTHER_ORDER:
        seconds = _parsed(cell, style)
        return None if seconds is None else seconds / SECONDS
    match = _SHAPE.fullmatch(cell)
    if match is None or not (match["date"] or match["hour"]):
        return None
    seconds = _midnight(match["date"], style) if match["date"] else 0.0
    if seconds is None:
        return None
    if match["hour"]:
        hour = int(match["hour"])
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"].lower() == "pm")
        seconds += hour * 3600 + int(match["minute"]) * 60 + float((match["second"] or "0").replace(",", "."))
    if zone := match["zone"]:
        seconds -= int(f"{zone[0]}1") * (int(zone[1:3]) * 3600 + int(zone[3:].lstrip(":") or 0) * 60)
    return seconds / SECONDS


def read_iso(cells: Any) -> Floats | None:
    """The days if the column is of a date type, or every cell is null or in ISO 8601; else None."""
    for zone in (None, "UTC"):
        try:
            stamps = cells.cast(pa.timestamp("us", zone), safe=False)
        except pa.ArrowInvalid:
            continue
        microseconds = stamps.cast(pa.int64()).cast(pa.float64(), safe=False)
        return arrow.to_numpy(microseconds, np.float64, np.nan) / 1e6 / SECONDS
    return None


def spell_date(value: float) -> str:
    moment = _EPOCH + timedelta(seconds=round(value * SECONDS, 3))
    return moment.date().isoformat() if value == int(value) else moment.replace(tzinfo=None).isoformat(" ")
