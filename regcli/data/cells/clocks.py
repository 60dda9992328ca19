"""Taking the time of day out of written moments, which leaves few distinct ones for `dates.py` to judge one by one.

Cells that differ only in their digits have one shape, and so have the clock in the same place.
"""

import re
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from regcli.data import arrow
from regcli.data.cells import dates
from regcli.numeric.arrays import Floats

_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_UNITS = {"hour": 3600, "minute": 60, "second": 1, "fraction": 1}
_MOST_DIGITS = 15
_SHORTHANDS = {"%c": "%a %b %d %H:%M:%S %Y", "%x": "%m/%d/%y", "%X": "%H:%M:%S"}
_FIELDS = {"%H": "hour", "%I": "hour", "%M": "minute", "%S": "second", "%f": "fraction"}
_WIDTHS = {
    **dict.fromkeys(("%w", "%u", *"0123456789"), 1),
    **dict.fromkeys(("%y", "%m", "%d", "%U", "%W", "%V", "%H", "%I", "%M", "%S"), 2),
    "%j": 3,
    "%Y": 4,
    "%G": 4,
    "%f": 6,
}


def _pattern_of(form: str) -> str:
    """Matches the shapes in which the fields of a strptime format can lie in one way only."""
    form = re.sub("%.", lambda match: _SHORTHANDS.get(match[0], match[0]), form)
    parts = re.findall("%?.", form, re.DOTALL)
    fields = [_FIELDS[part] for part in parts if part in _FIELDS]
    if len(set(fields)) < len(fields):
        return ""
    # A zone has digits of its own, so nothing after it can be placed.
    placed = parts[: parts.index("%z")] if "%z" in parts else parts
    pattern = ""
    for are_digits, group in groupby(placed, _WIDTHS.__contains__):
        run = list(group)
        if not are_digits:
            pattern += r"\D+"
            continue
        for part in run:
            digits = f"0{{1,{_WIDTHS[part]}}}" if len(run) == 1 else "0" * _WIDTHS[part]
            pattern += f"(?P<{_FIELDS[part]}>{digits})" if part in _FIELDS else digits
    return pattern + ("[-+Z].*" if "%z" in parts else "")


@lru_cache(maxsize=1 << 12)
def _places(shape: str, style: str) -> dict[str, range]:
    """The bytes that each field of the clock takes up."""
    text = shape.strip(" ")
    match = dates.SHAPE.fullmatch(text) if style in dates.ORDERS else re.fullmatch(_pattern_of(style), text)
    if match is None:
        return {}
    places = {}
    for field, digits in match.groupdict().items():
        if field in _UNITS and 0 < len(digits or "") <= _MOST_DIGITS:
            start = shape.index(text) + len(text[: match.start(field)].encode())
            places[field] = range(start, start + len(digits))
    return places


def _spare(field: str, values: Any) -> Any:
    """How much of a field can go without a bearing on whether the cell is valid, or on what AM and PM mean."""
    if field == "hour":
        return np.where(values < 24, np.maximum(values % 12 - 1, 0), 0)
    return values if field == "fraction" else np.where(values < 60, values, 0)


def _take_out(text: Any, starts: Any, places: dict[str, range]) -> Floats:
    """Rewrites the digits of the cells that begin at `starts`, and gives the seconds that each lost."""
    seconds = np.zeros(len(starts))
    for field, place in places.items():
        values = np.zeros(len(starts), np.int64)
        for at in place:
            values = 10 * values + (text[starts + at] - ord("0"))
        spare = _spare(field, values)
        seconds += spare / 10 ** len(place) if field == "fraction" else spare * _UNITS[field]
        left = values - spare
        for at in reversed(place):
            text[starts + at] = left % 10 + ord("0")
            left //= 10
    return seconds


def set_back(cells: Any, style: str) -> tuple[Any, Floats]:
    """Strings with their clocks set back to one of a few hours, and the seconds by which each was. Null is empty."""
    cells = arrow.as_text(cells)
    written, bounds = arrow.joined_bytes(cells), arrow.bounds(cells)
    shapes = arrow.from_bytes(written.translate(_AS_ZEROS), bounds).dictionary_encode()
    codes = arrow.to_numpy(shapes.indices, np.int32, -1)
    # The names of months and days make many shapes, with the clock in few places.
    alike: dict[tuple[tuple[str, range], ...], list[int]] = {}
    for code, shape in enumerate(shapes.dictionary.to_pylist()):
        alike.setdefault(tuple(_places(shape, style).items()), []).append(code)
    text, seconds = np.frombuffer(written, np.uint8).copy(), np.zeros(len(cells))
    for places, members in alike.items():
        rows = np.flatnonzero(np.isin(codes, members))
        seconds[rows] = _take_out(text, bounds[rows].astype(np.intp), dict(places))
    return arrow.from_bytes(text, bounds), seconds
