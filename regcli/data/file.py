"""What every kind of input file offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from regcli.data.cells.column_type import Mark
from regcli.data.cells.reading import Reading, Sample
from regcli.data.names import Names
from regcli.notes import Notes
from regcli.numeric.arrays import Integers

EMPTY_ROW, REPEATED_HEADER, COMMENT, TOTAL = "empty row", "repeated header", "comment line", "totals row"
"""The sorts of row that are left out from among the data."""


class Share(NamedTuple):
    """One of several equal parts of a file."""

    number: int = 0
    of: int = 1

    def slice(self, count: int) -> range:
        return range(count * self.number // self.of, count * (self.number + 1) // self.of)


@dataclass
class Batch:
    """Arrow columns from one piece of a file."""

    columns: dict[int, Any]
    rows: int
    was_tidied: bool = False
    left_out: Counter[str] = field(default_factory=Counter)
    tokens: dict[int, Counter[str]] = field(default_factory=dict)
    """By column, the cells that the parser itself read as missing."""
    may_have_totals: bool = False


class Piece(ABC):
    number: int

    @abstractmethod
    def read(self, readings: Mapping[int, Reading]) -> Batch:
        """Some columns, by index, in whatever Arrow type suits their reading."""

    @abstractmethod
    def cells(self, was_tidied: bool) -> list[Any]:
        """All columns as text, with the rows that `read` gave."""

    @abstractmethod
    def line_numbers(self, rows: int) -> Integers:
        """Each row's line in the user's file."""

    def lines(self, delimiter: str, rows: int) -> Any:
        """The rows as they stand in the file, each with its line end, if they can be copied out like that."""
        return None


class File(ABC):
    label: str
    header: list[str]
    names: Names
    delimiter = ","
    left_out: Sequence[str] = ()
    inputs = 1
    """How many of the user's files it stands for."""
    is_sequel = False
    """Whether it has the layout of the file before, which need not be the one that it would have alone."""
    shares = 1
    """Into how many parts it is worth splitting the file across a cluster."""
    piece_count: int | None = None
    may_have_totals = False
    totals: Mapping[int, Collection[int]] = MappingProxyType({})
    """By piece, the lines that `settle_totals` found."""

    @abstractmethod
    def sample(self, column: int) -> Sample: ...

    @abstractmethod
    def pieces(self, columns: Sequence[int] | None, share: Share) -> Iterator[Piece]:
        """In order. `columns` are those that will be asked for, and None is all."""

    @abstractmethod
    def line_numbers(self, piece: int, extent: range) -> Integers:
        """The numbers by which users find a piece's rows. `extent` is the piece's place among the file's rows."""

    def label_and_line(self, line: int) -> tuple[str, int]:
        """Where one of those numbers stands among the user's files."""
        return self.label, line

    def place(self, line: int) -> str:
        return f"{self.label}, row {line:,}"

    @property
    def mark(self) -> Mark:
        return Mark()

    @property
    def as_stored(self) -> File:
        """Without the columns that its folders give it."""
        return self

    def settle_totals(self, notes: Notes) -> bool:
        """Find the rows that sum up others, to leave them out. True if there are any."""
        return False

    def find_all_columns(self) -> None:  # noqa: B027
        """For a format in which a column may first appear in any row."""
