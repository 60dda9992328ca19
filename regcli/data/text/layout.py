"""Where the table lies in a text file, and what stands above and below it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from regcli import limits
from regcli.data.content import Content
from regcli.data.options import InputOptions
from regcli.data.text import records
from regcli.data.text.body import Body, extent_of, is_marked
from regcli.data.text.footer import count_notes
from regcli.data.text.header import Heading, after_labels, could_be_header, find_heading, names_in
from regcli.data.text.records import SPACES, Dialect, Record, is_blank
from regcli.errors import DataError, EmptyError
from regcli.notes import Notes, counted, quoted

DELIMITERS = (",", ";", "\t", "|", SPACES)
_BOM, _NO_DELIMITER = "\ufeff", "\x1f"
_HEAD_BYTES, _HEAD_LINES, _TAIL_BYTES = 1 << 16, 30, 1 << 15
SAMPLE_ROWS = 300
_STEADY = 0.9


@dataclass
class Layout:
    body: Body
    header: list[str]
    opening: bytes | None
    """All that comes before the data, if that is the header alone."""
    span: range
    """The bytes of the data rows."""
    sample: list[list[str]]
    tail: list[Record]
    """The last records of the span."""
    row_bytes: float
    furniture: frozenset[str]
    """The lines above the data, which come again where files were joined."""
    lookalikes: list[bytes]
    """Those of them that the quick parser could take for a row, and not notice by a name."""
    left_out: list[str]
    """In words."""

    @property
    def width(self) -> int:
        """Cells in a usual row. Any past the header's must be empty."""
        return max(self.body.width, len(self.header))


class _Merit(NamedTuple):
    """Of a separator, the weightiest first."""

    has_header: bool
    has_figures: bool
    is_steady: bool
    is_visible: bool
    figure_share: float
    width: int


class _Head(NamedTuple):
    """The file's first rows under one dialect."""

    all: list[Record]
    rows: list[Record]
    """The filled ones."""
    body: Body
    heading: Heading

    def is_named(self) -> bool:
        body, header = self.body, self.heading.header
        if header is None or not body.fits(names := names_in(self.rows[header], body)):
            return body.options.no_header
        # With no column of figures to tell by, a row that is full of digits is taken for data cut at the wrong place.
        return bool(body.kinds) or not all(re.search(r"\d", name) for name in names)

    def merit(self) -> _Merit:
        body = self.body
        rows = [row for row in self.rows[self.heading.first_row :] if not is_marked(row, body.options)]
        places = [at for at, row in enumerate(rows) if body.fits(row.cells)]
        steadiness = len(places) / (places[-1] + 1) if places else float(not rows)
        is_spaced = body.dialect.delimiter == SPACES
        is_table = body.width > 1 and steadiness > 0.5 and (bool(body.kinds) or not is_spaced or not rows)
        is_steady = is_table and steadiness > _STEADY
        has_figures = is_table and bool(body.kinds)
        return _Merit(
            is_table and self.is_named(), has_figures, is_steady, not is_spaced, body.figure_share, body.width
        )


def size_of(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))


def _first_lines(content: Content, span: range) -> tuple[str, bool]:
    """Whole lines, and whether they are all there is."""
    data = content.read(span.start, min(_HEAD_BYTES, len(span)))
    if records.count_lines(data) - data.count(b"\n#") < _HEAD_LINES:
        data = content.read(span.start, min(2 * limits.RECORD_BYTES, len(span)))
    is_whole = len(data) == len(span)
    if len(data) > limits.RECORD_BYTES and not records.LINE_END.search(data, 0, limits.RECORD_BYTES):
        raise records.too_long(content, span.start)
    if not is_whole:
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1]
    return data.decode(errors="surrogateescape"), is_whole


def _head_under(text: str, delimiter: str, options: InputOptions, is_whole: bool) -> _Head | None:
    dialect = Dialect(delimiter, options.quotes != "none")
    found = list(records.split(text, dialect, strict=False))
    if not is_whole and len(found) > 2:
        # The last may end inside a quoted cell.
        found.pop()
    rows = [record for record in found if not is_blank(record.cells)]
    if not rows:
        return None
    body = Body.of(rows, dialect, options, is_whole)
    if options.is_bare:
        heading = Heading(0, 1)
    elif options.skip is not None:
        heading = Heading(None, 0) if options.no_header else Heading(0, after_labels(rows, 0, body))
    elif options.no_header:
        fitting = (at for at, row in enumerate(rows) if body.fits(row.cells) and not body.is_comment(row))
        heading = Heading(None, next(fitting, 0))
    else:
        heading = find_heading(rows, body)
    return _Head(found, rows, body, heading)


def _best_head(text: str, options: InputOptions, is_whole: bool, delimiter: str | None) -> _Head | None:
    """The separator is the one under which the body is steadiest, and has a header."""
    if delimiter:
        return _head_under(text, delimiter, options, is_whole)
    heads: dict[_Merit, _Head] = {}
    for choice in DELIMITERS:
        # Spaces come last, and could not beat a separator that has all else.
        if (choice == "," or choice in text) and not (choice == SPACES and any(all(merit[:3]) for merit in heads)):
            head = _head_under(text, choice, options, is_whole)
            if head:
                heads.setdefault(head.merit(), head)
    if not heads:
        return None
    best = max(heads)
    if not best.has_header and _is_one_column(text, options, is_whole):
        return _head_under(text, "\t" if "," in text else ",", options, is_whole)
    if best.has_header or best.has_figures:
        return heads[best]
    # Nothing is steady, so the separator is the one that the first row shows, and the rows will say what is wrong.
    return heads[max(heads, key=lambda merit: (merit.is_visible, len(heads[merit].rows[0].cells) > 1, merit))]


