"""A table that is too wide for a terminal, which would break its lines in the middle of a number."""

from regcli.render.grid import padded, table_lines, width_of
from regcli.render.tables import MARKUPS, Display

_GAP = 2


def _blocks(widths: list[int], keys: int, room: int) -> list[list[int]]:
    """The columns of each, led by the first `keys` columns."""
    blocks: list[list[int]] = []
    for column in range(keys, len(widths)):
        if not blocks or sum(widths[each] + _GAP for each in blocks[-1]) + widths[column] > room:
            blocks.append(list(range(keys)))
        blocks[-1].append(column)
    return blocks


def folded(table: Display, room: int) -> str:
    """One row is turned into a line for each column. Of several, the columns that do not fit go below."""
    rows = [table.header, *table.rows]
    columns = list(zip(*rows, strict=True))
    widths = [width_of(padded(column)[0]) for column in columns]
    if sum(widths) + _GAP * (len(widths) - 1) <= room or not table.rows:
        return MARKUPS["text"].whole(table)
    if len(table.rows) == 1:
        return "".join(f"{line}\n" for line in table_lines(rows, [True, True]))
    keys = 0
    while keys < len(widths) - 1 and table.is_text[keys] and sum(widths[: keys + 1]) < room / 2:
        keys += 1
    blocks = (
        table_lines([columns[column] for column in block], [table.is_text[column] for column in block])
        for block in _blocks(widths, keys, room)
    )
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"
