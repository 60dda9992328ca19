"""Output with a row for each row of input: the input's own cells beside columns that were worked out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regcli.data import arrow
from regcli.data.chunk import Chunk, Column, first_position, picked, private_name
from regcli.data.file import Piece, Share
from regcli.data.names import Names
from regcli.data.source import Source
from regcli.engine.dataset import Dataset, Part, Threads
from regcli.engine.groups import Groups, Key
from regcli.engine.load import Table
from regcli.engine.origin import Origin, PieceRecord
from regcli.engine.partition import partition
from regcli.engine.store import Store
from regcli.engine.workers import Workers

T = TypeVar("T")
UNANSWERED = private_name("unanswered")
"""An optional new column that is 1 in rows whose group has no result."""
Annotate = Callable[[Chunk], dict[str, Column]]
"""The new columns for some rows."""


@dataclass
class Block:
    """The rows of one piece of input."""

    rows: int
    new: Mapping[str, Column]
    _piece: Piece
    _record: PieceRecord
    _order: Sequence[int | None] | None
    """Where this file has the output's columns, if not in their order."""

    def cells(self) -> list[Any]:
        cells = self._piece.cells(self._record.was_tidied)
        if self._order is None:
            return cells
        blank = arrow.from_bytes(b"", np.zeros(self.rows + 1))
        return [blank if index is None else cells[index] for index in self._order]

    def lines(self, delimiter: str) -> Any:
        """The input's lines, if they will serve as they are."""
        return None if self._order or self._record.was_tidied else self._piece.lines(delimiter, self.rows)


@dataclass
class RowOutput:
    """A table too long to hold, which is made a block at a time as it is written."""

    table: Table
    workers: Workers
    annotated: Callable[[], Iterator[Callable[[], Mapping[str, Column]]]]
    """For each piece of input in turn, a way to get its new columns."""
    added: dict[str, str] = field(default_factory=dict)
    """The heading of each new column that goes on the right."""
    replaced: dict[str, int] = field(default_factory=dict)
    """The input column whose place each other new column takes."""
    delimiter: str = ","
    decimal: str = "."

    @cached_property
    def _columns(self) -> _Columns:
        return _columns_of(self.table.source)

    @property
    def input_header(self) -> list[str]:
        return self._columns.header

    @property
    def header(self) -> list[str]:
        return [*self.input_header, *self.added.values()]

    def map(self, write: Callable[[Block], T]) -> Iterator[T]:
        origin, source = self.table.data.origin, self.table.source
        orders = self._columns.orders
        pieces = ((n, piece) for n, file in enumerate(source.files) for piece in file.pieces(None, Share()))

        def work(item: tuple[tuple[int, Piece], Callable[[], Mapping[str, Column]]]) -> list[T]:
            (file, piece), new = item
            record = origin.pieces[first_position(file, piece.number)]
            return [write(Block(record.rows, new(), piece, record, orders[file]))] if record.rows else []

        blocks = self.workers.map(work, zip(pieces, self.annotated(), strict=True), "Writing", len(origin.pieces))
        return (written for block in self.table.data.located(blocks) for written in block)


class _Columns(NamedTuple):
    """Those of all files, matched by name."""

    header: list[str]
    orders: list[list[int | None] | None]
    """For each file, where it has each of them. None if it has just these, in this order."""


def _places(names: Sequence[str], own: Names) -> list[int | None]:
    """Where a file has each name. No column serves twice, and a name that is spelled alike has the first claim."""
    places: list[int | None] = [None] * len(names)
    taken, exact = set(), set(own.names)
    for column in sorted(range(len(names)), key=lambda column: names[column] not in exact):
        places[column] = next((index for index in own.candidates(names[column]) if index not in taken), None)
        taken.add(places[column])
    return places


def _columns_of(source: Source) -> _Columns:
    source.find_all_columns()
    header, names, orders = list[str](), list[str](), []
    for file in source.files:
        order = _places(names, file.names)
        for index in sorted(set(range(len(file.header))).difference(order)):
            order.append(index)
            names.append(file.names.names[index])
            header.append(file.header[index])
        orders.append(order)
    in_order = list(range(len(header)))
    padded = (order + [None] * (len(header) - len(order)) for order in orders)
    return _Columns(header, [None if order == in_order else order for order in padded])