def _is_one_column(text: str, options: InputOptions, is_whole: bool) -> bool:
    """One column of numbers or dates has no separator, so its commas and spaces belong to it."""
    head = _head_under(text, _NO_DELIMITER, options, is_whole)
    if head is None or head.heading.header is None or not head.body.kinds:
        return False
    return not re.search(r"[,;\t|]", head.rows[head.heading.header].text)


def _refuse_other_table(above: Sequence[Record], body: Body, place: Callable[[Record], str]) -> None:
    def shape(record: Record) -> int:
        figures = sum(body.kind(cell) == "number" for cell in record.cells)
        is_row = figures >= 2 and 2 * figures > len(record.cells) and not is_marked(record, body.options)
        return len(record.cells) if is_row else 0

    for width, run in groupby(above, shape):
        if width and len(rows := list(run)) > 2:
            raise DataError(
                f"{place(rows[0])}: these rows are like a table, but a longer one follows",
                "To choose one, add --skip for the lines above its header, or --last-line.",
            )


def _tail(content: Content, span: range, dialect: Dialect) -> list[Record]:
    quoting = dialect.delimiter if dialect.has_quotes else None
    start = records.next_record(
        content, max(span.stop - _TAIL_BYTES, span.start), span.start, quoting, limits.RECORD_BYTES
    )
    text = "" if start is None else content.read(start, span.stop - start).decode(errors="surrogateescape")
    return list(records.split(text, dialect, strict=False))


def _header_of(head: _Head, place: Callable[[Record], str], notes: Notes) -> list[str]:
    body, (header, first) = head.body, head.heading
    if body.options.no_header:
        return [f"V{index + 1}" for index in range(body.width)]
    if header is None:
        raise DataError(
            f"{place(head.rows[first])}: the table begins here, "
            f"and no row above is clearly a header for its {counted(body.width, 'column')}",
            "Add --no-header to call them V1, V2 and so on, or --skip for the lines above the header.",
        )
    record = head.rows[header]
    figures, words = body.votes(record.cells)
    if figures and not words and not could_be_header(record, body) and not body.options.is_bare:
        notes.warn(f"{place(record)}: the header looks like a row of data; if the file has no header, add --no-header")
    names = names_in(record, body)
    used = max((extent_of(row.cells) for row in head.rows[first:]), default=0)
    return names[: max(extent_of(names), min(used, len(names)))]


def find_layout(content: Content, options: InputOptions, place: Callable[[int], str], notes: Notes) -> Layout:
    """`place` names a line of the file."""
    start = records.after_lines(content, options.skip or 0)
    stop = content.size if options.last_line is None else max(records.after_lines(content, options.last_line), start)
    text, is_whole = _first_lines(content, range(start, stop))
    delimiter, lines_before = options.delimiter, options.skip or 0
    if preface := re.match(f'{_BOM}*(?:"?sep=(.)"?[,;]*(?:\r\n|\n|\r))?', text):
        delimiter = delimiter or (preface[1] if preface[1] in DELIMITERS else None)
        start, text, lines_before = start + size_of(preface[0]), text[preface.end() :], lines_before + bool(preface[1])
    head = _best_head(text, options, is_whole, delimiter)
    if head is None:
        skipped = f" after the {counted(options.skip, 'line')} skipped" if options.skip else ""
        raise EmptyError(f"{content.label} is empty{skipped}")

    def place_of(record: Record) -> str:
        return place(lines_before + record.line + 1)

    body, (header, first) = head.body, head.heading
    names, above = _header_of(head, place_of, notes), first if header is None else header
    _refuse_other_table(head.rows[:above], body, place_of)
    left_out = [f"{counted(above, 'row')} above the {'table' if header is None else 'header'}"] if above else []
    if labels := head.rows[above + 1 : first]:
        left_out.append(
            f"{counted(len(labels), 'row')} of labels or units under the header ({quoted(labels[0].text.strip())})"
        )
    top = [record for record in head.all if first and record.line <= head.rows[first - 1].line]
    start += sum(size_of(record.text) for record in top)
    tail = head.all[len(top) :] if is_whole else _tail(content, range(start, stop), body.dialect)
    footer = tail[len(tail) - (0 if options.is_bare else count_notes(tail, body)) :]
    stop, tail = stop - sum(size_of(record.text) for record in footer), tail[: len(tail) - len(footer)]
    if said := [record for record in footer if not is_blank(record.cells)]:
        left_out.append(f"{counted(len(said), 'row')} of notes below the table ({quoted(said[0].text.strip())})")
    for rows in left_out:
        notes.note(f"{content.label}: left out {rows}")
    data = [
        row
        for row in (tail if is_whole else head.rows[first:])[:SAMPLE_ROWS]
        if body.fits(row.cells) and not body.is_comment(row)
    ]
    row_bytes = sum(len(row.text) for row in data) / len(data) if data else math.inf
    furniture = frozenset(record.text.strip() for record in head.rows[:first])
    fitting = (row for at, row in enumerate(head.rows[:first]) if at != header or body.votes(row.cells).figures)
    lookalikes = [row.text.strip().encode(errors="surrogateescape") for row in fitting if body.fits(row.cells)]
    is_header_alone = (header, first) == (0, 1) and start <= _HEAD_BYTES and not lookalikes
    opening = content.read(0, start) if is_header_alone else None
    sample = [row.cells for row in data]
    return Layout(body, names, opening, range(start, stop), sample, tail, row_bytes, furniture, lookalikes, left_out)
