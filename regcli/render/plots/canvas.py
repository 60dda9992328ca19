"""A grid of characters to draw on, each of two by four Braille dots."""

import numpy as np

from regcli.numeric.arrays import Floats

_BRAILLE = 0x2800
_DOTS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])
_MARK = "◆"


class Canvas:
    """Places are shares of the width and the height, from the bottom left. A colour is an ANSI code."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._dots = np.zeros((height, width), np.int64)
        self._colours = np.zeros((height, width), np.int64)
        self._is_marked = np.zeros((height, width), bool)

    def column_of(self, share: float) -> int:
        return min(int(share * self.width), self.width - 1)

    def row_of(self, share: float) -> int:
        return min(int((1 - share) * self.height), self.height - 1)

    def points(self, x: Floats, y: Floats, colour: int, are_marked: bool = False) -> None:
        is_inside = (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)
        across = np.minimum((x[is_inside] * self.width * 2).astype(int), self.width * 2 - 1)
        down = np.minimum(((1 - y[is_inside]) * self.height * 4).astype(int), self.height * 4 - 1)
        cells = down // 4, across // 2
        np.bitwise_or.at(self._dots, cells, _DOTS[down % 4, across % 2])
        self._colours[cells] = colour
        self._is_marked[cells] |= are_marked

    def line(self, x: Floats, y: Floats, colour: int, spacing: float = 0.5) -> None:
        """With a dot at every `spacing` dots along it, and a gap at a NaN."""
        x, y = np.clip(x, -10, 10), np.clip(y, -10, 10)
        lengths = np.hypot(np.diff(x) * self.width * 2, np.diff(y) * self.height * 4)
        travelled = np.append(0, np.cumsum(np.nan_to_num(lengths)))
        if len(x):
            stops = np.append(np.arange(0, travelled[-1], spacing), travelled[-1])
            self.points(np.interp(stops, travelled, x), np.interp(stops, travelled, y), colour)

    def rows(self, coloured: bool) -> list[str]:
        def cell(dots: int, colour: int, is_marked: bool) -> str:
            character = _MARK if is_marked else chr(_BRAILLE + dots) if dots else " "
            return painted(character, colour) if coloured and dots else character

        grids = self._dots.tolist(), self._colours.tolist(), self._is_marked.tolist()
        return ["".join(map(cell, *row)) for row in zip(*grids, strict=True)]


def painted(text: str, colour: int) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m"
