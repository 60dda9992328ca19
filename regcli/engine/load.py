"""The one pass over the text: parse the columns that are used, keep them, and judge their types on all rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from regcli.data.cells.column_type import Use
from regcli.data.cells.conclusions import Conclusion
from regcli.data.cells.convert import convert
from regcli.data.cells.dates import DAY_FIRST
from regcli.data.cells.reading import Kind, Reading, Tokens
from regcli.data.cells.tally import FILLED, Tally
from regcli.data.chunk import Chunk, first_position, unpack_position
from regcli.data.file import COMMENT, TOTAL, File, Piece, Share
from regcli.data.options import InputOptions
from regcli.data.source import Source
from regcli.engine.dataset import Dataset, Executor, Part, Threads
from regcli.engine.origin import Origin
from regcli.errors import DataError, EncodingError
from regcli.formula.syntax import LINE
from regcli.notes import Notes, counted, listed


class PieceReport(NamedTuple):
    position: int
    rows: int
    was_tidied: bool
    may_have_totals: bool
    left_out: Counter[str]
    tallies: dict[str, Tally]


@dataclass(frozen=True)
class ReadPlan:
    """Which columns to read from one file, and how."""

    file: int
    indexes: Mapping[str, int]
    readings: Mapping[str, Reading]
    totals: Mapping[int, Collection[int]]
    options: InputOptions
    counts_lines: bool

    def pieces(self, file: File, share: Share) -> Iterator[Piece]:
        file.totals = self.totals
        if max(self.indexes.values()) >= len(file.header):
            file.find_all_columns()
        return file.pieces(sorted(set(self.indexes.values())), share)

    def read(self, piece: Piece) -> tuple[Chunk, PieceReport]:
        # Of two names for one column, the one that needs the cells as they were written decides.
        by_index = {
            self.indexes[name]: each for name, each in sorted(self.readings.items(), key=lambda pair: not pair[1].plain)
        }
        batch = piece.read(by_index)
        tokens, date_style = Tokens(self.options.na), self.options.date_format or DAY_FIRST
        columns, tallies = {}, {}
        for name, reading in self.readings.items():
            columns[name], tallies[name] = convert(batch.columns[self.indexes[name]], reading, tokens, date_style)
            tallies[name].tokens += batch.tokens.get(self.indexes[name], Counter())
        if self.counts_lines:
            columns[LINE] = piece.line_numbers(batch.rows).astype(np.float64)
        position = first_position(self.file, piece.number)
        report = PieceReport(position, batch.rows, batch.was_tidied, batch.may_have_totals, batch.left_out, tallies)
        return Chunk(columns, range(position, position + batch.rows)), report


Reader = Callable[[Source, Sequence[ReadPlan]], tuple[Executor, Iterator[tuple[Part, PieceReport]]]]


def reader_on(threads: Callable[[], Threads]) -> Reader:
    def read(source: Source, plans: Sequence[ReadPlan]) -> tuple[Executor, Iterator[tuple[Part, PieceReport]]]:
        executor = threads()

        def keep(item: tuple[ReadPlan, Piece]) -> tuple[Part, PieceReport]:
            chunk, report = item[0].read(item[1])
            return executor.put(chunk), report

        pieces = ((plan, piece) for plan in plans for piece in plan.pieces(source.files[plan.file], Share()))
        counts = [file.piece_count or 0 for file in source.files]
        return executor, executor.workers.map(keep, pieces, "Reading", sum(counts) if all(counts) else None)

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


class _Pass:
    """One reading of all the files."""

    def __init__(self, source: Source, plans: Sequence[ReadPlan], read: Reader) -> None:
        executor, answers = read(source, plans)
        self.by_file = {name: [Tally() for _ in plans] for name in plans[0].readings}
        self.whole = {name: Tally() for name in self.by_file}
        self.left_out: Counter[str] = Counter()
        self.suspects: dict[int, None] = {}
        """The files that may have totals."""
        origin, parts = Origin(source), []
        for part, report in answers:
            file = unpack_position(report.position)[0]
            parts.append(part)
            origin.add(report.position, report.rows, report.was_tidied)
            self.left_out += report.left_out
            if report.may_have_totals:
                self.suspects[file] = None
            for name, tally in report.tallies.items():
                self.by_file[name][file].absorb(tally, report.position)
        for name, tallies in self.by_file.items():
            for tally in tallies:
                self.whole[name].absorb(tally)
        self.data: Dataset[Chunk] = Dataset(executor, parts, origin)


def load(source: Source, uses: Mapping[str, Use], read: Reader, notes: Notes, may_be_empty: bool = False) -> Table:
    try:
        return _load(source, uses, read, notes, may_be_empty)
    except EncodingError:
        if not source.find_encodings():
            raise
    return _load(source, uses, read, notes, may_be_empty)


def first_rows(source: Source, uses: Mapping[str, Use]) -> Chunk | None:
    """The first piece of an input that has more after it, if it has no totals and bears out the guessed types."""
    file = source.first
    if any(map(source.counts_lines_for, uses)):
        return None
    indexes = {name: source.indexes(name) for name in uses}
    types = {name: source.column_type(name, indexes[name], use) for name, use in uses.items()}
    readings = {name: column.reading for name, column in types.items()}
    plan = ReadPlan(0, {name: at[0] for name, at in indexes.items()}, readings, {}, source.options, False)
    # A second piece may be no more than the last few rows, set apart as they could be totals.
    pieces = list(islice(plan.pieces(file, Share()), 3))
    if len(pieces) < 3:
        return None
    chunk, report = plan.read(pieces[0])
    if report.may_have_totals:
        return None
    for name, column in types.items():
        tally = report.tallies[name]
        if not tally.counts[FILLED] or column.reconsider(tally, [tally] * len(source.files)):
            return None
    return chunk


def _load(source: Source, uses: Mapping[str, Use], read: Reader, notes: Notes, may_be_empty: bool) -> Table:
    counts_lines = any(map(source.counts_lines_for, uses))
    uses = {name: use for name, use in uses.items() if not source.counts_lines_for(name)}
    # Even a model with no predictors must know how many rows there are.
    indexes = {name: source.indexes(name) for name in uses} or {"": [0] * len(source.files)}
    types = {name: source.column_type(name, at, uses.get(name, Reading("text"))) for name, at in indexes.items()}

    def plan(number: int, file: File) -> ReadPlan:
        readings = {name: column.readings[number] for name, column in types.items()}
        own = {name: at[number] for name, at in indexes.items()}
        return ReadPlan(number, own, readings, dict(file.totals), source.options, counts_lines)

    for file in source.files:
        if file.may_have_totals:
            file.settle_totals(notes)
    unsettled = set(range(len(source.files)))
    while True:
        done = _Pass(source, [plan(*each) for each in enumerate(source.files)], read)
        suspects = [number for number in done.suspects if number in unsettled]
        unsettled -= set(suspects)
        changes = [source.files[number].settle_totals(notes) for number in suspects]
        if not any(changes):
            changes = [column.reconsider(done.whole[name], done.by_file[name]) for name, column in types.items()]
        if not any(changes):
            break
    origin = done.data.origin
    for sort, count in done.left_out.items():
        notes.note(f"{source.label}: left out {counted(count, sort)}")
    origin.left_out = [counted(count, sort) for sort, count in done.left_out.items() if sort in (COMMENT, TOTAL)]
    if not origin.rows and not may_be_empty:
        raise DataError(f"{source.label} has a header but no rows")
    for name in uses:
        Conclusion(types[name], origin.locate, notes).draw(done.whole[name], done.by_file[name])
    readings = {name: column.final(done.whole[name]) for name, column in types.items()}
    if counts_lines:
        readings[LINE] = Reading("number", ".", settled=True)
    return Table(done.data, readings)
