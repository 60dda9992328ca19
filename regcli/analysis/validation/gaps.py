"""How far each model's mean loss lies above the best one's, and how much of that could be noise.

The noise has two parts. The held-out rows are a sample, so their differences in loss are summed within each set of
rows that may depend on each other, and the spread of those sums is taken. The fits are of a sample too: a term that is
worth nothing still moves the total loss by about a chi-squared number of mean losses. Where two models predict much
alike, that is most of the noise, and the rows' differences do not show it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from regcli.analysis.validation.folds import PLACE, period_of, period_starts
from regcli.analysis.validation.held_out import HeldOut
from regcli.analysis.validation.measures import SQUARED, Losses, Measures
from regcli.analysis.validation.predictions import DEVIANCE, LOG_LOSS
from regcli.data.factors import places_among_distinct
from regcli.model.fit import Fit
from regcli.model.key_groups import KeyGroups
from regcli.model.rows import ModelRows
from regcli.notes import Notes
from regcli.numeric.arrays import EPSILON, Floats, Integers
from regcli.numeric.distributions import chi_squared_p_value, ratio, t_p_value

# Few and long periods allow for long dependence, and the degrees of freedom allow for their being few.
_MOST_PERIODS = 12
_RUNS_SUSPECTED_BELOW, _RUNS_TOLD_BELOW, _RUNS_TOLD_ABOVE = 0.01, 1e-4, 2


class Gap(NamedTuple):
    size: float
    std_error: float
    p_value: float
    """Adjusted for the number of pairs, since the data chose the best."""


class _Sets(NamedTuple):
    """Sets of rows that are taken to be independent of each other."""

    number: int
    of: Callable[[ModelRows], Integers]


class _Spread(NamedTuple):
    """Sums of squares of the sets' totals: of each model's gap, and of the best one's errors."""

    gaps: Floats
    errors: float
    sets: int


def _scores(losses: Losses, best: int, gaps: Floats, rows: ModelRows) -> Floats:
    """Weighted: each model's loss above the best one's, less its mean, and then the best one's errors."""
    each = np.array([losses.of(model, rows)[losses.criterion] for model in range(losses.models)])
    errors = losses.target.balanced(losses.errors(best, rows))
    return np.vstack([each - each[best] - gaps[:, None], errors]) * rows.weights_or_ones


def _squares(scores: Callable[[ModelRows], Floats], rows: ModelRows) -> Floats:
    return np.asarray((scores(rows) ** 2).sum(axis=1))


def _set_totals(scores: Callable[[ModelRows], Floats], sets: _Sets, rows: ModelRows) -> tuple[Integers, Floats]:
    present, places = places_among_distinct(sets.of(rows))
    return present, np.array([np.bincount(places, each) for each in scores(rows)])


def _spread(held: HeldOut, scores: Callable[[ModelRows], Floats], sets: _Sets | None) -> _Spread:
    """Without sets, that of the rows."""
    if sets is None:
        squares = held.data.fold(partial(_squares, scores))
        return _Spread(squares[:-1], squares[-1], held.data.rows)
    totals, has_rows = np.zeros((len(held.candidates) + 1, sets.number)), np.zeros(sets.number, bool)
    for present, sums in held.data.map(partial(_set_totals, scores, sets)):
        totals[:, present] += sums
        has_rows[present] = True
    squares = (totals**2).sum(axis=1)
    return _Spread(squares[:-1], squares[-1], int(has_rows.sum()))


def _declared_sets(held: HeldOut) -> Iterator[_Sets]:
    spec = held.spec
    if spec.time:
        starts = period_starts(held.data, min(math.isqrt(held.data.rows) + 2, _MOST_PERIODS))
        yield _Sets(len(starts), partial(period_of, starts))
    for columns in filter(None, (spec.carried, spec.panel)):
        groups = KeyGroups.of(held.data, columns)
        # A few units are no sample of units, but series whose own future is asked about.
        if columns is spec.carried or len(groups) > _MOST_PERIODS:
            yield _Sets(len(groups), groups.codes)


def _run_of(length: int, rows: ModelRows) -> Integers:
    return rows.numbers(PLACE).astype(np.intp) // length


