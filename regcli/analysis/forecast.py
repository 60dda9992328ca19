"""Predictions for the next times of each unit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from regcli.analysis.feeding import fed_column, fed_forward
from regcli.analysis.future import Outlook, future_rows
from regcli.analysis.predict import NoteCounts, Predictor, Request
from regcli.analysis.table import ResultTable, free_name
from regcli.data.cells.dates import spell_date
from regcli.data.chunk import Chunk, Column, Factor
from regcli.model.fit import FitWithRows
from regcli.model.model_set import Model
from regcli.model.time.table import TIME
from regcli.notes import Notes


@dataclass
class Forecast:
    rows: Chunk
    """As `future_rows` gives them."""
    predictions: Chunk
    ahead: int
    table: ResultTable


def _cells(column: Column, is_date: bool) -> list[Any]:
    if isinstance(column, Factor):
        return [level or None for level in column.lookup(column.levels, "").tolist()]

    def cell(value: float) -> str | float:
        return spell_date(value) if is_date else int(value) if value.is_integer() and abs(value) < 1e15 else value

    return [cell(value) if math.isfinite(value) else None for value in column.tolist()]


def forecast(fitted: FitWithRows, model: Model, outlook: Outlook, request: Request, notes: Notes) -> Forecast:
    fit, dates = model.fit, fitted.frame.table.dates
    assert fit.spec.time
    rows, shown = future_rows(fitted, model, outlook, notes)
    request, carried, counts = request.for_rows_with(rows.columns, fit.spec, notes), None, NoteCounts()
    if column := fed_column(fit):
        rows, carried = fed_forward(fit, column, rows, outlook.ahead, request)
    predictions = Predictor(model, request, counts)(rows, carried)
    counts.tell(notes)
    cells = {name: _cells(rows.columns[name], name in dates) for name in fit.spec.panel}
    time = fit.spec.time
    cells[getattr(time, "name", time.text)] = _cells(rows.columns[TIME], fit.evaluator.scopes.subset.is_date(time))
    cells |= {name: _cells(rows.columns[name], name in dates) for name in shown}
    for name in request.columns:
        values = predictions[name]
        if (heading := free_name(name, list(cells))) != name:
            notes.note(f"the input has a column {name}, so the new one is {heading}")
        cells[heading] = _cells(values, False) if isinstance(values, Factor) else values.tolist()
    return Forecast(rows, Chunk(predictions, rows.rows), outlook.ahead, ResultTable.of(cells))
