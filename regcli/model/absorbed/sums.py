"""One pass for all that the effects need: each level's sums, and the sparse tables of levels that meet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regcli.data.factors import places_among_distinct
from regcli.engine.dataset import Dataset
from regcli.model.absorbed.levels import Absorbed
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, Integers

_LEAST_MERGED, _FEW_LEVELS = 1 << 20, 16


class Weighted(NamedTuple):
    columns: Floats
    """One to a row of the array, which is a fresh one."""
    weights: Floats | None
    loss: float = 0.0
    """Anything else that the pass should add up."""


Columns = Callable[[ModelRows], Weighted]


class _Found(NamedTuple):
    """In one chunk."""

    places: list[Integers]
    """For each effect, which of its estimates occur."""
    own: list[Floats]
    sums: list[Floats]
    pairs: list[Any]
    products: Floats
    loss: float


def _sums_in(absorbed: Absorbed, columns: Columns, shift: Floats, rows: ModelRows) -> _Found:
    block, weights, loss = columns(rows)
    across = np.subtract(block.T, shift, order="C")
    products = across.T @ (across if weights is None else across * weights[:, None])
    found, plain, weighted = _Found([], [], [], [], products, loss), [], []
    for levels in absorbed:
        present, codes = places_among_distinct(levels.codes(rows))
        steps = np.arange(levels.width, dtype=np.int32)
        loads = np.column_stack([np.ones(len(rows)), *levels.slope_values(rows)])
        layout = (
            (codes[:, None] * levels.width + steps).ravel(),
            np.arange(0, loads.size + 1, levels.width, dtype=np.int32),
        )
        shape = len(rows), len(present) * levels.width
        plain.append(sparse.csr_array((loads.ravel(), *layout), shape=shape))
        weighted_loads = loads if weights is None else loads * weights[:, None]
        weighted.append(sparse.csc_array((weighted_loads.ravel(), *layout), shape=shape[::-1]))
        found.places.append((present[:, None] * levels.width + steps).ravel().astype(np.int32))
        found.own.append(weighted[-1] @ loads)
        found.sums.append(weighted[-1] @ across)
    for a in range(len(absorbed) - 1):
        by_level = weighted[a].tocsr()
        found.pairs.extend(by_level @ other for other in plain[a + 1 :])
    return found


class _FullTable:
    """For an effect of few levels, such as years, most of which meet most of the other's."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._cells = np.zeros(shape)

    def add(self, table: Any, rows: Integers, columns: Integers) -> None:
        starts = np.repeat(rows.astype(np.intp) * self._cells.shape[1], np.diff(table.indptr))
        np.add.at(self._cells.ravel(), starts + columns.take(table.indices), table.data)

    def total(self) -> Any:
        return self._cells


class _SparseTable:
    def __init__(self, shape: tuple[int, int]) -> None:
        self._total = sparse.csr_array(shape)
        self._waiting: list[tuple[Floats, Integers, Integers]] = []
        self._count = 0

    def add(self, table: Any, rows: Integers, columns: Integers) -> None:
        self._waiting.append((table.data, np.repeat(rows, np.diff(table.indptr)), columns.take(table.indices)))
        self._count += table.nnz
        # Merging only when the rest has grown in proportion keeps the work in proportion.
        if self._count > max(self._total.nnz // 2, _LEAST_MERGED):
            self.total()

    def total(self) -> Any:
        if self._waiting:
            values, rows, columns = map(np.concatenate, zip(*self._waiting, strict=True))
            self._waiting, self._count = [], 0
            added = sparse.csr_array((values, (rows, columns)), shape=self._total.shape)
            self._total = self._total + added if self._total.nnz else added
        return self._total


def _table(shape: tuple[int, int]) -> _FullTable | _SparseTable:
    return (
        _FullTable(shape) if min(shape) <= _FEW_LEVELS or shape[0] * shape[1] < _LEAST_MERGED else _SparseTable(shape)
    )


@dataclass
class LevelSums:
    """Of the columns less `shift`."""

    shift: Floats
    blocks: list[Floats]
    sums: list[Floats]
    pairs: dict[tuple[int, int], Any]
    products: Floats
    loss: float


def level_sums(data: Dataset[ModelRows], absorbed: Absorbed, columns: Columns) -> LevelSums:
    shift = np.nan_to_num(columns(data.first_row()).columns[:, 0], posinf=0, neginf=0)
    sizes = [len(levels) * levels.width for levels in absorbed]
    own = [np.zeros((size, levels.width)) for size, levels in zip(sizes, absorbed, strict=True)]
    sums = [np.zeros((size, len(shift))) for size in sizes]
    tables = {(a, b): _table((sizes[a], sizes[b])) for a, b in combinations(range(len(absorbed)), 2)}
    products, loss = np.zeros((len(shift), len(shift))), 0.0
    for found in data.map(partial(_sums_in, absorbed, columns, shift)):
        for index, places in enumerate(found.places):
            for total, part in ((own[index], found.own[index]), (sums[index], found.sums[index])):
                total[places] = total.take(places, axis=0) + part
        for ((a, b), table), pairs in zip(tables.items(), found.pairs, strict=True):
            table.add(pairs, found.places[a], found.places[b])
        products += found.products
        loss += found.loss
    blocks = [each.reshape(len(levels), levels.width, -1) for each, levels in zip(own, absorbed, strict=True)]
    return LevelSums(shift, blocks, sums, {key: table.total() for key, table in tables.items()}, products, loss)
