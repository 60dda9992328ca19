"""Sums for each period, and for windows of neighbouring periods."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from regcli.data import calendar
from regcli.data.factors import distinct_values
from regcli.model.history.records import Clock, Score
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.distributions import chi_squared_p_value

_FEWEST_WINDOWS, _MOST_PIECES = 3, 64
_DEPENDENCE_ALPHA = 0.002
_UNREMARKABLE = 2.8
# Overlapping windows say half as much again as those that just touch.
_GAIN_OF_OVERLAP = 1.5


def period_numbers(clock: Clock, times: Floats) -> Floats:
    return calendar.whole_days(times) if clock.is_natural else np.floor(times / clock.width)


def distinct_periods(numbers: Floats) -> tuple[Floats, Integers]:
    """With each row's place among them. A row that has no period gets the place after the last."""
    is_known = np.isfinite(numbers)
    distinct, places = distinct_values(numbers if is_known.all() else numbers[is_known])
    if len(places) < len(numbers):
        known, places = places, np.full(len(numbers), len(distinct))
        places[is_known] = known
    return np.array(distinct, float), places


@dataclass
class PeriodSums:
    """Pieces, each of some periods and a table with a column for each. A period may be in several."""

    pieces: list[tuple[Floats, Floats]]

    def __add__(self, other: PeriodSums) -> PeriodSums:
        joined = PeriodSums(self.pieces + other.pieces)
        # Merging only when the rest has grown as large keeps the work in proportion.
        is_due = sum(len(numbers) for numbers, _ in joined.pieces) > 2 * len(joined.pieces[0][0])
        return PeriodSums([joined.merged()]) if is_due or len(joined.pieces) > _MOST_PIECES else joined

    def merged(self) -> tuple[Floats, Floats]:
        """The periods in order, and their sums."""
        if len(self.pieces) == 1:
            return self.pieces[0]
        numbers, places = np.unique(np.concatenate([numbers for numbers, _ in self.pieces]), return_inverse=True)
        table = np.concatenate([sums for _, sums in self.pieces], axis=1)
        return numbers, np.array([np.bincount(places, row, len(numbers)) for row in table])


def windows(sums: Floats) -> Iterator[Floats]:
    """For the lengths 1, 2, 4, ... in turn, the sums over every window of so many neighbouring periods."""
    periods, length = sums.shape[1], 1
    while periods >= _FEWEST_WINDOWS * length:
        yield sums
        sums = sums[:, length:] + sums[:, :-length]
        length *= 2


def window_df(periods: float, length: float) -> float:
    """The degrees of freedom of the variance of windows of this length, if periods are independent."""
    return min(_GAIN_OF_OVERLAP * (periods / length - 1), periods - 1)


def rounded(values: list[float] | Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def with_windows(score: Score, deviates: list[Floats], periods: int) -> Score:
    """`deviates` has, by length, each window's mean score in the standard errors of independent rows."""
    variances, worst, is_dependent = [], [], False
    for number, values in enumerate(deviates):
        known, length = values[np.isfinite(values)], 2**number
        # The mean of all rows has been taken off, and some of each window's own with it.
        variance = known @ known / len(known) / (1 - length / periods) if len(known) else 1.0
        df = window_df(periods, length) * len(known) / len(values)
        is_dependent |= chi_squared_p_value(variance * df, df) < _DEPENDENCE_ALPHA
        variances.append(variance)
        worst.append(np.abs(known).max(initial=0))
    # Long windows are few, so one that happens to vary little does not overrule the shorter ones.
    inflation = np.maximum.accumulate(np.maximum(variances, 1)) if is_dependent else np.ones(len(variances))
    strays = np.array(worst) / np.sqrt(inflation)
    return replace(
        score,
        inflation=rounded(inflation) if is_dependent else [],
        worst=rounded(strays) if _UNREMARKABLE < strays.max(initial=0) < math.inf else [],
    )