def on_this_machine(table: Table, workers: Workers) -> Table:
    data = table.data
    if isinstance(data.executor, Threads):
        return table
    local = Threads(workers, Store())
    return Table(
        Dataset(local, [local.put(chunk) for chunk in data.map(lambda chunk: chunk)], data.origin), table.readings
    )


class Annotation(NamedTuple):
    new_columns: Annotate
    data: Dataset[Chunk] | None = None
    """The rows to work on, if they are not the table's as it was loaded. They may be in any order."""


class Gathering:
    """Keeps what is worked out for rows that come in any order, on this machine."""

    def __init__(self, origin: Origin, workers: Workers) -> None:
        self._threads, self._origin = Threads(workers, Store()), origin
        self._parts: list[Part] = []

    def add(self, data: Dataset[Chunk], new_columns: Annotate) -> Dataset[Chunk]:
        """Gives back the new columns of these rows."""
        threads = self._threads
        if isinstance(data.executor, Threads):
            parts = list(data.map(lambda chunk: threads.put(Chunk(new_columns(chunk), chunk.rows))))
        else:
            # The store cannot travel to a cluster.
            parts = list(map(threads.put, data.map(lambda chunk: Chunk(new_columns(chunk), chunk.rows))))
        self._parts += parts
        return Dataset(threads, parts, self._origin)

    def all(self) -> Dataset[Chunk]:
        return Dataset(self._threads, self._parts, self._origin)


def _in_places(chunk: Chunk, start: int, count: int) -> Mapping[str, Column]:
    """The columns for the `count` rows from the position `start`, of which the chunk has some."""
    if len(chunk) == count:
        return chunk.take(np.argsort(chunk.positions(), kind="stable")).columns
    places = np.full(count, -1)
    places[chunk.positions() - start] = np.arange(len(chunk))
    if not len(chunk):
        return dict.fromkeys(chunk.columns, np.full(count, np.nan))
    return {name: picked(column, places) for name, column in chunk.columns.items()}


def in_file_order(table: Table, workers: Workers, new: Dataset[Chunk]) -> RowOutput:
    """`new` holds the new columns of the table's rows. Any that it lacks get empty cells."""
    pieces = table.data.origin.pieces
    starts = np.array(list(pieces))

    def in_order(start: int, piece: Dataset[Chunk]) -> Callable[[], Mapping[str, Column]]:
        return partial(_in_places, piece.collect(), start, pieces[start].rows)

    def annotated() -> Iterator[Callable[[], Mapping[str, Column]]]:
        sizes = [piece.rows for piece in pieces.values()]
        if not new.parts:
            return iter([dict] * len(sizes))
        by_piece = partition(new, lambda chunk: starts.searchsorted(chunk.positions(), "right") - 1, sizes)
        return map(in_order, pieces, by_piece)

    return RowOutput(table, workers, annotated)


def annotate(table: Table, workers: Workers, annotation: Annotation) -> RowOutput:
    """The table must be as it was loaded."""
    new_columns, data = annotation
    if data is not None and data is not table.data:
        return in_file_order(table, workers, Gathering(data.origin, workers).add(data, new_columns))
    table = on_this_machine(table, workers)
    executor = table.data.executor
    assert isinstance(executor, Threads)

    def annotated() -> Iterator[Callable[[], Mapping[str, Column]]]:
        return (lambda part=part: new_columns(executor.get(part)) for part in table.data.parts)

    return RowOutput(table, workers, annotated)


def annotate_groups(
    groups: Groups, workers: Workers, for_group: Callable[[Key | None, Table], Annotation]
) -> RowOutput:
    """Work group by group, then put the rows back in the input's order."""
    gathering = Gathering(groups.table.data.origin, workers)
    for key, table in workers.tracked(groups, "Groups", len(groups.keys)):
        new_columns, data = for_group(key, table)
        gathering.add(data or table.data, new_columns)
    return in_file_order(groups.table, workers, gathering.all())
