"""A small file that holds an earlier file's header and rows like its rows, and nothing else, has its layout too.

Finding a layout takes ten times as long as reading such a file, and a folder may hold thousands.
"""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import replace

from regcli.data.cells import numbers
from regcli.data.cells.column_type import GUESSED_FROM
from regcli.data.content import Content
from regcli.data.text import records, suspects
from regcli.data.text.body import Body
from regcli.data.text.header import could_be_header, has_years
from regcli.data.text.layout import SAMPLE_ROWS, Layout
from regcli.data.text.records import SPACES

_FEWEST_ROWS, _END_ROWS = 4, 20
_MOST_BYTES = 1 << 20
_ALL_BYTES = bytes(range(256))


def shapes_by_column(data: bytes, body: Body) -> list[set[str]] | None:
    """None unless each line is a row of the body's width."""
    text = numbers.shape_of(data.decode(errors="surrogateescape"))
    lines = dict.fromkeys(io.StringIO(text, newline=""))
    # A quote that is left open takes in the next line, so the last is given one too.
    *rows, _ = records.reader([*lines, "\n"], body.dialect)
    if len(rows) != len(lines) or set(map(len, rows)) != {body.width}:
        return None
    return list(map(set, zip(*rows, strict=True)))


def _has_same_kinds(data: bytes, body: Body) -> bool:
    """Whether each column has cells of no kind that is new to it. One of text may also have any beside text."""
    if (columns := shapes_by_column(data, body)) is None:
        return False
    for index, shapes in enumerate(columns):
        kinds = set(map(body.kind, shapes)) - {None}
        if not (kinds <= body.kinds_seen[index] or (index not in body.kinds and "text" in kinds)):
            return False
    return True


def _has_only_whole_rows(data: bytes, lines: int, body: Body) -> bool:
    """A quick proof that each line has the separators of one row. False does not say that any has not."""
    delimiter = body.dialect.delimiter.encode()
    others = _ALL_BYTES.translate(None, delimiter + b"\n")
    unquoted = b"".join(data.split(b'"')[::2]) if body.dialect.has_quotes else data
    skeleton = unquoted.translate(None, others).removesuffix(b"\n") + b"\n"
    is_open = body.dialect.has_quotes and records.ends_in_quotes(data, body.dialect.delimiter, len(data))
    return skeleton == (delimiter * (body.width - 1) + b"\n") * lines and not is_open


def _text(lines: Sequence[bytes]) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in lines]


def layout_after(earlier: Layout, content: Content) -> Layout | None:
    """None if there is any doubt."""
    body, options = earlier.body, earlier.body.options
    if earlier.opening is None or earlier.left_out or not body.kinds or body.dialect.delimiter == SPACES:
        return None
    if options.last_line is not None or content.size > _MOST_BYTES:
        return None
    data = content.read(0, content.size)
    if not data.startswith(earlier.opening):
        return None
    data = data[len(earlier.opening) :]
    lines = data.splitlines(keepends=True)
    if len(lines) < _FEWEST_ROWS or records.has_marked_line(data, options.comment or "#"):
        return None
    # As in a large file, the rows at the ends show the kinds.
    ends = b"".join(lines[:_END_ROWS] + lines[_END_ROWS:][-_END_ROWS:])
    has_kinds = _has_only_whole_rows(data, len(lines), body) and _has_same_kinds(ends, body)
    if not (has_kinds or _has_same_kinds(data, body)):
        return None
    sampled = _text(lines[:GUESSED_FROM])
    first = next(records.split(sampled[0], body.dialect, strict=False))
    tail = list(records.split("".join(_text(lines[-suspects.ROWS_NEEDED :])), body.dialect, strict=False))
    if not all(body.is_data(list(map(numbers.shape_of, row.cells))) for row in (first, tail[-1])):
        return None
    if has_years(first.cells) and could_be_header(first, body):
        return None
    measured = lines[:SAMPLE_ROWS]
    return replace(
        earlier,
        span=range(len(earlier.opening), content.size),
        sample=list(records.reader(sampled, body.dialect)),
        tail=tail,
        row_bytes=len(b"".join(measured).decode(errors="surrogateescape")) / len(measured),
    )
