"""Taking down the history, in one pass over the rows of each group as it is fitted."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from regcli.data.chunk import Chunk
from regcli.design.design import rows_per_part
from regcli.design.scope import Scope
from regcli.engine.dataset import add_each, largest
from regcli.engine.load import Table
from regcli.engine.origin import RowNumbers
from regcli.formula.syntax import LINE, Node
from regcli.model.baseline import Baseline
from regcli.model.fit import FitWithRows
from regcli.model.history.periods import PeriodSums, Windows, distinct_periods, period_numbers, rounded, windows
from regcli.model.history.records import (
    BIAS,
    OUTSIDE,
    SIZE,
    TILT,
    Clock,
    ErrorHistory,
    GroupHistory,
    History,
    RowHistory,
    Score,
    Tail,
    Volume,
    power_sums,
)
from regcli.model.history.repeats import Distinct
from regcli.model.history.scoring import ScoredRows, Scorer, tilt, typical_predictor
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.matrix import Covariance

# The rows of a table of period sums. Those of a group's own inputs come after these.
_ROWS, _LOST, _SCORED, _LARGE = range(4)
_SCORES, _TILT_TERMS, _SHARED = {BIAS: 4, SIZE: 5, OUTSIDE: 6}, slice(7, 12), 12
_MOST_PERIODS, _MOST_CELLS, _MOST_WHOLE_TIMES = 1 << 14, 1 << 20, 100_000
_FEWEST_PERIODS = 5
_TAIL_ROWS, _FEWEST_TAIL_ROWS = 100, 3


def _time_extremes(time: Node, scope: Scope, chunk: Chunk) -> Floats:
    """The first time negated, the last, and the largest fraction."""
    times = scope.numbers(time, chunk)
    times = times[np.isfinite(times)]
    return np.array([-times.min(initial=np.inf), times.max(initial=-np.inf), (times - np.floor(times)).max(initial=0)])


def _choose_clock(time: Node | None, table: Table, most_periods: int) -> tuple[Clock, Floats]:
    """With its first and last period."""
    if time is not None and LINE not in time.names:
        scope = Scope(table.dates)
        scope.learn([time], table.data)
        negated, last, fraction = table.data.fold(partial(_time_extremes, time, scope), largest).tolist()
        span, is_date = last + negated, scope.is_date(time)
        if span >= 0:
            is_natural = (
                (not fraction or span >= _FEWEST_PERIODS) if is_date else not fraction and span < _MOST_WHOLE_TIMES
            )
            width = 1.0 if is_natural or not span else span / most_periods
            clock = Clock(time.text, width, is_date, is_natural, has_parts=bool(fraction))
            return clock, period_numbers(clock, np.array([-negated, last]))
    return Clock(None, float(math.ceil(table.data.rows / most_periods))), np.zeros(0)


@dataclass
class _Sums:
    """Of one group, or of all."""

    rows: int
    lost: int
    periods: PeriodSums
    scores: dict[str, Floats]
    largest_errors: Floats
    """In rising order."""

    def __add__(self, other: _Sums) -> _Sums:
        scores = other.scores | {name: sums + other.scores.get(name, 0) for name, sums in self.scores.items()}
        errors = np.sort(np.concatenate([self.largest_errors, other.largest_errors]))[-_TAIL_ROWS:]
        return _Sums(self.rows + other.rows, self.lost + other.lost, self.periods + other.periods, scores, errors)


def _input_rows(baseline: Baseline, inputs: Chunk, places: Integers, count: int) -> list[Floats]:
    """The usable rows; each number's sum in standard deviations; the rows of each level."""
    rows = [np.bincount(places, minlength=count)]
    for name, span in baseline.ranges.items():
        rows.append(np.bincount(places, np.nan_to_num(span.standardised(inputs.numbers(name)), False, 0, 0, 0), count))
    for name, levels in baseline.level_counts.items():
        codes = inputs.factor(name).recode({level: code for code, level in enumerate(levels)}) + 1
        rows += list(np.bincount(codes * count + places, minlength=(len(levels) + 1) * count).reshape(-1, count)[1:])
    return list(np.array(rows, float))


