"""A small file that holds an earlier file's header and rows like its rows, and nothing else, has its layout too.

Finding a layout takes ten times as long as reading such a file, and a folder may hold thousands.
"""

from __future__ import annotations

import io
from dataclasses import replace

from regcli.data.cells import numbers
from regcli.data.cells.column_type import GUESSED_FROM
from regcli.data.content import Content
from regcli.data.text import records, suspects
from regcli.data.text.body import Body
from regcli.data.text.header import could_be_header
from regcli.data.text.layout import HEAD_BYTES, SAMPLE_ROWS, Layout
from regcli.data.text.records import SPACES

_FEWEST_ROWS = 4


def _has_same_kinds(text: str, body: Body) -> bool:
    """Whether each line is a row of the body's width, and each column has cells of its kind and no other."""
    lines = dict.fromkeys(io.StringIO(numbers.shape_of(text), newline=""))
    # A quote that is left open takes in the next line, so the last is given one too.
    *rows, _ = records.reader([*lines, "\n"], body.dialect)
    if len(rows) != len(lines) or set(map(len, rows)) != {body.width}:
        return False
    for index, shapes in enumerate(zip(*rows, strict=True)):
        if set(map(body.kind, set(shapes))) - {None} != {body.kinds.get(index, "text")}:
            return False
    return True


def layout_after(earlier: Layout, content: Content) -> Layout | None:
    """None if there is any doubt."""
    body, options = earlier.body, earlier.body.options
    if earlier.opening is None or earlier.left_out or not body.kinds or body.dialect.delimiter == SPACES:
        return None
    if options.last_line is not None or content.size > HEAD_BYTES:
        return None
    data = content.read(0, content.size)
    if not data.startswith(earlier.opening):
        return None
    text = data[len(earlier.opening) :].decode(errors="surrogateescape")
    lines = list(io.StringIO(text, newline=""))
    if len(lines) < _FEWEST_ROWS or (options.comment or "#") in text or not _has_same_kinds(text, body):
        return None
    first = next(records.split(lines[0], body.dialect, strict=False))
    tail = list(records.split("".join(lines[-suspects.ROWS_NEEDED :]), body.dialect, strict=False))
    if could_be_header(first, body) or not body.is_data(first.cells) or not body.is_data(tail[-1].cells):
        return None
    # A worker of a cluster finds the layout anew, and must cut the same pieces.
    sampled = lines[:SAMPLE_ROWS]
    return replace(
        earlier,
        span=range(len(earlier.opening), content.size),
        sample=list(records.reader(lines[:GUESSED_FROM], body.dialect)),
        tail=tail,
        row_bytes=sum(map(len, sampled)) / len(sampled),
    )
