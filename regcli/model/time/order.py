"""Rows in order of unit and time, each with its place on one axis that counts steps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Generic

import numpy as np

from regcli import limits
from regcli.data.chunk import AnyChunk, Chunk, Column, private_name
from regcli.data.factors import KeyValue, distinct_keys
from regcli.engine.dataset import Dataset
from regcli.engine.numbering import Collector
from regcli.engine.ordering import sorted_by
from regcli.errors import TwinError
from regcli.model.time.step import Spacing, Step
from regcli.model.time.table import TIME
from regcli.numeric.arrays import Floats, Integers

PLACE = private_name("place")
"""The row k steps before another in its unit has a place k lower. Units lie further apart than any lag reaches."""
UNIT_GAP = limits.LAG + 2
TOLERANCE = 1e-3
_Unit = tuple[KeyValue, ...]


@dataclass(frozen=True)
class InOrder(Generic[AnyChunk]):
    data: Dataset[AnyChunk]
    step: Step
    times: int
    """The number of distinct ones."""
    twin: int | None
    """The position of a row that has the time and unit of another."""

    def refuse_twins(self, needed_by: str, has_panel: bool) -> None:
        if self.twin is not None:
            place, unit = self.data.origin.locate(self.twin), " and unit" if has_panel else ""
            raise TwinError(
                f"{place}: another row has the same time{unit}, and {needed_by} needs one row for each",
                "Name the columns that tell such rows apart with --panel.",
            )


def _units_in(columns: list[Column]) -> tuple[list[_Unit], Integers]:
    """The units that occur, in the order in which they first do, and each row's among them."""
    values, codes = zip(*map(distinct_keys, columns), strict=True)
    cells = codes[0].astype(np.int64)
    for more, places in zip(values[1:], codes[1:], strict=True):
        cells = np.unique(cells * len(more) + places, return_inverse=True)[1]
    firsts = np.zeros(cells.max() + 1, np.intp)
    firsts[cells[::-1]] = np.arange(len(cells))[::-1]
    order = np.argsort(firsts)
    keys = ([own[code] for code in places[firsts[order]].tolist()] for own, places in zip(values, codes, strict=True))
    return list(zip(*keys, strict=True)), np.argsort(order)[cells]


def _census(units: tuple[str, ...], chunk: Chunk) -> tuple[list[_Unit], Floats]:
    return _units_in([chunk.columns[name] for name in units])[0], np.unique(chunk.numbers(TIME))


def _units_and_times(censuses: Iterator[tuple[list[_Unit], Floats]]) -> tuple[dict[_Unit, int], Floats]:
    """Numbered as they first occur, so that a file that is sorted by unit is in order as it stands."""
    units: dict[_Unit, None] = {}
    times = Collector()
    for found, distinct in censuses:
        units.update(dict.fromkeys(found))
        times.add(distinct)
    return {unit: number for number, unit in enumerate(units)}, times.numbering().values


def _places(step: Step, times: Floats, rows: Floats) -> Floats:
    """`times` are all the distinct ones, or for a regular step at least the first."""
    return times.searchsorted(rows).astype(np.float64) if step.kind == "previous" else step.places(rows, times[0])


def _placed_in_panel(
    units: tuple[str, ...], numbers: dict[_Unit, int], step: Step, times: Floats, chunk: AnyChunk
) -> AnyChunk:
    found, codes = _units_in([chunk.columns[name] for name in units])
    stride = np.ceil(_places(step, times, times[-1:])[0]) + UNIT_GAP
    starts = np.array([numbers[unit] for unit in found]) * stride
    return chunk.adding({PLACE: starts[codes] + _places(step, times, chunk.numbers(TIME))})


def _placed_by_step(step: Step, first: float, chunk: AnyChunk) -> AnyChunk:
    return chunk.adding({PLACE: step.places(chunk.numbers(TIME), first)})


def _ends_and_twin(key: str, chunk: Chunk) -> tuple[float, float, int, int | None]:
    keys, positions = chunk.numbers(key), chunk.positions()
    twins = np.flatnonzero(keys[1:] == keys[:-1])
    twin = int(np.maximum(positions[twins], positions[twins + 1]).min()) if len(twins) else None
    return keys[0], keys[-1], int(positions[0]), twin


def _twin(data: Dataset[AnyChunk], key: str) -> int | None:
    previous = np.nan
    for first, last, position, twin in data.map(partial(_ends_and_twin, key)):
        if first == previous or twin is not None:
            return position if twin is None else twin
        previous = last
    return None


def in_time_order(
    data: Dataset[AnyChunk], units: tuple[str, ...], is_date: bool, step: Step | None = None
) -> InOrder[AnyChunk]:
    """The rows must have TIME and the columns `units`, with none missing. Without a step, the times show it."""
    if units:
        numbers, times = _units_and_times(data.map(partial(_census, units)))
        step = step or Spacing.of(times, is_date).step()
        data = sorted_by(data.derive(partial(_placed_in_panel, units, numbers, step, times)), PLACE)
        return InOrder(data, step, len(times), _twin(data, PLACE))
    data = sorted_by(data, TIME)
    spacing = data.fold(lambda chunk: Spacing.of(chunk.numbers(TIME), is_date))
    step = step or spacing.step()
    if step.kind == "previous":
        data = data.with_places(PLACE)
    else:
        data = data.derive(partial(_placed_by_step, step, spacing.first))
    return InOrder(data, step, spacing.times, _twin(data, TIME if step.kind == "previous" else PLACE))


def in_sequence(data: Dataset[AnyChunk], units: tuple[str, ...]) -> InOrder[AnyChunk]:
    """Each time is one step after the previous one among these rows, whatever the gap."""
    return in_time_order(data, units, False, Step("previous", 1.0))


def rows_back(known: Floats, places: Floats, steps: int) -> Integers:
    """For the last of the `known` places, which are `places`, the index of the one so many steps back, or -1."""
    wanted = places - steps
    # Where no time is absent, it is so many rows back.
    found = np.maximum(np.arange(len(known) - len(places), len(known)) - steps, 0)
    others = np.flatnonzero(np.abs(known[found] - wanted) > TOLERANCE)
    nearest = np.minimum(known.searchsorted(wanted[others] - TOLERANCE), len(known) - 1)
    found[others] = np.where(np.abs(known[nearest] - wanted[others]) <= TOLERANCE, nearest, -1)
    return found
