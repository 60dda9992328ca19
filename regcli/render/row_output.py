"""Writing a row for each row of input. CSV, TSV and JSON are put together by Arrow, a block at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, repeat
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from regcli.analysis.table import free_name
from regcli.data import arrow
from regcli.data.cells.reading import Stored, Tokens
from regcli.data.chunk import Column, Factor, is_missing
from regcli.data.names import FORMULA_START, HARMLESS
from regcli.engine.rows import UNANSWERED, Block, RowOutput
from regcli.notes import Notes
from regcli.numeric.arrays import Floats
from regcli.render import tables
from regcli.render.numbers import column_style

_JSON_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?$"
_ROW_DIGITS = 7


def _join(*parts: Any, separator: str = "") -> Any:
    arrays = (arrow.scalar(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*arrays, arrow.scalar(separator), null_handling="replace")


def _where(mask: Any, chosen: Any, others: Any) -> Any:
    return pc.if_else(arrow.from_numpy(mask), chosen, others) if mask.any() else others


def _numbers(columns: Sequence[Floats], delimiter: str = ",", decimal: str = ".") -> Any:
    """Each row of the columns as one string, with nothing for what is not finite.

    orjson spells a float in a third of the time that Arrow takes, which is most of the cost of writing.
    """
    text = orjson.dumps(np.column_stack(columns), option=orjson.OPT_SERIALIZE_NUMPY)
    if b"n" in text:
        text = text.replace(b"null", b"")
    starts = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("["))[1:]
    if (delimiter, decimal) != (",", "."):
        text = text.translate(bytes.maketrans(b",.", f"{delimiter}{decimal}".encode()))
    bracketed = arrow.from_bytes(text, np.append(starts, len(text))).view(pa.binary())
    return pc.binary_slice(bracketed, 1, -2).view(pa.string())


def _levels(factor: Factor, spell: Callable[[Any], Any]) -> Any:
    return spell(arrow.from_strings(factor.levels)).take(arrow.from_numpy(factor.codes, factor.codes >= 0))


def _all_columns(
    rows: RowOutput, block: Block, old: Callable[[int, Any], Any], new: Callable[[Column], Any]
) -> list[Any]:
    """The input's columns as `old` spells them, and the new ones as they are unless they have to be mixed."""
    replaced = {index: block.new[name] for name, index in rows.replaced.items()}
    gaps = {
        index: is_missing(column) if isinstance(column, Factor) else ~np.isfinite(column)
        for index, column in replaced.items()
    }
    columns: dict[int, Any] = {index: column for index, column in replaced.items() if not gaps[index].any()}
    # A missing cell stays as it was written, but an old value must not pass for a new one.
    is_answered = np.asarray(block.new.get(UNANSWERED, 0.0)) == 0
    for index, cells in enumerate(block.cells() if len(columns) < len(rows.input_header) else ()):
        if index not in replaced:
            columns[index] = old(index, cells)
        elif index not in columns:
            columns[index] = _where(gaps[index] & is_answered, old(index, cells), new(replaced[index]))
    return [columns[index] for index in sorted(columns)] + [block.new[name] for name in rows.added]


def _spelled(columns: Iterable[Any], new: Callable[[Column], Any]) -> list[Any]:
    return [new(column) if isinstance(column, np.ndarray | Factor) else column for column in columns]


class _Delimited:
    def __init__(self, rows: RowOutput, delimiter: str, guard: bool) -> None:
        self.rows, self.delimiter, self.guard = rows, delimiter, guard
        self.has_guarded = False
        ends = rf'{arrow.literal(delimiter)}"\r\n'
        self._risky = rf"(?:^|[{ends}])(?:[=@\t]|[-+][0-9.eE+-]*[^0-9.eE+\-{ends}])"
        self._needs_quotes = f"[{ends}]" + ("|^$" if delimiter == " " else "")

    def cells(self, cells: Any) -> Any:
        text = arrow.joined_bytes(cells)
        if self.guard and any(sign in text for sign in (b"=", b"@", b"+", b"-")) and not self._is_numbers(text):
            would_run = arrow.matches(cells, FORMULA_START) & ~arrow.matches(cells, HARMLESS)
            self.has_guarded |= bool(would_run.any())
            cells = _where(would_run, _join("'", cells), cells)
        if self.delimiter == " " or any(special.encode() in text for special in f'{self.delimiter}"\r\n'):
            needs_quotes = arrow.matches(cells, self._needs_quotes)
            cells = _where(needs_quotes, _join('"', pc.replace_substring(cells, '"', '""'), '"'), cells)
        return cells

    def _is_numbers(self, text: bytes) -> bool:
        """A quick proof that no cell would run: there is no operator, and no letter but an exponent's."""
        codes = np.frombuffer(text, np.uint8)
        allowed = (codes == ord(character) for character in {"e", self.delimiter} if character > "9")
        has_letters = np.count_nonzero(codes > ord("9")) > sum(map(np.count_nonzero, allowed))
        return not has_letters and not any(operator in text for operator in b"+*/(&")

    def _new(self, column: Column) -> Any:
        if isinstance(column, Factor):
            return _levels(column, self.cells)
        return self.cells(_numbers([column], decimal=self.rows.decimal))

    def _in_runs(self, columns: list[Any]) -> Iterator[Any]:
        """Neighbouring columns of numbers are spelled together, where none can need quotes."""
        is_safe = self.delimiter in ",;\t|" and self.delimiter != self.rows.decimal
        for is_numbers, run in groupby(columns, lambda column: is_safe and isinstance(column, np.ndarray)):
            if is_numbers:
                yield _numbers(list(run), self.delimiter, self.rows.decimal)
            else:
                yield from _spelled(run, self._new)

    def _can_copy(self, lines: Any) -> bool:
        text = arrow.joined_bytes(lines)
        return not self.guard or self._is_numbers(text) or not arrow.has_match(text, self._risky)

    def block(self, block: Block) -> Any:
        lines = None if self.rows.replaced or self.delimiter == " " else block.lines(self.delimiter)
        if lines is not None and self._can_copy(lines):
            columns = [pc.ascii_rtrim(lines, "\r\n"), *(block.new[name] for name in self.rows.added)]
        else:
            columns = _all_columns(self.rows, block, lambda _, cells: self.cells(cells), self._new)
        columns = list(self._in_runs(columns))
        return arrow.joined(_join(*columns[:-1], _join(columns[-1], "\n"), separator=self.delimiter))

    def write(self, notes: Notes) -> Iterator[bytes]:
        yield (self.delimiter.join(self.cells(arrow.from_strings(self.rows.header)).to_pylist()) + "\n").encode()
        yield from self.rows.map(self.block)
        if self.has_guarded:
            notes.note(tables.GUARD_NOTE)


