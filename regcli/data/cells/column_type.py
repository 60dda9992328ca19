"""What type a column has: guessed from the first rows, then judged on the tally of all of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from regcli.data.cells import dates, numbers
from regcli.data.cells.convert import CODE_PATTERN
from regcli.data.cells.reading import (
    LABELLED,
    NUMERIC_KINDS,
    STORED,
    STORED_ORDERED,
    Kind,
    Reading,
    Sample,
    Stored,
    Tokens,
    kind_of,
)
from regcli.data.cells.tally import CODE, FILLED, MISFIT, UNLABELLED, Tally
from regcli.data.names import clean
from regcli.data.options import InputOptions

Use = Literal["value", "survey", "label"] | Reading
"""How a column is used.

A *value* that is mostly numbers must be all numbers. In a *survey* of all columns, such a one is text, with a warning.
A *label* is text unless it is all numbers, and they lose nothing as numbers. A Reading is what a fitted model expects.
"""

_CODE = re.compile(CODE_PATTERN)
GUESSED_FROM = 100
"""The rows of each file that show its types and its decimal mark."""


class Mark(NamedTuple):
    """A file's decimal mark."""

    mark: str = "."
    is_known: bool = True
    """Whether it is likely enough to decide a doubtful cell."""
    rules_out_comma: bool = False
    """Whether its other columns leave no room for one that has decimal commas."""


