"""One pass over a batch, which gathers all that `check` judges."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regcli.analysis.check.units import in_own_units
from regcli.data.chunk import Chunk
from regcli.data.factors import Levels
from regcli.design.scope import Scope
from regcli.engine.dataset import add_each
from regcli.formula.syntax import Node
from regcli.model.history.periods import PeriodSums, distinct_periods, period_numbers
from regcli.model.history.records import Clock, power_sums
from regcli.model.history.repeats import Distinct
from regcli.model.history.scoring import Errors, ScoredRows, Scorer
from regcli.model.model_set import Model
from regcli.numeric.arrays import Floats

WORST_ROWS = 10


class FarValue(NamedTuple):
    widths: float
    """Beyond the history's range, in widths of that range."""
    position: int
    value: float
    low: float
    high: float


@dataclass
class FeedSums:
    counts: Counter[str] = field(default_factory=Counter)
    """Rows in all, scored, lost, invalid, with an unseen level, and outside the fitted range."""
    lost_by_column: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    first_invalid: dict[str, int] = field(default_factory=dict)
    """By expression, a position."""
    far_values: dict[str, FarValue] = field(default_factory=dict)
    periods: PeriodSums = field(default_factory=lambda: PeriodSums([(np.zeros(0), np.zeros((1, 0)))]))
    """The rows of each."""
    newest: float = -math.inf

    def __add__(self, other: FeedSums) -> FeedSums:
        far = {name: max(value, other.far_values.get(name, value)) for name, value in self.far_values.items()}
        return FeedSums(
            self.counts + other.counts,
            self.lost_by_column + other.lost_by_column,
            self.unseen + other.unseen,
            other.first_invalid | self.first_invalid,
            other.far_values | far,
            self.periods + other.periods,
            max(self.newest, other.newest),
        )


@dataclass
class InputSums:
    numbers: dict[str, Floats]
    """The power sums of each one's score, and then its plain sum."""
    levels: dict[str, Levels]

    def __add__(self, other: InputSums) -> InputSums:
        return InputSums(
            {name: sums + other.numbers[name] for name, sums in self.numbers.items()},
            {name: Levels() + levels + other.levels[name] for name, levels in self.levels.items()},
        )


class WorstRow(NamedTuple):
    sds: float
    position: int
    observed: float
    fit: float
    """These two are in the response's own units."""


class Totals(NamedTuple):
    """Sums over the rows, which are weighted as far as the deviance."""

    weight: float
    observed: float
    predicted: float
    own_observed: float
    own_predicted: float
    squares: float
    deviance: float
    large: float
    mean_in_sds: float
    fit_variance: float


def _worst_first(row: WorstRow) -> tuple[float, int]:
    return -abs(row.sds), row.position


@dataclass
class ErrorSums:
    rows: int
    scores: dict[str, Floats]
    totals: Totals
    tilt: Floats
    plain_tilt: Floats
    """The sums for a slope on the predictions: of capped scores, and of the errors with their given weights."""
    worst: list[WorstRow]

    def __add__(self, other: ErrorSums) -> ErrorSums:
        return ErrorSums(
            self.rows + other.rows,
            {name: sums + other.scores[name] for name, sums in self.scores.items()},
            Totals(*add_each(self.totals, other.totals)),
            self.tilt + other.tilt,
            self.plain_tilt + other.plain_tilt,
            heapq.nsmallest(WORST_ROWS, self.worst + other.worst, _worst_first),
        )


@dataclass
class BatchSums:
    """Of rows that share a model."""

    feed: FeedSums
    distinct: Distinct
    inputs: InputSums
    errors: ErrorSums | None
    fit_error: Floats
    """Its squared length is the variance that the coefficients' error gives to the sum of the errors."""

    def __add__(self, other: BatchSums) -> BatchSums:
        return BatchSums(
            self.feed + other.feed,
            self.distinct + other.distinct,
            self.inputs + other.inputs,
            self.errors + other.errors if self.errors and other.errors else self.errors or other.errors,
            self.fit_error + other.fit_error,
        )


class Timing(NamedTuple):
    clock: Clock
    time: Node
    scope: Scope


