"""The one pass over the text: parse the columns that are used, keep them, and judge their types on all rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regcli.data.cells import Kind, Reading, Tally, Tokens, convert
from regcli.data.chunk import Chunk, first_position
from regcli.data.column_type import ColumnType, Use
from regcli.data.dates import DAY_FIRST
from regcli.data.delimited import LineFile
from regcli.data.file import Piece, Share
from regcli.data.options import InputOptions
from regcli.data.source import Source
from regcli.engine.dataset import Dataset, Executor, Part, Threads
from regcli.engine.origin import Origin
from regcli.errors import DataError
from regcli.formula.syntax import LINE
from regcli.notes import Notes, counted, listed


class PieceReport(NamedTuple):
    position: int
    rows: int
    was_tidied: bool
    left_out: Counter[str]
    tallies: dict[str, Tally]


@dataclass(frozen=True)
class ReadPlan:
    """Which columns to read from each file, and how."""

    indexes: Mapping[str, list[int]]
    readings: Mapping[str, Reading]
    options: InputOptions
    marks: Sequence[str]
    """The decimal mark of each file."""
    counts_lines: bool

    def columns(self, file: int) -> list[int]:
        return sorted({indexes[file] for indexes in self.indexes.values()})

    def read(self, file: int, piece: Piece) -> tuple[Chunk, PieceReport]:
        readings = dict(self.readings)
        if (mark := self.marks[file]) != self.marks[0]:
            readings |= {
                name: replace(r, style=mark, settled=True) for name, r in readings.items() if r.kind == "number"
            }
        batch = piece.read({self.indexes[name][file]: reading for name, reading in readings.items()})
        tokens, date_style = Tokens(self.options.na), self.options.date_format or DAY_FIRST
        columns, tallies = {}, {}
        for name, reading in readings.items():
            columns[name], tallies[name] = convert(batch.columns[self.indexes[name][file]], reading, tokens, date_style)
            tallies[name].tokens += batch.tokens.get(self.indexes[name][file], Counter())
        if self.counts_lines:
            columns[LINE] = piece.line_numbers(batch.rows).astype(np.float64)
        position = first_position(file, piece.number)
        report = PieceReport(position, batch.rows, batch.was_tidied, batch.left_out, tallies)
        return Chunk(columns, range(position, position + batch.rows)), report


Reader = Callable[[Source, ReadPlan], tuple[Executor, Iterator[tuple[Part, PieceReport]]]]


def reader_on(threads: Callable[[], Threads]) -> Reader:
    def read(source: Source, plan: ReadPlan) -> tuple[Executor, Iterator[tuple[Part, PieceReport]]]:
        executor = threads()

        def keep(item: tuple[int, Piece]) -> tuple[Part, PieceReport]:
            chunk, report = plan.read(*item)
            return executor.put(chunk), report

        files = source.files
        pieces = ((n, piece) for n, file in enumerate(files) for piece in file.pieces(plan.columns(n), Share()))
        counts = [len(file.numbers(Share())) for file in files if isinstance(file, LineFile)]
        return executor, executor.workers.map(
            keep, pieces, "Reading", sum(counts) if len(counts) == len(files) else None
        )

    return read


@dataclass(frozen=True)
class Table:
    """Loaded columns, under the names by which the command asked for them."""

    data: Dataset[Chunk]
    readings: Mapping[str, Reading]

    @property
    def source(self) -> Source:
        return self.data.origin.source

    @property
    def dates(self) -> frozenset[str]:
        return frozenset(name for name, reading in self.readings.items() if reading.kind == "date")

    def of_kind(self, names: Sequence[str], kinds: Sequence[Kind], are_required: bool) -> list[str]:
        """Those of the columns that hold numbers, or whatever `kinds` allows."""
        found = [name for name in names if self.readings[name].kind in kinds]
        others = [name for name in names if name not in found]
        if others and are_required:
            raise DataError(f"{listed(others)} in {self.source.label} is not a column of numbers")
        if not found:
            raise DataError(f"{self.source.label} has no column of numbers")
        return found


def load(source: Source, uses: Mapping[str, Use], read: Reader, notes: Notes, may_be_empty: bool = False) -> Table:
    counts_lines = any(map(source.counts_lines_for, uses))
    uses = {name: use for name, use in uses.items() if not source.counts_lines_for(name)}
    # Even a model with no predictors must know how many rows there are.
    indexes = {name: source.indexes(name) for name in uses} or {"": [0] * len(source.files)}
    mark, marks = source.first.decimal_mark(), source.decimal_marks()
    types = {
        name: ColumnType(name, uses.get(name, "key"), source.options, *mark).guess(source.first.sample(at[0]))
        for name, at in indexes.items()
    }
    while True:
        executor, answers = read(
            source, ReadPlan(indexes, {n: t.reading for n, t in types.items()}, source.options, marks, counts_lines)
        )
        origin, parts, tallies = Origin(source), [], {name: Tally() for name in types}
        left_out: Counter[str] = Counter()
        for part, report in answers:
            parts.append(part)
            origin.add(report.position, report.rows, report.was_tidied)
            left_out += report.left_out
            for name, tally in report.tallies.items():
                tallies[name].absorb(tally, report.position)
        changed = [name for name, column in types.items() if column.reconsider(tallies[name])]
        if not changed:
            break
    for sort, count in left_out.items():
        notes.note(f"{source.label}: left out {counted(count, sort)}")
    if not origin.rows and not may_be_empty:
        raise DataError(f"{source.label} has a header but no rows")
    for name in uses:
        types[name].conclude(tallies[name], origin.locate, notes)
    readings = {name: replace(column.reading, settled=True) for name, column in types.items()}
    if counts_lines:
        readings[LINE] = Reading("number", ".", settled=True)
    return Table(Dataset(executor, parts, origin), readings)
