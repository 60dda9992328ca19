"""Finding the table in a text file: its separator, its header and what stands above and below it.

One rule decides: the header is the row that holds most of the names that the command uses.
Where names do not settle it, it is the first row that is as wide as the rows below it.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from regcli import limits
from regcli.data import numbers, records
from regcli.data.cells import Tokens, kind_of
from regcli.data.content import Content
from regcli.data.dates import DAY_FIRST
from regcli.data.margins import is_totals_row, is_units_row
from regcli.data.names import clean, loose
from regcli.data.options import InputOptions
from regcli.data.records import SPACES, Record, is_blank
from regcli.errors import DataError
from regcli.notes import Notes, counted, quoted

_DELIMITERS = (",", ";", "\t", "|", SPACES)
_BOM = "\ufeff"
_HEAD_BYTES, _HEAD_LINES = 1 << 16, 30
_SEARCHED_ROWS = 120
_SAMPLE_ROWS = 300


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


class _Candidate(NamedTuple):
    score: tuple[int, bool, float, bool, int]
    delimiter: str
    header_index: int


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


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last filled one."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _candidate(text: str, delimiter: str, wanted: set[str], search: bool) -> _Candidate:
    rows = [r.cells for r in islice(records.split(text, delimiter, False), _SEARCHED_ROWS) if not is_blank(r.cells)]
    if not rows:
        return _Candidate((-1, False, 0, False, 0), delimiter, 0)
    body = rows[len(rows) // 2 :]
    extent = Counter(map(_extent, body)).most_common(1)[0][0]

    def names_held(cells: list[str]) -> int:
        return len(wanted.intersection(loose(cell) for cell in cells if cell.strip()))

    def is_full(cells: list[str]) -> bool:
        filled = sum(bool(cell.strip()) for cell in cells[1:]) + 1
        has_row_names = filled == len(cells) == extent - 1 > 1
        return not cells[0].startswith(("# ", "##", "```")) and (filled >= extent or has_row_names)

    best, held = 0, -1
    for index, cells in enumerate(rows if search else rows[:1]):
        count = names_held(cells) if wanted else 0
        if count > held or (count == held and not is_full(rows[best]) and is_full(cells) and _is_words(cells)):
            best, held = index, count
        if held == len(wanted) and is_full(rows[best]):
            break
    header, below = rows[best], rows[best + 1 :]
    agreement = sum(len(row) - len(header) in (0, 1) for row in below) / len(below) if below else 1.0
    is_table = len(header) > 1 and (delimiter != SPACES or _has_number_column(below))
    score = (held, is_table and agreement > 0.5, agreement, delimiter != SPACES, len(header))
    return _Candidate(score, delimiter, best)


def _is_words(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells) and all(kind_of(clean(cell), DAY_FIRST) == "text" for cell in cells)


def _has_number_column(rows: list[list[str]]) -> bool:
    return any(all(map(numbers.marks_for, column)) for column in zip(*rows[-3:], strict=False))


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
        delimiter = delimiter or (preface[1] if preface[1] in _DELIMITERS else None)
        start, text = start + _size(preface[0]), text[preface.end() :]
    names = {loose(name) for name in wanted}
    search = options.skip is None and not options.no_header and not options.is_bare
    choices = [delimiter] if delimiter else [choice for choice in _DELIMITERS if choice == "," or choice in text]
    _, delimiter, above = max((_candidate(text, choice, names, search) for choice in choices), key=lambda c: c.score)

    head = list(records.split(text, delimiter, strict=False))
    filled = [index for index, record in enumerate(head) if not is_blank(record.cells)]
    if not filled:
        raise DataError(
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
    if len(body) > 1 and not options.is_bare and (last := _last_record(content, start, delimiter)):
        rest = [record.cells for record in (body[:-1] if is_whole else body)]
        if is_totals_row(last[0].cells, rest, is_whole, notes, label):
            left_out.append(f"the closing totals row ({quoted(last[0].text.strip())})")
            stop, sample = last[1], sample[: len(rest)]
    for rows in left_out:
        notes.note(f"{label}: left out {rows}")
    row_bytes = sum(len(record.text) for record in body) / len(body) if body else math.inf
    return Layout(delimiter, header, max(width, len(header)), start, stop, sample, row_bytes, left_out)


def _fitted_header(header: list[str], body: list[Record], width: int, delimiter: str) -> list[str]:
    """The header with a cell for R's row names where it lacks one, and without empty cells over empty columns."""
    sample = [record.cells for record in body]
    extent = max(map(_extent, sample), default=0)
    if extent == width == len(header) + 1 and all(len(row) == width for row in sample):
        # Unquoted decimal commas also make every row too wide. R, for its part, quotes the names.
        is_quoted = all(record.text.startswith('"') for record in body)
        has_split_number = delimiter == "," and any(all(row[i].isdigit() for row in sample) for i in range(1, width))
        if len({row[0] for row in sample}) == len(sample) and (is_quoted or not has_split_number):
            return ["", *header]
    return header[: max(_extent(header), min(extent, len(header)))]


def _last_record(content: Content, start: int, delimiter: str) -> tuple[Record, int] | None:
    """The last filled line and where it begins, unless it is the end of a quoted cell."""
    offset = max(start, content.size - _HEAD_BYTES)
    tail = content.read(offset, _HEAD_BYTES)
    stop = len(tail.rstrip(f'\r\n\t "\x1a{delimiter}'.encode()))
    begin = max(tail.rfind(b"\n", 0, stop), tail.rfind(b"\r", 0, stop)) + 1
    if not begin or records.ends_in_quotes(tail, delimiter, begin):
        return None
    return next(records.split(tail[begin:].decode(errors="replace"), delimiter, strict=False)), offset + begin
