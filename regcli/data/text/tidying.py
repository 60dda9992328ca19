"""The slow way through a piece, record by record, for one that holds more than rows of data."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regcli import limits
from regcli.data.file import COMMENT, EMPTY_ROW, REPEATED_HEADER, TOTAL
from regcli.data.text import records
from regcli.data.text.body import filled
from regcli.data.text.layout import Layout
from regcli.data.text.ordinary import Ordinary, find_ordinary
from regcli.data.text.records import SPACES, Dialect, Malformed, Record
from regcli.notes import counted, quoted
from regcli.numeric.arrays import Integers, Mask

_OTHER_TABLE = "To read one of them, add --last-line, or --skip for the lines above its header."


class Tidied(NamedTuple):
    data: bytes
    """The rows of data, written out again in regular form."""
    lines: Integers
    left_out: Counter[str]


class Tidier:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._body, self._width = layout, layout.body, len(layout.header)
        self._names = filled(layout.header)

    def __call__(self, data: bytes, line_before: str, totals: Collection[int], is_cut_off: bool) -> Tidied:
        """`totals` are lines to leave out. `is_cut_off` says that the file ends here, with no line end."""
        ordinary = find_ordinary(data, self._layout)
        others = self._others(data, ordinary.are, totals) if ordinary else None
        found = list(records.split(data.decode(), self._body.dialect)) if others is None else others
        rows, left_out = dict[int, Sequence[str]](), Counter[str]()
        previous = next(records.split(line_before, self._body.dialect, strict=False), None)
        for record in found:
            if sort := TOTAL if record.line in totals else self._sort_of(record, previous):
                left_out[sort] += bool(record.text.strip())
            else:
                rows[record.line] = self._cells(record, is_cut_off and record is found[-1])
            previous = previous if sort == EMPTY_ROW else record
        if ordinary is None or others is None:
            return Tidied(self._written(rows.values()), np.array(list(rows), np.intp), +left_out)
        return Tidied(*self._among(ordinary, [record.line for record in others], rows), +left_out)

    def _others(self, data: bytes, are_ordinary: Mask, totals: Collection[int]) -> list[Record] | None:
        """The records that need a look, with the one above each and the last. None unless each is one line."""
        is_odd = ~are_ordinary
        is_odd[list(totals)] = True
        lines = np.flatnonzero(is_odd | np.append(is_odd[1:], True))
        starts = records.line_starts(data)
        spans = zip(starts[lines].tolist(), starts[lines + 1].tolist(), strict=True)
        # A quote that is left open takes in the next line, so the last is given one too.
        text = b"".join([*(data[start:stop] for start, stop in spans), b"."]).decode()
        *found, _ = records.split(text, self._body.dialect, strict=False)
        if len(found) != len(lines):
            return None
        return [record._replace(line=line) for record, line in zip(found, lines.tolist(), strict=True)]

    def _written(self, rows: Iterable[Sequence[str]]) -> bytes:
        output = io.StringIO()
        csv.writer(output, delimiter=self._body.dialect.delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
        return output.getvalue().encode()

    def _among(self, ordinary: Ordinary, lines: list[int], rows: Mapping[int, Sequence[str]]) -> tuple[bytes, Integers]:
        """The ordinary lines as they are, and for each of the other `lines` its row, if it has one."""
        written = iter(self._written(rows.values()).splitlines(keepends=True))
        starts, parts, after = ordinary.starts.tolist(), [], 0
        for line in lines:
            parts += [ordinary.data[starts[after] : starts[line]], next(written) if line in rows else b""]
            after = line + 1
        left_out = [line for line in lines if line not in rows]
        return b"".join(parts), np.delete(np.arange(len(starts) - 1), left_out)

    def _sort_of(self, record: Record, previous: Record | None) -> str | None:
        """That of a record which is no row of data."""
        body, text = self._body, record.text.strip().lstrip("\ufeff")
        if records.is_blank(record.cells):
            return EMPTY_ROW
        if len(text) > limits.RECORD_BYTES:
            raise Malformed(
                record.line, f"the row is longer than {limits.RECORD_BYTES >> 20} MB, which is the limit", ""
            )
        if body.options.is_bare:
            return None
        if (
            self._names
            and self._names[-1] in text
            and [name.strip('"') for name in filled(record.cells)] == self._names
        ):
            if previous and self._is_title(previous):
                message = f"a second table begins here, under {quoted(filled(previous.cells)[0])}"
                raise Malformed(record.line, message, _OTHER_TABLE)
            return REPEATED_HEADER
        if text in self._layout.furniture and not body.is_data(record.cells):
            return REPEATED_HEADER
        is_comment = body.is_comment(record)
        if is_comment is None:
            hint = "To leave out such rows, add --comment '#'; to keep them, add --comment ''."
            raise Malformed(record.line, f"{quoted(text)} could be a comment or a row of data", hint)
        if not is_comment and self._has_swallowed_rows(record):
            message = "a quote opens here, and another closes it some lines below, which are like rows of their own"
            raise Malformed(record.line, message, records.quote_hint(text))
        return COMMENT if is_comment else None

    def _is_title(self, record: Record) -> bool:
        is_known = record.text.strip() in self._layout.furniture or self._body.is_comment(record)
        return (
            len(filled(record.cells)) == 1 < self._width and not self._body.votes(record.cells).figures and not is_known
        )

    def _has_swallowed_rows(self, record: Record) -> bool:
        cells = "".join(record.cells)
        if ("\n" not in cells and "\r" not in cells) or self._width < 2:
            return False
        lines = records.split(record.text, Dialect(self._body.dialect.delimiter, has_quotes=False), strict=False)
        return all(
            self._body.is_data(line.cells) if self._body.kinds else self._body.fits(line.cells) for line in lines
        )

    def _cells(self, record: Record, is_cut_off: bool) -> Sequence[str]:
        cells, width = record.cells, self._width
        if len(cells) == width or (len(cells) > width and records.is_blank(cells[width:])):
            return cells[:width]
        message = f"{counted(len(cells), 'cell')} where the header has {width}: {quoted(record.text.strip())}"
        is_spaced = self._body.dialect.delimiter == SPACES
        if len(cells) < width and is_cut_off:
            raise Malformed(
                record.line, f"the file ends in the middle of a row, with {message}", "It may be truncated."
            )
        if is_spaced and len(cells) < width and (placed := self._by_position(record)):
            return placed
        if all(self._body.kind(cell) in (None, "text") for cell in cells) and self._body.kinds:
            hint = f"If another table or notes begin here, the file holds several parts. {_OTHER_TABLE}"
        elif '\\"' in record.text:
            hint = records.quote_hint(record.text)
        elif len(cells) > width and is_spaced:
            hint = "Take out the extra word, or put quotes round a cell that has spaces."
        elif len(cells) > width:
            hint = f"A cell that holds {quoted(self._body.dialect.delimiter)} needs double quotes round it."
        elif is_spaced:
            hint = "The columns are not at fixed places, so write NA in an empty cell."
        else:
            hint = "Complete the row. If the table ends above it, add --last-line."
        raise Malformed(record.line, message, hint)

    @cached_property
    def _places(self) -> list[range]:
        """The stretch of a line that each column keeps to, if each does."""
        spans = ([match.span() for match in re.finditer(r"\S+", row.text)] for row in self._body.sample)
        columns = list(zip(*(row for row in spans if len(row) == self._width), strict=True))
        places = [range(min(start for start, _ in column), max(stop for _, stop in column)) for column in columns]
        is_lined_up = all(
            len({start for start, _ in each}) == 1 or len({stop for _, stop in each}) == 1 for each in columns
        )
        is_padded = any("  " in row.text for row in self._body.sample)
        return places if is_lined_up and is_padded and len(self._body.sample) > 2 else []

    def _by_position(self, record: Record) -> list[str] | None:
        """The cells of a row of fixed width that leaves some blank."""
        cells = [""] * self._width
        for word in re.finditer(r"\S+", record.text):
            under = [
                at for at, place in enumerate(self._places) if place.start < word.end() and word.start() < place.stop
            ]
            if (
                len(under) != 1
                or cells[under[0]]
                or self._body.kinds.get(under[0]) not in (None, self._body.kind(word[0]))
            ):
                return None
            cells[under[0]] = word[0]
        return cells
