"""The header: the row of names above the body that fits it. Between them may stand rows of labels or units."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from regcli.data.names import clean
from regcli.data.text.body import Body, extent_of, filled, is_marked
from regcli.data.text.records import SPACES, Record

_RUN, _MOST_DETAILS, _SEARCHED_ROWS, _MOST_LABEL_ROWS = 3, 40, 400, 4
_YEARS = re.compile(r"(?:18|19|20|21)\d\d")
_UNIT = re.compile(r"[(\[].*[)\]]|.{1,6}/.{1,6}|(?i:°\w?|deg\w?|%|[kmcµ][gmlsv]|[km]?(?:hz|pa|wh?)|sec|min|days|hours)")
_NEARLY_FIGURE = re.compile(r"[<>≤≥~]?\s?[-+]?\.?\d")


class Heading(NamedTuple):
    """Places among the file's filled rows."""

    header: int | None
    """None where no row of names fits the body."""
    first_row: int


def names_in(record: Record, body: Body) -> list[str]:
    """A header may be written as a comment, and R leaves out the cell over its row names."""
    cells = record.cells
    if is_marked(record, body.options) and body.dialect.delimiter == SPACES:
        return [name for name in (cells[0].lstrip(body.options.comment or "#"), *cells[1:]) if name]
    return ["", *cells] if len(cells) + 1 == body.extent == body.width and _has_row_names(body) else cells


def _has_row_names(body: Body) -> bool:
    # Unquoted decimal commas also make every row too wide. R, for its part, quotes the names.
    if len(set(body.values_in(0))) < len(body.sample):
        return False
    if all(row.text.lstrip().startswith('"') for row in body.sample):
        return True
    has_split_number = any(all(map(str.isdigit, body.values_in(index))) for index in range(1, body.width))
    return body.width > 2 and not (body.dialect.delimiter == "," and has_split_number)


def has_years(cells: Sequence[str]) -> bool:
    """They are the only figures that a header may have."""
    return any(_YEARS.fullmatch(clean(cell)) for cell in cells)


def _years_as_names(names: Sequence[str], body: Body) -> int:
    """Those that head columns which hold no years."""
    return sum(
        bool(_YEARS.fullmatch(clean(names[index]))) and not all(map(_YEARS.fullmatch, filled(body.values_in(index))))
        for index in body.kinds
        if index < len(names)
    )


def _is_in_line(record: Record, body: Body, first_column: int) -> bool:
    """Whether each word stands over its own column."""
    row = body.sample[-1].text
    names = [match.span() for match in re.finditer(r"[^\s#]\S*", record.text)]
    edges = [-2, *(edge for match in re.finditer(r"\S+", row) for edge in match.span()), len(record.text) + len(row)]
    zones = list(zip(edges[::2], edges[3::2], strict=False))[first_column:]
    return len(zones) == len(names) and all(
        low < end and start < high for (start, end), (low, high) in zip(names, zones, strict=True)
    )


def _could_be_spaced_header(record: Record, names: Sequence[str], body: Body) -> bool:
    """Prose may have as many words as the table has columns, so it takes more to tell."""
    if not record.line or '"' in record.text[:1]:
        return True
    if not all(re.search(r"[\w%#]", name) for name in names if name):
        return False
    is_spaced_out = "  " in record.text.lstrip("# ") and '"' not in body.sample[-1].text
    must_line_up = not names[0] or (is_spaced_out and is_marked(record, body.options))
    return not must_line_up or _is_in_line(record, body, int(not names[0]))


def could_be_header(record: Record, body: Body) -> bool:
    names = names_in(record, body)
    is_full = extent_of(names) >= body.extent > 0 and 2 * (len(filled(names)) + (not names[0])) > body.extent
    if not is_full or extent_of(names) > body.width:
        return False
    if body.dialect.delimiter == SPACES and not _could_be_spaced_header(record, names, body):
        return False
    figures, words = body.votes(names)
    # Tokens such as NA are no names.
    is_named = figures + words > 0 or not any(names[index].strip() for index in body.kinds if index < len(names))
    return is_named and figures == _years_as_names(names, body)


def _is_minor(lower: Sequence[str], upper: Sequence[str]) -> bool:
    """Whether a row says less than the one above it, as units do."""
    cells = filled(lower)
    is_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)
    return is_units or len(set(cells)) < len(set(filled(upper)))


def _topmost(rows: Sequence[Record], at: int, body: Body) -> int | None:
    """Of several rows that could be the header, the others hold labels. None if nothing tells prose from names."""
    while at and could_be_header(rows[at - 1], body):
        upper, lower = rows[at - 1], rows[at]
        above, below = names_in(upper, body), names_in(lower, body)
        is_detail = (
            any(cell.endswith(":") for cell in filled(above))
            or sum(body.kind(cell) not in (None, "text") for cell in above) == 1
        )
        is_comment = is_marked(upper, body.options)
        is_adjacent = upper.line + len(upper.text.splitlines()) == lower.line
        # Prose is not spaced out as names and their units are.
        spaced_out = [body.dialect.delimiter != SPACES or "  " in row.text.strip() for row in (upper, lower)]
        is_same_block = is_adjacent and not is_comment and 2 * len(set(filled(above))) > len(filled(above))
        if is_detail or is_comment != is_marked(lower, body.options):
            break
        if not (is_same_block and all(spaced_out)) and not _is_minor(below, above):
            return None if is_same_block and not any(spaced_out) else at
        at -= 1
    return at


