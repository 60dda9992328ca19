"""The files of a folder or glob, and the columns that the folders of a partitioned table stand for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import numpy as np

from regcli.data import arrow
from regcli.data.cells.column_type import Mark
from regcli.data.cells.reading import Reading, Sample
from regcli.data.file import Batch, File, Piece, Share
from regcli.data.names import Names
from regcli.data.opening import TABLE_SUFFIXES, uncompressed_name
from regcli.errors import DataError
from regcli.notes import Notes, listed
from regcli.numeric.arrays import Integers

_PARTITION = re.compile(r"([^=]+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def _is_part(path: str) -> bool:
    """Some writers give their parts no extension."""
    suffix = uncompressed_name(path).suffix.lower()
    return suffix in TABLE_SUFFIXES or (not suffix and bool(_PARTITION.fullmatch(PurePath(path).parent.name)))


def _within(folder: str, others: list[str]) -> Iterator[str]:
    for name in sorted(name for name in os.listdir(folder) if not name.startswith((".", "_", "~$"))):
        path = os.path.join(folder, name)
        if os.path.isdir(path) and _PARTITION.fullmatch(name) and not os.path.islink(path):
            yield from _within(path, others)
        elif os.path.isfile(path) and _is_part(path):
            yield path
        else:
            others.append(name)


def files_of(path: str, notes: Notes) -> list[str]:
    """Of a folder or a glob."""
    if not os.path.isdir(path):
        import glob

        if paths := sorted(filter(os.path.isfile, glob.glob(os.path.expanduser(path), recursive=True))):
            return paths
        raise DataError(f"no file matches {path}")
    others: list[str] = []
    try:
        paths = list(_within(path, others))
    except OSError as error:
        raise DataError(f"cannot read {error.filename}: {error.strerror}") from None
    if others:
        notes.note(f"{path}: passed over {listed(others)}")
    if not paths:
        raise DataError(f"the folder {path} holds no data files", "Name the files with a quoted glob: 'data/*/*.csv'.")
    return paths


def partition_of(path: str) -> dict[str, str]:
    """From folders named as year=2024."""
    pairs = filter(None, map(_PARTITION.fullmatch, PurePath(path).parent.parts))
    return {unquote(pair[1]): "" if pair[2] == _NO_VALUE else unquote(pair[2]) for pair in pairs}


class PartFile(File):
    """A file with more columns, each of one value."""

    def __init__(self, inner: File, values: Mapping[str, str]) -> None:
        inner.find_all_columns()
        own = {name: value for name, value in values.items() if not inner.names.candidates(name)}
        self._inner, self.values = inner, dict(enumerate(own.values(), len(inner.header)))
        self.label, self.header, self.delimiter = inner.label, [*inner.header, *own], inner.delimiter
        self.names, self.left_out = Names(self.header, self.label), inner.left_out
        self.shares, self.piece_count, self.may_have_totals = inner.shares, inner.piece_count, inner.may_have_totals

    def sample(self, column: int) -> Sample:
        return [self.values[column]] if column in self.values else self._inner.sample(column)

    def pieces(self, columns: Sequence[int] | None, share: Share) -> Iterator[Piece]:
        self._inner.totals = self.totals
        own = None if columns is None else [index for index in columns if index not in self.values] or [0]
        return (_PartPiece(piece, self.values, piece.number) for piece in self._inner.pieces(own, share))

    def line_numbers(self, piece: int, extent: range) -> Integers:
        return self._inner.line_numbers(piece, extent)

    def place(self, line: int) -> str:
        return self._inner.place(line)

    @property
    def mark(self) -> Mark:
        return self._inner.mark

    @property
    def as_stored(self) -> File:
        return self._inner

    def settle_totals(self, notes: Notes) -> bool:
        has_totals = self._inner.settle_totals(notes)
        self.totals, self.may_have_totals = self._inner.totals, False
        return has_totals


def _repeated(value: str, rows: int) -> Any:
    encoded = value.encode(errors="replace")
    return arrow.from_bytes(encoded * rows, np.arange(rows + 1) * len(encoded))


@dataclass
class _PartPiece(Piece):
    inner: Piece
    values: Mapping[int, str]
    number: int

    def read(self, readings: Mapping[int, Reading]) -> Batch:
        own = {index: reading for index, reading in readings.items() if index not in self.values}
        batch = self.inner.read(own or {0: Reading("text")})
        batch.columns |= {index: _repeated(self.values[index], batch.rows) for index in readings.keys() - own.keys()}
        return batch

    def cells(self, was_tidied: bool) -> list[Any]:
        cells = self.inner.cells(was_tidied)
        return [*cells, *(_repeated(value, len(cells[0])) for value in self.values.values())]

    def line_numbers(self, rows: int) -> Integers:
        return self.inner.line_numbers(rows)
