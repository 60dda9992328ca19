"""Which rows are held out together, and which rows each such fold is predicted from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from regcli.data.chunk import private_name
from regcli.data.factors import distinct_array
from regcli.engine.dataset import Dataset, largest
from regcli.engine.numbering import groupings
from regcli.engine.quantiles import order_statistics
from regcli.engine.views import viewed
from regcli.errors import DataError
from regcli.model.key_groups import KeyGroups
from regcli.model.rows import ModelRows
from regcli.model.time.table import TIME
from regcli.notes import Notes, counted
from regcli.numeric.arrays import Floats, Integers

PLACE, FOLD = private_name("place among the rows"), private_name("fold")
USUAL_FOLDS, USUAL_SEED = 10, 1
# Fits to fewer rows would say little of the fit to all, and would favour the smaller model.
_SHARE_BEFORE_FIRST_FOLD = 1 / 3
_DEALT_AT_ONCE = 1 << 13


@dataclass(frozen=True)
class Splitting:
    """The folds as they were asked for."""

    count: int | None
    one_each: bool
    """Whether each row, group or time is a fold."""
    group: str | None
    """The column whose rows stay together."""
    seed: int


@dataclass(frozen=True)
class Folds:
    """It holds no rows, so it can travel to a cluster."""

    count: int
    of: Callable[[ModelRows], Integers]
    """The fold of rows that have their PLACE."""
    description: str
    is_forward: bool = False
    """Whether a fold is predicted from the folds before it, and not from all the others."""
    are_rows: bool = False

    def training(self, data: Dataset[ModelRows], fold: int) -> Dataset[ModelRows]:
        return viewed(data, partial(_training_rows, self.is_forward, fold))

    def marked(self, data: Dataset[ModelRows]) -> Dataset[ModelRows]:
        return data.derive(partial(_with_folds, self.of))


def _training_rows(is_forward: bool, fold: int, rows: ModelRows) -> ModelRows:
    return rows.where(rows.numbers(FOLD) < fold if is_forward else rows.numbers(FOLD) != fold)


def _with_folds(of: Callable[[ModelRows], Integers], rows: ModelRows) -> ModelRows:
    return rows.adding({FOLD: of(rows)})  # type: ignore[dict-item]


def by_fold(folds: Integers) -> Iterator[tuple[int, Integers]]:
    """Each fold that occurs, with its rows in their order."""
    if not len(folds):
        return
    # Small whole numbers are sorted by counting.
    from_least = folds - folds.min()
    order = np.argsort(from_least.astype(np.min_scalar_type(from_least.max())), kind="stable")
    starts = np.flatnonzero(np.diff(folds[order])) + 1
    for start, stop in pairwise([0, *starts.tolist(), len(folds)]):
        yield int(folds[order[start]]), order[start:stop]


def _dealt(folds: int, seed: int, start: int, stop: int) -> Integers:
    """The folds of these places, when each round of `folds` places is dealt out in a random order."""
    rounds = max(_DEALT_AT_ONCE // folds, 1)
    cards, size = np.tile(np.arange(folds, dtype=np.int32), (rounds, 1)), rounds * folds
    decks = range(start // size, (stop - 1) // size + 1)
    dealt = np.concatenate([np.random.default_rng([seed, deck]).permuted(cards, axis=1).ravel() for deck in decks])
    return dealt[start % size :][: stop - start]


def _dealt_to_rows(folds: int, seed: int, rows: ModelRows) -> Integers:
    start = int(rows.numbers(PLACE)[0])
    return _dealt(folds, seed, start, start + len(rows))


def _own_places(rows: ModelRows) -> Integers:
    return rows.numbers(PLACE).astype(np.int64)


def _of_group(groups: KeyGroups, folds: Integers, rows: ModelRows) -> Integers:
    return folds[groups.codes(rows)]


def period_of(starts: Floats, rows: ModelRows) -> Integers:
    """-1 before the first start."""
    return (starts.searchsorted(rows.time, "right") - 1).astype(np.int32)


def period_starts(data: Dataset[ModelRows], periods: int, skipped: float = 0.0) -> Floats:
    """The first times of periods with about as many rows each, after a share of the rows. Ties make them fewer."""

    def ranks(count: int) -> list[int]:
        first = int(count * skipped)
        return sorted({0, *(first + (count - first) * period // periods for period in range(periods))})

    _, times = order_statistics(data, lambda rows: rows.time, ranks)
    return np.asarray(distinct_array(times)[1 if skipped else 0 :])


def _count(splitting: Splitting, available: int, unit: str, notes: Notes) -> int:
    """The number of folds to make of so many units."""
    if available < 2:
        raise DataError(f"only one {unit} is used, so nothing is left to fit when it is held out")
    if splitting.one_each:
        return available
    if splitting.count and splitting.count > available:
        raise DataError(f"--folds {splitting.count} is more than the {available:,} there can be, one for each {unit}")
    if not splitting.count and available < USUAL_FOLDS:
        notes.note(f"there are {available} folds, one for each {unit}")
    return splitting.count or min(USUAL_FOLDS, available)


def _of_rows(splitting: Splitting, rows: int, notes: Notes) -> Folds:
    count = _count(splitting, rows, "row", notes)
    if count == rows:
        return Folds(count, _own_places, "each row left out in turn", are_rows=True)
    return Folds(count, partial(_dealt_to_rows, count, splitting.seed), f"{count:,} random folds")


def _group_sizes(groups: KeyGroups, rows: ModelRows) -> Integers:
    return np.bincount(groups.codes(rows), minlength=len(groups))


def _of_groups(splitting: Splitting, column: str, data: Dataset[ModelRows], notes: Notes) -> Folds:
    groups = KeyGroups.of(data, [column])
    count = _count(splitting, len(groups), f"value of {column}", notes)
    folds: Integers = np.arange(len(groups), dtype=np.int32)
    description = f"each of {count:,} values of {column} left out in turn"
    if count < len(groups):
        # Each round deals groups of like size, so the folds have about as many rows.
        largest_first = np.argsort(-data.fold(partial(_group_sizes, groups)), kind="stable")
        folds[largest_first] = _dealt(count, splitting.seed, 0, len(groups))
        description = f"{count:,} random folds of whole values of {column}"
    return Folds(count, partial(_of_group, groups, folds), description)


def _time_spans(groups: KeyGroups, rows: ModelRows) -> Floats:
    """Each group's first time, negated, and its last."""
    spans, codes = np.full((2, len(groups)), -np.inf), groups.codes(rows)
    np.maximum.at(spans[0], codes, -rows.time)
    np.maximum.at(spans[1], codes, rows.time)
    return spans


