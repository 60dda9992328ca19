"""Delimited text, cut into pieces that Arrow parses side by side."""

from __future__ import annotations

import csv
import io
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from regcli import limits
from regcli.data import arrow, numbers, records
from regcli.data.cells import NUMERIC_KINDS, Reading, Tokens
from regcli.data.content import Content, encoding_of, undecodable
from regcli.data.file import Batch, File, Piece, Share
from regcli.data.layout import find_layout
from regcli.data.names import Names, clean
from regcli.data.options import InputOptions
from regcli.data.records import SPACES, Malformed
from regcli.errors import DataError
from regcli.notes import Notes, counted, quoted
from regcli.numeric.arrays import Integers

EMPTY_ROW, REPEATED_HEADER = "empty row", "repeated header"
_PIECES_PER_SHARE = 8


class LineFile(File):
    """A file of UTF-8 lines, any piece of which can be found without reading those before it."""

    def __init__(self, content: Content, span: range, piece_bytes: int, quoting: str | None) -> None:
        self.content, self.label = content, content.label
        self._span, self._piece_bytes, self._quoting = span, piece_bytes, quoting
        self._count = max(math.ceil(len(span) / piece_bytes), 1)
        # What had to be unpacked first would be unpacked again for every share.
        self.shares = math.ceil(self._count / _PIECES_PER_SHARE) if isinstance(content.place, str) else 1
        self._cuts = {0: span.start, self._count: span.stop}
        self._lines_before = {0: 0}

    def cut(self, piece: int) -> int:
        if piece not in self._cuts:
            offset = self._span.start + piece * self._piece_bytes
            found = records.next_record(self.content, offset, self._span.start, self._quoting)
            self._cuts[piece] = min(found, self._span.stop)
        return self._cuts[piece]

    def data(self, piece: int) -> bytes:
        start = self.cut(piece)
        data = self.content.read(start, self.cut(piece + 1) - start)
        for offset in range(0, len(data) - limits.RECORD_BYTES, limits.RECORD_BYTES // 2):
            if not records.LINE_END.search(data, offset, offset + limits.RECORD_BYTES):
                raise records.too_long(self.content, start + offset)
        return data if not data or data.endswith((b"\n", b"\r")) else data + b"\n"

    def first_line(self, piece: int) -> int:
        offset = self.cut(piece)
        known = max(earlier for earlier in list(self._lines_before) if earlier <= offset)
        self._lines_before[offset] = self._lines_before[known] + records.lines_before(self.content, known, offset)
        return self._lines_before[offset] + 1

    def numbers(self, share: Share) -> range:
        return share.slice(self._count)

    def place(self, line: int) -> str:
        return f"{self.label}, line {line:,}"


class DelimitedFile(LineFile):
    def __init__(self, content: Content, options: InputOptions, wanted: Collection[str], notes: Notes) -> None:
        self.options = options
        self.has_shown_tokens = False
        """Whether a piece had the likes of n/a, in which case the next is likely to as well."""
        self.layout = layout = find_layout(content, options, wanted, notes)
        self.delimiter, self.left_out = layout.delimiter, layout.left_out
        self.header = [cell.encode(errors="surrogateescape").decode(errors="replace") for cell in layout.header]
        self.names = Names(self.header, content.label)
        piece_bytes = int(min(options.piece_bytes, options.piece_rows * layout.row_bytes))
        super().__init__(content, range(layout.start, layout.stop), piece_bytes, layout.delimiter)

    def sample(self, column: int) -> list[str]:
        return [row[column] for row in self.layout.sample if column < len(row)]

    def decimal_mark(self) -> tuple[str, bool]:
        if self.options.decimal or self.delimiter == ",":
            return self.options.decimal or ".", True
        votes: Counter[str] = Counter()
        for column in range(len(self.header)):
            marks = Counter(numbers.marks_for(clean(cell)) for cell in self.sample(column)[:100])
            if 2 * marks[""] < marks.total():
                votes += marks
        if votes["."] or votes[","]:
            return max(".,", key=votes.__getitem__), True
        return "," if self.delimiter == ";" else ".", False

    def pieces(self, columns: Sequence[int] | None, share: Share) -> Iterator[Piece]:
        return (_DelimitedPiece(self, number) for number in self.numbers(share))

    def line_numbers(self, piece: int, extent: range) -> Integers:
        is_row_for_line = records.count_lines(self.data(piece)) == len(extent)
        within = np.arange(len(extent)) if is_row_for_line else _DelimitedPiece(self, piece).lines_before_rows()
        return self.first_line(piece) + within


@dataclass
class _DelimitedPiece(Piece):
    file: DelimitedFile
    number: int

    def _data(self) -> bytes:
        data = self.file.data(self.number)
        if data.isascii() or _is_utf8(data):
            return data
        # The first accent of a file may come long after the rows from which its encoding was taken.
        encoding = None if self.file.options.encoding else encoding_of(data)
        try:
            return data.decode(encoding or "utf_8").encode()
        except UnicodeDecodeError as error:
            line = self.file.first_line(self.number) + records.count_lines(data[: error.start])
            raise undecodable(self.file.place(line), "utf_8") from None

    def read(self, readings: Mapping[int, Reading]) -> Batch:
        data, delimiter = self._data(), self.file.delimiter
        if delimiter != SPACES or not (b"  " in data or b"\n " in data or data.startswith(b" ")):
            batch = self._parse(data, readings, self.file.layout.width)
            if batch and self._is_regular(data, batch):
                return batch
        data, _, left_out = self._tidied(data)
        batch = self._parse(data, readings, len(self.file.header))
        assert batch
        return replace(batch, was_tidied=True, left_out=left_out)

    def cells(self, was_tidied: bool) -> list[Any]:
        width = len(self.file.header)
        data = self._tidied(self._data())[0] if was_tidied else self._data()
        types = dict.fromkeys(range(width), pa.string())
        table = self._arrow(data, types, width if was_tidied else self.file.layout.width)
        return [arrow.whole(column) for column in table.columns[:width]]

    def lines(self, delimiter: str, rows: int) -> Any:
        if delimiter != self.file.delimiter or self.file.layout.width != len(self.file.header):
            return None
        data = self._data()
        starts = records.line_starts(data)
        return arrow.from_bytes(data, starts) if len(starts) == rows + 1 else None

    def line_numbers(self, rows: int) -> Integers:
        return self.file.line_numbers(self.number, range(rows))

    def lines_before_rows(self) -> Integers:
        return np.array(self._tidied(self._data())[1], np.intp)

    def _parse(self, data: bytes, readings: Mapping[int, Reading], width: int) -> Batch | None:
        """By the quickest way that works. None where the rows are ragged."""
        file, tokens = self.file, Tokens(self.file.options.na)
        mark = next((reading.style for reading in readings.values() if reading.plain), ".")
        labels = pa.dictionary(pa.int32(), pa.string())
        as_text = {i: pa.string() if r.kind in NUMERIC_KINDS else labels for i, r in readings.items()}
        plain = [index for index, reading in readings.items() if reading.plain and reading.style == mark]

        def attempt(types: dict[int, Any], nulls: Sequence[str]) -> Batch | None:
            try:
                table = self._arrow(data, types, width, mark, nulls)
            except pa.ArrowInvalid:
                return None
            return Batch(dict(zip(types, map(arrow.whole, table.columns), strict=False)), table.num_rows)

        as_numbers = as_text | dict.fromkeys(plain, pa.float64())
        if plain and not file.has_shown_tokens and (batch := attempt(as_numbers, tokens.everywhere)):
            return batch
        if (
            plain
            and (batch := attempt(as_numbers, tokens.usual_spellings))
            and self._name_tokens(data, batch, plain, width)
        ):
            file.has_shown_tokens = True
            return batch
        return attempt(as_text, ())

    def _name_tokens(self, data: bytes, batch: Batch, columns: list[int], width: int) -> bool:
        """Read the few rows with gaps again, as text. False if rows are not lines, so that they cannot be found."""
        gaps = [arrow.nulls(batch.columns[index]) for index in columns if batch.columns[index].null_count]
        if not gaps:
            return True
        starts = records.line_starts(data)
        if len(starts) != batch.rows + 1:
            return False
        lines = arrow.from_bytes(data, starts).filter(arrow.from_numpy(np.logical_or.reduce(gaps)))
        cells = self._arrow(arrow.joined_bytes(lines), dict.fromkeys(columns, pa.string()), width).columns
        spellings = Tokens(self.file.options.na).usual_spellings[1:]
        for index, column in zip(columns, cells, strict=False):
            batch.tokens[index] = Counter(column.filter(arrow.from_numpy(arrow.is_in(column, spellings))).to_pylist())
        return True

    def _arrow(self, data: bytes, types: dict[int, Any], width: int, mark: str = ".", nulls: Sequence[str] = ()) -> Any:
        types = types | dict.fromkeys(range(len(self.file.header), width), pa.null())
        named = {str(index): arrow_type for index, arrow_type in types.items()}
        if not data or (data[0] in b"\r\n" and not data.strip(b"\r\n")):
            return pa.Table.from_arrays([pa.nulls(0, arrow_type) for arrow_type in named.values()], list(named))
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=self.file.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=named,
                include_columns=list(named),
                null_values=["", *nulls],
                decimal_point=mark,
                check_utf8=False,
            ),
        )

    def _is_regular(self, data: bytes, batch: Batch) -> bool:
        """Whether Arrow's rows are the right ones: no quote ran on, and no row is blank or a header."""
        delimiter = self.file.delimiter
        has_quotes = b'"' in data
        if has_quotes:
            if records.ends_in_quotes(data, delimiter, len(data)):
                return False
            if records.count_lines(data) != batch.rows and not records.is_well_quoted(data, delimiter):
                return False
        may_have_blank_row = True
        for index, column in batch.columns.items():
            if column.type == pa.float64():
                may_have_blank_row &= column.null_count > 0
                continue
            cells = column.dictionary if pa.types.is_dictionary(column.type) else column
            text, name = arrow.joined_bytes(cells), clean(self.file.header[index])
            if has_quotes and b' "' in text and any(cell.startswith(' "') for cell in cells.to_pylist()):
                return False
            if name and name.encode() in text and name in (clean(cell).strip('"') for cell in cells.to_pylist()):
                return False
        return not (may_have_blank_row and records.has_blank_row(data, delimiter))

    def _tidied(self, data: bytes) -> tuple[bytes, list[int], Counter[str]]:
        """The data rows written out again in regular form, their lines, and the other rows by sort."""
        file, width = self.file, len(self.file.header)
        header = [name for name in map(clean, file.header) if name]
        rows, lines = [], []
        left_out: Counter[str] = Counter()
        try:
            for cells, line, text in records.split(data.decode(), file.delimiter):
                if len(text) > limits.RECORD_BYTES:
                    raise Malformed(
                        line, f"the row is longer than {limits.RECORD_BYTES >> 20} MB, which is the limit", ""
                    )
                if records.is_blank(cells):
                    left_out[EMPTY_ROW] += bool(text.strip())
                elif header and header[-1] in text and [n for c in cells if (n := clean(c).strip('"'))] == header:
                    left_out[REPEATED_HEADER] += 1
                elif len(cells) == width or (len(cells) > width and records.is_blank(cells[width:])):
                    rows.append(cells[:width])
                    lines.append(line)
                else:
                    raise self._ragged(cells, line, text)
        except Malformed as fault:
            raise DataError(
                f"{file.place(file.first_line(self.number) + fault.line)}: {fault.message}", fault.hint
            ) from None
        output = io.StringIO()
        csv.writer(output, delimiter=file.delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
        return output.getvalue().encode(), lines, +left_out

    def _ragged(self, cells: list[str], line: int, text: str) -> Malformed:
        file, width = self.file, len(self.file.header)
        message = f"{counted(len(cells), 'cell')} where the header has {width}: {quoted(text.strip())}"
        if len(cells) > width:
            return Malformed(line, message, f"A cell that holds {quoted(file.delimiter)} needs double quotes round it.")
        if (
            file.cut(self.number + 1) == file.content.size
            and file.content.read(file.content.size - 1, 1) not in b"\r\n"
        ):
            tail = text.rstrip("\n").encode()
            if file.content.read(file.content.size - len(tail), len(tail)) == tail:
                return Malformed(line, f"the file ends in the middle of a row, with {message}", "It may be truncated.")
        return Malformed(line, message, "Complete the row, or remove it if it is a footnote.")


def _is_utf8(data: bytes) -> bool:
    try:
        arrow.from_bytes(data, [0, len(data)]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
