"""Text in aligned columns."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import repeat, starmap

from regcli.render.escape import visible

LINE_WIDTH = 80


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _is_plain(cells: Sequence[str]) -> bool:
    """Whether each character is one place wide."""
    text = "".join(cells)
    return text.isascii() and text.isprintable()


def widest(cells: Sequence[str]) -> int:
    return max(map(len if _is_plain(cells) else width_of, cells), default=0)


def padded(cells: Sequence[str], left: bool = False, least: int = 0) -> list[str]:
    lengths: Iterable[int]
    if _is_plain(cells):
        lengths = repeat(max(least, max(map(len, cells), default=0)))
    else:
        cells = list(map(visible, cells))
        width = max(least, widest(cells))
        lengths = (width + len(cell) - width_of(cell) for cell in cells)
    return list(map(str.ljust if left else str.rjust, cells, lengths))


def matrix_lines(row_names: Sequence[str], columns: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    """As R prints a matrix: columns that do not fit in the line go below, under the row names again."""
    names = padded(["", *row_names], left=True)
    return side_by_side(names, [padded([heading, *cells]) for heading, cells in columns], LINE_WIDTH - 1)


def side_by_side(names: list[str], columns: Sequence[Sequence[str]], room: int) -> list[str]:
    """Padded columns after the rows' names, in as many blocks as the room calls for."""
    lines: list[str] = []
    block = names
    for column in columns:
        if block is not names and width_of(block[0]) + 1 + width_of(column[0]) > room:
            lines, block = lines + block, names
        block = [f"{line} {cell}" for line, cell in zip(block, column, strict=True)]
    return lines + block


def named_vector_lines(names: Sequence[str], cells: Sequence[str]) -> list[str]:
    both = padded([*names, *cells])
    each = max(LINE_WIDTH // (width_of(both[0]) + 1), 1)
    rows = (both[: len(names)], both[len(names) :])
    return [" ".join(row[start : start + each]) + " " for start in range(0, len(names), each) for row in rows]


def table_lines(
    columns: Iterable[Sequence[str]], is_text: Sequence[bool], least: Sequence[int] | None = None
) -> list[str]:
    aligned = starmap(padded, zip(columns, is_text, least or [0] * len(is_text), strict=True))
    return list(map(str.rstrip, map("  ".join, zip(*aligned, strict=True))))
