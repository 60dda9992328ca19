"""The rows for the times to come: for each unit, each combination of --at, and each step."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from regcli import limits
from regcli.analysis.feeding import fed_column
from regcli.analysis.settings import Setting, column_of, held, holding_note, settled
from regcli.data.chunk import Chunk, Column, Factor, concatenate, picked
from regcli.data.factors import Levels, as_factor, crossed
from regcli.design.lags import inputs_of
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import Name
from regcli.model.fit import FitWithRows
from regcli.model.model_set import Model
from regcli.model.rows import ModelRows
from regcli.model.time.lagging import describe_step, lagged, table_in_order
from regcli.model.time.order import PLACE, TOLERANCE
from regcli.model.time.step import Step
from regcli.model.time.table import TIME
from regcli.notes import Notes, counted
from regcli.numeric.arrays import Floats, Integers


@dataclass(frozen=True)
class Outlook:
    """What the user has said about the times to come."""

    ahead: int
    at: Mapping[str, Sequence[Setting]]
    new: Chunk | None
    by: Sequence[str]

    def for_group(self, group: Chunk) -> Outlook:
        """With the rows of --new for the group that this one row is of."""
        if self.new is None:
            return self
        is_own = np.ones(len(self.new), bool)
        for name in self.by:
            if name in self.new.columns:
                label, given = unit_labels([group.columns[name]], 1), as_factor(self.new.columns[name])
                is_own &= given.recode({label.levels[label.codes[0]]: 0}) == 0
        columns = {name: column for name, column in self.new.columns.items() if name not in self.by}
        return replace(self, new=Chunk(columns, self.new.rows).where(is_own))


def unit_labels(columns: Sequence[Column], rows: int) -> Factor:
    if not columns:
        return Factor(np.zeros(rows, np.int32), [""])
    return crossed([as_factor(column) for column in columns], "\0", False)


def _run_ends(panel: Sequence[str], chunk: Chunk) -> Integers:
    codes = unit_labels([chunk.columns[name] for name in panel], len(chunk)).codes
    return np.flatnonzero(np.append(codes[1:] != codes[:-1], True))


def _tails(panel: Sequence[str], reach: int, chunk: Chunk) -> Chunk:
    """Each unit's last rows, as far back as the lags reach."""
    lasts, places = _run_ends(panel, chunk), chunk.numbers(PLACE)
    is_near = places >= np.repeat(places[lasts], np.diff(lasts, prepend=-1)) - reach - TOLERANCE
    return chunk.where(is_near) if reach else chunk.take(lasts)


def _units_used(panel: Sequence[str], rows: ModelRows) -> set[str]:
    return set(Levels.of(unit_labels([rows.key(name) for name in panel], len(rows))).counts)


class _Endings(NamedTuple):
    """How the data of each unit ends, in the order of the units' levels."""

    rows: Chunk
    firsts: Integers
    lasts: Integers
    step: Step
    reach: int


def _endings(fitted: FitWithRows) -> _Endings:
    spec = fitted.fit.spec
    ordered = table_in_order(spec, fitted.frame.table)
    reach = max((each.steps for each in spec.lagged_inputs), default=0)
    tails = partial(_tails, spec.panel, reach)
    rows = tails(ordered.data.collect(tails))
    lasts = _run_ends(spec.panel, rows)
    firsts = np.append(0, lasts[:-1] + 1)
    units = unit_labels([rows.columns[name] for name in spec.panel], len(rows))[lasts]
    used, ranks = fitted.frame.data.fold(partial(_units_used, spec.panel), operator.or_), units.sort_keys()
    kept = [number for number, code in enumerate(units.codes) if units.levels[code] in used]
    kept.sort(key=lambda number: ranks[units.codes[number]])
    return _Endings(rows, firsts[kept], lasts[kept], ordered.step, reach)


def _with_lags(model: Model, endings: _Endings, future: Chunk, units: Integers, ahead: int) -> Chunk:
    """Each path goes after a copy of its unit's last rows, from which its lags are then taken as any are."""
    inputs = [each for each in model.fit.spec.lagged_inputs if each.column in future.columns]
    stride, past_places = 2 * endings.reach + ahead + 2, endings.rows.numbers(PLACE)
    sizes = (endings.lasts - endings.firsts + 1)[units]
    paths = np.repeat(np.arange(len(units)), sizes)
    rows = endings.lasts[units][paths] - (np.cumsum(sizes)[paths] - 1 - np.arange(len(paths)))
    past = endings.rows.take(rows)
    places = paths * stride + past_places[rows] - past_places[endings.lasts[units][paths]]
    future_places = (np.arange(len(units))[:, None] * stride + np.arange(1.0, ahead + 1)).ravel()
    past = Chunk({name: past.columns[name] for name in future.columns} | {PLACE: places}, np.full(len(past), -1))
    both = concatenate([past, future.adding({PLACE: future_places})])
    both = lagged(inputs, [], both.take(np.argsort(both.numbers(PLACE))))
    return both.where(both.positions() >= 0)


