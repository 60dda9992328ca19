"""Text in aligned columns."""

import unicodedata
from collections.abc import Sequence

from regcli.render.escape import visible

LINE_WIDTH = 80


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def padded(cells: Sequence[str], left: bool = False, least: int = 0) -> list[str]:
    texts = [cell if cell.isascii() and cell.isprintable() else visible(cell) for cell in cells]
    widths = list(map(width_of, texts))
    widest = max([least, *widths])
    gaps = (" " * (widest - width) for width in widths)
    return [text + gap if left else gap + text for text, gap in zip(texts, gaps, strict=True)]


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
    rows: Sequence[Sequence[str]], is_text: Sequence[bool], least: Sequence[int] | None = None
) -> list[str]:
    columns = zip(zip(*rows, strict=True), is_text, least or [0] * len(is_text), strict=True)
    return ["  ".join(row).rstrip() for row in zip(*(padded(*column) for column in columns), strict=True)]
