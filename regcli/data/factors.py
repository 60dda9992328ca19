"""Making factors from other columns, and finding their levels over all chunks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, count
from typing import Any

import numpy as np

from regcli import limits
from regcli.data.cells.dates import spell_date
from regcli.data.chunk import Column, Factor, FactorKind, numbers_in
from regcli.data.collation import collation_key
from regcli.formula.syntax import spell_number
from regcli.numeric.arrays import Floats, Integers, Mask


def number_label(value: float) -> str:
    return str(int(value)) if abs(value) < 1e16 and value == int(value) else spell_number(value)


def _whole_offsets(values: Floats | Integers) -> tuple[Any, Integers] | None:
    """The least value and each one's distance from it, if all are whole numbers close enough to be counted."""
    if len(values) and values.max() - (low := values.min()) < 8 * len(values) and abs(low) < 1e15:
        offsets = (values - low).astype(np.intp)
        if values.dtype.kind == "i" or (low == int(low) and (offsets + low == values).all()):
            return low, offsets
    return None


def _presence(offsets: Integers) -> Mask:
    is_present = np.zeros(offsets.max() + 1, bool)
    is_present[offsets] = True
    return is_present


def distinct_array(values: Floats | Integers) -> Any:
    """In order."""
    if counted := _whole_offsets(values):
        return np.flatnonzero(_presence(counted[1])) + counted[0]
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def places_among_distinct(values: Floats | Integers) -> tuple[Any, Integers]:
    """The sorted distinct values, and each row's place among them."""
    if counted := _whole_offsets(values):
        low, offsets = counted
        is_present = _presence(offsets)
        return np.flatnonzero(is_present) + low, (np.cumsum(is_present, dtype=np.int32) - 1).take(offsets)
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, codes.astype(np.int32)


def distinct_values(values: Floats | Integers) -> tuple[list[Any], Integers]:
    """As `places_among_distinct`, with a list."""
    distinct, codes = places_among_distinct(values)
    return distinct.tolist(), codes


KeyValue = float | str


def distinct_keys(column: Column) -> tuple[list[KeyValue], Integers]:
    """The values that occur in a column with none missing, and each row's place among them."""
    if not isinstance(column, Factor):
        return distinct_values(column)
    distinct, places = distinct_values(column.codes)
    return [column.levels[code] for code in distinct], places


def _distinct_where(values: Floats | Integers, present: Any) -> tuple[list[Any], Integers]:
    if present.all():
        return distinct_values(values)
    codes = np.full(len(values), -1, np.int32)
    distinct, codes[present] = distinct_values(values[present])
    return distinct, codes


def as_factor(column: Column, is_date: bool = False) -> Factor:
    if isinstance(column, Factor):
        return column
    distinct, codes = _distinct_where(column, ~np.isnan(column))
    labels = list(map(spell_date if is_date else number_label, distinct))
    factor = Factor.merging(codes, labels, "factor")
    factor.ranks = list(dict(zip(labels, distinct, strict=True)).values())
    return factor


def crossed(factors: Sequence[Factor], separator: str, first_fastest: bool) -> Factor:
    """A level for each combination that occurs."""
    result = factors[0]
    for factor in factors[1:]:
        size = len(factor.levels)
        cells = result.codes.astype(np.int64) * size + factor.codes
        distinct, codes = _distinct_where(cells, (result.codes >= 0) & (factor.codes >= 0))
        pairs = [divmod(cell, size) for cell in distinct]
        left, right = result.sort_keys(), factor.sort_keys()
        labels = [f"{result.levels[a]}{separator}{factor.levels[b]}" for a, b in pairs]
        ranks = [[right[b], left[a]] if first_fastest else [left[a], right[b]] for a, b in pairs]
        result = Factor(codes, labels, "factor", ranks)
    return result


@dataclass
class Levels:
    """How often each level occurs. Counting stops once there are more levels than `most`."""

    labels: list[str] = field(default_factory=list)
    sizes: Integers = field(default_factory=lambda: np.zeros(0, np.intp))
    ranks: dict[str, Any] = field(default_factory=dict)
    kind: FactorKind = "text"
    most: float = limits.LEVELS
    _places: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    """Those of the labels, filled in by the first merge."""

    @classmethod
    def of(cls, factor: Factor, most: float = limits.LEVELS) -> Levels:
        sizes = factor.counts()
        labels = list(factor.levels if sizes.all() else compress(factor.levels, sizes.tolist()))
        ranks = dict(zip(factor.levels, factor.ranks, strict=True)) if factor.ranks else {}
        return cls(labels, sizes[sizes > 0], ranks, factor.kind, most)

    def __add__(self, other: Levels) -> Levels:
        """The sum takes over the left side's lists, since a pass has no further use for its summaries."""
        if self.overflows:
            return self
        known = len(self._places)
        self._places.update(zip(self.labels[known:], count(known)))
        places = numbers_in(self._places, other.labels)
        is_new = places < 0
        self.sizes[places[~is_new]] += other.sizes[~is_new]
        new = [other.labels[at] for at in np.flatnonzero(is_new).tolist()]
        self.labels += new
        if other.ranks:
            self.ranks.update({label: other.ranks[label] for label in new})
        return replace(self, sizes=np.append(self.sizes, other.sizes[is_new]))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(dict(zip(self.labels, self.sizes.tolist(), strict=True)))

    @property
    def overflows(self) -> bool:
        return len(self.labels) > self.most

    def how_many(self) -> str:
        return f"more than {self.most:,}" if self.overflows else f"{len(self.labels):,}"

    def ordered(self) -> list[str]:
        return sorted(self.labels, key=self.ranks.__getitem__ if self.ranks else collation_key)
