"""Rows that stand in a table but are not data: units under the header, totals at the foot."""

import math
import re

from regcli.data import numbers
from regcli.data.cells import Tokens
from regcli.data.names import clean
from regcli.notes import Notes, quoted

_UNIT = re.compile(r"[(\[].*[^\d\s.,$€£].*[)\]]|(?:in )?\D{1,30}(?:[23]|\^-?\d|-1|/\s?100+\D*)?\D*|\D*'?[01],?000s?\D+")
_TOTAL = re.compile(
    r"(?:(?:grand|overall|column) )?(?:totals?|totale|totaal|totalt|sum|summe|suma|somme|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|average|mean|all)(?: \(.*\)| all| général| general)?:?",
    re.IGNORECASE,
)
_FEWEST_ROWS_TO_TRUST_A_SUM = 4


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[clean(row[index]) for row in rows if index < len(row)] for index in range(width)]


def is_units_row(row: list[str], below: list[list[str]], tokens: Tokens) -> bool:
    """Whether the row has words over the columns of numbers, and nothing that passes for data."""
    cells = [clean(cell) for cell in row]
    if any(map(numbers.marks_for, cells)) or len(below) < 2:
        return False
    units, has_other_text = [], False
    for cell, column in zip(cells, _columns(below[:50], len(cells)), strict=True):
        if tokens.among_numbers(cell):
            continue
        filled = [other for other in column if not tokens.among_numbers(other)]
        if cell in column:
            return False
        if filled and all(map(numbers.marks_for, filled)):
            units.append(cell)
        else:
            has_other_text = True
    if not units or not all(map(_UNIT.fullmatch, units)):
        return False
    # One word beside a name could as well be a row with a typing error.
    return len(units) > 1 or units[0][0] in "([" or (not has_other_text and len(cells) > 1)


def _value(cell: str, mark: str) -> float | None:
    """Close enough to compare sums, without the vectorised reader."""
    if mark not in numbers.marks_for(cell) or numbers.is_infinite(cell):
        return None
    digits = re.sub(rf"[^0-9{mark}eE+-]|^\D*[eE]|[eE]\D*$", "", re.sub(r"^[^0-9.,]*", "", cell)).replace(",", ".")
    return -float(digits) if re.match(r"[^0-9]*[-−–(]", cell) else float(digits)


def _adds_up(cell: str, column: list[str], is_whole: bool) -> bool:
    for mark in numbers.marks_for(cell):
        total = _value(cell, mark)
        values = [value for other in column if (value := _value(other, mark))]
        if total and len(values) > 1 and abs(total) > min(map(abs, values)):
            # Of a long file we hold only the first rows, whose sum the total would pass.
            if not is_whole and abs(total) > max(abs(sum(values)) / 2, 5 * max(map(abs, values))):
                return True
            if is_whole and math.isclose(total, sum(values), rel_tol=1e-3):
                return True
    return False


def is_totals_row(row: list[str], above: list[list[str]], is_whole: bool, notes: Notes, label: str) -> bool:
    """Whether the last row sums up those above it. `is_whole` says that we hold all of them."""
    cells = [clean(cell) for cell in row]
    figures = [index for index, cell in enumerate(cells) if numbers.marks_for(cell)]
    name = next((index for index, cell in enumerate(cells) if _TOTAL.fullmatch(cell)), None)
    words = [index for index, cell in enumerate(cells) if cell and index not in figures]
    columns = _columns(above, len(cells))
    sums = (_adds_up(cells[index], columns[index], is_whole) for index in figures)
    if name is None or cells[name] in columns[name]:
        has_gap = "" in cells and any(not cell and all(column) for cell, column in zip(cells, columns, strict=True))
        is_plausible = len(figures) + has_gap > 1 and len(above) >= _FEWEST_ROWS_TO_TRUST_A_SUM
        # Without a name, only exact sums are proof; in a long file, a gap where a name would be.
        return is_plausible and all(cells[i] not in columns[i] for i in words) and (is_whole or has_gap) and all(sums)
    stands_among_numbers = all(numbers.marks_for(cell) for cell in columns[name][:50] if cell)
    if stands_among_numbers or len(cells) > len(figures) + len(words) or not figures or any(sums):
        return True
    notes.warn(f"{label} ends with a row called {quoted(cells[name])} that is not a sum, so it is kept as data")
    return False
