"""JSON Lines, with one object to a line. An array of objects is first written out as such."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

import msgspec
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.json

from regcli import limits
from regcli.data import arrow
from regcli.data.cells.reading import Reading
from regcli.data.content import Content, keep, undecodable
from regcli.data.file import Batch, Piece, Share
from regcli.data.names import Names
from regcli.data.options import InputOptions
from regcli.data.scratch import Scratch
from regcli.data.text.lines import LineFile
from regcli.data.text.records import count_lines, holds
from regcli.errors import DataError, EmptyError
from regcli.notes import quoted
from regcli.numeric.arrays import Integers

_ROWS_FOR_NAMES, _SAMPLE_ROWS = 1000, 300
# With more, the pattern grows so large that it is quicker to parse the text.
_MOST_KEY_CHARACTERS = 5000
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _spelled_together(values: list[Any]) -> str:
    """As the json module spells them. orjson is far quicker, but has its own way with exponents and NaN."""
    with suppress(orjson.JSONEncodeError):
        text = orjson.dumps(values).decode()
        if "e" not in text and "0.0000" not in text and ("n" not in text or text.count("n") == values.count(None)):
            return text
    return json.dumps(values, separators=(",", ":"))


def _has_only(keys: Iterable[str], data: bytes) -> bool:
    """A quick proof that no other key occurs: no other string has a colon after it."""
    if b"\\" in data or b"\t" in data or holds(data, b" :"):
        return False
    pattern = rf'^(?:[^"]|"(?:{"|".join(map(arrow.literal, keys))})":|"[^"]*"[^:"])*$'
    return arrow.has_match(data, pattern)


def _joined_figures(values: list[Any]) -> str | None:
    """Numbers and logicals hold no comma, so they can be spelled all at once. None if there is anything else."""
    if not values or set(map(type, values)) & {str, list, dict}:
        return None
    return _spelled_together(values)[1:-1].replace("null", "")


def _column(rows: Sequence[dict[str, Any]], name: str) -> Any:
    import pyarrow.compute as pc

    values: list[Any] = list(map(dict.get, rows, repeat(name)))
    if (figures := _joined_figures(values)) is not None:
        return pc.split_pattern(arrow.from_strings([figures]), ",").values
    return arrow.from_strings(values if set(map(type, values)) == {str} else list(map(_cell, values)))


def _arrow_type(reading: Reading) -> Any:
    if reading.kind == "number":
        return pa.int64() if reading.role == "code" else pa.float64()
    return pa.bool_() if reading.kind == "logical" else pa.string()


def _one_to_a_line(content: Content) -> Iterator[bytes]:
    """From an array of objects, or from objects that span several lines each."""
    blocks, decoder = codecs.iterdecode(content.blocks(), "utf_8_sig"), json.JSONDecoder()
    text, at, count, depth = "", 0, 0, 0
    try:
        for block in blocks:
            text, at, lines = text[at:] + block, 0, []
            while between := _BETWEEN_OBJECTS.match(text, at):
                depth, at = depth + between[0].count("[") - between[0].count("]"), between.end()
                try:
                    end = decoder.raw_decode(text, at)[1]
                except (ValueError, RecursionError):
                    break
                lines.append(text[at:end].replace("\n", " ").replace("\r", " ") + "\n")
                at = end
            count += len(lines)
            yield "".join(lines).encode()
            if len(text) - at > limits.RECORD_BYTES:
                break
    except UnicodeError:
        raise undecodable(f"{content.label}, after record {count:,}", "utf_8") from None
    if depth or at < len(text):
        raise DataError(
            f"{content.label}, record {count + 1:,} is not a whole JSON object", "The file may be truncated."
        )


class JsonLinesFile(LineFile):
    def __init__(self, content: Content, options: InputOptions, scratch: Scratch) -> None:
        self._is_rewritten = not re.match(
            rb"(?:\xef\xbb\xbf)?\s*\{.*\}[ \t]*(?:[\r\n]|$)", content.read(0, limits.RECORD_BYTES)
        )
        if self._is_rewritten:
            content = keep(content.label, _one_to_a_line(content), scratch)
        start = 3 * content.read(0, 3).startswith(b"\xef\xbb\xbf")
        super().__init__(content, range(start, content.size), options.piece_bytes, None)
        first: list[dict[str, Any]] = []
        for number in self.numbers(Share()):
            first += _JsonPiece(self, number).objects(_ROWS_FOR_NAMES)
            if len(first) >= _ROWS_FOR_NAMES:
                break
        self._has_all_columns, self._sample = len(first) < _ROWS_FOR_NAMES, first[:_SAMPLE_ROWS]
        self.header = list(dict.fromkeys(chain.from_iterable(first)))
        if not self.header:
            raise EmptyError(f"{self.label} is empty")
        if len(self._sample) == 1 and any(isinstance(value, list) for value in self._sample[0].values()):
            hint = "A table is an array of records. jq '.NAME' takes one out of an object."
            raise DataError(f"{self.label} is one JSON object that holds lists, and not a record for each row", hint)
        self.names = Names(self.header, self.label)

    def find_all_columns(self) -> None:
        if not self._has_all_columns:
            keys = dict.fromkeys(self.header)
            for number in self.numbers(Share()):
                if sum(map(len, keys)) > _MOST_KEY_CHARACTERS or not _has_only(keys, self.data(number)):
                    keys |= dict.fromkeys(chain.from_iterable(_JsonPiece(self, number).objects()))
            self.header, self._has_all_columns = list(keys), True
            self.names = Names(self.header, self.label)

    def place(self, line: int) -> str:
        return f"{self.label}, record {line:,}" if self._is_rewritten else super().place(line)

    def sample(self, column: int) -> list[str]:
        values = [row.get(self.header[column]) for row in self._sample]
        figures = _joined_figures(values)
        return list(map(_cell, values)) if figures is None else figures.split(",")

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

    def objects(self, most: int | None = None) -> list[dict[str, Any]]:
        lines = filter(bytes.strip, self.file.data(self.number).splitlines())
        # msgspec is several times quicker, but refuses NaN and cannot name the line at fault.
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            return list(map(msgspec.json.Decoder(dict).decode, islice(lines, most)))
        return list(islice(self._each_object(), most))

    def _each_object(self) -> Iterator[dict[str, Any]]:
        for line, text in enumerate(self.file.data(self.number).splitlines()):
            if not text.strip():
                continue
            try:
                value = json.loads(text)
            except (ValueError, RecursionError):
                value = None
            if not isinstance(value, dict):
                place = self.file.place(self.file.first_line(self.number) + line)
                raise DataError(
                    f"{place} is not a whole JSON object: {quoted(text.decode(errors='replace'))}",
                    "JSON Lines has one object to a line; jq -c writes that.",
                )
            yield value

    def read(self, readings: Mapping[int, Reading]) -> Batch:
        data, header = self.file.data(self.number), self.file.header
        schema = pa.schema([(header[index], _arrow_type(reading)) for index, reading in readings.items()])
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
            if table.num_rows == count_lines(data):
                table.validate(full=True)
                return Batch({index: arrow.whole(table[header[index]]) for index in readings}, table.num_rows)
        except pa.ArrowInvalid:
            pass
        # Values of mixed types, such as "n/a" among numbers, are read as the text that they would be in a CSV.
        rows = self.objects()
        return Batch({index: _column(rows, header[index]) for index in readings}, len(rows))

    def cells(self, was_tidied: bool) -> list[Any]:
        rows = self.objects()
        return [_column(rows, name) for name in self.file.header]
