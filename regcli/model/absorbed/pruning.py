"""Numbering the levels, and leaving out those whose rows can say nothing of the coefficients."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from regcli import limits
from regcli.data.chunk import Factor
from regcli.data.factors import places_among_distinct
from regcli.design.values import is_text, numeric
from regcli.engine.dataset import Dataset
from regcli.engine.numbering import groupings
from regcli.errors import DataError
from regcli.formula.effects import Effect
from regcli.formula.parser import fail
from regcli.model.absorbed.levels import Absorbed, EffectLevels
from regcli.model.rows import ModelRows
from regcli.notes import listed
from regcli.numeric.arrays import Floats, Integers, Mask
from regcli.numeric.families import Family

# A long tail of levels loses one to each round, and does the estimates no harm.
_MOST_ROUNDS = 100


def _first_values(effects: Sequence[Effect], rows: ModelRows) -> list[tuple[float, ...]]:
    for node in (node for effect in effects for node in (*effect.keys, *effect.slopes)):
        column = rows.columns[node.text]
        if not isinstance(column, Factor) and column.ndim > 1:
            fail(node, f"{node.text} has several columns, and an absorbed effect takes one")
    for node in (node for effect in effects for node in effect.slopes):
        if is_text(rows.columns[node.text]):
            fail(node, f"a slope needs numbers, and {node.text} is text", "For each combination, write a^b.")
    return [tuple(float(numeric(rows.columns[node.text])[0]) for node in effect.slopes) for effect in effects]


def _coded(absorbed: Absorbed, rows: ModelRows) -> ModelRows:
    return rows.having(codes={levels.codes_name: levels.codes(rows) for levels in absorbed})


def _remaining(absorbed: Absorbed, kept: Sequence[Mask], rows: ModelRows) -> Mask:
    masks = [own.take(levels.codes(rows)) for levels, own in zip(absorbed, kept, strict=True) if not own.all()]
    return np.logical_and.reduce([np.ones(len(rows), bool), *masks])


def _tally(absorbed: Absorbed, kept: Sequence[Mask], family: Family, rows: ModelRows) -> list[tuple[Integers, Floats]]:
    """For the levels that occur: their rows, and of counts those at the lower and at the upper bound."""
    marks = [_remaining(absorbed, kept, rows)]
    if family.reaches_bounds:
        marks += [marks[0] & (rows.response == bound) for bound in family.bounds]
    tallies: list[tuple[Integers, Any]] = []
    for levels in absorbed:
        present, places = places_among_distinct(levels.codes(rows))
        tallies.append((present, np.array([np.bincount(places, mark, len(present)) for mark in marks])))
    return tallies


def _informative(
    data: Dataset[ModelRows], absorbed: Absorbed, family: Family, reasons: Counter[str]
) -> tuple[list[Mask], int]:
    """The levels to keep, and their rows. Leaving some out may leave others with one row, so it is repeated."""
    kept = [np.ones(len(levels), bool) for levels in absorbed]
    causes: dict[str, dict[str, None]] = {}
    for rounds in count():
        counts = [np.zeros((3 if family.reaches_bounds else 1, len(levels))) for levels in absorbed]
        for tallies in data.map(partial(_tally, absorbed, kept, family)):
            for total, (present, found) in zip(counts, tallies, strict=True):
                total[:, present] += found
        kept, is_settled = [total[0] > 0 for total in counts], True
        for levels, total, own in zip(absorbed, counts, kept, strict=True):
            is_alone, is_perfect = total[0] == 1, (total[1:] == total[0]).any(axis=0) & (total[0] > 1)
            for cause, found in (("only one row", is_alone), ("an outcome that it fits perfectly", is_perfect)):
                if found.any() and rounds < _MOST_ROUNDS:
                    causes.setdefault(cause, {})[levels.effect.name] = None
                    own &= ~found
                    is_settled = False
        if is_settled:
            break
    left = int(counts[0][0].sum())
    if causes:
        names = listed(dict.fromkeys(name for own in causes.values() for name in own), joiner="or")
        reasons[f"in a level of {names} with {' or '.join(causes)}"] = data.rows - left
    return kept, left


def _recoded(absorbed: Absorbed, kept: Sequence[Mask], numbers: Sequence[Integers], rows: ModelRows) -> ModelRows:
    rows = rows.where(_remaining(absorbed, kept, rows))
    pairs = zip(absorbed, numbers, strict=True)
    return rows.having(codes={levels.codes_name: own.take(levels.codes(rows)) for levels, own in pairs})


def pruned(
    data: Dataset[ModelRows], absorbed: Absorbed, family: Family, reasons: Counter[str]
) -> tuple[Dataset[ModelRows], Absorbed]:
    """The rows must all have a weight. `reasons` is told of those that are left out."""
    kept, left = _informative(data, absorbed, family, reasons)
    if not left:
        raise DataError(f"no rows are left to fit: all are {listed(reasons, joiner='or')}", "Absorb fewer effects.")
    if all(own.all() for own in kept):
        return data, absorbed
    numbers = [np.cumsum(own, dtype=np.int32) - 1 for own in kept]
    data = data.derive(partial(_recoded, absorbed, kept, numbers))
    return data, tuple(levels.keeping(own) for levels, own in zip(absorbed, kept, strict=True))


def numbered(data: Dataset[ModelRows], effects: Sequence[Effect]) -> tuple[Dataset[ModelRows], Absorbed]:
    """The rows with their codes, and the levels that these stand for."""
    centres = _first_values(effects, data.first_row())
    found = groupings(data, [[node.text for node in effect.keys] for effect in effects])
    absorbed = tuple(map(EffectLevels, effects, found, centres))
    for levels in absorbed:
        if len(levels) > limits.ABSORBED_LEVELS:
            raise DataError(f"{levels.effect.name} has {len(levels):,} levels; the limit is {limits.ABSORBED_LEVELS:,}")
    return data.derive(partial(_coded, absorbed)), absorbed
