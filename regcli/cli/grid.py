"""The rows that --at makes."""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import product

from regcli import limits
from regcli.analysis.settings import Setting, column_of, holding_note, in_group
from regcli.cli.asked import asked_settings
from regcli.cli.session import Session
from regcli.data.chunk import Chunk
from regcli.data.source import Source
from regcli.engine.load import Table
from regcli.errors import UsageError
from regcli.model.model_set import Model, ModelSet


def _own_rows(values: Chunk, before: dict[int, int], chunk: Chunk) -> Chunk:
    start = before[int(chunk.rows[0])]
    return Chunk(values.take(slice(start, start + len(chunk))).columns, chunk.rows)


def _group_settings(models: ModelSet) -> dict[tuple[Setting, ...], Model]:
    readings = [models.readings[name] for name in models.by]
    return {tuple(map(Setting.of_label, key, readings)): model for key, model in models.groups.items()}


def grid_rows(session: Session, models: ModelSet, at: Sequence[tuple[str, str]]) -> Table:
    """Every combination of the values, the first varying fastest, and in each group unless one is named."""
    session.keep_group_columns()
    known = models.with_lags()
    readings = {name: known[name] for name in (*models.by, *models.spec.inputs) if name in known}
    asked = asked_settings(session, at, readings | models.weight_columns())
    free = [name for name in models.by if name not in asked]
    if holding := [name for name in readings if name not in asked and name not in free]:
        session.notes.note(holding_note(holding))
    groups = _group_settings(models)
    keys = list(dict.fromkeys(tuple(key[models.by.index(name)] for name in free) for key in groups))
    if (count := len(keys) * math.prod(map(len, asked.values()))) > limits.GRID_ROWS:
        raise UsageError(f"--at makes {count:,} rows; the limit is {limits.GRID_ROWS:,}", "Give the rows with --new.")
    by_values = {tuple(setting.value for setting in key): model for key, model in groups.items()}
    columns: dict[str, list[Setting]] = {name: [] for name in (*free, *asked, *holding)}
    settle = cache(lambda setting, group, name: in_group(setting, by_values.get(group), name, known[name]))
    for key, chosen in product(keys, product(*reversed(asked.values()))):
        row = dict(zip((*free, *asked), (*key, *chosen[::-1]), strict=True))
        group = tuple(row[name].value for name in models.by)
        for name, settings in columns.items():
            setting = row.get(name)
            settings.append(setting if setting and setting.value is not None else settle(setting, group, name))
    cells = [list(columns), *zip(*([each.text for each in settings] for settings in columns.values()), strict=True)]
    table = session.load_alone(Source.of_rows("--at", cells, session.input_options, session.notes), {})
    if table.data.rows != count:
        raise UsageError("--at makes a row with no values")
    values = Chunk({name: column_of(settings, known[name]) for name, settings in columns.items()}, range(count))
    data = table.data.derive(partial(_own_rows, values, table.data.rows_before()))
    return Table(data, {name: known[name] for name in columns})