def _period_sums(baseline: Baseline, scored: ScoredRows, inputs: Chunk, numbers: Floats) -> PeriodSums:
    distinct, places = distinct_periods(numbers)
    count = len(distinct) + 1
    shared = np.zeros((_SHARED, count))
    shared[_ROWS], shared[_LOST] = np.bincount(places, minlength=count), np.bincount(places, scored.is_lost, count)
    if errors := scored.errors:
        own = places[errors.places]
        shared[_SCORED], shared[_LARGE] = np.bincount(own, minlength=count), np.bincount(own, errors.is_large, count)
        for name, values in errors.scores.items():
            shared[_SCORES[name]] = np.bincount(own, values, count)
        shared[_TILT_TERMS] = [np.bincount(own, values, count) for values in errors.tilt_terms()]
    table = np.vstack([shared, *_input_rows(baseline, inputs, places[scored.usable], count)])
    return PeriodSums([(distinct, table[:, :-1])])


@dataclass(frozen=True)
class _Summariser:
    scorer: Scorer
    baseline: Baseline
    clock: Clock
    time: Node | RowNumbers
    columns: tuple[Sequence[str], Sequence[str]]
    """Those in which a repeated row equals another: all, and all but the response's."""

    def __call__(self, chunk: Chunk) -> tuple[_Sums, Floats, Distinct, Distinct]:
        """With the power sums of each number's score."""
        scored = self.scorer(chunk)
        chunk, errors, inputs = scored.chunk, scored.errors, scored.inputs()
        if isinstance(self.time, RowNumbers):
            times = self.time.of(chunk.positions()).astype(np.float64)
        else:
            times = self.scorer.scope.numbers(self.time, chunk)
        sums = _Sums(
            len(chunk),
            int(scored.is_lost.sum()),
            _period_sums(self.baseline, scored, inputs, period_numbers(self.clock, times)),
            {name: power_sums(values) for name, values in errors.scores.items()} if errors else {},
            np.sort(np.abs(errors.standardised))[-_TAIL_ROWS:] if errors else np.zeros(0),
        )
        numbers = [power_sums(span.score(inputs.numbers(name))) for name, span in self.baseline.ranges.items()]
        whole, of_inputs = (Distinct.of(chunk, names) for names in self.columns)
        return sums, np.array(numbers), whole, of_inputs


def _row_history(sums: _Sums, table: Floats) -> RowHistory:
    by_length = windows(table[[_ROWS, _LOST]]) if sums.lost else ()
    return RowHistory(sums.rows, sums.lost, table.shape[1], rounded([(lost / rows).max() for rows, lost in by_length]))


def _error_history(scores: Mapping[str, Floats], table: Floats) -> ErrorHistory:
    table = table[:_SHARED, table[_SCORED] > 0]
    if BIAS not in scores or not scores[BIAS][0]:
        return ErrorHistory(table.shape[1], {})
    every, found = Windows.of(table), {name: Score.from_sums(sums) for name, sums in scores.items()}
    rows = every.sums[_SCORED]
    deviates = [
        (every.sums[_SCORES[name]] - each.mean * rows) / (each.sd * np.sqrt(rows)) for name, each in found.items()
    ]
    slope, information = tilt(every.sums[_TILT_TERMS])
    deviates.append(slope * np.sqrt(information) / found[BIAS].sd)
    found[TILT] = Score(found[BIAS].rows, 0.0, found[BIAS].sd, 0.0)
    scored = every.scored(list(found.values()), np.array(deviates))
    return ErrorHistory(every.periods, dict(zip(found, scored, strict=True)))


def _widest(baseline: Baseline, table: Floats) -> dict[str, list[float]]:
    table = table[_SHARED:, table[_SHARED] > 0]
    whole = table[1:].sum(axis=1, keepdims=True) / table[0].sum()
    gaps = np.array([np.abs(each[1:] / each[0] - whole).max(axis=1) for each in windows(table)])
    sizes = dict.fromkeys(baseline.ranges, 1) | {name: len(levels) for name, levels in baseline.level_counts.items()}
    if not len(gaps) or not sizes:
        return {}
    parts = np.split(gaps, np.cumsum(list(sizes.values()))[:-1], axis=1)
    return {name: rounded(part.max(axis=1, initial=0)) for name, part in zip(sizes, parts, strict=True)}


