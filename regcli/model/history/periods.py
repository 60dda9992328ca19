"""Sums for each period, and for windows of neighbouring periods."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from regcli.data import calendar
from regcli.data.factors import distinct_values
from regcli.model.history.records import Clock, Score
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.special import special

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


class Windows(NamedTuple):
    """Those of every length, end to end."""

    periods: int
    sums: Floats
    starts: list[int]

    @classmethod
    def of(cls, sums: Floats) -> Windows:
        by_length = list(windows(sums))
        starts = list(accumulate((each.shape[1] for each in by_length), initial=0))
        return cls(sums.shape[1], np.concatenate([sums[:, :0], *by_length], axis=1), starts)

    def scored(self, scores: Sequence[Score], deviates: Floats) -> list[Score]:
        """For each score, `deviates` has each window's mean in the standard errors of independent rows."""
        starts, lengths = self.starts[:-1], 2 ** np.arange(len(self.starts) - 1)
        if not starts:
            return list(scores)
        is_known = np.isfinite(deviates)
        sizes = np.where(is_known, np.abs(deviates), 0)
        known, squares = (np.add.reduceat(each, starts, axis=1, dtype=float) for each in (is_known, sizes**2))
        # The mean of all rows has been taken off, and some of each window's own with it.
        variances = np.where(known > 0, squares / known / (1 - lengths / self.periods), 1)
        df = [window_df(self.periods, length) for length in lengths.tolist()] * known / np.diff(self.starts)
        are_dependent = (special.chdtrc(df, variances * df) < _DEPENDENCE_ALPHA).any(axis=1, where=df > 0)
        # Long windows are few, so one that happens to vary little does not overrule the shorter ones.
        inflations = np.where(are_dependent[:, None], np.maximum.accumulate(np.maximum(variances, 1), axis=1), 1)
        strays = np.maximum.reduceat(sizes, starts, axis=1) / np.sqrt(inflations)
        return [
            replace(
                score,
                inflation=rounded(inflation) if is_dependent else [],
                worst=rounded(worst) if _UNREMARKABLE < max(worst) < math.inf else [],
            )
            for score, is_dependent, inflation, worst in zip(
                scores, are_dependent.tolist(), inflations.tolist(), strays.tolist(), strict=True
            )
        ]
