"""The body of a table: the long run of rows of one shape and steady types. All else in a file is judged against it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from regcli.data.cells.dates import DAY_FIRST
from regcli.data.cells.reading import ERROR_VALUES, NUMERIC_KINDS, Kind, Tokens, kind_of
from regcli.data.names import clean
from regcli.data.options import InputOptions
from regcli.data.text.records import Dialect, Record, is_blank

_SAMPLED_ROWS, _SAMPLED_CELLS, _FEWEST_SAMPLED = 30, 2000, 3
_FIGURE = re.compile(r"\s*\W{0,3}\d")


def extent_of(cells: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in map(clean, cells) if cell]


def is_marked(record: Record, options: InputOptions) -> bool:
    """Whether it begins as a comment does, and not with #N/A."""
    mark = options.comment_mark
    if not mark or not record.text.lstrip(" ").startswith(mark):
        return False
    return record.cells[0].upper() not in ERROR_VALUES


@lru_cache(maxsize=1 << 12)
def _kind(cell: str, na: tuple[str, ...], date_style: str) -> Kind | None:
    cell = clean(cell)
    if Tokens(na).among_numbers(cell) or Tokens(()).among_numbers(cell):
        return None
    return kind_of(cell, date_style)


class Votes(NamedTuple):
    """Of a row's cells in the columns of numbers or dates: those of the column's kind, and the words."""

    figures: int
    words: int


@dataclass(frozen=True)
class Body:
    dialect: Dialect
    options: InputOptions
    width: int
    extent: int
    """That of a usual row."""
    kinds: dict[int, Kind]
    """Of the columns of numbers or dates."""
    sample: Sequence[Record]
    usual_figures: int

    @classmethod
    def of(cls, rows: Sequence[Record], dialect: Dialect, options: InputOptions, is_whole: bool) -> Body:
        """`rows` are the file's first filled ones. Prose has few figures, so its shapes count for little."""
        unmarked = [row for row in rows if not is_marked(row, options)]
        # Every row may begin with a number sign, as colours and ranks do.
        is_all_marked = is_marked(rows[-1], options) and not any(any(map(_FIGURE.match, row.cells)) for row in unmarked)
        rows = rows if is_all_marked and not options.comment else unmarked or rows
        rows = rows if is_whole else rows[len(rows) // 2 :]
        weights: Counter[int] = Counter()
        for row in rows[:: len(rows) // 200 + 1]:
            weights[len(row.cells)] += 100 * sum(bool(_FIGURE.match(cell)) for cell in row.cells[:20]) + len(row.cells)
        width = weights.most_common(1)[0][0]
        alike = [row for row in rows if len(row.cells) == width]
        # The first is likely to be the header, and any others that have no figures to be labels.
        alike = [row for row in alike[1:] if any(map(_FIGURE.match, row.cells))] or alike[1:] or alike
        count = max(min(_SAMPLED_ROWS, _SAMPLED_CELLS // width), _FEWEST_SAMPLED)
        sample = alike[:: -(len(alike) // count + 1)]
        tokens, kinds = Tokens(options.na), dict[int, Kind]()
        for index in range(width):
            cells = (cell for row in sample if not tokens.among_numbers(cell := clean(row.cells[index])))
            counts = Counter(kind_of(cell, options.date_format or DAY_FIRST) for cell in cells)
            for kind in NUMERIC_KINDS:
                if 2 * counts[kind] > counts.total():
                    kinds[index] = kind
        extent = Counter(extent_of(row.cells) for row in sample).most_common(1)[0][0]
        figures = sorted(sum(bool(row.cells[index].strip()) for index in kinds) for row in sample)
        return cls(dialect, options, width, extent, kinds, sample, figures[len(figures) // 2])

    def fits(self, cells: Sequence[str]) -> bool:
        """Empty cells at the end may come and go."""
        return self.extent <= len(cells) and is_blank(cells[self.width :]) and abs(len(cells) - self.width) <= 1

    def kind(self, cell: str) -> Kind | None:
        """None for a missing value."""
        return _kind(cell, self.options.na, self.options.date_format or DAY_FIRST)

    def votes(self, cells: Sequence[str]) -> Votes:
        found = [(kind, self.kind(cells[index])) for index, kind in self.kinds.items() if index < len(cells)]
        figures = sum(wanted == kind for wanted, kind in found)
        return Votes(figures, sum(kind is not None for _, kind in found) - figures)

    def is_data(self, cells: Sequence[str]) -> bool:
        """Whether a row is like the body's own, and not just no different."""
        if not self.fits(cells):
            return False
        figures, words = self.votes(cells)
        return figures >= max(words, 1) and 2 * (figures + words) >= self.usual_figures

    def is_comment(self, record: Record) -> bool | None:
        """None for a marked row that could be data."""
        if not is_marked(record, self.options):
            return False
        if self.options.comment:
            return True
        if all(is_marked(row, self.options) for row in self.sample):
            return False
        figures, words = self.votes(record.cells)
        return None if self.fits(record.cells) and figures >= max(words, bool(self.kinds)) else True

    def values_in(self, column: int) -> list[str]:
        return [clean(row.cells[column]) for row in self.sample]

    @cached_property
    def kinds_seen(self) -> list[set[Kind | None]]:
        return [set(map(self.kind, self.values_in(column))) for column in range(self.width)]

    @property
    def figure_share(self) -> float:
        """Of the characters."""
        within = sum(len(row.cells[index]) for row in self.sample for index in self.kinds)
        return within / max(sum(len(cell) for row in self.sample for cell in row.cells), 1)
