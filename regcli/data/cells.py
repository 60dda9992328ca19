"""Cells to typed columns, with a tally of what was seen so that the type can be judged on all rows."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from regcli.data import arrow, dates, numbers
from regcli.data.chunk import Column, Factor
from regcli.data.names import clean
from regcli.numeric.arrays import Floats, Integers

Kind = Literal["number", "date", "logical", "text"]
NUMERIC_KINDS: tuple[Kind, ...] = ("number", "date")
"""The kinds that are held as floats."""
STORED, STORED_ORDERED = "stored", "stored and ordered"

_NUMBER_TOKENS = (
    *("NA", "N/A", "N.A.", "N.A", "NaN", "-NaN", "NULL", "None", "nil", "missing", "<NA>", "NaT", "\\N", "(null)"),
    *("?", ".", "..", "...", "-", "--", "---", "–", "—", "−"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "#WERT!", "#SPILL!"),
)
_FOLDED_TOKENS = frozenset(token.lower() for token in _NUMBER_TOKENS)
_TRUTHS = {"true": 1.0, "false": 0.0, "T": 1.0, "F": 0.0}


# Spares a column of names or identifiers the slower tests of each distinct cell.
_SURELY_WORDS = re.compile(
    r"(?i)(?!(?:t|f|true|false|inf|infinity|na[nt]?|null|none|nil|missing)$|n[./]a|(?:us|r)\$"
    r"|(?:chf|eur|usd|gbp|kr|zł)\s*\W?\d"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun).*\d\d)[^\W\d_]"
)


@dataclass(frozen=True)
class Tokens:
    """The cells that stand for a missing value."""

    given: tuple[str, ...]

    @property
    def everywhere(self) -> tuple[str, ...]:
        return ("", *(self.given or ("NA",)))

    def among_numbers(self, cell: str) -> bool:
        return not cell or (cell in self.given if self.given else cell.lower() in _FOLDED_TOKENS)

    @cached_property
    def usual_spellings(self) -> list[str]:
        return list(dict.fromkeys(["", *(self.given or (*_NUMBER_TOKENS, *sorted(_FOLDED_TOKENS)))]))

    @cached_property
    def numeric(self) -> list[float]:
        return [float(token) for token in self.given if numbers.is_plain(token, ".")]


@dataclass(frozen=True)
class Reading:
    kind: Kind
    style: str = ""
    """A decimal mark, an order or format of dates, or whether levels keep their stored order."""
    plain: bool = False
    """Whether the CSV reader is likely to manage the numbers by itself."""
    settled: bool = False
    """Whether the style is known, so that no evidence for it is wanted."""


@dataclass
class Tally:
    """Counts of cells by what they could be, and the first cell of some sorts, with its row."""

    counts: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    first: dict[str, tuple[int, str]] = field(default_factory=dict)
    symbols: set[str] = field(default_factory=set)

    def absorb(self, other: Tally, offset: int) -> None:
        self.counts.update(other.counts)
        self.tokens.update(other.tokens)
        self.symbols |= other.symbols
        for sort, (row, cell) in other.first.items():
            self.first.setdefault(sort, (row + offset, cell))


def truth(label: str) -> float | None:
    return _TRUTHS.get(label if len(label) == 1 else label.lower())


def convert(cells: Any, reading: Reading, tokens: Tokens, date_style: str) -> tuple[Column, Tally]:
    converter = _Converter(reading, tokens, date_style)
    return converter.column(cells), converter.tally


def is_number_type(arrow_type: Any) -> bool:
    return bool(pa.types.is_floating(arrow_type) or pa.types.is_integer(arrow_type))


def is_date_type(arrow_type: Any) -> bool:
    return bool(pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type))


def _labelled(cells: Any) -> tuple[Integers, list[str]]:
    cells = arrow.whole(cells)
    if not pa.types.is_dictionary(cells.type):
        cells = arrow.as_text(cells).dictionary_encode()
    indices = cells.indices if cells.indices.type == pa.int32() else cells.indices.cast(pa.int32())
    labels = cells.dictionary if cells.dictionary.type == pa.string() else arrow.as_text(cells.dictionary)
    return arrow.to_numpy(indices, np.int32, -1), [clean(label or "") for label in labels.to_pylist()]


class _Converter:
    def __init__(self, reading: Reading, tokens: Tokens, date_style: str) -> None:
        self.reading, self.tokens, self.date_style = reading, tokens, date_style
        self.tally = Tally()

    def column(self, cells: Any) -> Column:
        kind = self.reading.kind
        if kind == "number":
            return self._stored_numbers(cells) if is_number_type(cells.type) else self._numbers(arrow.as_text(cells))
        if kind == "date":
            return self._dates(cells)
        if kind == "logical":
            values = self._by_label(cells, np.arange(len(cells)))
            return Factor.logical(values == 1, np.isnan(values))
        return self._text(cells)

    def _count(self, count: int | np.integer[Any], *sorts: str) -> None:
        for sort in sorts:
            self.tally.counts[sort] += int(count)

    def _count_values(self, values: Floats) -> Floats:
        self._count(len(values) - np.count_nonzero(np.isnan(values)), "filled", self.reading.kind)
        return values

    def _stored_numbers(self, cells: Any) -> Floats:
        if cells.type != pa.float64():
            cells = cells.cast(pa.float64(), safe=False)
        values = arrow.to_numpy(cells, np.float64, np.nan)
        if self.tokens.numeric:
            values = np.where(np.isin(values, self.tokens.numeric), np.nan, values)
        missing = np.count_nonzero(np.isnan(values))
        if missing > cells.null_count and not self.tokens.numeric:
            self.tally.tokens["NaN"] = int(missing - cells.null_count)
        self._count(len(values) - missing, "filled", "number")
        return values

    def _without_tokens(self, cells: Any) -> Any:
        import pyarrow.compute as pc

        spellings = self.tokens.usual_spellings
        found = arrow.to_numpy(pc.index_in(cells, arrow.from_strings(spellings)), np.int32, -1)
        is_token = found >= 0
        if not is_token.any():
            return cells
        for index, count in enumerate(np.bincount(found[is_token]).tolist()):
            if count and index:
                self.tally.tokens[spellings[index]] += count
        return cells.take(arrow.from_numpy(np.arange(len(cells)), ~is_token))

    def _numbers(self, cells: Any) -> Floats:
        cells, mark = self._without_tokens(cells), self.reading.style
        if (values := numbers.read_plain(cells, mark)) is not None:
            return self._count_values(values)
        values = self._count_values(numbers.read_formatted(cells, mark))
        fits = ~np.isnan(values)
        text = arrow.joined_bytes(cells)
        self.tally.symbols = {symbol for symbol in f"%{numbers.CURRENCIES}" if symbol.encode() in text}
        self._count(text.count(b"%"), "percent")
        if not self.reading.settled:
            other = numbers.OTHER_MARK[mark]
            either = fits & arrow.matches(cells, numbers.pattern(other))
            self._count((fits & ~either).sum(), mark)
            for row in np.flatnonzero(either & arrow.matches(cells, f"[{other}]"))[:1].tolist():
                self.tally.first["ambiguous"] = (row, cells[row].as_py())
        rest = np.flatnonzero(~fits & ~arrow.nulls(cells))
        values[rest] = self._by_label(cells.take(arrow.from_numpy(rest)), rest)
        return values

    def _dates(self, cells: Any) -> Floats:
        if not is_date_type(cells.type):
            cells = self._without_tokens(arrow.as_text(cells))
        if is_date_type(cells.type) or self.reading.style in dates.OTHER_ORDER:
            values = dates.read_iso(cells)
            if values is not None:
                return self._count_values(values)
        return self._by_label(cells, np.arange(len(cells)))

    def _by_label(self, cells: Any, rows: Integers) -> Floats:
        """Values one distinct cell at a time, for what the vectorised readers leave."""
        column = Factor(*_labelled(cells))
        values = []
        for code, (label, count) in enumerate(zip(column.levels, column.counts().tolist(), strict=True)):
            value, sorts = self._value(label, count) if count else (math.nan, ())
            values.append(value)
            for sort in sorts:
                if sort not in self.tally.first:
                    self.tally.first[sort] = (int(rows[np.argmax(column.codes == code)]), label)
        return column.lookup(values, math.nan)

    def _value(self, label: str, count: int) -> tuple[float, tuple[str, ...]]:
        kind, style = self.reading.kind, self.reading.style
        if self._is_token(label, count):
            return math.nan, ()
        self._count(count, "filled")
        label = label.translate(numbers.FULL_WIDTH)
        value: float | None = None
        if kind == "logical":
            value = truth(label)
            self._count(count * (value is not None), kind)
        elif kind == "date":
            value = dates.days(label, style)
            other = dates.days(label, dates.OTHER_ORDER.get(style, style))
            self._count(count * (value is not None or other is not None), kind)
            if (value is None) != (other is None):
                self._count(count, dates.OTHER_ORDER[style] if value is None else style)
            elif value is not None and value != other:
                return value, ("ambiguous",)
        elif marks := numbers.marks_for(label):
            self._count(count, kind, marks)
            if numbers.is_infinite(label):
                value = -math.inf if label[0] in "-−" else math.inf
            elif style in marks:
                value = float(numbers.read_formatted(arrow.from_strings([label]), style)[0])
        return (math.nan, ("misfit",)) if value is None or math.isnan(value) else (value, ())

    def _is_token(self, label: str, count: int) -> bool:
        is_token = self.tokens.among_numbers(label)
        if is_token and label:
            self.tally.tokens[label] += count
        return is_token

    def _text(self, cells: Any) -> Factor:
        codes, labels = _labelled(cells)
        counts = Factor(codes, labels).counts()
        self._count(counts.sum(), "filled")
        is_usual = self.date_style in dates.OTHER_ORDER and not self.tokens.given
        for label, count in zip(labels, counts.tolist(), strict=True):
            if count and not (is_usual and _SURELY_WORDS.match(label)):
                if self._is_token(label, count):
                    self._count(-count, "filled")
                else:
                    self._count(count, kind_of(label, self.date_style))
        missing = () if self.reading.style else self.tokens.everywhere
        factor = Factor.merging(codes, [None if not label or label in missing else label for label in labels])
        if self.reading.style:
            factor.kind = "ordered" if self.reading.style == STORED_ORDERED else "factor"
            factor.ranks = list(range(len(factor.levels)))
        return factor


def kind_of(label: str, date_style: str) -> Kind:
    """What one cell could be."""
    if truth(label) is not None:
        return "logical"
    if date_style not in dates.OTHER_ORDER and dates.days(label, date_style) is not None:
        return "date"
    if numbers.marks_for(label):
        return "number"
    is_date = len(label) > 3 and any(dates.days(label, order) is not None for order in dates.OTHER_ORDER)
    return "date" if is_date else "text"
