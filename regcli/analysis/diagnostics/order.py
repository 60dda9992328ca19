"""Whether the order of a file's rows can mean anything, and what it may follow."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise

import numpy as np

from regcli.data.cells import dates, numbers
from regcli.data.names import clean
from regcli.data.source import Source
from regcli.model.fit import FitWithRows
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats

_TIME_NAME = re.compile(r"(?i)^t$|(?<![a-z])(time|date|year|yr|quarter|month|week|day|hour|period)")
_FEWEST_CLUSTERS, _FEWEST_ROWS_IN_CLUSTER = 8, 2
_LOPSIDED_SHARE, _LOPSIDED_SDS = 0.6, 3


@dataclass(frozen=True)
class _Steps:
    """For each of some columns, how often a row is above the one before, and how often below."""

    ups: Floats
    downs: Floats
    first: Floats
    last: Floats

    @classmethod
    def of(cls, columns: Floats) -> _Steps:
        steps = np.diff(columns)
        return cls((steps > 0).sum(axis=1), (steps < 0).sum(axis=1), columns[:, 0], columns[:, -1])

    def __add__(self, other: _Steps) -> _Steps:
        ups, downs = other.first > self.last, other.first < self.last
        return _Steps(self.ups + other.ups + ups, self.downs + other.downs + downs, self.first, other.last)


def _steps(names: Sequence[str], rows: ModelRows) -> _Steps:
    return _Steps.of(np.array([rows.response, *map(rows.input_numbers, names)]))


def _named_columns(source: Source) -> list[str]:
    names = source.first.names
    return [
        name
        for index, name in enumerate(names.names)
        if index not in names.unnamed and names.candidates(name) == [index]
    ]


def _first_cells(source: Source, name: str) -> list[str]:
    """Empty for a column that is stored with a type."""
    cells = source.first.sample(source.first.names.index(name))
    return list(map(clean, cells)) if isinstance(cells, list) else []


def time_column(source: Source) -> str | None:
    """A column of times that rise from row to row, as far as the first rows show."""
    for name in _named_columns(source):
        cells = _first_cells(source, name)
        is_named_so = bool(_TIME_NAME.search(name))
        for style in (dates.DAY_FIRST, dates.MONTH_FIRST):
            times = (
                float(cell) if is_named_so and numbers.is_plain(cell, ".") else dates.days(cell, style)
                for cell in cells
            )
            if len(cells) > 2 and all(a is not None and b is not None and a < b for a, b in pairwise(times)):
                return name
    return None


def cluster_column(source: Source, used: Sequence[str], by: Sequence[str]) -> str | None:
    """The column whose values come in the most runs, each value in one run, as far as the first rows show."""
    names = source.first.names
    groups = max(len(set(zip(*(_first_cells(source, n) for n in by), strict=True))), 1)
    taken = {index for name in (*used, *by) for index in names.candidates(name)}
    runs = {}
    for name in _named_columns(source):
        cells = _first_cells(source, name)
        values = [value for value, _ in groupby(cells)]
        are_clusters = _FEWEST_CLUSTERS * groups <= len(values) <= len(cells) / _FEWEST_ROWS_IN_CLUSTER
        is_usable = names.index(name) not in taken and {"", "NA"}.isdisjoint(values)
        if are_clusters and is_usable and len(set(values)) == len(values):
            runs[name] = len(values)
    return max(runs, key=runs.__getitem__, default=None)


def why_order_may_be_idle(fitted: FitWithRows) -> str | None:
    """Rows that were put in order of the response have alike neighbours, however independent they are."""
    frame, response = fitted.frame, fitted.fit.formula.response.text
    readings = frame.table.readings
    names = [n for n in frame.spec.inputs if n in readings and readings[n].kind in ("number", "date")]
    steps, pairs = frame.weighted_data().fold(partial(_steps, names)), frame.observations - 1
    moves = steps.ups + steps.downs
    follows_predictor = ((np.minimum(steps.ups, steps.downs) == 0) & (moves == pairs))[1:].any()
    if follows_predictor or time_column(frame.table.source):
        return None
    if moves[0] < pairs / 2:
        return f"the rows come in runs of one value of {response}"
    lead = abs(steps.ups[0] - steps.downs[0]) / 2
    # In a random order, the number of rises among n steps has variance (n + 2) / 12.
    is_lopsided = lead > max((_LOPSIDED_SHARE - 0.5) * moves[0], _LOPSIDED_SDS * math.sqrt((moves[0] + 2) / 12))
    return f"the rows are largely in order of {response}" if is_lopsided or lead == moves[0] / 2 else None