def _json_strings(cells: Any) -> Any:
    if re.search(rb'["\\\x00-\x1f]', arrow.joined_bytes(cells)):
        quoted = arrow.from_strings([json.dumps(cell, ensure_ascii=False) for cell in cells.to_pylist()])
    else:
        quoted = _join('"', cells, '"')
    return _where(arrow.to_numpy(pc.binary_length(cells), np.int32, 0) == 0, arrow.scalar("null"), quoted)


def _json(rows: RowOutput, name: str) -> Iterator[bytes]:
    source, keys = rows.table.source, list[str]()
    for heading in rows.header:
        keys.append(free_name(heading, keys))
    missing = Tokens(source.options.na).everywhere

    def holds_numbers(index: int) -> bool:
        sample = source.first.sample(index)
        if isinstance(sample, Stored):
            return sample.kind == "number"
        return all(re.match(_JSON_NUMBER, cell) or cell in missing for cell in sample)

    numeric = {index for index in range(len(source.first.header)) if holds_numbers(index)}

    def old(index: int, cells: Any) -> Any:
        if index not in numeric:
            return _json_strings(cells)
        others = _where(arrow.is_in(cells, missing), arrow.scalar("null"), _json_strings(cells))
        return _where(arrow.matches(cells, _JSON_NUMBER), cells, others)

    def new(column: Column) -> Any:
        if isinstance(column, Factor):
            return pc.coalesce(_levels(column, _json_strings), arrow.scalar("null"))
        return _where(~np.isfinite(column), arrow.scalar("null"), _numbers([column]))

    def block_text(block: Block) -> bytes:
        values = _spelled(_all_columns(rows, block, old, new), new)
        labels = [f"{', ' if n else ''}{json.dumps(key, ensure_ascii=False)}: " for n, key in enumerate(keys)]
        return arrow.joined_bytes(
            _join(",\n    {", *(p for pair in zip(labels, values, strict=True) for p in pair), "}")
        )

    yield f"{{\n  {json.dumps(name)}: [".encode()
    for number, text in enumerate(rows.map(block_text)):
        yield text if number else text[1:]
    yield b"\n  ],\n"


def _for_people(rows: RowOutput, markup: tables.Markup, digits: int) -> Iterator[bytes]:
    def shown(column: Column) -> Any:
        if isinstance(column, Factor):
            return _levels(column, lambda cells: cells)
        is_finite = np.isfinite(column)
        values = column[is_finite] + 0.0
        texts = arrow.from_strings(list(map(format, values.tolist(), repeat(column_style(values, digits)))))
        return texts.take(arrow.from_numpy(np.cumsum(is_finite) - 1, is_finite))

    def block_columns(block: Block) -> list[list[str]]:
        columns = _spelled(_all_columns(rows, block, lambda _, cells: cells, shown), shown)
        return [arrow.as_text(column).to_pylist() for column in columns]

    blocks = rows.map(block_columns)
    first = next(blocks, [list[str]() for _ in rows.header])
    is_text = [not any(re.match(r"\s*[-+.$]?\d", cell) for cell in cells[:100]) for cells in first]
    table = tables.Display(rows.header, list(zip(*first, strict=True)), is_text)
    yield markup.opening(table).encode()
    for columns in chain([first], blocks) if table.rows else ():
        yield markup.lines(table, columns).encode()
    yield markup.closing(table).encode()


def write_rows(rows: RowOutput, name: str, form: str, digits: int | None, guard: bool, notes: Notes) -> Iterator[bytes]:
    """JSON is left open for the notes, which are known only at the end."""
    if form in tables.DELIMITERS:
        return _Delimited(rows, rows.delimiter if form == "csv" else "\t", guard).write(notes)
    return _json(rows, name) if form == "json" else _for_people(rows, tables.MARKUPS[form], digits or _ROW_DIGITS)
