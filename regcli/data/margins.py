"""Rows that stand in a table but are not data: units under the header, totals at the foot."""

import math
import re

from regcli.data import numbers
from regcli.data.cells import Tokens
from regcli.data.names import clean

_UNIT = re.compile(r"[(\[].*[^\d\s.,$€£].*[)\]]|(?:in )?\D{1,30}(?:[23]|\^-?\d|-1|/\s?100+\D*)?\D*|\D*'?[01],?000s?\D+")
_TOTAL = re.compile(
    r"(?:(?:grand|overall|column) )?(?:totals?|totale|totaal|totalt|sum|summe|suma|somme|gesamt(?:summe|ergebnis)?"
    r"|insgesamt|all)(?: \(.*\)| all| général| general)?:?",
    re.IGNORECASE,
)
_MEAN = re.compile(r"(?:average|avg|mean|mittelwert|durchschnitt|moyenne)\.?:?", re.IGNORECASE)
_INNER_TOTAL = re.compile(r"\s*(?:sub[- ]?|grand )?totals?:?\s*", re.IGNORECASE)
_FEWEST_ROWS_TO_TRUST_A_SUM = 4


def _columns(rows: list[list[str]], width: int) -> list[list[str]]:
    return [[clean(row[index]) for row in rows if index < len(row)] for index in range(width)]


def is_units_row(row: list[str], below: list[list[str]], tokens: Tokens) -> bool:
    """Whether the row is all dashes, or has words over the columns of numbers and nothing that passes for data."""
    cells = [clean(cell) for cell in row]
    if any(map(numbers.marks_for, cells)) or len(below) < 2:
        return False
    if any(cells) and all(re.fullmatch(r"[-:=–—]*", cell) for cell in cells) and len(cells) > 1:
        return True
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
    # One word beside a name could as well be a row of data that says "pending".
    return len(set(units)) > 1 or units[0][0] in "([" or (not has_other_text and len(cells) > 1)


def _value(cell: str, mark: str) -> float | None:
    """Close enough to compare sums, without the vectorised reader."""
    if mark not in numbers.marks_for(cell) or numbers.is_infinite(cell):
        return None
    digits = re.sub(rf"[^0-9{mark}eE+-]|^\D*[eE]|[eE]\D*$", "", re.sub(r"^[^0-9.,]*", "", cell)).replace(",", ".")
    return -float(digits) if re.match(r"[^0-9]*[-−–(]", cell) else float(digits)


def _sums_up(cell: str, column: list[str], is_whole: bool, tolerance: float, as_mean: bool) -> bool:
    for mark in numbers.marks_for(cell):
        found = _value(cell, mark)
        values = [value for other in column if (value := _value(other, mark)) is not None]
        if not found or sum(map(bool, values)) < 2:
            continue
        total = sum(values)
        if as_mean:
            # A mean is rounded, and of a long file we hold only the first rows.
            margin = (max(values) - min(values)) / (100 if is_whole else 5)
            is_match = abs(found - total / len(values)) <= margin
        elif is_whole:
            is_match = math.isclose(found, total, rel_tol=tolerance) and cell not in column
        else:
            is_match = abs(found) > max(abs(total) / 2, 5 * max(map(abs, values)))
        if is_match:
            return True
    return False


def is_totals_row(row: list[str], above: list[list[str]], is_whole: bool) -> bool:
    """Whether a closing row sums up those above it. `is_whole` says that we hold all of them."""
    cells = [clean(cell) for cell in row]
    figures = [index for index, cell in enumerate(cells) if numbers.marks_for(cell)]
    words = [index for index, cell in enumerate(cells) if cell and index not in figures]
    name = next((index for index in words if _TOTAL.fullmatch(cells[index]) or _MEAN.fullmatch(cells[index])), None)
    if not figures or any(index < len(other) and other[index] == row[index] for index in words for other in above):
        return False
    columns = _columns(above, len(cells))
    has_gap = any(not cell and all(column) for cell, column in zip(cells, columns, strict=True))
    is_mean = name is not None and bool(_MEAN.fullmatch(cells[name]))
    tolerance = 1e-3 if has_gap or name is not None else 1e-9
    sums = (_sums_up(cells[index], columns[index], is_whole, tolerance, is_mean) for index in figures)
    if name is None:
        # Without a name, every sum must be right; in a long file there must also be a gap where a name would be.
        return (
            len(figures) + has_gap > 1
            and len(above) >= _FEWEST_ROWS_TO_TRUST_A_SUM
            and (is_whole or has_gap)
            and all(sums)
        )
    stands_among_numbers = all(numbers.marks_for(cell) for cell in columns[name][:50] if cell)
    is_plainly_named = cells[name].lower() != "all" and not is_mean
    return stands_among_numbers or (has_gap and is_plainly_named) or any(sums)


def inner_total(rows: list[list[str]]) -> str | None:
    """The name of a row that looks like a total, but has to be taken as data."""
    return next((cell.strip() for row in rows for cell in row[:3] if _INNER_TOTAL.fullmatch(cell)), None)
