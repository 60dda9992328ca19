"""The values of --at and the rows of --new, read as the model's own columns were."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from regcli import limits
from regcli.analysis.settings import MEAN, MEDIAN, Setting
from regcli.cli.session import Session
from regcli.data.cells import dates, numbers
from regcli.data.cells.reading import NUMERIC_KINDS, Reading
from regcli.data.chunk import Factor
from regcli.data.names import Names
from regcli.data.source import Source
from regcli.engine.load import Table
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import Name
from regcli.model.model_set import require_inputs
from regcli.model.spec import TIME_HINT, Spec

if TYPE_CHECKING:
    from regcli.analysis.future import Outlook

_ISO_DATE = r"\d{4}-\d\d-\d\d"


def _range(text: str, reading: Reading) -> Iterator[Setting] | None:
    """From a:b, in steps of one or of a day."""
    ends: list[float | None] = [None]
    if reading.kind == "date" and re.fullmatch(rf"{_ISO_DATE}:{_ISO_DATE}", text):
        ends = [dates.days(end, dates.DAY_FIRST) for end in text.split(":")]
    elif reading.kind == "number" and text.count(":") == 1:
        ends = [float(end) if numbers.is_plain(end, ".") else None for end in text.split(":")]
    first, last = ends[0], ends[-1]
    if first is None or last is None:
        return None
    if not abs(last - first) < limits.GRID_ROWS:
        raise UsageError(f"--at {text} makes more than {limits.GRID_ROWS:,} rows, which is the limit")
    steps = range(math.floor(abs(last - first) + 1e-10) + 1)
    return (Setting.of(first + math.copysign(step, last - first), reading) for step in steps)


def _read_settings(session: Session, name: str, texts: Sequence[str], reading: Reading) -> list[Setting]:
    known: dict[str, list[Setting]] = {}
    for text in texts:
        if reading.kind in NUMERIC_KINDS and text.strip() in (MEAN, MEDIAN):
            known[text] = [Setting(text.strip(), None)]
        elif settings := _range(text.strip(), reading):
            known[text] = list(settings)
        elif reading.kind == "date" and re.match(_ISO_DATE, text):
            day = dates.days(text, dates.DAY_FIRST)
            if day is not None:
                known[text] = [Setting(text, day)]
    if cells := [text for text in dict.fromkeys(texts) if text not in known]:
        # The second column keeps a row whose value is empty from being blank.
        rows = [[name, "row"], *([cell, "1"] for cell in cells)]
        source = Source.of_rows("--at", rows, session.input_options, session.notes)
        try:
            column = session.load_alone(source, {name: reading}).data.collect().columns[name]
        except DataError as error:
            raise UsageError(f"--at: {error.message.partition(': ')[2] or error.message}") from None
        values = column.lookup(column.levels, "") if isinstance(column, Factor) else column
        known |= {cell: [Setting(cell, value)] for cell, value in zip(cells, values.tolist(), strict=True)}
    return [setting for text in texts for setting in known[text]]


def asked_settings(
    session: Session, at: Sequence[tuple[str, str]], readings: Mapping[str, Reading]
) -> dict[str, list[Setting]]:
    names, texts = Names(list(readings), "the model"), dict[str, list[str]]()
    for typed, text in at:
        cells = next(csv.reader([" ".join(text.splitlines())])) or [""]
        texts.setdefault(names.names[names.index(typed)], []).extend(cells)
    return {name: _read_settings(session, name, cells, readings[name]) for name, cells in texts.items()}


def read_outlook(
    session: Session, spec: Spec, table: Table, ahead: int, at: Sequence[tuple[str, str]], new: str | None
) -> Outlook:
    from regcli.analysis.future import Outlook

    if spec.time is None:
        raise UsageError("--ahead needs --time", TIME_HINT)
    session.keep_group_columns()
    weights = spec.weights.names if spec.weights else []
    names = [*spec.formula.predictor_columns, *spec.formula.response.names[1:], *weights, *spec.time.names, *spec.panel]
    readings = {name: table.readings[name] for name in names if name in table.readings}
    settings, rows = asked_settings(session, at, readings), None
    if new is not None:
        if not isinstance(spec.time, Name):
            raise UsageError("--new goes with --ahead only where --time is a column")
        source = session.open(new, list(readings))
        require_inputs([spec.time.name], source)
        readings |= {name: table.readings[name] for name in session.by}
        readings.pop(spec.formula.response.names[0], None)
        given = session.load_alone(source, {name: reading for name, reading in readings.items() if source.has(name)})
        if given.data.rows > limits.GRID_ROWS:
            raise UsageError(f"with --ahead, --new may have at most {limits.GRID_ROWS:,} rows")
        rows = given.data.collect()
    return Outlook(ahead, settings, rows, session.by)
