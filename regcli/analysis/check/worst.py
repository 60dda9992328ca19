"""The worst rows of a batch, with the cells by which people know them."""

from collections.abc import Collection, Sequence

from regcli.analysis.check.sums import WorstRow
from regcli.analysis.table import ResultTable, free_name
from regcli.data.cells.dates import DAY_FIRST
from regcli.data.cells.reading import kind_of
from regcli.data.names import clean
from regcli.engine.origin import Origin
from regcli.formula.syntax import LINE

_MOST_KEYS = 4
_FIGURES = ("observed", "fit", "error", "sds", "line")


def _keys(rows: Sequence[dict[str, str]], first: Sequence[str], measured: Collection[str]) -> list[str]:
    """Those that are named, then the first column and those of text, which are likely to name a row too."""
    names = list(rows[0])
    others = (
        name
        for name in names
        if name not in measured
        and all(row.get(name) for row in rows)
        and (name == names[0] or all(kind_of(clean(row[name]), DAY_FIRST) in ("text", "date") for row in rows))
    )
    keys = list(dict.fromkeys([*first, *others]))
    return keys[: max(_MOST_KEYS, len(first))]


def worst_table(
    worst: Sequence[WorstRow], origin: Origin, keys: Sequence[str], measured: Collection[str]
) -> ResultTable:
    """`keys` name a row for certain, and the columns `measured` do not."""
    if not worst:
        return ResultTable(_FIGURES, [])
    names = origin.source.first.names

    def as_in_file(wanted: Collection[str]) -> list[str]:
        return [names.names[index] for name in wanted if name != LINE for index in names.candidates(name)[:1]]

    cells = origin.cells([row.position for row in worst])
    shown = _keys(cells, list(dict.fromkeys(as_in_file(keys))), as_in_file(measured))
    has_files = len(origin.source.files) > 1
    rows: list[Sequence[str | float | None]] = []
    for row, own in zip(worst, cells, strict=True):
        file, line = origin.file_and_line(row.position)
        figures = (row.observed, row.fit, row.observed - row.fit, row.sds, line)
        rows.append([*(own.get(name) for name in shown), *figures, *([file] if has_files else [])])
    own_columns = [*_FIGURES, *(["file"] if has_files else [])]
    return ResultTable([*(free_name(name, own_columns) for name in shown), *own_columns], rows)
