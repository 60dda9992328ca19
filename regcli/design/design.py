"""A formula plus all that was learnt from the data. Encoding a chunk is pure, so fitting and predicting share it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from regcli.data.chunk import Chunk
from regcli.design.values import numeric
from regcli.formula.parts import Formula
from regcli.formula.terms import Indicator, Term, indicator
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.bases import polynomial_contrasts
from regcli.numeric.matrix import Indicators, Matrix

INTERCEPT = "(Intercept)"
# Below either size, a block of dummies costs less than working from the codes.
_FEW_DUMMIES, _FEW_DUMMY_CELLS = 3, 20_000
_CELLS_PER_PART = 1 << 21


def rows_per_part(width: int) -> int:
    """How many rows to encode at once, if each takes `width` numbers."""
    return max(_CELLS_PER_PART // width, 1)


@dataclass(frozen=True)
class Coding:
    """What one variable turned out to be."""

    labels: tuple[str, ...] = ("",)
    """A factor's levels, or what each numeric column adds to its coefficient's name."""
    is_factor: bool = False
    is_ordered: bool = False
    references: tuple[str, ...] = ()
    """The levels that i() was told to give no column."""
    sums_to_zero: bool = False
    """Whether the first level's effect is minus the sum of the others, in place of zero."""

    @cached_property
    def index(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.labels)}

    @cached_property
    def contrasts(self) -> Floats:
        """Where they are not dummies: each column's value at each level."""
        count = len(self.labels)
        if self.is_ordered:
            return polynomial_contrasts(count)
        return np.column_stack([np.full(count - 1, -1.0), np.eye(count - 1)])


NUMERIC = Coding()


class Segment(NamedTuple):
    """What one variable adds to the name of a coefficient."""

    name: str
    variable: str
    suffix: str
    """Its level or column, if it has several."""


class _Part(NamedTuple):
    """A variable within one term."""

    label: str
    coding: Coding
    contrasted: bool
    """Whether a factor gives up one column, because the model already holds the term without it."""
    call: Indicator | None = None

    @property
    def is_indicator(self) -> bool:
        coding = self.coding
        return coding.is_factor and not (self.contrasted and (coding.is_ordered or coding.sums_to_zero))

    @property
    def shown(self) -> Sequence[str]:
        """The labels that have a column."""
        if references := self.coding.references:
            return [level for level in self.coding.labels if level not in references]
        return self.coding.labels[self.contrasted :]

    @property
    def width(self) -> int:
        return len(self.coding.labels) - (len(self.coding.references) or self.contrasted)

    def codes(self, variables: Chunk) -> Integers:
        """Negative for a level that has no column."""
        factor = variables.factor(self.label)
        if self.coding.references:
            return factor.recode({level: code for code, level in enumerate(self.shown)})
        return factor.recode(self.coding.index) - self.contrasted

    def segments(self) -> list[Segment]:
        if self.call:
            factor, times = self.call.factor.text, f":{self.call.multiplier.text}" if self.call.multiplier else ""
            return [Segment(f"{factor}::{level}{times}", self.label, level) for level in self.shown]
        suffixes = self.shown
        if self.coding.is_ordered and self.contrasted:
            suffixes = [f".{'LQC'[n]}" if n < 3 else f"^{n + 1}" for n in range(self.width)]
        return [Segment(self.label + suffix, self.label, suffix) for suffix in suffixes]