def _group_starts(column: str, data: Dataset[ModelRows]) -> Floats:
    groups = KeyGroups.of(data, [column])
    negated_firsts, lasts = data.fold(partial(_time_spans, groups), largest)
    order = np.argsort(-negated_firsts)
    firsts: Floats = -negated_firsts[order]
    if (firsts[1:] <= lasts[order][:-1]).any():
        raise DataError(
            f"values of {column} overlap in time, so they cannot be kept whole and be predicted from earlier times",
            f"Leave out --time to hold out values of {column}; or keep it alone, with --panel {column}, to go forward.",
        )
    return firsts


def _forward(splitting: Splitting, time: str, data: Dataset[ModelRows], notes: Notes) -> Folds:
    column = splitting.group
    if splitting.one_each and column:
        starts = _group_starts(column, data)[1:]
    else:
        wanted = min(splitting.count or USUAL_FOLDS, data.rows)
        starts = period_starts(data, wanted, _SHARE_BEFORE_FIRST_FOLD)
        if column:
            firsts = _group_starts(column, data)
            starts = firsts[np.setdiff1d(firsts.searchsorted(starts, "right") - 1, [0])]
        if not splitting.one_each and 0 < len(starts) < (splitting.count or USUAL_FOLDS):
            notes.note(
                f"there can be only {counted(len(starts), 'fold')}, as rows of one {column or time} stay together"
            )
        if splitting.one_each and len(starts):
            times = groupings(data, [[TIME]])[0].keys[0].values
            starts = times[times >= starts[0]]
    if not len(starts):
        raise DataError(f"nearly all the rows used have one value of {column or time}, so none can be predicted")
    description = f"{counted(len(starts), 'fold')}, each predicted from earlier values of {time}"
    return Folds(len(starts), partial(period_of, starts), description, is_forward=True)


def make_folds(splitting: Splitting, time: str | None, data: Dataset[ModelRows], notes: Notes) -> Folds:
    if time:
        return _forward(splitting, time, data, notes)
    if splitting.group:
        return _of_groups(splitting, splitting.group, data, notes)
    return _of_rows(splitting, data.rows, notes)
