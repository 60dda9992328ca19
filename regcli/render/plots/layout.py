"""Where everything in an image goes. Lengths are in points, and the image grows to hold its text."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from regcli.analysis.pictures.extent import Extent, extents, is_histogram
from regcli.analysis.pictures.picture import Panel, Picture
from regcli.render.plots.text import broken, shortened
from regcli.render.plots.ticks import Tick, are_ordered, level_ticks, thinned, value_ticks

TEXT, SMALL, HEADING, TITLE = 9, 8, 10, 11
"""Sizes of type."""
LEADING = 1.3
EDGE, GAP, TICK_ROOM = 6, 4, 7
"""Around the image; between an axis's label and its ticks' labels; for a tick and the space after it."""
_LONE, _AMONG_OTHERS, _NARROW = (450.0, 235.0), (270.0, 165.0), (256.0, 160.0)
"""The width of a panel with its labels, and its height without them."""
_WIDEST, _WIDEST_NAME, _LONGEST_UPRIGHT = 900, 190, 110
_SHARE_FOR_NAMES, _BESIDE_AXES = 0.45, 70
_SLACK = 1.04
"""Hinting makes small type a little wider than its outlines."""


@cache
def _advance(character: str, is_bold: bool) -> float:
    font = FontProperties(size=100, weight="bold" if is_bold else "normal")
    around, alone = (text_to_path.get_text_width_height_descent(t, font, False)[0] for t in (f"|{character}|", "||"))
    return (around - alone) / 100


def text_width(text: str, size: float = TEXT, is_bold: bool = False) -> float:
    return max(sum(_advance(character, is_bold) for character in line) for line in text.split("\n")) * size * _SLACK


def text_height(text: str, size: float = TEXT) -> float:
    return (text.count("\n") + 1) * size * LEADING if text else 0


def fitted_text(text: str, room: float, size: float, most_lines: int, is_bold: bool = False) -> str:
    return "\n".join(broken(text, room, partial(text_width, size=size, is_bold=is_bold), most_lines))


@dataclass
class Placed:
    """A panel's place and its text as it is drawn. `left` and `top` are of its axes, from the top left of all."""

    panel: Panel
    x: Extent
    y: Extent
    size: float
    """That of its ticks' labels."""
    left: float = 0
    top: float = 0
    width: float = 0
    height: float = 0
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    x_ticks: list[Tick] = field(default_factory=list)
    y_ticks: list[Tick] = field(default_factory=list)
    are_upright: bool = False
    """Whether the labels of the x ticks are turned."""
    has_ticks_on_right: bool = False

    @property
    def x_ticks_height(self) -> float:
        measure = text_width if self.are_upright else text_height
        return TICK_ROOM + max((measure(tick.text or " ", self.size) for tick in self.x_ticks), default=0)

    @property
    def y_ticks_width(self) -> float:
        return TICK_ROOM + max((text_width(tick.text, self.size) for tick in self.y_ticks), default=0)

    @property
    def left_margin(self) -> float:
        return text_height(self.y_label) + GAP + (0 if self.has_ticks_on_right else self.y_ticks_width)

    @property
    def right_margin(self) -> float:
        return self.y_ticks_width if self.has_ticks_on_right else 0


def _set_y(placed: Placed, width: float, height: float) -> None:
    if placed.y.names:
        room = min(width * _SHARE_FOR_NAMES, _WIDEST_NAME)
        placed.y_ticks = [Tick(at, fitted_text(name, room, placed.size, 2)) for at, name in level_ticks(placed.y)]
        row = max(text_height(tick.text or " ", placed.size) for tick in placed.y_ticks) + 4
        placed.height = max(row * len(placed.y_ticks), min(30 * len(placed.y_ticks) + 20, height))
    else:
        placed.height = height
        placed.y_ticks = value_ticks(placed.y, height, lambda _: placed.size * 2.6)


def _set_levels(placed: Placed) -> None:
    """Across if they have room, if need be in several lines; else numbers are thinned and words are turned."""
    ticks, size = level_ticks(placed.x), placed.size
    measure = partial(text_width, size=size)
    room = placed.width / len(ticks) - GAP
    lines = [Tick(at, fitted_text(name, room, size, 3)) for at, name in ticks]
    keeps_words = all(line.text.split() == tick.text.split() for line, tick in zip(lines, ticks, strict=True))
    if keeps_words or (room > _LONGEST_UPRIGHT / 2 and not are_ordered(ticks)):
        placed.x_ticks = lines
    elif are_ordered(ticks):
        placed.x_ticks = thinned(ticks, placed.x, placed.width, lambda text: measure(text) + size)
    else:
        upright = [Tick(at, shortened(name, _LONGEST_UPRIGHT, measure)) for at, name in ticks]
        placed.x_ticks, placed.are_upright = thinned(upright, placed.x, placed.width, lambda _: size * 1.15), True


def _set_x(placed: Placed) -> None:
    if placed.x.names:
        _set_levels(placed)
    else:
        placed.x_ticks = value_ticks(placed.x, placed.width, partial(_room_across, placed.size))


