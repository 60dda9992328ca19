"""Where the records of delimited text begin and end, when quoted cells may hold line breaks."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from regcli import limits
from regcli.data.arrow import has_match, literal
from regcli.data.content import Content
from regcli.errors import DataError
from regcli.numeric.arrays import Integers

SPACES = " "
"""The delimiter of columns that are aligned with any number of spaces."""
LINE_END = re.compile(rb"\r\n|\n|\r")
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'
_RETURNS_AS_NEWLINES = bytes.maketrans(b"\r", b"\n")

csv.field_size_limit(1 << 30)


class Dialect(NamedTuple):
    delimiter: str
    has_quotes: bool = True


class Record(NamedTuple):
    cells: list[str]
    line: int
    """Lines before it, in the text that was split."""
    text: str


class Malformed(Exception):
    """A fault in the text, at a line counted from the start of what was split."""

    def __init__(self, line: int, message: str, hint: str) -> None:
        super().__init__(line, message, hint)
        self.line, self.message, self.hint = line, message, hint


def reader(lines: Iterable[str], dialect: Dialect) -> Any:
    """The cells of each record."""
    quoting: Any = csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True, quoting=quoting)


def split(text: str, dialect: Dialect, strict: bool = True) -> Iterator[Record]:
    """Every record, slowly and with its line. `strict` refuses a quote that swallows the lines after it."""
    lines, delimiter = list(io.StringIO(text, newline="")), dialect.delimiter
    fed = [line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines] if delimiter == SPACES else lines
    rows, start = reader([*fed, ""], dialect), 0
    for cells in rows:
        stop = rows.line_num
        if start < len(lines):
            record = Record(cells, start, "".join(lines[start:stop]))
            if strict and stop - start > 1:
                _check_quotes(record, delimiter)
            yield record
        start = stop


def _check_quotes(record: Record, delimiter: str) -> None:
    try:
        list(csv.reader(io.StringIO(record.text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise Malformed(record.line, "a quote opens here and is not closed", quote_hint(record.text)) from None


def quote_hint(text: str) -> str:
    if '\\"' in text:
        return "If a backslash marks a quote inside a cell, add --quotes backslash."
    return 'Inside a quoted cell, a quote is written twice: "". If no cell is quoted, add --quotes none.'


def is_blank(cells: Sequence[str]) -> bool:
    """The fence that closes a table copied from Markdown counts as blank."""
    return "".join(cells).strip(" \t\xa0\x1a\0") in ("", "```")


def count_lines(data: bytes) -> int:
    """The number of line ends."""
    array = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(array == _NEWLINE)
    if b"\r" in data:
        count += np.count_nonzero((array[:-1] == _RETURN) & (array[1:] != _NEWLINE)) + data.endswith(b"\r")
    return int(count)


def line_starts(data: bytes) -> Integers:
    """Where each line begins, and last the length of the data, which must end with a line end."""
    array = np.frombuffer(data, np.uint8)
    ends = array == _NEWLINE
    if b"\r" in data:
        ends |= (array == _RETURN) & ~np.append(ends[1:], False)
    return np.append(0, np.flatnonzero(ends) + 1)


def holds(data: bytes, word: bytes) -> bool:
    """As `word in data`, which is slow and keeps the other threads waiting."""
    if word[:1] not in data:
        return False
    letters = np.frombuffer(data, np.uint8)
    starts = np.flatnonzero(letters[: 1 - len(word)] == word[0])
    for distance, letter in enumerate(word[1:], 1):
        starts = starts[letters[starts + distance] == letter]
    return bool(len(starts))


def has_marked_line(data: bytes, mark: str) -> bool:
    """Whether one begins with the mark, spaces aside."""
    sign = mark.encode()
    if not sign or sign not in data:
        return False
    text, sign = (each.translate(_RETURNS_AS_NEWLINES, b" ") for each in (b"\n" + data, b"\n" + sign))
    return sign in text


def has_blank_row(data: bytes, delimiter: str) -> bool:
    """Whether a line holds separators, spaces or empty quotes and nothing else."""
    array = np.frombuffer(data, np.uint8)
    is_filler = np.zeros(256, bool)
    is_filler[list(f'{delimiter} \t"\x1a\0'.encode())] = True
    cursors = line_starts(data)[:-1]
    while len(cursors := cursors[is_filler[array[cursors]]] + 1):
        if np.isin(array[cursors], (_NEWLINE, _RETURN)).any():
            return True
    return False


def ends_in_quotes(data: bytes, delimiter: str, stop: int, start: int = 0, opened: bool | None = False) -> bool | None:
    """Whether `stop` is inside a quoted cell, given whether `start` is. None is not known.

    An odd run of quotes at the start of a cell opens or closes one. Anywhere else it closes
    one or is an inch mark, and either way we are outside after it: so we can work backwards.
    """
    boundaries = f"{delimiter}\r\n".encode()
    toggled, has_quotes = False, data.find(b'"', start, stop) >= 0
    while (last := data.rfind(b'"', start, stop)) >= 0:
        stop = last
        while stop > start and data[stop - 1] == _QUOTE:
            stop -= 1
        if (last - stop) % 2 == 0:
            before = stop
            while before and data[before - 1] == ord(" ") and delimiter != SPACES:
                before -= 1
            if before and data[before - 1] not in boundaries:
                return toggled
            toggled = not toggled
    return toggled != bool(opened) if opened is not None or not has_quotes else None


def is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Whether every quoted cell is closed just before a separator or line end."""
    ends = rf"{literal(delimiter)}\r\n"
    return has_match(data, rf'^(?:(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*)?[{ends}])*$')


