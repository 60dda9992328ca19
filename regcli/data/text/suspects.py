"""Rows that may be totals, told cheaply. Only then are all the rows added up, in `totals.py`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from regcli.data import arrow
from regcli.data.cells import numbers
from regcli.data.names import clean
from regcli.data.text.layout import Layout, size_of
from regcli.data.text.records import holds, is_blank

_SUM = r"(?:sub|grand|overall)?[- ]?total(?:s|e|t)?|totaal|(?:zwischen|gesamt)?summe|(?:ins)?gesamt(?:ergebnis)?"
NAMED_SUM = rf"(?i)^\s*(?:{_SUM})\b|\b(?:{_SUM}):?\s*$"
"""Anywhere in a table. It serves both Python and Arrow."""
JUST_SUM = re.compile(rf"(?i)(?:{_SUM}|sum|suma|somme)(?: \(.*\)| général| general)?:?")
_MEAN = r"(?:average|avg|mean|mittelwert|durchschnitt|moyenne)\.?:?"
JUST_MEAN = re.compile(f"(?i){_MEAN}")
_CLOSING_NAME = re.compile(rf"(?i)\b(?:{_SUM}|sum|suma|somme|all|overall)\b|{_MEAN}")
_MOST_CLOSING_ROWS, _ROWS_ADDED, _COLUMNS_ADDED, _LEAST_SHARE = 3, 30, 20, 0.9
ROWS_NEEDED = _MOST_CLOSING_ROWS + _ROWS_ADDED
"""Of a layout's tail."""


def is_closing_name(cell: str) -> bool:
    return bool(_CLOSING_NAME.search(cell))


def names_a_total(data: bytes, delimiter: str) -> bool:
    parts = (b"otal", b"OTAL", *((b"umme", b"esamt") if delimiter == ";" else ()))
    if not any(holds(data, part) for part in parts):
        return False
    ends = rf'[{arrow.literal(delimiter)}"\r\n]'
    pattern = rf"(?i)(?:^|{ends})\s*(?:{_SUM})\b|\b(?:{_SUM}):? *{ends}"
    return arrow.has_match(data, pattern)


def _size(cell: str, mark: str) -> float:
    """Near enough to tell whether a figure could be a sum. Zero for what is no number."""
    if numbers.is_plain(cell, mark):
        return abs(float(cell.replace(",", ".")))
    marks = numbers.marks_for(cell)
    if marks and mark not in marks:
        return _size(cell, marks)
    return float("0" + re.sub(f"[^0-9{mark}]", "", cell).replace(",", ".")) if marks else 0.0


def _outweighs(figure: float, others: Iterable[str], mark: str) -> bool:
    """Whether it is greater than each of them, and about their sum or more."""
    total = 0.0
    for other in others:
        value = _size(other, mark)
        total += value
        if not (figure > value and figure > _LEAST_SHARE * total):
            return False
    return total > 0


def _may_be_total(cells: Sequence[str], above: Sequence[Sequence[str]], layout: Layout) -> bool:
    """It has a total's name, or a gap where a name would be, or a figure that the rows beside it fall short of."""

    def column(index: int) -> Iterator[str]:
        return (clean(row[index]) for row in above if index < len(row))

    for index, cell in enumerate(map(clean, cells[: min(layout.body.width, _COLUMNS_ADDED)])):
        is_number = layout.body.kinds.get(index) == "number"
        if is_number and (marks := numbers.marks_for(cell)):
            # The decimal mark is not known yet, so each is tried that the figure and the cells beside it allow.
            is_suspect = any(
                _outweighs(_size(cell, mark), column(index), mark)
                and (marks == mark or numbers.OTHER_MARK[mark] not in map(numbers.marks_for, column(index)))
                for mark in marks
            )
        elif not cell:
            is_suspect = not is_number and all(column(index))
        else:
            is_suspect = is_closing_name(cell) and cell not in column(index)
        if is_suspect:
            return True
    return False


def closing_bytes(layout: Layout) -> int:
    """The length of the last rows, from the first of them that may be a total."""
    places = [at for at, record in enumerate(layout.tail) if not is_blank(record.cells)]
    for number in range(max(len(places) - _MOST_CLOSING_ROWS, 2), len(places)):
        above = [layout.tail[at].cells for at in places[max(number - _ROWS_ADDED, 0) : number]]
        if _may_be_total(layout.tail[places[number]].cells, above, layout):
            return sum(size_of(record.text) for record in layout.tail[places[number] :])
    return 0


def may_begin_with_total(layout: Layout) -> bool:
    rows = layout.sample[: _ROWS_ADDED + 1]
    return len(rows) > 3 and _may_be_total(rows[0], rows[1:], layout)
