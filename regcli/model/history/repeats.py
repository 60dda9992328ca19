"""Counting the rows that repeat another, in bounded memory."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from regcli.data.chunk import Chunk, Column, Factor

_KEPT = 1 << 17
_MARGIN = 4 / _KEPT**0.5
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def _bits(column: Column) -> Any:
    if not isinstance(column, Factor):
        return (column + 0.0).view(np.uint64)
    digests = (hashlib.blake2b(level.encode(errors="replace"), digest_size=8).digest() for level in column.levels)
    return np.frombuffer(b"".join(digests) + bytes(8), np.uint64).take(column.codes)


def _smallest_distinct(hashes: Any) -> Any:
    hashes.sort()
    return hashes[np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]][:_KEPT]


@dataclass(frozen=True)
class Distinct:
    """The smallest hashes of some rows. If there are too many to keep, their density tells how many."""

    rows: int
    hashes: Any

    @classmethod
    def of(cls, chunk: Chunk, columns: Iterable[str]) -> Distinct:
        hashes = np.zeros(len(chunk), np.uint64)
        for name in columns:
            hashes ^= _bits(chunk.columns[name])
            hashes ^= hashes >> _HALF
            hashes *= _MIXER
        hashes ^= hashes >> _HALF
        return cls(len(chunk), _smallest_distinct(hashes * _MIXER))

    def __add__(self, other: Distinct) -> Distinct:
        more = other.hashes if len(self.hashes) < _KEPT else other.hashes[: other.hashes.searchsorted(self.hashes[-1])]
        return Distinct(self.rows + other.rows, _smallest_distinct(np.concatenate([self.hashes, more])))

    def repeats(self) -> tuple[int, int]:
        """At least and at most."""
        if len(self.hashes) < _KEPT:
            return (self.rows - len(self.hashes),) * 2
        estimate = _KEPT * 2.0**64 / float(self.hashes[-1])
        fewest, most = (max(round(self.rows - estimate * (1 + side * _MARGIN)), 0) for side in (1, -1))
        return fewest, most
