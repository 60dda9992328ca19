"""From a row's position back to its place in the user's files."""

from dataclasses import dataclass, field
from typing import NamedTuple

from regcli.data.chunk import first_position, unpack_position
from regcli.data.source import Source
from regcli.numeric.arrays import Integers

_PIECES_REMEMBERED = 8


class PieceRecord(NamedTuple):
    number: int
    """Among all pieces of all files."""
    rows: int
    rows_before: int
    was_tidied: bool


@dataclass
class Origin:
    source: Source
    pieces: dict[int, PieceRecord] = field(default_factory=dict)
    """By the position of their first row."""
    rows: int = 0
    _lines: dict[int, Integers] = field(default_factory=dict)
    """Of the pieces last asked about, since finding them may mean parsing a piece again."""

    def add(self, position: int, rows: int, was_tidied: bool) -> None:
        self.pieces[position] = PieceRecord(len(self.pieces), rows, self.rows, was_tidied)
        self.rows += rows

    def row_number(self, position: int) -> int:
        """As R names rows: the first row of data is 1."""
        file, piece, row = unpack_position(position)
        return self.pieces[first_position(file, piece)].rows_before + row + 1

    def file_and_line(self, position: int) -> tuple[str, int]:
        number, piece, row = unpack_position(position)
        first, file = first_position(number, piece), self.source.files[number]
        if first not in self._lines:
            record = self.pieces[first]
            before = record.rows_before - self.pieces[first_position(number, 0)].rows_before
            if len(self._lines) == _PIECES_REMEMBERED:
                self._lines.clear()
            self._lines[first] = file.line_numbers(piece, range(before, before + record.rows))
        return file.label, int(self._lines[first][row])

    def locate(self, position: int) -> str:
        return self.source.files[unpack_position(position)[0]].place(self.file_and_line(position)[1])
