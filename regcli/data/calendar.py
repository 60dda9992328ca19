"""The calendar, for dates held as days since 1970-01-01. NaN gives NaN."""

import math
from datetime import datetime
from typing import Any

import numpy as np

from regcli.numeric.arrays import Floats

SECONDS = 86400
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_EPOCH_WEEKDAY = WEEKDAYS.index("Thursday")
# A time of day is a fraction, and midnight or the hour may be stored a rounding error short.
_SLACK = 1e-4 / SECONDS


def whole_days(dates: Floats) -> Floats:
    return np.floor(dates + _SLACK)


def _converted(values: Floats, unit: str, to: str) -> Floats:
    is_known = np.abs(values) < 1e12
    counts: Any = np.where(is_known, values, 0).astype(np.int64)
    return np.where(is_known, counts.astype(f"datetime64[{unit}]").astype(f"datetime64[{to}]").astype(np.int64), np.nan)


def month_numbers(dates: Floats) -> Floats:
    """Months since January 1970."""
    return _converted(whole_days(dates), "D", "M")


def year(dates: Floats) -> Floats:
    return month_numbers(dates) // 12 + 1970


def day_in_months(months: Floats, day: int) -> Floats:
    """The date of that day of each month, or of its last."""
    return np.minimum(_converted(months, "M", "D") + day, _converted(months + 1, "M", "D")) - 1


def day_of_month(dates: Floats) -> Floats:
    return whole_days(dates) - _converted(month_numbers(dates), "M", "D") + 1


def day_of_year(dates: Floats) -> Floats:
    return whole_days(dates) - _converted(month_numbers(dates) // 12, "Y", "D") + 1


def weekday(dates: Floats) -> Floats:
    """Monday is 0."""
    return (whole_days(dates) + _EPOCH_WEEKDAY) % 7


def hour(dates: Floats) -> Floats:
    return np.floor((dates + _SLACK) % 1 * 24)


def weekdays_after(date: float, steps: Any) -> Floats:
    day = np.datetime64(int(date // 1), "D")
    return np.busday_offset(day, steps, roll="backward").astype(np.int64) + date % 1


def now() -> float:
    """By the clock on the wall, as dates in files are."""
    return (datetime.now() - datetime(1970, 1, 1)).total_seconds() / SECONDS


def days_since(date: float) -> float:
    """Whole days for a date that has no time of day."""
    return (now() // 1 if date.is_integer() else now()) - date


def spell_duration(seconds: float) -> str:
    """As hours:minutes:seconds, or empty for NaN."""
    if not math.isfinite(seconds):
        return ""
    minutes, rest = divmod(round(abs(seconds) * 1e6), 60_000_000)
    spelled = f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{rest / 1e6:09.6f}"
    return spelled.rstrip("0").removesuffix(".")
