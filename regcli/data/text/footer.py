"""Notes below the body."""

import re
from collections import Counter
from collections.abc import Sequence

from regcli.data.text.body import Body, filled
from regcli.data.text.records import Record, is_blank

_PROSE = re.compile(r"[^\w\s\"'+-]|.*[:©]|(?:\S+\s+){5}")


def _is_note(record: Record, body: Body, is_parted: bool) -> bool:
    """`is_parted` says that an empty line, a rule or another note parts it from the data."""
    cells, (figures, words) = filled(record.cells), body.votes(record.cells)
    is_prose = bool(_PROSE.match(cells[0]))
    if body.is_comment(record):
        return True
    if not body.fits(record.cells):
        is_cut_off = not record.text.endswith(("\n", "\r")) and " " not in cells[0]
        return is_parted or words > figures or (not figures and (is_prose or (len(cells) == 1 and not is_cut_off)))
    if figures:
        return is_parted and is_prose
    if len(cells) == 1 and body.width > 1:
        return is_parted or is_prose or words > 0
    return (is_parted and words > 0) or (is_prose and words > 0 and body.width == 1)


def _holds_table(records: Sequence[Record], body: Body) -> bool:
    figures = (record for record in records if sum(body.kind(cell) == "number" for cell in record.cells) > 1)
    return max(Counter(len(record.cells) for record in figures).values(), default=0) > 1


def count_notes(records: Sequence[Record], body: Body) -> int:
    """How many of a file's last records hold no data."""

    def is_row(record: Record) -> bool:
        if body.kinds:
            return body.is_data(record.cells) and not body.is_comment(record)
        return body.fits(record.cells) and len(filled(record.cells)) >= min(body.width, 2)

    last = next((at for at in reversed(range(len(records))) if is_row(records[at])), len(records))
    start, is_parted = last + 1, False
    for at, record in enumerate(records[last + 1 :], last + 1):
        if is_blank(record.cells) or not filled(record.cells) or _is_note(record, body, is_parted):
            is_parted = True
        else:
            start, is_parted = at + 1, False
    unmarked = [record for record in records[start:] if not is_blank(record.cells) and not body.is_comment(record)]
    return 0 if _holds_table(unmarked, body) else max(len(records) - start, 0)