def _runs(held: HeldOut) -> _Sets:
    """Of neighbours in the data."""
    places = 1 + int(max(held.data.map(lambda rows: float(rows.numbers(PLACE)[-1]))))
    length = math.isqrt(places)
    return _Sets(math.ceil(places / length), partial(_run_of, length))


def _ends_and_steps(rows: ModelRows) -> tuple[float, float, bool, bool]:
    steps = np.diff(rows.response)
    return rows.response[0], rows.response[-1], bool((steps > 0).any()), bool((steps < 0).any())


def _is_sorted_by_outcome(held: HeldOut) -> bool:
    firsts, lasts, rises, falls = np.array(list(held.data.map(_ends_and_steps))).T
    steps = firsts[1:] - lasts[:-1]
    return not (rises.any() or (steps > 0).any()) or not (falls.any() or (steps < 0).any())


def _spreads(held: HeldOut, scores: Callable[[ModelRows], Floats], notes: Notes) -> list[_Spread]:
    """That of the rows, and then that of each kind of set which they may depend within."""
    of_rows = _spread(held, scores, None)
    if declared := [_spread(held, scores, sets) for sets in _declared_sets(held)]:
        return [of_rows, *declared]
    # Rows often depend on their neighbours without the user saying so. Sorting makes them alike too, and does no harm.
    if _is_sorted_by_outcome(held):
        return [of_rows]
    of_runs = _spread(held, scores, _runs(held))
    inflation = ratio(of_runs.errors, of_rows.errors)
    p_value = chi_squared_p_value(inflation * of_runs.sets, of_runs.sets - 1)
    if p_value < _RUNS_TOLD_BELOW and inflation > _RUNS_TOLD_ABOVE:
        notes.warn(
            "neighbouring rows have like errors; if they are a series or in groups, these errors are smaller than "
            "those for new times or groups will be, which --time or --vcov cluster:COL would give"
        )
    return [of_rows, of_runs] if p_value < _RUNS_SUSPECTED_BELOW else [of_rows]


def _estimates(fit: Fit) -> dict[str, int]:
    """The number under each name."""
    columns = {name: 1 for name, known in zip(fit.design.names, fit.is_estimated, strict=True) if known}
    absorbed = fit.effects.absorbed if fit.effects else ()
    return columns | {f"| {levels.effect.label}": len(levels) * levels.width for levels in absorbed}


def _unshared(first: Fit, second: Fit) -> int:
    """The number of estimates that only one of two models has, or one if they differ in another way."""
    return max(sum(count for _, count in _estimates(first).items() ^ _estimates(second).items()), 1)


def gaps_to(best: int, held: HeldOut, measures: Measures, notes: Notes) -> list[Gap]:
    """In the units of the criterion."""
    losses, least = measures.losses, measures.means[best]
    sizes = np.array([means[losses.criterion] - least[losses.criterion] for means in measures.means])
    spreads = _spreads(held, partial(_scores, losses, best, sizes), notes)
    # A log loss has a part that no fit can change.
    unit = least[DEVIANCE] / 2 if losses.criterion == LOG_LOSS else least[losses.criterion]
    if losses.criterion == SQUARED:
        # Perfect fits differ only in their rounding.
        unit = max(unit, EPSILON * measures.variance)
    inflation = max(1.0, *(ratio(spread.errors, spreads[0].errors) for spread in spreads))
    pairs, gaps = math.comb(losses.models, 2), []
    for candidate, size in zip(held.candidates, sizes.tolist(), strict=True):
        terms = _unshared(candidate.whole.fit, held.candidates[best].whole.fit)
        of_fits = 2 * terms * (unit * inflation / held.training_rows) ** 2
        found = []
        for spread in spreads:
            of_rows = ratio(spread.gaps[candidate.index] * spread.sets, spread.sets - 1) / measures.weight**2
            error = math.sqrt(of_rows + of_fits) if spread.sets > 1 else math.nan
            found.append(Gap(size, error, float(np.minimum(pairs * t_p_value(ratio(size, error), spread.sets - 1), 1))))
        gaps.append(max(found, key=lambda gap: (math.isnan(gap.p_value), gap.p_value, gap.std_error)))
    return gaps
