"""Fitting a plot's text into the room that it has, by any measure of width."""

import re
from collections.abc import Callable

from regcli.render.escape import visible

Measure = Callable[[str], float]
_PIECES = re.compile(r"[^ :_]*[:_]+ *|[^ :_]+ *| +")


def _head(text: str, room: float, measure: Measure) -> str:
    used = 0.0
    for index, character in enumerate(text):
        used += measure(character)
        if used > room:
            return text[:index]
    return text


def shortened(text: str, room: float, measure: Measure) -> str:
    """The middle goes, since names that begin alike differ at their ends."""
    text = visible(text)
    if measure(text) <= room:
        return text
    half = (room - measure("…")) / 2
    return f"{_head(text, half, measure)}…{_head(text[::-1], half, measure)[::-1]}"


def broken(text: str, room: float, measure: Measure, most: int = 1000) -> list[str]:
    """Into at most so many lines, between words where that is possible."""
    lines: list[str] = []
    rest = visible(text)
    while measure(rest) > room and len(lines) < most - 1:
        fitting, line = _head(rest, room, measure) or rest[0], ""
        for piece in _PIECES.findall(rest):
            if len((line + piece).rstrip()) > len(fitting):
                break
            line += piece
        line = line or fitting
        lines.append(line.rstrip())
        rest = rest[len(line) :]
    return [*lines, shortened(rest, room, measure)] if rest else lines
