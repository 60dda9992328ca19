"""Choosing a text file's separator and header row.

One rule decides: the header is the row that holds most of the names that the command uses.
Where names do not settle it, it is the first row that is as wide as the rows below it.
"""

from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from regcli.data import numbers, records
from regcli.data.cells import kind_of
from regcli.data.dates import DAY_FIRST
from regcli.data.names import clean, loose
from regcli.data.records import SPACES, is_blank

DELIMITERS = (",", ";", "\t", "|", SPACES)
_SEARCHED_ROWS = 120


class _Candidate(NamedTuple):
    score: tuple[int, bool, float, bool, int]
    delimiter: str
    rows_above: int


def extent_of(cells: list[str]) -> int:
    """The number of cells up to the last filled one."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in map(clean, cells) if cell]


def _is_word(cell: str) -> bool:
    return kind_of(cell, DAY_FIRST) == "text"


def _has_numbers(rows: list[list[str]], column: int) -> bool:
    return bool(rows) and all(column < len(row) and numbers.marks_for(clean(row[column])) for row in rows[-3:])


def _is_full(cells: list[str], extent: int) -> bool:
    """Whether a row spans the table. R leaves out the cell over its row names."""
    filled = len(_filled(cells))
    spans = (extent_of(cells) >= extent and 2 * filled + 2 * (not cells[0]) > extent) or filled == len(
        cells
    ) == extent - 1 > 1
    return spans and not cells[0].startswith(("# ", "##", "```"))


def _header_row(rows: list[list[str]], after_gap: set[int], wanted: set[str]) -> int:
    extent = Counter(map(extent_of, rows[len(rows) // 2 :])).most_common(1)[0][0]
    best, held = 0, _names_held(rows[0], wanted)
    for index, cells in enumerate(rows[1:], 1):
        is_settled = _is_full(rows[best], extent)
        if is_settled and held == len(wanted) and (wanted or index > max(after_gap, default=0)):
            break
        count, words = _names_held(cells, wanted), [_is_word(c) or loose(c) in wanted for c in _filled(cells)]
        if count > held:
            # A level that happens to be spelled like a name does not make its row the header.
            is_better = not is_settled or all(words)
        elif count == held and _is_full(cells, extent) and not is_settled:
            is_better = all(words) or (any(words) and len(_filled(rows[best])) == 1)
        else:
            # Export details can be as wide as a narrow table, but an empty line parts them from it.
            follows_details = index in after_gap and not any(_has_numbers([row], 0) for row in rows[:index])
            is_better = count == held and follows_details and all(words) and _has_numbers(rows[index + 1 :], 0)
        if is_better:
            best, held = index, count
    return best


def _names_held(cells: list[str], wanted: set[str]) -> int:
    return len(wanted.intersection(map(loose, _filled(cells)))) if wanted else 0


def _candidate(text: str, delimiter: str, wanted: set[str], search: bool) -> _Candidate:
    rows: list[list[str]] = []
    after_gap = set()
    for record in islice(records.split(text, delimiter, strict=False), _SEARCHED_ROWS):
        if is_blank(record.cells):
            after_gap.add(len(rows))
        else:
            rows.append(record.cells)
    if not rows:
        return _Candidate((-1, False, 0, False, 0), delimiter, 0)
    at = _header_row(rows, after_gap, wanted) if search else 0
    header, below = rows[at], rows[at + 1 :]
    agreement = sum(len(row) - len(header) in (0, 1) for row in below) / len(below) if below else 1.0
    is_table = len(header) > 1 and (delimiter != SPACES or any(_has_numbers(below, n) for n in range(len(header))))
    score = (_names_held(header, wanted), is_table and agreement > 0.5, agreement, delimiter != SPACES, len(header))
    if delimiter == "," and len(header) == 1 and below and all(numbers.marks_for(",".join(row)) for row in below):
        # One column of numbers has no separator, so its commas belong to the numbers.
        return _Candidate(score, "\t" if any(len(row) > 1 for row in below) else ",", at)
    return _Candidate(score, delimiter, at)


def find_header(text: str, delimiter: str | None, wanted: Collection[str], search: bool) -> tuple[str, int]:
    """The separator, and the number of filled rows above the header."""
    names = {loose(name) for name in wanted}
    choices = [delimiter] if delimiter else [choice for choice in DELIMITERS if choice == "," or choice in text]
    best = max((_candidate(text, choice, names, search) for choice in choices), key=lambda found: found.score)
    return delimiter or best.delimiter, best.rows_above