def next_record(content: Content, offset: int, floor: int, delimiter: str | None, reach_back: int) -> int | None:
    """Where the first record after `offset` begins. One begins at `floor`. With no delimiter, records are lines.

    None if the quotes within `reach_back` bytes do not say. A stretch of that length with none is outside any.
    """
    start = max(floor, offset - reach_back) if delimiter else offset
    for reach in (1 << 14, limits.RECORD_BYTES):
        data = content.read(start, offset - start + reach)
        checked, opened = 0, False if start == floor or not delimiter else None
        for line_end in LINE_END.finditer(data, offset - start, len(data)):
            if delimiter and (opened := ends_in_quotes(data, delimiter, line_end.start(), checked, opened)) is None:
                return None
            checked = line_end.end()
            if not opened and checked < len(data):
                return start + checked
        if start + len(data) >= content.size:
            return content.size
    if checked:
        # The quote is never closed, which the piece that holds it will report.
        return start + checked
    raise too_long(content, offset)


def lines_of_width(data: bytes, delimiter: str, width: int) -> int:
    """The number of lines that hold the separators of a whole row, inside quotes or not."""
    places = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(delimiter))
    return int(np.count_nonzero(np.diff(places.searchsorted(line_starts(data))) >= width - 1))


def after_lines(content: Content, lines: int) -> int:
    """The offset at which so many have ended."""
    offset = 0
    while lines and offset < content.size:
        block = content.read(offset, limits.RECORD_BYTES)
        if offset + len(block) < content.size:
            block = block.removesuffix(b"\r")
        ends = [match.end() for match in islice(LINE_END.finditer(block), lines)]
        lines -= len(ends)
        offset += len(block) if lines else ends[-1]
    return offset


def lines_before(content: Content, start: int, stop: int) -> int:
    count, previous = 0, b""
    for offset in range(start, stop, 1 << 20):
        block = content.read(offset, min(1 << 20, stop - offset))
        count += count_lines(block) - (previous == b"\r" and block[:1] == b"\n")
        previous = block[-1:]
    return count


def too_long(content: Content, offset: int) -> DataError:
    return DataError(
        f"{content.label}, line {lines_before(content, 0, offset) + 1:,}: "
        f"the line is longer than {limits.RECORD_BYTES >> 20} MB, which is the limit",
        "Check that the file is a table with one row to a line.",
    )