@dataclass(frozen=True)
class Summariser:
    model: Model
    scorer: Scorer
    timing: Timing | None
    columns: Sequence[str]
    """Those in which a repeated row equals another."""
    own_column: str | None

    def times(self, chunk: Chunk) -> Floats:
        return self.timing.scope.numbers(self.timing.time, chunk) if self.timing else np.full(len(chunk), np.nan)

    def outcomes(self, scored: ScoredRows, errors: Errors) -> tuple[Floats, Floats]:
        """And their predictions, in the response's own units."""
        if self.own_column is None:
            return errors.rows.response, errors.mean
        rows = scored.chunk if len(errors.places) == len(scored.chunk) else scored.chunk.take(errors.places)
        return rows.numbers(self.own_column), in_own_units(self.model, self.own_column, errors.mean, rows)

    def __call__(self, chunk: Chunk) -> BatchSums:
        return self.sums(self.scorer(chunk))

    def sums(self, scored: ScoredRows) -> BatchSums:
        chunk, inputs, baseline, errors = scored.chunk, scored.inputs(), self.model.baseline, scored.errors
        numbers = {}
        for name, span in baseline.ranges.items():
            values = inputs.numbers(name)
            total = values.sum()
            numbers[name] = np.append(
                power_sums(span.score(values)), total if math.isfinite(total) else values[np.isfinite(values)].sum()
            )
        return BatchSums(
            self._feed(scored),
            Distinct.of(chunk, self.columns),
            InputSums(numbers, {name: Levels.of(inputs.factor(name)) for name in baseline.level_counts}),
            self._error_sums(scored, errors) if errors and len(errors.places) else None,
            self._fit_error(errors) if errors else np.zeros(1),
        )

    def _feed(self, scored: ScoredRows) -> FeedSums:
        chunk, new, sums = scored.chunk, scored.new, FeedSums()
        is_outside, is_invalid = np.zeros(len(chunk), bool), np.zeros(len(chunk), bool)
        for name, span in self.model.baseline.ranges.items():
            values = chunk.numbers(name)
            beyond = np.flatnonzero(span.excludes(values))
            is_outside[beyond] = True
            if len(beyond) and span.min < span.max and name not in self.model.fit.evaluator.advancing_inputs:
                distances = np.maximum(span.min - values[beyond], values[beyond] - span.max) / (span.max - span.min)
                row = beyond[distances.argmax()]
                position = int(chunk.rows[row])
                sums.far_values[name] = FarValue(float(distances.max()), position, values[row], span.min, span.max)
        for text, rows in scored.invalid.items():
            is_invalid |= rows
            if rows.any():
                sums.first_invalid[text] = int(chunk.rows[rows.argmax()])
        for label, levels in new.unseen.items():
            sums.unseen.update({f"{label} = {level}": count for level, count in Levels.of(levels).counts.items()})
        sums.lost_by_column.update(
            {name: int((rows & scored.is_lost).sum()) for name, rows in new.gaps.missing.items()}
        )
        masks = {"lost": scored.is_lost, "invalid": is_invalid, "unseen": new.has_unseen(), "outside": is_outside}
        sums.counts.update({name: int(np.count_nonzero(rows)) for name, rows in masks.items()})
        sums.counts.update(rows=len(chunk), scored=len(scored.usable))
        if self.timing:
            times = self.times(chunk)
            periods, places = distinct_periods(period_numbers(self.timing.clock, times))
            counts = np.bincount(places, minlength=len(periods) + 1)[:-1]
            sums.periods = PeriodSums([(periods, np.array([counts], float))])
            sums.newest = float(np.fmax.reduce(times, initial=-math.inf))
        return sums

    def _fit_error(self, errors: Errors) -> Floats:
        fit, widening = self.model.fit, math.sqrt(self.scorer.overdispersion)
        if fit.effects:
            # What all rows share is the error of the effects' mean.
            return np.sqrt([fit.dispersion / fit.effects.weights[0].sum()]) * errors.scale.sum() * widening
        return errors.shifted.sums(errors.scale) @ fit.covariance.root * widening

    def _error_sums(self, scored: ScoredRows, errors: Errors) -> ErrorSums:
        y, mu, weights = errors.rows.response, errors.mean, errors.rows.weights_or_ones
        observed, predicted = self.outcomes(scored, errors)
        family, sizes = self.model.fit.family, np.abs(errors.standardised)
        totals = (
            *(weights.sum(), weights @ y, weights @ mu, weights @ observed, weights @ predicted),
            *(weights @ (y - mu) ** 2, weights @ family.unit_deviance(y, mu), np.count_nonzero(errors.is_large)),
            *(np.abs(mu) @ errors.unit, errors.fit_variance.sum()),
        )
        weighted = weights * errors.centred
        cut = np.partition(sizes, -WORST_ROWS)[-WORST_ROWS] if len(sizes) > WORST_ROWS else 0
        candidates = np.flatnonzero(sizes >= cut)
        chosen = candidates[np.argsort(-sizes[candidates], kind="stable")[:WORST_ROWS]]
        columns = (errors.standardised, errors.rows.positions(), observed, predicted)
        return ErrorSums(
            len(y),
            {name: power_sums(values) for name, values in errors.scores.items()},
            Totals(*map(float, totals)),
            np.array([values.sum() for values in errors.tilt_terms()]),
            np.array(
                [weights.sum(), weighted.sum(), weighted @ errors.centred, weights @ (y - mu), weighted @ (y - mu)]
            ),
            list(map(WorstRow, *(column[chosen].tolist() for column in columns))),
        )