def _volume(clock: Clock, numbers: Floats, rows: Floats) -> Volume | None:
    if not clock.is_natural or len(numbers) < _FEWEST_PERIODS:
        return None
    whole = rows[1:-1] if clock.has_parts else rows
    first, last, gap = float(numbers[0]), float(numbers[-1]), float(np.diff(numbers).max())
    return Volume(len(numbers), first, last, int(whole.min()), int(rows.max()), gap)


def _tail(sums: _Sums, table: Floats) -> Tail | None:
    if len(sums.largest_errors) <= _FEWEST_TAIL_ROWS:
        return None
    beyond = min(max(math.isqrt(int(sums.scores[BIAS][0])), _FEWEST_TAIL_ROWS), len(sums.largest_errors) - 1)
    start, *larger = sums.largest_errors[-beyond - 1 :].tolist()
    index = float(np.log(np.array(larger) / start).mean()) if start else 0.0
    return Tail(larger[-1], start, beyond, index, int(table[_LARGE].sum()), int(table[_LARGE].max(initial=0)))


class Recorder:
    """Gives each group's history as it is fitted, and then that of them all."""

    def __init__(self, table: Table, time: Node | None, by: Sequence[str], response: Node) -> None:
        most_periods = min(_MOST_PERIODS, _MOST_CELLS // (len(table.readings) + _SHARED))
        self._clock, self._ends = _choose_clock(time, table, most_periods)
        self._time = time if time and self._clock.time else table.data.origin.row_numbers()
        columns = [name for name in table.readings if name not in (LINE, *by)]
        self._columns = columns, [name for name in columns if name not in response.names]
        self._all: _Sums | None = None
        self._worst: dict[str, list[float]] = {}
        self._repeats = self._repeated_inputs = self._groups = 0

    def add(self, fitted: FitWithRows, baseline: Baseline) -> GroupHistory:
        # Leverages come from the classical covariance, whichever the fit reports.
        unscaled = fitted.solution.unscaled
        fit = replace(
            fitted.fit, covariance=Covariance(unscaled.shift, unscaled.root * math.sqrt(fitted.fit.dispersion))
        )
        if not self._groups:
            self._origin = typical_predictor(fit)
        conditions, scope = fit.spec.conditions, fit.evaluator.scopes.subset
        scorer = Scorer(fit, baseline.overdispersion, conditions, scope, self._origin, is_own=True)
        summarise = _Summariser(scorer, baseline, self._clock, self._time, self._columns)
        data = fitted.frame.table.data.in_parts_of(rows_per_part(fit.design.dense_width))
        sums, numbers, whole, of_inputs = data.fold(summarise, add_each)
        periods, table = sums.periods.merged()
        errors = _error_history(sums.scores, table)
        shared = replace(sums, periods=PeriodSums([(periods, table[:_SHARED].copy())]))
        self._all = self._all + shared if self._all else shared
        self._repeats += whole.repeats()[1]
        self._repeated_inputs += of_inputs.repeats()[1]
        self._groups += 1
        for name, score in errors.scores.items():
            self._worst[name] = list(map(max, zip_longest(self._worst.get(name, []), score.worst, fillvalue=0.0)))
        inputs = {name: Score.from_sums(each) for name, each in zip(baseline.ranges, numbers, strict=True) if each[0]}
        gaps = np.diff(np.sort(np.concatenate([periods, self._ends]))) if self._clock.is_natural else np.zeros(0)
        return GroupHistory(
            _row_history(sums, table), errors, inputs, _widest(baseline, table), float(gaps.max(initial=0))
        )

    def history(self) -> History:
        sums, has_groups = self._all, self._groups > 1
        assert sums
        periods, table = sums.periods.merged()
        return History(
            counts=_row_history(sums, table),
            clock=self._clock,
            errors=_error_history(sums.scores, table) if has_groups else None,
            worst_of_groups=self._worst if has_groups else {},
            volume=_volume(self._clock, periods, table[_ROWS]),
            repeats=self._repeats,
            repeated_inputs=self._repeated_inputs,
            tail=_tail(sums, table),
        )
