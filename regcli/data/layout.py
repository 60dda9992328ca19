"""Where the table lies in a text file, and what stands above and below it."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from regcli import limits
from regcli.data import records
from regcli.data.cells import Tokens
from regcli.data.content import Content
from regcli.data.header import DELIMITERS, extent_of, find_header
from regcli.data.margins import inner_total, is_totals_row, is_units_row
from regcli.data.options import InputOptions
from regcli.data.records import Record, is_blank
from regcli.errors import EmptyError
from regcli.notes import Notes, counted, quoted

_BOM = "\ufeff"
_HEAD_BYTES, _HEAD_LINES = 1 << 16, 30
_SAMPLE_ROWS = 300
_MOST_CLOSING_ROWS = 3


@dataclass
class Layout:
    delimiter: str
    header: list[str]
    width: int
    """Cells in a usual row. Any past the header's must be empty."""
    start: int
    stop: int
    """The bytes of the data rows."""
    sample: list[list[str]]
    row_bytes: float
    left_out: list[str] = field(default_factory=list)
    """The title, units and totals rows, in words."""


def _head(content: Content, start: int) -> tuple[str, bool]:
    """Whole lines from `start`, and whether they are all there is."""
    data = content.read(start, _HEAD_BYTES)
    if records.count_lines(data) < _HEAD_LINES:
        data = content.read(start, 2 * limits.RECORD_BYTES)
    is_whole = start + len(data) >= content.size
    if len(data) > limits.RECORD_BYTES and not records.LINE_END.search(data, 0, limits.RECORD_BYTES):
        raise records.too_long(content, start)
    if not is_whole:
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1]
    return data.decode(errors="surrogateescape"), is_whole


def _size(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))


def _skipped_bytes(content: Content, lines: int) -> int:
    offset = 0
    while lines and offset < content.size:
        block = content.read(offset, limits.RECORD_BYTES)
        if offset + len(block) < content.size:
            block = block.removesuffix(b"\r")
        ends = [match.end() for match in islice(records.LINE_END.finditer(block), lines)]
        lines -= len(ends)
        offset += len(block) if lines else ends[-1]
    return offset


def find_layout(content: Content, options: InputOptions, wanted: Collection[str], notes: Notes) -> Layout:
    label, delimiter = content.label, options.delimiter
    start = _skipped_bytes(content, options.skip or 0)
    text, is_whole = _head(content, start)
    if preface := re.match(f'{_BOM}*(?:"?sep=(.)"?[,;]*(?:\r\n|\n|\r))?', text):
        delimiter = delimiter or (preface[1] if preface[1] in DELIMITERS else None)
        start, text = start + _size(preface[0]), text[preface.end() :]
    search = options.skip is None and not options.no_header and not options.is_bare
    delimiter, above = find_header(text, delimiter, wanted, search)

    head = list(records.split(text, delimiter, strict=False))
    filled = [index for index, record in enumerate(head) if not is_blank(record.cells)]
    if not filled:
        raise EmptyError(
            f"{label} is empty" + (f" after the {counted(options.skip, 'line')} skipped" if options.skip else "")
        )
    at = filled[above]
    left_out = [f"{counted(above, 'row')} above the header"] if above else []
    header = [f"V{index + 1}" for index in range(len(head[at].cells))] if options.no_header else head[at].cells
    body = [head[index] for index in filled[above + (not options.no_header) :]]
    if not is_whole and len(body) > 1:
        body.pop()
    if not options.no_header and len(header) > 1 and all(re.fullmatch(r"-?\d+[.,]\d+|-?\d{1,3}", c) for c in header):
        notes.warn(f"the header of {label} holds only numbers; if the file has no header, add --no-header")
    tokens = Tokens(options.na)
    sample = [record.cells for record in body[:_SAMPLE_ROWS]]
    first = at + (not options.no_header)
    if body and not options.no_header and not options.is_bare and is_units_row(sample[0], sample[1:], tokens):
        left_out.append(f"the row of units under the header ({quoted(body[0].text.strip())})")
        first, body, sample = head.index(body[0]) + 1, body[1:], sample[1:]
    start += sum(_size(record.text) for record in head[:first])

    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else len(header)
    header = _fitted_header(header, body, width, delimiter)
    stop = content.size
    if not options.is_bare:
        stop, totals = _closing_totals(content, range(start, stop), delimiter, [r.cells for r in body], is_whole)
        left_out += [f"the closing totals row ({quoted(record.text.strip())})" for record in totals]
        sample = sample[: len(body) - len(totals) * is_whole]
        if kept := inner_total([record.cells for record in body[: len(body) - len(totals) * is_whole]]):
            notes.warn(f"{label} has a row called {quoted(kept)} that is kept as data; if it is a sum, leave it out")
    for rows in left_out:
        notes.note(f"{label}: left out {rows}")
    row_bytes = sum(len(record.text) for record in body) / len(body) if body else math.inf
    return Layout(delimiter, header, max(width, len(header)), start, stop, sample, row_bytes, left_out)


def _fitted_header(header: list[str], body: list[Record], width: int, delimiter: str) -> list[str]:
    """The header with a cell for R's row names where it lacks one, and without empty cells over empty columns."""
    sample = [record.cells for record in body]
    extent = max(map(extent_of, sample), default=0)
    if extent == width == len(header) + 1 and all(len(row) == width for row in sample):
        # Unquoted decimal commas also make every row too wide. R, for its part, quotes the names.
        is_quoted = all(record.text.startswith('"') for record in body)
        has_split_number = delimiter == "," and any(all(row[i].isdigit() for row in sample) for i in range(1, width))
        if len({row[0] for row in sample}) == len(sample) and (is_quoted or not has_split_number):
            return ["", *header]
    return header[: max(extent_of(header), min(extent, len(header)))]


def _closing_totals(
    content: Content, span: range, delimiter: str, rows: list[list[str]], is_whole: bool
) -> tuple[int, list[Record]]:
    """Where the data ends, and the rows of totals or means after it. `rows` are the first rows, or all."""
    closing: list[tuple[Record, int]] = []
    stop = span.stop
    while len(closing) < min(_MOST_CLOSING_ROWS, len(rows) - 1) and (
        last := _last_record(content, span.start, stop, delimiter)
    ):
        closing.append(last)
        stop = last[1]
    for count in range(len(closing), 0, -1):
        above = rows[:-count] if is_whole else rows
        if all(is_totals_row(record.cells, above, is_whole) for record, _ in closing[count - 1 :: -1]):
            return closing[count - 1][1], [record for record, _ in closing[count - 1 :: -1]]
    return span.stop, []


def _last_record(content: Content, start: int, stop: int, delimiter: str) -> tuple[Record, int] | None:
    """The last filled line before `stop` and where it begins, unless it is the end of a quoted cell."""
    offset = max(start, stop - _HEAD_BYTES)
    tail = content.read(offset, stop - offset)
    end = len(tail.rstrip(f'\r\n\t "`\x1a{delimiter}'.encode()))
    begin = max(tail.rfind(b"\n", 0, end), tail.rfind(b"\r", 0, end)) + 1
    if not begin or records.ends_in_quotes(tail, delimiter, begin):
        return None
    return next(records.split(tail[begin:].decode(errors="replace"), delimiter, strict=False)), offset + begin