def _overhang(placed: Placed, end: int) -> float:
    """How far the labels of the x ticks reach beyond the left (0) or the right (1) end of the axis."""
    reaches = (
        (placed.size if placed.are_upright else text_width(text, placed.size)) / 2
        - abs(end - placed.x.share(value)) * placed.width
        for value, text in placed.x_ticks
    )
    return max(reaches, default=0)


def _room_across(size: float, text: str) -> float:
    return text_width(text, size) + size * 1.5


def _panel_size(picture: Picture, is_narrow: bool) -> tuple[float, float]:
    if picture.is_matrix:
        side = max(115, 420 / picture.columns)
        return side, side * 0.72
    if is_narrow:
        return _NARROW
    width, height = _LONE if len(picture.panels) == 1 or picture.columns == 1 else _AMONG_OTHERS
    names = (text_width(name) for panel in picture.panels for name in panel.y_names)
    return max(width, min(max(names, default=0), _WIDEST_NAME) / _SHARE_FOR_NAMES), height


def _width_for_levels(placed: Placed) -> float:
    ticks = level_ticks(placed.x)
    return min(_BESIDE_AXES + len(ticks) * (GAP if are_ordered(ticks) else TEXT * LEADING), _WIDEST)


def _unlabelled(ticks: Sequence[Tick]) -> list[Tick]:
    return [Tick(tick.value, "") for tick in ticks]


def _most(measure: Callable[[Placed], float], panels: Sequence[Placed]) -> float:
    return max(map(measure, panels))


def _grid(
    panels: Sequence[Placed], across: int, size: tuple[float, float], bottom: float, is_matrix: bool
) -> tuple[float, float]:
    """Places the panels below `bottom`, and gives their right and bottom edges. A matrix has only outer labels."""
    (width, height), count, gutter = size, len(panels), 4 if is_matrix else 12
    rows = [panels[start : start + across] for start in range(0, count, across)]
    for row in rows:
        for place, placed in enumerate(row):
            _set_y(placed, width, height)
            # A histogram's axis counts rows, so the first row's own scale goes at its other end.
            placed.has_ticks_on_right = is_matrix and (
                is_histogram(placed.panel) or (is_histogram(row[0].panel) and placed is row[-1])
            )
            if is_matrix and place and not placed.has_ticks_on_right:
                placed.y_ticks = _unlabelled(placed.y_ticks)
            if not (is_matrix and place):
                placed.y_label = fitted_text(placed.panel.y_label, placed.height, TEXT, 3)
    right = 0.0
    for column in (panels[start::across] for start in range(min(across, count))):
        margin = _most(lambda each: each.left_margin, column)
        for placed in column:
            placed.width = height * 1.2 if is_matrix else max(width - margin - gutter, width / 3)
            _set_x(placed)
            if not is_matrix or is_histogram(placed.panel):
                placed.title = fitted_text(placed.panel.title, placed.width, HEADING, 3)
            if is_matrix and placed is not column[-1]:
                placed.x_ticks = _unlabelled(placed.x_ticks)
            else:
                placed.x_label = fitted_text(placed.panel.x_label, placed.width, TEXT, 3)
        left = right + max(margin, _most(lambda each: _overhang(each, 0), column))
        for placed in column:
            placed.left = left
        beyond = _most(lambda each: max(each.right_margin, _overhang(each, 1) + GAP, gutter), column)
        right = left + column[0].width + beyond
    for row in rows:
        top = bottom + _most(lambda each: text_height(each.title, HEADING), row) + TICK_ROOM
        for placed in row:
            placed.top = top
        bottom = top + _most(lambda each: each.height + each.x_ticks_height + GAP + text_height(each.x_label), row)
    return right, bottom


def arranged(picture: Picture, is_narrow: bool) -> tuple[list[Placed], float, float]:
    """The panels, and the width and height of them all. One of many levels has a row to itself, below the others."""
    panels = [
        Placed(panel, x, y, SMALL - 1 if picture.is_matrix else TEXT)
        for panel, (x, y) in zip(picture.panels, extents(picture), strict=True)
    ]
    width, height = _panel_size(picture, is_narrow)
    wide = [placed for placed in panels if not is_narrow and _width_for_levels(placed) > width]
    usual = [placed for placed in panels if is_narrow or _width_for_levels(placed) <= width]
    across = 1 if is_narrow and not picture.is_matrix else max(min(picture.columns, len(usual)), 1)
    whole = max([width * across, *map(_width_for_levels, wide)])
    right, bottom = _grid(usual, across, (whole / across, height), 0, picture.is_matrix)
    further, bottom = _grid(wide, 1, (whole, height), bottom, False)
    return panels, max(right, further), bottom


def legend_shape(labels: Sequence[str], room: float) -> tuple[list[str], int, float]:
    """The labels as they are drawn, the number of columns and the height."""
    key = TEXT * 4.8  # A sample of the line, and the spaces on either side.
    texts = [fitted_text(label, room - key, TEXT, 2) for label in labels]
    widths = [text_width(text) + key for text in texts]
    across = len(texts) if sum(widths) <= room else max(int(room // max(widths)), 1)
    rows = math.ceil(len(texts) / across)
    row = max(map(text_height, texts)) + TEXT * 0.4
    return texts, math.ceil(len(texts) / rows), rows * row + GAP
