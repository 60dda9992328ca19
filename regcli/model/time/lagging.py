"""A table with the earlier values that its lags need, each as a column of its own."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regcli.data.chunk import Chunk, concatenate, is_missing, picked
from regcli.design.lags import Input, presence_name
from regcli.design.scope import Scope
from regcli.engine.dataset import Dataset
from regcli.engine.load import Table
from regcli.engine.ordering import with_earlier_rows
from regcli.errors import DataError
from regcli.formula.syntax import Node
from regcli.model.spec import Spec
from regcli.model.time.order import PLACE, TOLERANCE, InOrder, in_time_order, rows_back
from regcli.model.time.step import Step
from regcli.model.time.table import TIME, LaggedTable


def _timed(time: Node, panel: Sequence[str], scope: Scope, chunk: Chunk) -> tuple[Chunk, int]:
    """With the number of rows that have no time or no unit."""
    times = scope.numbers(time, chunk)
    is_lost = np.logical_or.reduce([~np.isfinite(times), *(is_missing(chunk.columns[name]) for name in panel)])
    lost = int(is_lost.sum())
    return chunk.adding({TIME: np.where(is_lost, np.nan, times) if lost else times}), lost


def _split(spec: Spec, table: Table, scope: Scope) -> tuple[Dataset[Chunk], Dataset[Chunk] | None]:
    """The rows that have a time and a unit, and any others."""
    assert spec.time
    data, lost = table.data.transform(partial(_timed, spec.time, spec.panel, scope))
    if not lost:
        return data, None
    timed = data.derive(lambda chunk: chunk.where(~np.isnan(chunk.numbers(TIME))))
    return timed, data.derive(lambda chunk: chunk.where(np.isnan(chunk.numbers(TIME))))


def time_scope(spec: Spec, table: Table) -> Scope:
    assert spec.time
    scope = Scope(table.dates)
    scope.learn([spec.time], table.data)
    return scope


def table_in_order(spec: Spec, table: Table) -> InOrder[Chunk]:
    """The rows that have a time and a unit."""
    assert spec.time
    scope = time_scope(spec, table)
    return in_time_order(_split(spec, table, scope)[0], spec.panel, scope.is_date(spec.time))


def lagged(inputs: Collection[Input], earlier: list[Chunk], chunk: Chunk) -> Chunk:
    names = {PLACE, *(each.column for each in inputs)}
    known = concatenate([Chunk({name: part.columns[name] for name in names}, part.rows) for part in (*earlier, chunk)])
    back = {
        steps: rows_back(known.numbers(PLACE), chunk.numbers(PLACE), steps) for steps in {each.steps for each in inputs}
    }
    columns = {each.name: picked(known.columns[each.column], back[each.steps]) for each in inputs}
    return chunk.adding(
        columns | {presence_name(steps): np.where(rows < 0, np.nan, 0.0) for steps, rows in back.items()}
    )


def _with_no_lags(inputs: Collection[Input], chunk: Chunk) -> Chunk:
    return lagged(inputs, [], chunk.adding({PLACE: np.zeros(len(chunk))})).adding({PLACE: np.full(len(chunk), np.nan)})


def add_lags(spec: Spec, table: Table, scope: Scope, step: Step | None = None) -> LaggedTable:
    """Without a step, the table's times show it."""
    assert spec.time
    inputs = sorted(each for each in spec.lagged_inputs if each.column in table.readings)
    readings = {**table.readings, **{each.name: table.readings[each.column] for each in inputs}}
    timed, others = _split(spec, table, scope)
    parts = list(others.derive(partial(_with_no_lags, inputs)).parts) if others else []
    if not timed.rows:
        if step is None:
            raise DataError(f"no row has a value of --time {spec.time.text}")
        return LaggedTable(table.data.derive(partial(_with_no_lags, inputs)), readings, step)
    ordered = in_time_order(timed, spec.panel, scope.is_date(spec.time), step)
    ordered.refuse_twins("a lag", bool(spec.panel))
    reach = max((each.steps for each in inputs), default=0) + TOLERANCE
    data, _ = with_earlier_rows(ordered.data, PLACE, reach, lambda earlier, chunk: (lagged(inputs, earlier, chunk), 0))
    return LaggedTable(replace(data, parts=[*data.parts, *parts]), readings, ordered.step)


def describe_step(time: Node, step: Step) -> str:
    if step.kind == "previous":
        return f"{time.text} has no regular spacing, so a step is to the previous time in the data"
    return f"a step of {time.text} is {step.length}"
