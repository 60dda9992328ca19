"""Where the ticks of an axis stand and what they say, for images and the terminal alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regcli.analysis.pictures.extent import Extent
from regcli.data.calendar import MONTHS, SECONDS

_MOST_TICKS = 9
_LONGEST_FIXED = 10
_LEAST_WITH_COMMAS = 10_000
"""So that years have none."""
_DATE_RANGE = (-719_162, 2_932_896)
_DATE_STEPS = (
    ("s", 1 / SECONDS, (1, 2, 5, 10, 15, 30)),
    ("m", 60 / SECONDS, (1, 2, 5, 10, 15, 30)),
    ("h", 1 / 24, (1, 2, 3, 6, 12)),
    ("D", 1, (1, 2, 4, 7, 14)),
    ("M", 30.4, (1, 2, 3, 4, 6)),
    ("Y", 365.25, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000)),
)


class Tick(NamedTuple):
    value: float
    text: str


def _fixed(value: Decimal, decimals: int, has_commas: bool) -> str:
    return f"{value:{',' if has_commas else ''}.{decimals}f}"


def _decimals(value: Decimal) -> int:
    return max(-int(value.normalize().as_tuple().exponent), 0)


def _spelled(values: Sequence[Decimal], share_decimals: bool) -> list[Tick]:
    """Every label is exact: none is rounded."""
    most, has_commas = max(map(_decimals, values), default=0), any(abs(v) >= _LEAST_WITH_COMMAS for v in values)
    texts = [_fixed(value, most if share_decimals else _decimals(value), has_commas) for value in values]
    powers = [f"{value.normalize():e}".replace("+", "") if value else "0" for value in values]
    if max(map(len, texts), default=0) > max([_LONGEST_FIXED, *map(len, powers)]):
        texts = powers
    return [Tick(float(value), text) for value, text in zip(values, texts, strict=True)]


def _even(low: float, high: float, is_whole: bool) -> Iterator[list[Tick]]:
    first = math.floor(math.log10(high - low)) - 1
    for power in range(first, first + 3):
        for step in (Decimal(digits).scaleb(power) for digits in ("1", "2", "2.5", "5")):
            if not (is_whole and _decimals(step)):
                counts = range(math.ceil(Decimal(repr(low)) / step), math.floor(Decimal(repr(high)) / step) + 1)
                yield _spelled([step * count for count in counts[: _MOST_TICKS + 1]], share_decimals=True)


def _logarithmic(low: float, high: float, is_whole: bool) -> Iterator[list[Tick]]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)

    def within(digits: Sequence[str], every: int = 1) -> list[Tick]:
        values = (Decimal(digit).scaleb(power) for power in powers if not power % every for digit in digits)
        return _spelled([value for value in values if low <= float(value) <= high], share_decimals=False)

    if len(finest := within(["1", "1.5", "2", "3", "5", "7"])) > 3:
        yield finest
    if len(within("125")) < 3:
        yield from _even(low, high, is_whole)
        return
    yield from (within("125"), within("13"))
    yield from (within("1", every) for every in (1, 2, 3, 5, 10, 20, 50, 100, 200))


def _date_text(moment: np.datetime64, unit: str, is_one_day: bool) -> str:
    text = str(moment)
    if unit == "M":
        return f"{MONTHS[int(text[-2:]) - 1][:3]} {text[:-3]}"
    if unit in "YD":
        return text
    day, time = (text + ":00" * (unit == "h")).split("T")
    return time if is_one_day else f"{day[5:]} {time}"


def _dates(low: float, high: float, is_whole: bool) -> Iterator[list[Tick]]:
    ends = np.array([low * SECONDS, high * SECONDS]).astype("datetime64[s]")
    for unit, days, steps in _DATE_STEPS:
        first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
        for step in steps:
            if (high - low) / (days * step) > _MOST_TICKS + 1 or (is_whole and days < 1):
                continue
            # Years are round from year 0, and weeks begin on Monday, 1970-01-05.
            origin = {"Y": -1970, "D": 4}.get(unit, 0)
            moments = np.arange(first - (first - origin) % step, last + 1, step).astype(f"datetime64[{unit}]")
            values = (moments.astype("datetime64[s]").astype(np.int64) / SECONDS).tolist()
            yield [
                Tick(value, _date_text(moment, unit, high - low < 1.1))
                for value, moment in zip(values, moments, strict=True)
                if low <= value <= high
            ]


def _choices(extent: Extent) -> Iterator[list[Tick]]:
    """From many ticks to few."""
    low, high = extent.low, extent.high
    if extent.is_date and _DATE_RANGE[0] <= low and high <= _DATE_RANGE[1]:
        return _dates(low, high, extent.is_whole)
    return (_logarithmic if extent.scale.is_log else _even)(low, high, extent.is_whole)


def are_apart(ticks: Sequence[Tick], extent: Extent, length: float, room: Callable[[str], float]) -> bool:
    """On an axis of this length, where each label needs some room."""
    return all(
        (extent.share(b.value) - extent.share(a.value)) * length >= (room(a.text) + room(b.text)) / 2
        for a, b in pairwise(ticks)
    )


def value_ticks(extent: Extent, length: float, room: Callable[[str], float]) -> list[Tick]:
    """As many round values as have room."""
    choices = [ticks for ticks in _choices(extent) if 0 < len(ticks) <= _MOST_TICKS]
    several = [ticks for ticks in choices if len(ticks) > 1]
    if not several and extent.is_whole:
        return value_ticks(extent._replace(is_whole=False), length, room)
    if not several and extent.is_date:
        return value_ticks(extent._replace(is_date=False), length, room)
    # Where even the fewest crowd, their two outer ones may not.
    outer = [[ticks[0], ticks[-1]] for ticks in reversed(several)]
    fitting = (ticks for ticks in (*several, *outer) if are_apart(ticks, extent, length, room))
    return next(fitting, choices[-1][:1] if choices else [])


def level_ticks(extent: Extent) -> list[Tick]:
    return [Tick(place, name) for place, name in enumerate(extent.names) if extent.low < place < extent.high]


def are_ordered(ticks: Sequence[Tick]) -> bool:
    """Whether the levels are numbers or dates, so that a reader can tell those between two labels."""
    return all(tick.text.replace("-", "").replace(".", "", 1).isdigit() for tick in ticks)


def thinned(ticks: Sequence[Tick], extent: Extent, length: float, room: Callable[[str], float]) -> list[Tick]:
    """Every second level, or every third and so on, with that named 0 among them."""
    zero = next((index for index, tick in enumerate(ticks) if tick.text == "0"), 0)
    choices = (list(ticks[zero % every :: every]) for every in range(1, len(ticks) + 1))
    return next((choice for choice in choices if are_apart(choice, extent, length, room)), [])
