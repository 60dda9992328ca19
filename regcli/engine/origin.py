"""From a row's position back to its place in the user's files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from regcli.data.chunk import first_position, unpack_position
from regcli.data.file import File, Share
from regcli.data.source import Source
from regcli.numeric.arrays import Integers

_PIECES_REMEMBERED = 8


class PieceRecord(NamedTuple):
    number: int
    """Among all pieces of all files."""
    rows: int
    rows_before: int
    was_tidied: bool


class RowNumbers(NamedTuple):
    """It holds no file, so it can travel to a cluster."""

    starts: Integers
    rows_before: Integers

    def of(self, positions: Integers) -> Integers:
        """From 0, over all files."""
        pieces = self.starts.searchsorted(positions, "right") - 1
        return (self.rows_before - self.starts)[pieces] + positions


@dataclass
class Origin:
    source: Source
    pieces: dict[int, PieceRecord] = field(default_factory=dict)
    """By the position of their first row."""
    rows: int = 0
    left_out: list[str] = field(default_factory=list)
    """In words, the comments and totals among the rows."""
    _lines: dict[int, Integers] = field(default_factory=dict)
    """Of the pieces last asked about, since finding them may mean parsing a piece again."""

    def add(self, position: int, rows: int, was_tidied: bool) -> None:
        self.pieces[position] = PieceRecord(len(self.pieces), rows, self.rows, was_tidied)
        self.rows += rows

    def row_number(self, position: int) -> int:
        """As R names rows: the first row of data is 1."""
        file, piece, row = unpack_position(position)
        return self.pieces[first_position(file, piece)].rows_before + row + 1

    def row_numbers(self) -> RowNumbers:
        return RowNumbers(np.array(list(self.pieces)), np.array([piece.rows_before for piece in self.pieces.values()]))

    def _line(self, position: int) -> tuple[File, int]:
        number, piece, row = unpack_position(position)
        first, file = first_position(number, piece), self.source.files[number]
        if first not in self._lines:
            record = self.pieces[first]
            before = record.rows_before - self.pieces[first_position(number, 0)].rows_before
            if len(self._lines) == _PIECES_REMEMBERED:
                self._lines.clear()
            self._lines[first] = file.line_numbers(piece, range(before, before + record.rows))
        return file, int(self._lines[first][row])

    def file_and_line(self, position: int) -> tuple[str, int]:
        file, line = self._line(position)
        return file.label_and_line(line)

    def cells(self, positions: Sequence[int]) -> list[dict[str, str]]:
        """By column, all the cells of a few rows as they were written."""
        places, found = [unpack_position(position) for position in positions], {}
        for number in {file for file, _, _ in places}:
            file, wanted = self.source.files[number], {piece for each, piece, _ in places if each == number}
            for piece in islice((piece for piece in file.pieces(None, Share()) if piece.number in wanted), len(wanted)):
                columns = piece.cells(self.pieces[first_position(number, piece.number)].was_tidied)
                for place in (place for place in places if place[:2] == (number, piece.number)):
                    cells = (column[place[2]].as_py() or "" for column in columns)
                    found[place] = dict(zip(file.names.names, cells, strict=True))
        return [found[place] for place in places]

    def locate(self, position: int) -> str:
        file, line = self._line(position)
        return file.place(line)
