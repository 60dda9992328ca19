"""JSON Lines: one object to a line."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from regcli.data import arrow
from regcli.data.cells import Reading
from regcli.data.content import Content
from regcli.data.delimited import LineFile
from regcli.data.file import Batch, Piece, Share
from regcli.data.names import Names
from regcli.data.options import InputOptions
from regcli.errors import DataError
from regcli.notes import quoted
from regcli.numeric.arrays import Integers

_ROWS_FOR_NAMES = 1000


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


class JsonLinesFile(LineFile):
    def __init__(self, content: Content, options: InputOptions) -> None:
        start = 3 * content.read(0, 3).startswith(b"\xef\xbb\xbf")
        super().__init__(content, range(start, content.size), options.piece_bytes, None)
        self._sample: list[dict[str, Any]] = []
        for number in self.numbers(Share()):
            self._sample += _JsonPiece(self, number).objects(_ROWS_FOR_NAMES).values()
            if len(self._sample) >= _ROWS_FOR_NAMES:
                break
        self.header = list(dict.fromkeys(key for row in self._sample for key in row))
        self.names = Names(self.header, self.label)

    def sample(self, column: int) -> list[str]:
        return [_cell(row.get(self.header[column])) for row in self._sample]

    def pieces(self, columns: Sequence[int] | None, share: Share) -> Iterator[Piece]:
        return (_JsonPiece(self, number) for number in self.numbers(share))

    def line_numbers(self, piece: int, extent: range) -> Integers:
        lines = self.data(piece).splitlines()
        return self.first_line(piece) + np.flatnonzero([bool(text.strip()) for text in lines])


@dataclass
class _JsonPiece(Piece):
    file: JsonLinesFile
    number: int

    def line_numbers(self, rows: int) -> Integers:
        return self.file.line_numbers(self.number, range(rows))

    def objects(self, most: int = -1) -> dict[int, dict[str, Any]]:
        """By the number of lines before each."""
        objects: dict[int, dict[str, Any]] = {}
        for line, text in enumerate(self.file.data(self.number).splitlines()):
            if len(objects) == most:
                break
            if text.strip():
                try:
                    objects[line] = json.loads(text)
                    objects[line].keys()
                except (ValueError, AttributeError, RecursionError):
                    place = self.file.place(self.file.first_line(self.number) + line)
                    raise DataError(
                        f"{place} is not a whole JSON object: {quoted(text.decode(errors='replace'))}",
                        "JSON Lines has one object to a line; jq -c writes that.",
                    ) from None
        return objects

    def read(self, readings: Mapping[int, Reading]) -> Batch:
        data, header = self.file.data(self.number), self.file.header
        types = {"number": pa.float64(), "logical": pa.bool_()}
        schema = pa.schema([(header[index], types.get(r.kind, pa.string())) for index, r in readings.items()])
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
            if table.num_rows == data.count(b"\n"):
                table.validate(full=True)
                return Batch({index: arrow.whole(table[header[index]]) for index in readings}, table.num_rows)
        except pa.ArrowInvalid:
            pass
        # Values of mixed types, such as "n/a" among numbers, are read as the text that they would be in a CSV.
        cells = self.cells(True)
        return Batch({index: cells[index] for index in readings}, len(cells[0]))

    def cells(self, was_tidied: bool) -> list[Any]:
        rows = self.objects().values()
        return [arrow.from_strings([_cell(row.get(name)) for row in rows]) for name in self.file.header]
