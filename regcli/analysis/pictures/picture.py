"""A plot as data, which can be drawn in a file or in the terminal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from regcli.numeric.arrays import Floats


class Scale(NamedTuple):
    is_log: bool = False
    low: float | None = None
    high: float | None = None
    """An end that is None follows what is drawn."""

    def forward(self, values: Any) -> Any:
        """To where distances are even."""
        return np.log10(values) if self.is_log else values

    def back(self, places: Any) -> Any:
        return np.power(10.0, places) if self.is_log else places


LINEAR = Scale()


@dataclass
class Points:
    x: Floats
    y: Floats
    series: int | None = None
    """Layers of one series share a colour. None is neutral."""
    counts: Floats | None = None
    """If given, each point is the centre of a cell that holds so many rows. On a log axis, `cell` is in decades."""
    cell: tuple[float, float] = (0, 0)
    label: str = ""
    is_marked: bool = False
    recount: Callable[[Scale, Scale], Points] | None = None
    """Gives the cells for other scales of x and y."""


@dataclass
class Line:
    x: Floats
    y: Floats
    series: int | None = None
    style: Literal["solid", "dashed", "dotted"] = "solid"
    label: str = ""
    sets_limits: bool = True
    is_thin: bool = False


@dataclass
class Band:
    x: Floats
    low: Floats
    high: Floats
    series: int = 0
    is_faint: bool = False
    label: str = ""
    is_discrete: bool = False
    """A bar at each x, not a ribbon."""


@dataclass
class Labels:
    x: Floats
    y: Floats
    texts: Sequence[str]


@dataclass
class Histogram:
    edges: Floats
    heights: Floats
    label: str = ""
    recount: Callable[[Scale], Histogram] | None = None
    """Gives the bars for another scale."""
    least: float | None = None
    """The least value, if it is not the first edge."""


@dataclass
class Contours:
    x: Floats
    y: Floats
    z: Floats
    levels: Sequence[float]


Layer = Points | Line | Band | Labels | Histogram | Contours


@dataclass
class Panel:
    title: str
    x_label: str
    y_label: str
    layers: list[Layer]
    x_names: Sequence[str] = ()
    y_names: Sequence[str] = ()
    """Names for the positions 0, 1, ... of an axis."""
    x_is_date: bool = False
    is_response: bool = False
    """Whether the y axis is shared with the other such panels."""
    y_is_date: bool = False
    x_scale: Scale = LINEAR
    y_scale: Scale = LINEAR


@dataclass
class Picture:
    title: str
    panels: list[Panel]
    columns: int
    captions: list[str] = field(default_factory=list)
    is_matrix: bool = False


def first_of(names: Sequence[str], most: int) -> list[str]:
    """A caption, if only some are drawn."""
    return [f"The first {most} of {len(names)} are shown."] if len(names) > most else []


def grid_columns(panels: int) -> int:
    return 1 if panels == 1 else 2 if panels in (2, 4) else 3