@dataclass(frozen=True)
class Design:
    formula: Formula
    codings: Mapping[str, Coding]
    outcomes: tuple[str, ...] = ()
    """The two levels of a text response: failure, then success."""

    @property
    def intercept(self) -> bool:
        """Whether column 0 is one. Absorbed effects hold their own."""
        return self.formula.main.intercept and not self.formula.absorbed

    @property
    def has_constant(self) -> bool:
        return self.intercept or bool(self.formula.absorbed)

    @cached_property
    def _terms(self) -> list[list[_Part]]:
        terms, needs_constant = [], not self.has_constant
        for index, term in enumerate(self.formula.main.terms):
            parts = []
            for label in term:
                coding, call = self.codings[label], indicator(self.formula.variables[label])
                if call and (call.multiplier or coding.references):
                    parts.append(_Part(label, coding, False, call))
                    continue
                contrasted = coding.is_factor and self._has_margin(index, term, label)
                # Without an intercept, the first factor of all takes its place.
                if coding.is_factor and needs_constant:
                    contrasted = needs_constant = False
                parts.append(_Part(label, coding, contrasted, call))
            terms.append(parts)
        return terms

    def _has_margin(self, index: int, term: Term, label: str) -> bool:
        rest = set(term) - {label}
        return not rest or any(rest.issubset(earlier) for earlier in self.formula.main.terms[:index])

    @cached_property
    def term_columns(self) -> list[range]:
        columns, start = [], int(self.intercept)
        for parts in self._terms:
            stop = start + math.prod([part.width for part in parts])
            columns.append(range(start, stop))
            start = stop
        return columns

    @cached_property
    def width(self) -> int:
        return self.term_columns[-1].stop if self.term_columns else int(self.intercept)

    @cached_property
    def dense_width(self) -> int:
        """About how many numbers a row takes when encoded."""
        return 1 + sum(math.prod([part.width for part in parts if not part.is_indicator]) for parts in self._terms)

    @cached_property
    def segments(self) -> list[tuple[Segment, ...]]:
        """For each column, one from each variable of its term."""
        segments: list[tuple[Segment, ...]] = [(Segment(INTERCEPT, INTERCEPT, ""),)] if self.intercept else []
        for parts in self._terms:
            segments += [combination[::-1] for combination in product(*[part.segments() for part in parts[::-1]])]
        return segments

    @cached_property
    def names(self) -> list[str]:
        return [":".join([segment.name for segment in segments]) for segments in self.segments]

    def intercept_alone(self) -> Design:
        main = replace(self.formula.main, variables={}, terms=(), intercept=True)
        return Design(replace(self.formula, main=main, absorbed=()), {})

    def summing_to_zero(self) -> Design:
        """The same model, in which the effects of each factor's levels sum to zero."""
        codings = {label: replace(coding, sums_to_zero=coding.is_factor) for label, coding in self.codings.items()}
        return replace(self, codings=codings)

    def matrix(self, variables: Chunk) -> Matrix:
        """From evaluated variables, which have no missing value and no unknown level."""
        rows = len(variables)
        dense, dense_at, indicators = ([np.ones(rows)], [0], []) if self.intercept else ([], [], [])
        for parts, columns in zip(self._terms, self.term_columns, strict=True):
            if len(parts) == 1 and parts[0].coding == NUMERIC:
                dense.append(variables.numbers(parts[0].label))
                dense_at.append(columns.start)
                continue
            products, offsets, codes = _encode(parts, variables)
            for offset, values in products:
                at = offsets + (columns.start + offset)
                if codes is not None and len(at) > _FEW_DUMMIES and len(at) * rows > _FEW_DUMMY_CELLS:
                    indicators.append(Indicators(at, codes, values))
                    continue
                dummies = np.ones((1, 1)) if codes is None else codes == np.arange(len(at))[:, None]
                dense.extend(dummies.astype(np.float64) if values is None else dummies * values)
                dense_at.extend(at.tolist())
        order = np.argsort(dense_at)
        return Matrix(
            rows, self.width, [dense[i] for i in order.tolist()], np.array(dense_at, np.intp)[order], indicators
        )


def _encode(parts: list[_Part], variables: Chunk) -> tuple[list[tuple[int, Floats | None]], Integers, Integers | None]:
    """A term as products of its numeric columns, times a choice of one cell among its factors.

    Products and cells come with their offsets among the term's columns, where the first variable varies fastest.
    """
    products: list[tuple[int, Floats | None]] = [(0, None)]
    offsets: Integers = np.zeros(1, np.intp)
    cells: Integers | None = None
    stride = 1
    for part in parts:
        if part.is_indicator:
            codes = part.codes(variables)
            if part.call and part.call.multiplier:
                times = numeric(variables.columns[part.call.multiplier.text])
                products = [(offset, times if values is None else values * times) for offset, values in products]
            cells = codes if cells is None else np.where((cells < 0) | (codes < 0), -1, cells + codes * len(offsets))
            offsets = (offsets + stride * np.arange(part.width)[:, None]).ravel()
        else:
            if part.coding.is_factor:
                columns = part.coding.contrasts[:, variables.factor(part.label).recode(part.coding.index)]
            else:
                columns = np.atleast_2d(variables.numbers(part.label))
            products = [
                (offset + stride * index, column if values is None else values * column)
                for index, column in enumerate(columns)
                for offset, values in products
            ]
        stride *= part.width
    return products, offsets, None if cells is None else np.where(cells < 0, len(offsets), cells)