def is_label_row(record: Record, body: Body) -> bool:
    """Whether a row under the header holds no data. One that may is left for the types to refuse."""
    cells = [clean(cell) for cell in record.cells]
    if not any(map(body.kind, cells)):
        is_rule = all(re.fullmatch(r"[-:=–—+|_*]*", cell) for cell in cells)
        return is_rule and (len(cells) > 1 or len(cells[0]) > 1)
    if not body.fits(cells):
        return bool(body.kinds) and len(cells) < body.width and all(body.kind(cell) in (None, "text") for cell in cells)
    words = [cells[index] for index in body.kinds if index < len(cells) and body.kind(cells[index])]
    texts = {index: cell for index, cell in enumerate(cells[: body.width]) if cell and index not in body.kinds}
    others = [row.cells for row in body.sample if row is not record]
    is_familiar = any(cell and cell == clean(other) for row in others for cell, other in zip(cells, row, strict=False))
    if body.votes(cells).figures or is_familiar or len(cells) < 2 or len(body.sample) + len(words) < 3:
        return False
    # In a column where few rows are alike, any word could be data.
    are_names = [2 * len({clean(row[index]) for row in others}) > len(others) for index in texts]
    if not words:
        return bool(body.kinds) and len(texts) > 1 and not any(are_names)
    if all(map(_NEARLY_FIGURE.match, words)):
        return not all(are_names) and all(map(_NEARLY_FIGURE.match, texts.values()))
    # One word beside a name could as well be a row of data that says "pending".
    return len(set(words)) > 1 or bool(_UNIT.fullmatch(words[0])) or not any(are_names)


def after_labels(rows: Sequence[Record], header: int, body: Body) -> int:
    first = header + 1
    while first < len(rows) - 1 and (body.is_comment(rows[first]) or is_label_row(rows[first], body)):
        first += 1
    return first


def _header_among(rows: Sequence[Record], group: range, body: Body) -> int | None:
    """`group` are rows that are not data, just above some that are. A comment counts only if it is the last."""
    passed, is_last = 0, True
    plain = [
        at
        for at in group[-_MOST_LABEL_ROWS:]
        if not is_marked(rows[at], body.options) and could_be_header(rows[at], body)
    ]
    for at in reversed(group):
        record = rows[at]
        if could_be_header(record, body) and ((is_last and not plain) or not is_marked(record, body.options)):
            return _topmost(rows, at, body)
        is_last = is_last and not any(map(body.kind, record.cells))
        if not is_marked(record, body.options) and not body.fits(record.cells):
            passed += 1
            if passed == _MOST_LABEL_ROWS or len(record.cells) > body.width:
                break
    return None


def _runs(rows: Sequence[Record], body: Body) -> list[tuple[range, int]]:
    """Each group of rows that are not data, with the number that follow it and are. It stops once it is sure."""
    runs: list[tuple[range, int]] = []
    start = count = 0
    for at, record in enumerate(rows):
        if body.is_data(record.cells) and not is_marked(record, body.options) and not could_be_header(record, body):
            count += 1
            # With no names above them, pairs may be a long list of details.
            if count >= (_MOST_DETAILS if body.width == 2 and at + 1 == count else _RUN):
                return [*runs, (range(start, at + 1 - count), count)]
        elif count:
            runs.append((range(start, at - count), count))
            start, count = at, 0
    return [*runs, (range(start, len(rows) - count), count)] if count else runs


def find_heading(rows: Sequence[Record], body: Body) -> Heading:
    runs = _runs(rows, body) if body.kinds else []
    if not runs:
        unmarked = [at for at, row in enumerate(rows[:_SEARCHED_ROWS]) if not is_marked(row, body.options)] or [0]
        first = next((at for at in unmarked if could_be_header(rows[at], body)), unmarked[0])
        return Heading(first, after_labels(rows, first, body))
    group, found = runs[0][0], _header_among(rows, runs[0][0], body)
    # The details of an export can look like a short table, above the real one.
    for later, _ in runs[1:]:
        header = _header_among(rows, later, body)
        is_parted = any(rows[at].line > rows[at - 1].line + 1 for at in range(later.start, (header or 0) + 1))
        if header is not None and (found is None or (is_parted and rows[header].cells != rows[found].cells)):
            group, found = later, header
    if found is None and (body.votes(rows[group.stop].cells).words or not len(group)):
        found = group.stop
    elif found is None and not is_marked(rows[0], body.options):
        # The fault is then in the rows, and they will say so.
        is_only = len(group) == 1 and len(rows[0].cells) > 1
        found = 0 if is_only or (len(group) <= _RUN and could_be_header(rows[0], body)) else None
    return Heading(None, group.stop) if found is None else Heading(found, after_labels(rows, found, body))
