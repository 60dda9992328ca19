"""Chunks between passes: in memory up to a budget, and on the scratch disk past it."""

from __future__ import annotations

import json
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regcli.data.chunk import Chunk, Column, Factor, FactorKind
from regcli.data.scratch import Scratch

MEMORY_BUDGET = 24 << 20
_LEVEL_BYTES = 80


@dataclass(eq=False)
class _Region:
    """Arrays that were written together, and are mapped back together."""

    start: int = 0
    length: int = 0


class _Array(NamedTuple):
    region: _Region
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class _Factor(NamedTuple):
    codes: _Array
    levels_and_ranks: _Array
    kind: FactorKind


@dataclass
class Spooled:
    """A chunk on the scratch disk."""

    columns: dict[str, _Array | _Factor]
    rows: range | _Array
    kind: type[Chunk]

    def __len__(self) -> int:
        return len(self.rows) if isinstance(self.rows, range) else self.rows.shape[0]


Stored = Chunk | Spooled


def _bytes(column: Any) -> int:
    if isinstance(column, Factor):
        return column.codes.nbytes + _LEVEL_BYTES * len(column.levels)
    return 0 if isinstance(column, range) else column.nbytes


class Store:
    def __init__(self, budget: int = MEMORY_BUDGET) -> None:
        self._budget = budget
        self._scratch = Scratch()
        self._lock = threading.Lock()

    def put(self, chunk: Chunk, parent: tuple[Stored, Chunk] | None = None) -> Stored:
        """`parent` is a stored chunk and its loaded form, whose columns need not be stored again."""
        stored, loaded = parent or (None, None)
        known: dict[int, Any] = {}
        if isinstance(stored, Spooled) and loaded:
            known = {id(column): stored.columns[name] for name, column in loaded.columns.items()}
            known[id(loaded.rows)] = stored.rows
        elif self._reserve(chunk, loaded):
            return chunk
        return self._write(chunk, known)

    def _reserve(self, chunk: Chunk, parent: Chunk | None) -> bool:
        held = {id(part) for part in (*parent.columns.values(), parent.rows)} if parent else set()
        size = sum(_bytes(part) for part in (*chunk.columns.values(), chunk.rows) if id(part) not in held)
        with self._lock:
            fits = size <= self._budget
            if fits:
                self._budget -= size
        return fits

    def _write(self, chunk: Chunk, known: dict[int, Any]) -> Spooled:
        region, buffers = _Region(), []

        def add(array: np.ndarray[Any, Any]) -> _Array:
            entry = _Array(region, region.length, array.dtype, array.shape)
            padding = -array.nbytes % 64
            buffers.extend([np.ascontiguousarray(array), bytes(padding)])
            region.length += array.nbytes + padding
            return entry

        def entry(part: Any) -> Any:
            if isinstance(part, range):
                return part
            if id(part) not in known:
                if isinstance(part, Factor):
                    levels = np.frombuffer(json.dumps([part.levels, part.ranks]).encode(), np.uint8)
                    known[id(part)] = _Factor(add(part.codes), add(levels), part.kind)
                else:
                    known[id(part)] = add(part)
            return known[id(part)]

        columns = {name: entry(column) for name, column in chunk.columns.items()}
        spooled = Spooled(columns, entry(chunk.rows), type(chunk))
        if region.length:
            region.start = self._scratch.append(buffers)
        return spooled

    def get(self, stored: Stored) -> Chunk:
        if isinstance(stored, Chunk):
            return stored
        views: dict[_Region, memoryview] = {}

        def array(entry: _Array) -> np.ndarray[Any, Any]:
            if entry.region not in views:
                views[entry.region] = self._scratch.view(entry.region.start, entry.region.length)
            return np.ndarray(entry.shape, entry.dtype, views[entry.region], entry.offset)

        def column(entry: _Array | _Factor) -> Column:
            if isinstance(entry, _Array):
                return array(entry)
            levels, ranks = json.loads(array(entry.levels_and_ranks).tobytes())
            return Factor(array(entry.codes), levels, entry.kind, ranks)

        loaded = {id(entry): column(entry) for entry in stored.columns.values()}
        rows = stored.rows if isinstance(stored.rows, range) else array(stored.rows)
        return stored.kind({name: loaded[id(entry)] for name, entry in stored.columns.items()}, rows)
