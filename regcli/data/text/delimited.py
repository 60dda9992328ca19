"""Delimited text, cut into pieces that Arrow parses side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from regcli.data import arrow
from regcli.data.cells import numbers
from regcli.data.cells.column_type import GUESSED_FROM, Mark
from regcli.data.cells.reading import NUMERIC_KINDS, Reading, Tokens
from regcli.data.content import Content
from regcli.data.file import REPEATED_HEADER, Batch, File, Piece, Share
from regcli.data.names import Names, clean
from regcli.data.options import InputOptions
from regcli.data.text import records, suspects
from regcli.data.text.layout import Layout, find_layout
from regcli.data.text.lines import LineFile
from regcli.data.text.records import SPACES, Dialect, Malformed
from regcli.data.text.sequel import layout_after
from regcli.data.text.trimming import trimmed
from regcli.errors import DataError
from regcli.notes import Notes
from regcli.numeric.arrays import Integers

if TYPE_CHECKING:
    from regcli.data.text.tidying import Tidied

_LINE_BYTES = 1 << 12


class DelimitedFile(LineFile):
    layout: Layout

    def __init__(self, content: Content, options: InputOptions, notes: Notes, earlier: File | None = None) -> None:
        self.label = content.label
        known = layout_after(earlier.layout, content) if isinstance(earlier, DelimitedFile) else None
        layout, self.is_sequel = known or find_layout(content, options, self.place, notes), known is not None
        has_sums = not options.is_bare and options.totals != "keep" and "number" in layout.body.kinds.values()
        self._lay_out(content, options, layout, looks_for_totals=has_sums)

    def _lay_out(self, content: Content, options: InputOptions, layout: Layout, looks_for_totals: bool) -> None:
        self.options, self.layout, self.looks_for_totals = options, layout, looks_for_totals
        self.has_shown_tokens = False
        """Whether a piece had the likes of n/a, in which case the next is likely to as well."""
        self.dialect = layout.body.dialect
        self.delimiter, self.left_out = self.dialect.delimiter, layout.left_out
        self.header = [cell.encode(errors="surrogateescape").decode(errors="replace") for cell in layout.header]
        self.names = Names(self.header, content.label)
        closing = suspects.closing_bytes(layout) if self.looks_for_totals else 0
        self.has_closing_piece = closing > 0
        self.has_leading_suspect = self.looks_for_totals and suspects.may_begin_with_total(layout)
        self.may_have_totals = self.has_closing_piece or self.has_leading_suspect
        piece_bytes = int(min(options.piece_bytes, options.piece_rows * layout.row_bytes))
        quoting = self.delimiter if self.dialect.has_quotes else None
        super().__init__(content, layout.span, piece_bytes, quoting, layout.span.stop - closing if closing else None)

    def sample(self, column: int) -> list[str]:
        return list(self._cells_of(column))

    def _cells_of(self, column: int) -> Iterator[str]:
        return (row[column] for row in self.layout.sample if column < len(row))

    @cached_property
    def mark(self) -> Mark:
        if self.options.decimal:
            return Mark(self.options.decimal)
        votes: Counter[str] = Counter()
        for column in (at for at, kind in self.layout.body.kinds.items() if kind == "number"):
            cells = (cell for cell in islice(self._cells_of(column), GUESSED_FROM) if "." in cell or "," in cell)
            marks = (mark for cell in cells if len(mark := numbers.marks_for(clean(cell))) == 1)
            votes.update(islice(marks, 1))
        if self.delimiter == ",":
            return Mark(".", True, rules_out_comma=votes["."] >= max(votes[","], 1))
        if votes:
            return Mark(max(".,", key=votes.__getitem__), votes["."] != votes[","], votes["."] > votes[","])
        return Mark("," if self.delimiter == ";" else ".", is_known=False)

    def pieces(self, columns: Sequence[int] | None, share: Share) -> Iterator[DelimitedPiece]:
        return (DelimitedPiece(self, number) for number in self.numbers(share))

    def line_numbers(self, piece: int, extent: range) -> Integers:
        return self.first_line(piece) + DelimitedPiece(self, piece).lines_before_rows(len(extent))

    def own_lines(self, lines: Integers) -> Integers:
        """As `label_and_line` gives them."""
        return lines

    def settle_totals(self, notes: Notes) -> bool:
        from regcli.data.text.totals import find_totals

        self.looks_for_totals = self.may_have_totals = False
        self.totals = find_totals(self, notes)
        return bool(self.totals)


@dataclass
class DelimitedPiece(Piece):
    file: DelimitedFile
    number: int

    def read(self, readings: Mapping[int, Reading]) -> Batch:
        file, data = self.file, self.file.data(self.number)
        batch = self._read_regular(data, readings)
        if batch is None:
            tidied = self._tidied(data)
            batch = self._parse(tidied.data, readings, len(file.header), True)
            assert batch
            batch.was_tidied, batch.left_out = True, tidied.left_out
        batch.may_have_totals = file.looks_for_totals and suspects.names_a_total(data, file.delimiter)
        return batch

    def _read_regular(self, data: bytes, readings: Mapping[int, Reading]) -> Batch | None:
        """None if the piece must be tidied."""
        layout = self.file.layout
        if not self._may_be_regular(data):
            return None
        data, headers = trimmed(data, layout)
        if self.file.delimiter == SPACES and any(gap in b"\n" + data for gap in (b"  ", b"\n ", b"\t")):
            return None
        batch = self._parse(data, readings, layout.width, False)
        if batch is None or not self._is_regular(data, batch):
            return None
        if headers:
            batch.left_out[REPEATED_HEADER] = headers
        return batch

    def cells(self, was_tidied: bool) -> list[Any]:
        width, data = len(self.file.header), self.file.data(self.number)
        types = dict.fromkeys(range(width), pa.string())
        if was_tidied:
            table = self._arrow(self._tidied(data).data, types, width, is_tidied=True)
        else:
            table = self._arrow(trimmed(data, self.file.layout)[0], types, self.file.layout.width, is_tidied=False)
        return [arrow.whole(column) for column in table.columns[:width]]

    def lines(self, delimiter: str, rows: int) -> Any:
        file = self.file
        if file.dialect != Dialect(delimiter) or file.layout.width != len(file.header):
            return None
        data = file.data(self.number)
        starts = records.line_starts(data)
        return arrow.from_bytes(data, starts) if len(starts) == rows + 1 else None

    def line_numbers(self, rows: int) -> Integers:
        return self.file.own_lines(self.file.line_numbers(self.number, range(rows)))

    def lines_before_rows(self, rows: int) -> Integers:
        data = self.file.data(self.number)
        return np.arange(rows) if records.count_lines(data) == rows else self._tidied(data).lines

    def _parse(self, data: bytes, readings: Mapping[int, Reading], width: int, is_tidied: bool) -> Batch | None:
        """By the quickest way that works. None where the rows are ragged."""
        file, tokens = self.file, Tokens(self.file.options.na)
        mark = next((reading.style for reading in readings.values() if reading.plain), ".")
        labels = pa.dictionary(pa.int32(), pa.string())
        as_text = {i: pa.string() if r.kind in NUMERIC_KINDS else labels for i, r in readings.items()}
        plain = [index for index, reading in readings.items() if reading.plain and reading.style == mark]

        def attempt(types: dict[int, Any], nulls: Sequence[str]) -> Batch | None:
            try:
                table = self._arrow(data, types, width, is_tidied, mark, nulls)
            except pa.ArrowInvalid:
                return None
            return Batch(dict(zip(types, map(arrow.whole, table.columns), strict=False)), table.num_rows)

        as_numbers = as_text | dict.fromkeys(plain, pa.float64())
        if plain and not file.has_shown_tokens and (batch := attempt(as_numbers, tokens.everywhere)):
            return batch
        if (
            plain
            and (batch := attempt(as_numbers, tokens.usual_spellings))
            and self._name_tokens(data, batch, plain, width, is_tidied)
        ):
            file.has_shown_tokens = True
            return batch
        return attempt(as_text, ())

    def _name_tokens(self, data: bytes, batch: Batch, columns: list[int], width: int, is_tidied: bool) -> bool:
        """Read the few rows with gaps again, as text. False if rows are not lines, so that they cannot be found."""
        gaps = [arrow.nulls(batch.columns[index]) for index in columns if batch.columns[index].null_count]
        if not gaps:
            return True
        starts = records.line_starts(data)
        if len(starts) != batch.rows + 1:
            return False
        lines = arrow.from_bytes(data, starts).filter(arrow.from_numpy(np.logical_or.reduce(gaps)))
        cells = self._arrow(arrow.joined_bytes(lines), dict.fromkeys(columns, pa.string()), width, is_tidied).columns
        spellings = Tokens(self.file.options.na).usual_spellings[1:]
        for index, column in zip(columns, cells, strict=False):
            batch.tokens[index] = Counter(column.filter(arrow.from_numpy(arrow.is_in(column, spellings))).to_pylist())
        return True

    def _arrow(
        self,
        data: bytes,
        types: dict[int, Any],
        width: int,
        is_tidied: bool,
        mark: str = ".",
        nulls: Sequence[str] = (),
    ) -> Any:
        types = types | dict.fromkeys(range(len(self.file.header), width), pa.null())
        named = {str(index): arrow_type for index, arrow_type in types.items()}
        if not data or (data[0] in b"\r\n" and not data.strip(b"\r\n")):
            return pa.Table.from_arrays([pa.nulls(0, arrow_type) for arrow_type in named.values()], list(named))
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.file.delimiter,
                quote_char='"' if (is_tidied or self.file.dialect.has_quotes) and b'"' in data else False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=named,
                include_columns=list(named),
                null_values=["", *nulls],
                decimal_point=mark,
                check_utf8=False,
            ),
        )

    def _may_be_regular(self, data: bytes) -> bool:
        file = self.file
        if records.has_marked_line(data, file.options.comment_mark):
            return False
        return self.number not in file.totals and not any(line in data for line in file.layout.lookalikes)

    def _is_regular(self, data: bytes, batch: Batch) -> bool:
        """Whether Arrow's rows are the right ones: no quote ran on, and no row is blank or a header."""
        delimiter = self.file.delimiter
        has_quotes = self.file.dialect.has_quotes and b'"' in data
        if has_quotes and records.ends_in_quotes(data, delimiter, len(data)):
            return False
        if has_quotes and records.count_lines(data) != batch.rows:
            may_hide_rows = records.lines_of_width(data, delimiter, self.file.layout.width) > batch.rows
            if may_hide_rows or not records.is_well_quoted(data, delimiter):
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
            if name and name.encode() in text and _has_cell(cells, name):
                return False
        return not (may_have_blank_row and records.has_blank_row(data, delimiter))

    def _tidied(self, data: bytes) -> Tidied:
        from regcli.data.text.tidying import Tidier

        file, start = self.file, self.file.cut(self.number)
        before = file.content.read(max(start - _LINE_BYTES, 0), min(start, _LINE_BYTES)).decode(errors="replace")
        line_before = before.rstrip(f" \r\n{file.delimiter}").rpartition("\n")[2] if self.number else ""
        is_cut_off = (
            file.cut(self.number + 1) == file.content.size
            and file.content.read(file.content.size - 1, 1) not in b"\r\n"
        )
        try:
            return Tidier(file.layout)(data, line_before, file.totals.get(self.number, ()), is_cut_off)
        except Malformed as fault:
            place = file.place(file.first_line(self.number) + fault.line)
            raise DataError(f"{place}: {fault.message}", fault.hint) from None


def _has_cell(cells: Any, name: str) -> bool:
    """With or without padding and quotes."""
    text, edges = arrow.joined_bytes(cells), arrow.bounds(cells)
    may_be_it = np.diff(edges) == len(name.encode())
    may_be_it[arrow.with_odd_ends(cells)] = True
    spans = zip(edges[:-1][may_be_it].tolist(), edges[1:][may_be_it].tolist(), strict=True)
    texts = (text[start:stop].decode() for start, stop in spans)
    return any(cell == name or clean(cell).strip('"') == name for cell in texts)
