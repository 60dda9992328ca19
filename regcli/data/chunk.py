"""Some rows of typed columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Literal, Self, TypeVar

import numpy as np

from regcli.data.collation import collation_key
from regcli.numeric.arrays import Floats, Integers, Mask

LOGICAL_LEVELS = ["FALSE", "TRUE"]
FactorKind = Literal["text", "logical", "factor", "ordered", "labelled"]
"""The ranks of a labelled one are the numbers that its levels stand for."""


@dataclass
class Factor:
    """Codes into `levels`, which differ from chunk to chunk. The code -1 is a missing value."""

    codes: Integers
    levels: list[str]
    kind: FactorKind = "text"
    ranks: list[Any] | None = None
    """For each level, what it sorts by in every chunk. Without them, levels are collated."""

    @classmethod
    def logical(cls, truth: Mask, missing: Mask | None = None) -> Factor:
        codes = truth.astype(np.int32)
        if missing is not None:
            codes[missing] = -1
        return cls(codes, LOGICAL_LEVELS, "logical", [0, 1])

    @classmethod
    def merging(cls, codes: Integers, labels: Sequence[str | None], kind: FactorKind = "text") -> Factor:
        """From labels that may repeat, or be None for missing."""
        if len(distinct := set(labels)) == len(labels) and None not in distinct:
            return cls(codes, list(labels), kind)  # type: ignore[arg-type]
        index: dict[str, int] = {}
        lookup = [-1 if label is None else index.setdefault(label, len(index)) for label in labels]
        return cls(np.array([*lookup, -1], dtype=np.int32).take(codes), list(index), kind)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Factor:
        return replace(self, codes=self.codes[rows])

    def sort_keys(self) -> list[Any]:
        return self.ranks if self.ranks is not None else [collation_key(level) for level in self.levels]

    def counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def lookup(self, per_level: Sequence[Any], missing: Any) -> np.ndarray[Any, Any]:
        """Each row's entry in `per_level`."""
        return np.array([*per_level, missing]).take(self.codes)

    def recode(self, index: Mapping[str, int], missing: int = -1) -> Integers:
        """Each row's number in `index`, or `missing`."""
        return np.append(numbers_in(index, self.levels, missing), missing).take(self.codes)


def numbers_in(index: Mapping[str, int], labels: Sequence[str], missing: int = -1) -> Integers:
    return np.fromiter(map(index.get, labels, repeat(missing)), np.intp, len(labels))


Column = Floats | Factor
"""Numbers have NaN for missing. A basis of several columns is a 2-D array with the rows on its last axis."""


def is_missing(column: Column) -> Mask:
    if isinstance(column, Factor):
        return column.codes < 0
    return np.isnan(column) if column.ndim == 1 else np.isnan(column.sum(axis=0))


def picked(column: Column, rows: Integers) -> Column:
    """Missing where the row is -1."""
    if isinstance(column, Factor):
        return replace(column, codes=np.where(rows < 0, -1, column.codes[rows]).astype(np.int32))
    values = column[rows]
    values[rows < 0] = np.nan
    return values


# A row's position packs its file, the piece of that file and its place in the piece.
_ROW_BITS, _PIECE_BITS = 23, 22


def first_position(file: int, piece: int) -> int:
    return ((file << _PIECE_BITS) + piece) << _ROW_BITS


def unpack_position(position: int) -> tuple[int, int, int]:
    piece, row = divmod(position, 1 << _ROW_BITS)
    return (*divmod(piece, 1 << _PIECE_BITS), row)


@dataclass
class Chunk:
    columns: dict[str, Column]
    rows: range | Integers
    """The position of each row in the input."""

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, name: str) -> Floats:
        column = self.columns[name]
        assert not isinstance(column, Factor)
        return column

    def factor(self, name: str) -> Factor:
        column = self.columns[name]
        assert isinstance(column, Factor)
        return column

    def positions(self) -> Integers:
        return np.arange(self.rows.start, self.rows.stop) if isinstance(self.rows, range) else self.rows

    def copy(self) -> Self:
        columns = {name: _copied(column) for name, column in self.columns.items()}
        return type(self)(columns, self.positions().copy())

    def take(self, rows: slice | Integers) -> Self:
        if isinstance(rows, slice):
            columns = {name: c[rows] if isinstance(c, Factor) else c[..., rows] for name, c in self.columns.items()}
            return type(self)(columns, self.rows[rows])
        # A column that stands under two names is copied once.
        distinct = {id(column): column for column in self.columns.values()}
        taken = {key: c[rows] if isinstance(c, Factor) else c.take(rows, -1) for key, c in distinct.items()}
        columns = {name: taken[id(column)] for name, column in self.columns.items()}
        return type(self)(columns, self.positions().take(rows))

    def adding(self, columns: Mapping[str, Column]) -> Self:
        return type(self)({**self.columns, **columns}, self.rows)

    def where(self, is_kept: Mask) -> Self:
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))


AnyChunk = TypeVar("AnyChunk", bound=Chunk)


def private_name(name: str) -> str:
    """For a column of our own among a user's, whose names never begin with a null character."""
    return f"\0{name}"


def _copied(column: Column) -> Column:
    return replace(column, codes=column.codes.copy()) if isinstance(column, Factor) else column.copy()


def concatenate(chunks: Sequence[AnyChunk]) -> AnyChunk:
    if len(chunks) == 1:
        return chunks[0]
    columns = {name: _join([chunk.columns[name] for chunk in chunks]) for name in chunks[0].columns}
    return type(chunks[0])(columns, np.concatenate([chunk.positions() for chunk in chunks]))


def _join(parts: list[Any]) -> Column:
    first = parts[0]
    if not isinstance(first, Factor):
        return np.concatenate(parts, axis=-1)
    if all(part.levels == first.levels for part in parts):
        return replace(first, codes=np.concatenate([part.codes for part in parts]))
    ranks: dict[str, Any] = {}
    for part in parts:
        for code in np.flatnonzero(part.counts()).tolist():
            ranks.setdefault(part.levels[code], part.ranks and part.ranks[code])
    index = {level: code for code, level in enumerate(ranks)}
    codes = np.concatenate([part.recode(index) for part in parts]).astype(np.int32)
    return Factor(codes, list(ranks), first.kind, None if first.ranks is None else list(ranks.values()))
