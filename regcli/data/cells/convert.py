"""One piece's cells to a typed column, with a tally of what was seen."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from regcli.data import arrow
from regcli.data.calendar import SECONDS, year
from regcli.data.cells import clocks, dates, numbers
from regcli.data.cells.reading import LABELLED, STORED, STORED_ORDERED, Reading, Tokens, kind_of, truth
from regcli.data.cells.stand_ins import Ends
from regcli.data.cells.tally import AMBIGUOUS, CODE, FILLED, FLAGGED, MISFIT, MOST_FLAGGED_LEVELS, UNLABELLED, Tally
from regcli.data.chunk import Column, Factor
from regcli.data.factors import as_factor, distinct_array, number_label
from regcli.data.names import clean
from regcli.numeric.arrays import Floats, Integers, Mask

# These spare a column of names or identifiers the slower tests of each distinct cell.
_VALUE_IN_LETTERS = (
    r"(?:t|f|true|false|inf|infinity|na[nt]?|null|none|nil|missing)$|n[./]a|(?:us|r)\$"
    r"|(?:chf|eur|usd|gbp|kr|zł)\s*\W?\d"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun).*\d\d"
)
_SURELY_WORDS = re.compile(rf"(?i)(?!{_VALUE_IN_LETTERS})[^\W\d_]")
_MAY_NOT_BE_WORDS = rf"(?i)^(?:{_VALUE_IN_LETTERS}|[^a-z])"
_MANY_LABELS = 2000
_FLAGGED = re.compile(r"[<>≤≥~≈]?\s?[-+−]?\d[\d.,]*\s*(?:[^\W\d]{1,3}|[*†‡#]+|[(\[]\w{1,3}[)\]]|:\d\d)?")
CODE_PATTERN = r"^\s*(?:0[0-9]+|[0-9]{16,}|[0-9]+[eE][0-9]+|[0-9]{1,2}:[0-9]{2}.*)\s*$"
"""As labels, these say more than the numbers or times that they could be."""


def convert(cells: Any, reading: Reading, tokens: Tokens, date_style: str) -> tuple[Column, Tally]:
    converter = _Converter(reading, tokens, date_style)
    return converter.column(cells), converter.tally


def as_labelled(factor: Factor) -> Factor:
    """Text gives the code of a labelled number or its label, and not both."""
    codes = [float(level) if numbers.is_plain(level, ".") else math.nan for level in factor.levels]
    return Factor(factor.codes, factor.levels, "labelled", codes)


def _dictionary(cells: Any) -> tuple[Integers, Any]:
    """Each cell's code, and the labels as they were written."""
    cells = arrow.whole(cells)
    if not pa.types.is_dictionary(cells.type):
        cells = arrow.as_text(cells).dictionary_encode()
    indices = cells.indices if cells.indices.type == pa.int32() else cells.indices.cast(pa.int32())
    labels = cells.dictionary if cells.dictionary.type == pa.string() else arrow.as_text(cells.dictionary)
    return arrow.to_numpy(indices, np.int32, -1), labels


def _cleaned(labels: Any) -> list[str]:
    texts = labels.to_pylist()
    for place in arrow.with_odd_ends(labels).tolist():
        texts[place] = clean(texts[place] or "")
    return texts


def _encoded(cells: Any) -> tuple[Integers, list[str]]:
    codes, labels = _dictionary(cells)
    return codes, _cleaned(labels)


def _are_words(written: Any, labels: list[str]) -> Mask:
    """Arrow sifts many labels ten times as fast, but importing its patterns takes longer than trying a few."""
    is_doubtful = np.ones(len(labels), bool)
    if len(labels) > _MANY_LABELS:
        is_doubtful = arrow.matches(written, _MAY_NOT_BE_WORDS)
        is_doubtful[arrow.with_odd_ends(written)] = True
    are_words = ~is_doubtful
    are_words[is_doubtful] = [bool(_SURELY_WORDS.match(labels[at])) for at in np.flatnonzero(is_doubtful).tolist()]
    return are_words


