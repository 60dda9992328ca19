"""The lines of a piece that are surely whole rows of data, told in bulk, so that tidying is spent on the rest."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from regcli import limits
from regcli.data import arrow
from regcli.data.text import records
from regcli.data.text.body import filled
from regcli.data.text.layout import Layout
from regcli.data.text.records import SPACES
from regcli.data.text.trimming import single_spaced
from regcli.numeric.arrays import Integers, Mask

# Fewer are tidied in less time than Arrow's patterns take to import, and a pattern cannot count many more cells.
_FEWEST_LINES, _MOST_CELLS = 5000, 500


class Ordinary(NamedTuple):
    are: Mask
    data: bytes
    starts: Integers
    """Of every line in `data`, in which the ordinary ones are fit for the parser."""


def _row_pattern(layout: Layout) -> str:
    """As many cells as the header has, none with padding before it or a stray quote."""
    dialect, gap = layout.body.dialect, arrow.literal(layout.body.dialect.delimiter)
    cell = rf'[^{gap}"\r\n \x{{feff}}][^{gap}"\r\n]*'
    if dialect.delimiter != SPACES:
        cell += r'|"(?:[^"\r\n]|"")*"|' if dialect.has_quotes else "|"
    return rf"^(?:{cell})(?:{gap}(?:{cell})){{{len(layout.header) - 1}}}[\r\n]+$"


def _may_be_no_data(lines: Any, layout: Layout) -> Mask:
    """Blank rows, comments, and what stood above the table."""
    import pyarrow.compute as pc

    signs = [r"^[^0-9A-Za-z]*$"]
    if mark := layout.body.options.comment_mark:
        signs.append(f"^ *{arrow.literal(mark)}")
    if names := filled(layout.header):
        # A header is told by its last name and by another, since a level may have its column's name.
        other = next((name for name in names[:-1] if name.isascii() and '"' not in name), "")
        signs.append(f"{arrow.literal(other)}.*{arrow.literal(names[-1])}[^0-9A-Za-z]*$")
    is_furniture = arrow.is_in(pc.utf8_trim_whitespace(lines), list(layout.furniture))
    return arrow.matches(lines, "|".join(signs)) | is_furniture


def find_ordinary(data: bytes, layout: Layout) -> Ordinary | None:
    """None if it is not worth telling. A line is judged alone, though it could lie inside a quoted cell."""
    starts = records.line_starts(data)
    if len(starts) <= _FEWEST_LINES or not 0 < len(layout.header) <= _MOST_CELLS:
        return None
    are = ~_may_be_no_data(arrow.from_bytes(data, starts), layout) & (np.diff(starts) < limits.RECORD_BYTES)
    if layout.body.dialect.delimiter == SPACES:
        data = single_spaced(data)
        starts = records.line_starts(data)
        if len(starts) != len(are) + 1:
            return None
    return Ordinary(are & arrow.matches(arrow.from_bytes(data, starts), _row_pattern(layout)), data, starts)