def _merged_order(orders: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """A level that an earlier order lacks goes just before the next that it has, or else last."""
    merged: list[str] = []
    for order in orders:
        known, waiting, before = set(merged), list[str](), dict[str, list[str]]()
        for level in order:
            if level in known:
                before[level], waiting = waiting, []
            else:
                waiting.append(level)
        merged = [each for level in merged for each in (*before.get(level, ()), level)] + waiting
    return tuple(merged)


class ColumnType:
    """The files of a table share a column's kind. Each has its own decimal mark."""

    def __init__(
        self, name: str, use: Use, options: InputOptions, samples: Sequence[Sample], marks: Sequence[Mark]
    ) -> None:
        self.name, self.use, self.options, self.marks = name, use, options, marks
        self._samples, self._tokens = samples, Tokens(options.na)
        first = next((index for index, each in enumerate(samples) if isinstance(each, Stored) or self.cells(index)), 0)
        sample = samples[first]
        self.stored = sample if isinstance(sample, Stored) else None
        self._is_fixed = isinstance(use, Reading)
        self.readings = self._read_as(use.kind if isinstance(use, Reading) else self._guess(sample, self.cells(first)))

    @property
    def reading(self) -> Reading:
        return self.readings[0]

    def cells(self, file: int) -> Sequence[str]:
        """Its first filled ones."""
        sample = self._samples[file]
        cells = (sample.cells if isinstance(sample, Stored) else sample)[:GUESSED_FROM]
        if not self.options.na and numbers.are_plain(cells, self.marks[file].mark):
            return cells
        return [cell for cell in map(clean, cells) if not self._tokens.among_numbers(cell)]

    def _guess(self, sample: Sample, cells: Sequence[str]) -> Kind:
        if isinstance(sample, Stored) and not sample.cells:
            self._is_fixed = sample.kind == "text" and sample.style in (STORED, STORED_ORDERED)
            return sample.kind or "text"
        if self.use == "label" and any(map(_CODE.match, cells)):
            self._is_fixed = True
            return "text"
        counts = Counter[str](kind_of(cell, self.options.date_format or dates.DAY_FIRST) for cell in cells)
        counts[FILLED] = counts.total()
        everywhere = self._tokens.everywhere
        return self._kind(counts, isinstance(sample, list) and any(cell not in everywhere for cell in sample))

    def _kind(self, counts: Counter[str], has_tokens: bool) -> Kind:
        filled, is_text = counts[FILLED], self.stored is not None and self.stored.kind == "text"
        if not filled:
            # With no number beside it, "None" is a level.
            return "text" if has_tokens or is_text else "number"
        if counts["logical"] == filled:
            return "logical"
        # Stored strings of digits are codes. Dates and logicals have no type of their own in some formats.
        kinds: Sequence[Kind] = ("date",) if is_text else NUMERIC_KINDS
        for kind in kinds:
            if counts[kind] == filled or (self.use == "value" and 2 * counts[kind] > filled):
                return kind
        return "text"

    def _read_as(self, kind: Kind) -> list[Reading]:
        role: Literal["value", "code", ""] = (
            "" if isinstance(self.use, Reading) else "code" if self.use == "label" else "value"
        )
        if kind == "date":
            expected = dates.order_of(self.use.style) if isinstance(self.use, Reading) else None
            style = self.options.date_format or expected or dates.DAY_FIRST
            return [Reading(kind, style, settled=bool(self.options.date_format))] * len(self._samples)
        if kind == "number":
            return [self._as_numbers(self.cells(at), mark)._replace(role=role) for at, mark in enumerate(self.marks)]
        if kind == "logical":
            return [Reading(kind)] * len(self._samples)
        style = self.stored.style if self.stored else ""
        if isinstance(self.use, Reading) and self.use.style == LABELLED:
            style = LABELLED
        return [
            Reading(kind, style, role=role, labels=each.labels if isinstance(each, Stored) else ())
            for each in self._samples
        ]

    def _as_numbers(self, cells: Sequence[str], file: Mark) -> Reading:
        mark, other = file.mark, numbers.OTHER_MARK[file.mark]
        is_plain = numbers.are_plain(cells, mark)
        if not (is_plain or self.options.decimal or file.rules_out_comma):
            evidence = Counter(map(numbers.marks_for, cells))
            if evidence[other] > evidence[mark]:
                mark, is_plain = other, numbers.are_plain(cells, other)
        is_settled = bool(self.options.decimal) or any(numbers.marks_for(cell) in (".", ",") for cell in cells)
        return Reading("number", mark, is_plain and self.use != "label", settled=is_settled)

    def reconsider(self, whole: Tally, by_file: Sequence[Tally]) -> bool:
        """Change the readings if all the rows tell against them, and say whether they must be read again."""
        before, counts = self.readings, whole.counts
        has_tokens = bool(whole.tokens.keys() - set(self._tokens.everywhere))
        if self._is_fixed or not (counts[FILLED] or has_tokens):
            self._restyle(whole, by_file)
        elif counts[CODE]:
            self.readings, self._is_fixed = self._read_as("text"), True
        elif self.reading.labels:
            self.readings, self._is_fixed = self._read_as("number") if counts[UNLABELLED] else before, True
        elif (kind := self._kind(counts, has_tokens)) != self.reading.kind:
            # Text's tally covers every kind, so a judgement made from it is the last.
            self._is_fixed = self.reading.kind == "text" and self.use != "label"
            self.readings = [each._replace(plain=False) for each in self._read_as(kind)]
        else:
            self._restyle(whole, by_file)
            if self.readings == before and self.use != "value" and kind == "number" and counts[MISFIT]:
                self.readings, self._is_fixed = self._read_as("text"), True
        return self.readings != before

    def _restyle(self, whole: Tally, by_file: Sequence[Tally]) -> None:
        reading = self.reading
        if len(whole.orders) > 1 and not reading.levels:
            self.readings = [each._replace(levels=_merged_order(list(whole.orders))) for each in self.readings]
        elif reading.kind == "date" and not reading.settled:
            best = min(dates.ORDERS, key=lambda order: (whole.counts[f"not {order}"], order != reading.style))
            self.readings = [reading._replace(style=best)] * len(by_file)
        elif reading.kind == "number":
            self.readings = list(map(self._remarked, self.readings, by_file, self.marks))

    @staticmethod
    def _remarked(reading: Reading, tally: Tally, file: Mark) -> Reading:
        other = numbers.OTHER_MARK[reading.style]
        is_other = not (reading.settled or file.rules_out_comma) and tally.counts[other] > tally.counts[reading.style]
        return reading._replace(style=other, settled=True) if is_other else reading

    def final(self, whole: Tally) -> Reading:
        """As a model keeps it. Dates that showed no order have none, so that new ones must show their own."""
        kind, style = self.reading.kind, self.reading.style
        if kind == "date" and style in dates.ORDERS and not any(whole.counts[f"not {order}"] for order in dates.ORDERS):
            style = ""
        return Reading(kind, style, settled=True)
