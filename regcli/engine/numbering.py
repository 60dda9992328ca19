"""Numbers for the values of keys that hold over all chunks, for up to millions of values."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regcli.data.chunk import AnyChunk, Column, Factor
from regcli.data.factors import as_factor, distinct_array, distinct_keys
from regcli.engine.dataset import Dataset
from regcli.errors import DataError
from regcli.numeric.arrays import Floats, Integers

_SPARSEST_TABLE = 8
_MOST_CELLS = 1 << 62


@dataclass(frozen=True)
class Numbering:
    values: Any
    """In order: a list of texts, or an array of numbers."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.values, range(len(self)), strict=True))

    @cached_property
    def _table(self) -> Integers | None:
        """Whole numbers that lie close together are looked up by their distance from the first."""
        distances = self.values - self.values[0]
        if not distances[-1] < _SPARSEST_TABLE * len(self) + 10_000 or (distances % 1).any():
            return None
        table = np.zeros(int(distances[-1]) + 1, np.int32)
        table[distances.astype(np.intp)] = np.arange(len(self))
        return table

    def codes(self, column: Column | Integers) -> Integers:
        """-1 for a value that is missing or not among these."""
        if isinstance(self.values, list):
            return as_factor(column).recode(self._index).astype(np.int32)  # type: ignore[arg-type]
        assert not isinstance(column, Factor)
        if self._table is None:
            places = np.minimum(self.values.searchsorted(column), len(self) - 1).astype(np.int32)
        else:
            places = self._table.take((column - self.values[0]).astype(np.intp), mode="clip")
        places[self.values.take(places) != column] = -1
        return places

    def at(self, codes: Integers) -> Column:
        return Factor(codes, self.values) if isinstance(self.values, list) else self.values[codes]

    def keeping(self, codes: Integers) -> Numbering:
        is_text = isinstance(self.values, list)
        return Numbering([self.values[code] for code in codes.tolist()] if is_text else self.values[codes])


class Collector:
    """Gathers the distinct values of a key from those of each chunk."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._numbers: list[Floats] = []
        self._waiting = 0

    def add(self, values: Any) -> None:
        if isinstance(values, list):
            self._texts.update(values)
            return
        self._numbers.append(values)
        self._waiting += len(values)
        # Merging only when the rest has grown as large keeps the work in proportion.
        if self._waiting > 2 * len(self._numbers[0]):
            self._numbers = [_distinct(np.concatenate(self._numbers))]
            self._waiting = 0

    def numbering(self) -> Numbering:
        return Numbering(_distinct(np.concatenate(self._numbers)) if self._numbers else sorted(self._texts))


def _distinct(column: Any) -> Any:
    return distinct_keys(column)[0] if isinstance(column, Factor) else distinct_array(column)


def _numberings(data: Dataset[AnyChunk], columns: Callable[[AnyChunk], Sequence[Any]], count: int) -> list[Numbering]:
    collectors = [Collector() for _ in range(count)]
    for found in data.map(lambda chunk: list(map(_distinct, columns(chunk)))):
        for collector, values in zip(collectors, found, strict=True):
            collector.add(values)
    return [collector.numbering() for collector in collectors]


@dataclass(frozen=True)
class Grouping:
    """A number for each combination of some keys that occurs."""

    keys: tuple[Numbering, ...]
    cells: Numbering | None = None
    """With several keys, the places of the combinations in the full table of them."""

    def __len__(self) -> int:
        return len(self.cells or self.keys[0])

    def places(self, columns: Sequence[Column]) -> Integers:
        places = self.keys[0].codes(columns[0])
        for key, column in zip(self.keys[1:], columns[1:], strict=True):
            codes = key.codes(column)
            places = np.where((places < 0) | (codes < 0), -1, places.astype(np.int64) * len(key) + codes)
        return places

    def codes(self, columns: Sequence[Column]) -> Integers:
        return self.cells.codes(self.places(columns)) if self.cells else self.places(columns)

    def columns(self) -> list[Column]:
        """The keys of each group."""
        places = self.cells.values if self.cells else np.arange(len(self))
        codes = np.unravel_index(places, [len(key) for key in self.keys])
        return [key.at(own) for key, own in zip(self.keys, codes, strict=True)]

    def keeping(self, codes: Integers) -> Grouping:
        return (
            Grouping(self.keys, self.cells.keeping(codes)) if self.cells else Grouping((self.keys[0].keeping(codes),))
        )


def groupings(data: Dataset[AnyChunk], sets: Sequence[Sequence[str]]) -> list[Grouping]:
    """One for each set of columns. There must be rows, and no missing value."""
    names = list(dict.fromkeys(name for own in sets for name in own))
    found = _numberings(data, lambda chunk: [chunk.columns[name] for name in names], len(names))
    result = [Grouping(tuple(found[names.index(name)] for name in own)) for own in sets]
    crossed = {index: result[index] for index, own in enumerate(sets) if len(own) > 1}
    if any(math.prod(map(len, each.keys)) > _MOST_CELLS for each in crossed.values()):
        raise DataError("the keys have too many values to be combined", "Use fewer of them together.")

    def places(chunk: AnyChunk) -> list[Integers]:
        return [each.places([chunk.columns[name] for name in sets[index]]) for index, each in crossed.items()]

    for index, cells in zip(crossed, _numberings(data, places, len(crossed)) if crossed else (), strict=True):
        result[index] = Grouping(result[index].keys, cells)
    return result
