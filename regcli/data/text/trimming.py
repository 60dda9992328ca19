"""Repeated headers and the spaces that align columns, taken out in bulk. What is in doubt is left for `tidying.py`."""

from __future__ import annotations

import codecs

import numpy as np

from regcli.data.text import records
from regcli.data.text.layout import Layout
from regcli.data.text.records import SPACES

_SPACE, _NEWLINE, _RETURN = b" \n\r"


def single_spaced(data: bytes) -> bytes:
    """With one space between cells, and none at the ends of a line. The data ends with a line end."""
    text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    is_space = text == _SPACE
    is_gap = is_space | (text == _NEWLINE) | (text == _RETURN)
    # Of a run of spaces the last stays, if a cell follows it. Then only those that begin a line are left to go.
    text = text[~(is_space & np.append(is_gap[1:], True))]
    begins_line = np.append(True, (text[:-1] == _NEWLINE) | (text[:-1] == _RETURN))
    return text[~((text == _SPACE) & begins_line)].tobytes()


def _without_headers(data: bytes, layout: Layout) -> tuple[bytes, int]:
    """Only if each follows a row of data, since under a title it begins another table."""
    header, body = (layout.opening or b"").removeprefix(codecs.BOM_UTF8), layout.body
    if body.options.is_bare or records.count_lines(header) != 1 or not header.endswith(b"\n"):
        return data, 0
    if not records.holds(data, header):
        return data, 0
    delimiter = body.dialect.delimiter
    # Tidying also takes the padding off the front of each cell.
    if delimiter != SPACES and any(records.holds(b"\n" + data, f"{start} ".encode()) for start in (delimiter, "\n")):
        return data, 0
    parts = data.split(b"\n" + header)
    for part in parts[:-1]:
        line = part[part.rfind(b"\n") + 1 :].decode()
        above = next(records.split(line, body.dialect, strict=False), None)
        is_quoted = body.dialect.has_quotes and records.ends_in_quotes(part, delimiter, len(part))
        if is_quoted or above is None or not body.is_data(above.cells):
            return data, 0
    return b"\n".join(parts), len(parts) - 1


def trimmed(data: bytes, layout: Layout) -> tuple[bytes, int]:
    """With the number of repeated headers that were taken out."""
    data, headers = _without_headers(data, layout)
    if data and layout.body.dialect.delimiter == SPACES and b'"' not in data:
        data = single_spaced(data)
    return data, headers