class _Converter:
    def __init__(self, reading: Reading, tokens: Tokens, date_style: str) -> None:
        self.reading, self.tokens, self.date_style = reading, tokens, date_style
        self.tally = Tally()

    def column(self, cells: Any) -> Column:
        kind = self.reading.kind
        if kind == "number":
            values = self._stored_numbers(cells) if arrow.is_number(cells.type) else self._numbers(cells)
            if self.reading.role == "value" and self.tally.counts[FILLED] > self.tally.counts[MISFIT]:
                self.tally.ends = Ends.of(values)
            return values
        if kind == "date":
            return self._dates(cells)
        if kind == "logical":
            values = self._by_label(cells, np.arange(len(cells)))
            return Factor.logical(values == 1, np.isnan(values))
        return self._labelled_numbers(cells) if self.reading.labels else self._text(cells)

    def _count(self, count: int | np.integer[Any], *sorts: str) -> None:
        for sort in sorts:
            self.tally.counts[sort] += int(count)

    def _count_values(self, values: Floats) -> Floats:
        self._count(len(values) - np.count_nonzero(np.isnan(values)), FILLED, self.reading.kind)
        return values

    def _stored_numbers(self, cells: Any) -> Floats:
        is_integer = pa.types.is_integer(cells.type)
        if cells.type != pa.float64():
            cells = cells.cast(pa.float64(), safe=False)
        values = arrow.to_numpy(cells, np.float64, np.nan)
        if is_integer and self.reading.role == "code":
            self._count(np.count_nonzero(np.abs(values) >= 2**53), CODE)
        if self.tokens.numeric:
            values = self._without_stand_ins(values)
        missing = np.count_nonzero(np.isnan(values))
        if missing > cells.null_count and not self.tokens.numeric:
            self.tally.tokens["NaN"] = int(missing - cells.null_count)
        self._count(len(values) - missing, FILLED, "number")
        return values

    def _without_stand_ins(self, values: Floats) -> Floats:
        # A file may have stored 999.9 as a short float.
        return np.where(
            np.isin(values, [*self.tokens.numeric, *np.array(self.tokens.numeric, np.float32).tolist()]), np.nan, values
        )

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
        is_code = self.reading.role == "code"
        if is_code and cells.type == pa.string() and (values := numbers.read_whole(cells)) is not None:
            self._count_values(values)
        else:
            cells = self._without_tokens(arrow.as_text(cells))
            values = numbers.read_plain(cells, self.reading.style)
            values = self._formatted_numbers(cells) if values is None else self._count_values(values)
            if is_code:
                self._note_spellings(cells, values)
        return self._without_stand_ins(values) if self.tokens.numeric else values

    def _note_spellings(self, cells: Any, values: Floats) -> None:
        self._count(arrow.matches(cells, CODE_PATTERN).sum(), CODE)
        fractions = np.flatnonzero(values % 1 > 0)
        codes, labels = _encoded(cells.take(arrow.from_numpy(fractions)))
        for code, row in zip(*np.unique(codes, return_index=True), strict=True):
            self.tally.spell(float(values[fractions[row]]), labels[code].replace(",", "."))

    def _formatted_numbers(self, cells: Any) -> Floats:
        mark, values = self.reading.style, self._count_values(numbers.read_formatted(cells, self.reading.style))
        fits = ~np.isnan(values)
        text = arrow.joined_bytes(cells if fits.all() else cells.filter(arrow.from_numpy(fits)))
        self.tally.symbols = numbers.currencies_in(text)
        self._count(text.count(b"%"), "percent")
        if not self.reading.settled:
            other = numbers.OTHER_MARK[mark]
            either = fits & arrow.matches(cells, numbers.pattern(other))
            self._count((fits & ~either).sum(), mark)
            for row in np.flatnonzero(either & arrow.matches(cells, f"[{other}]"))[:1].tolist():
                self.tally.first[AMBIGUOUS] = (row, cells[row].as_py())
        rest = np.flatnonzero(~fits & ~arrow.nulls(cells))
        values[rest] = self._by_label(cells.take(arrow.from_numpy(rest)), rest)
        return values

    def _dates(self, cells: Any) -> Floats:
        if pa.types.is_duration(cells.type):
            return self._count_values(arrow.seconds(cells) / SECONDS)
        if not arrow.is_date(cells.type):
            cells = self._without_tokens(arrow.as_text(cells))
        if arrow.is_date(cells.type) or self.reading.style in dates.ORDERS:
            values = dates.read_iso(cells)
            if values is not None:
                return self._count_values(values)
        return self._written_dates(cells)

    def _set_back(self, cells: Any) -> tuple[Any, Floats]:
        """A cell that could be, or become, one of the user's missing values stays as it is."""
        import pyarrow.compute as pc

        earlier, seconds = clocks.set_back(cells, self.reading.style)
        if not self.tokens.given:
            return earlier, seconds
        tokens = clocks.set_back(arrow.from_strings(self.tokens.given), self.reading.style)[0]
        stays = arrow.is_in(pc.utf8_trim_whitespace(earlier), tokens.to_pylist())
        return pc.if_else(arrow.from_numpy(stays), cells, earlier), np.where(stays, 0, seconds)

    def _written_dates(self, cells: Any) -> Floats:
        earlier, seconds = self._set_back(cells)
        column = Factor(*_encoded(earlier))
        moments, counts = [], Counter[tuple[bool, bool, tuple[str, ...]]]()
        for code, (label, count) in enumerate(zip(column.levels, column.counts().tolist(), strict=True)):
            if self._is_token(label, count):
                moments.append(dates.NO_MOMENT)
                continue
            moment = dates.moment_of(numbers.in_half_width(label), self.reading.style)
            moments.append(moment)
            counts[moment.is_date, moment.seconds is None, moment.ruled_out] += count
            for sort in (MISFIT,) if moment.seconds is None else moment.rivals:
                if sort not in self.tally.first:
                    row = int(np.argmax(column.codes == code))
                    self.tally.first[sort] = (row, clean(cells[row].as_py()))
        for (is_date, is_misfit, ruled_out), count in counts.items():
            self._count(count, FILLED, *(f"not {order}" for order in ruled_out))
            self._count(count * is_date, "date")
            self._count(count * is_misfit, MISFIT)
        values = column.lookup([math.nan if each.seconds is None else each.seconds for each in moments], math.nan)
        values = (values + seconds) / SECONDS
        is_short = column.lookup([each.has_short_year for each in moments], False) & ~np.isnan(values)
        self.tally.short_years = set(map(int, distinct_array(year(values[is_short]))))
        return values

    def _by_label(self, cells: Any, rows: Integers) -> Floats:
        """Numbers or logicals one distinct cell at a time, for what the vectorised readers leave."""
        column = Factor(*_encoded(cells))
        values = []
        for code, (label, count) in enumerate(zip(column.levels, column.counts().tolist(), strict=True)):
            if not count or self._is_token(label, count):
                values.append(math.nan)
                continue
            self._count(count, FILLED)
            values.append(self._value(numbers.in_half_width(label), count))
            if math.isnan(values[-1]):
                self._count(count, MISFIT)
                if MISFIT not in self.tally.first:
                    self.tally.first[MISFIT] = (int(rows[np.argmax(column.codes == code)]), label)
        return column.lookup(values, math.nan)

    def _value(self, label: str, count: int) -> float:
        """NaN for a cell that does not fit."""
        kind, style = self.reading.kind, self.reading.style
        if kind == "logical":
            value = truth(label)
            self._count(count * (value is not None), kind)
            return math.nan if value is None else value
        marks = numbers.marks_for(label)
        if not marks:
            return math.nan
        self._count(count, kind, marks)
        if numbers.is_infinite(label):
            return -math.inf if label[0] in "-−" else math.inf
        return numbers.value_of(label, style) if style in marks else math.nan

    def _is_token(self, label: str, count: int) -> bool:
        is_token = self.tokens.among_numbers(label)
        if is_token and label:
            self.tally.tokens[label] += count
        return is_token

    def _labelled_numbers(self, cells: Any) -> Factor:
        names = dict(self.reading.labels)
        factor = as_factor(self._stored_numbers(cells))
        codes = factor.ranks or []
        self._count(sum(code not in names for code in codes), UNLABELLED)
        return Factor(factor.codes, [names.get(code) or number_label(code) for code in codes], "labelled", codes)

    def _tally_levels(self, codes: Integers, written: Any, labels: list[str]) -> None:
        counts = Factor(codes, labels).counts()
        self._count(counts.sum(), FILLED)
        is_usual = self.date_style in dates.ORDERS and not self.tokens.given
        are_words = _are_words(written, labels) & is_usual
        for code in np.flatnonzero((counts > 0) & ~are_words).tolist():
            label, count = labels[code], int(counts[code])
            if self._is_token(label, count):
                self._count(-count, FILLED)
                continue
            kind = kind_of(label, self.date_style)
            self._count(count, kind)
            if self.reading.role == "value" and (kind == "number" or _FLAGGED.fullmatch(label)):
                self._count(count, FLAGGED)
                if len(self.tally.figures) <= MOST_FLAGGED_LEVELS:
                    self.tally.figures.add(label)
                if FLAGGED not in self.tally.first and (kind != "number" or self.reading.style):
                    self.tally.first[FLAGGED] = (int(np.argmax(codes == code)), label)

    def _text(self, cells: Any) -> Factor:
        codes, written = _dictionary(cells)
        labels = _cleaned(written)
        style, missing = self.reading.style, self.tokens.given if self.reading.style else self.tokens.everywhere
        absent = {"", *missing}.intersection(labels)
        factor = Factor.merging(codes, [None if label in absent else label for label in labels] if absent else labels)
        if style in (STORED, STORED_ORDERED):
            self.tally.orders[tuple(factor.levels)] = None
            places = {level: place for place, level in enumerate(self.reading.levels or factor.levels)}
            factor.kind = "ordered" if style == STORED_ORDERED else "factor"
            factor.ranks = [places.get(level, len(places)) for level in factor.levels]
        elif style == LABELLED:
            factor = as_labelled(factor)
        else:
            self._tally_levels(codes, written, labels)
        return factor