def _from_new(new: Chunk, time: str, keys: dict[str, Column], times: Floats, notes: Notes) -> dict[str, Column]:
    """Its other columns, for the rows with these keys and times."""
    shared = [name for name in keys if name in new.columns]

    def labels(columns: Mapping[str, Column], at: Floats) -> list[tuple[str, float]]:
        units = unit_labels([columns[name] for name in shared], len(at))
        return list(zip(units.lookup(units.levels, "").tolist(), np.round(at, 7).tolist(), strict=True))

    given = labels(new.columns, new.numbers(time))
    rows = {label: row for row, label in enumerate(given)}
    if len(rows) < len(given):
        raise UsageError("--new has two rows for one time and unit", "Give each once, with the columns of --panel.")
    if not rows:
        raise DataError("--new has no rows for these times")
    found = np.array([rows.get(label, -1) for label in labels(keys, times)], np.intp)
    if unused := len(new) - len(set(found.tolist()) - {-1}):
        notes.note(f"{counted(unused, 'row')} of --new are for other times or units, and are not used")
    return {name: picked(column, found) for name, column in new.columns.items() if name != time and name not in keys}


class FutureRows(NamedTuple):
    rows: Chunk
    """With TIME, and all that the model reads. The steps of one path follow those of another."""
    shown: list[str]
    """The columns that the user gave, or that were held."""


def future_rows(fitted: FitWithRows, model: Model, outlook: Outlook, notes: Notes) -> FutureRows:
    spec, readings, ahead, endings = model.fit.spec, fitted.frame.table.readings, outlook.ahead, _endings(fitted)
    assert spec.time
    shape = (len(endings.lasts), *map(len, outlook.at.values()), ahead)
    if (count := math.prod(shape)) > limits.GRID_ROWS:
        raise UsageError(f"the forecast would have {count:,} rows; the limit is {limits.GRID_ROWS:,}")
    units, *choices, steps = np.indices(shape).reshape(len(shape), count)
    last = endings.rows.take(endings.lasts)
    times = np.array([endings.step.after(time, ahead) for time in last.numbers(TIME).tolist()])[units, steps]
    notes.note(describe_step(spec.time, endings.step))
    if endings.step.kind == "previous":
        notes.note(
            f"the times ahead are {'weekdays' if endings.step.skips_weekends else f'{endings.step.length} apart'}"
        )

    outlook = outlook.for_group(last.take(slice(1)))
    keys = {name: picked(last.columns[name], units) for name in (*spec.panel, *outlook.by)}
    known: dict[str, Column] = {spec.time.name: times} if isinstance(spec.time, Name) else {}
    if fixed := outlook.at.keys() & {*keys, *known}:
        raise UsageError(f"--ahead sets {min(fixed)} itself, so --at cannot", "--subset chooses among the units.")
    given = _from_new(outlook.new, spec.time.names[0], keys, times, notes) if outlook.new is not None else {}
    for (name, settings), choice in zip(outlook.at.items(), choices, strict=True):
        values = [settled(setting, model, name, readings[name]) for setting in settings]
        given[name] = picked(column_of(values, readings[name]), choice)

    fed, nodes = fed_column(model.fit), [*spec.formula.predictors.values(), *spec.formula.main.offsets]
    read = [each for node in (*nodes, *([spec.formula.response] if fed else [])) for each in inputs_of(node)]
    unset = [each for each in read if each.column in readings and each.column not in {*keys, *known, *given}]
    if fed in given:
        raise UsageError(f"{fed} is what the forecast is for, so it cannot be given")
    holding = dict.fromkeys(each.column for each in unset if each.steps < ahead and each.column != fed)
    for name in holding:
        given[name] = picked(column_of([held(model, name, readings[name])], readings[name]), 0 * steps)
    if holding:
        notes.note(holding_note(holding))
    blank = {each.column: picked(last.columns[each.column], np.full(count, -1)) for each in unset}
    rows = Chunk({**blank, **keys, **known, **given, TIME: times}, np.arange(count))
    return FutureRows(_with_lags(model, endings, rows, units[::ahead], ahead) if endings.reach else rows, list(given))
