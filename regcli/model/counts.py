"""Rows of counts or of 0 and 1: how many observations each stands for, and whether they vary as the family says."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from regcli.engine.dataset import add_each
from regcli.model.fit import FitWithRows, RowFit
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import chi_squared_p_value
from regcli.numeric.families import Family

# Read as frequencies, weights that are exposures would make the counts look far steadier than Poisson's.
_LEAST_DISPERSION_OF_FREQUENCIES = 0.5


def _copies_if_frequencies(rows: ModelRows) -> Floats:
    weights = rows.weights_or_ones
    return np.maximum(weights if rows.trials is None else weights / np.maximum(rows.trials, 1e-300), 1)


@dataclass(frozen=True)
class Counts:
    is_binary: bool
    """Whether every observation is one trial."""
    weights_are_frequencies: bool
    """Whether a row of weight w stands for w observations, as in a table of counts, and not for their mean."""
    observations: float
    pearson: float
    """Pearson's chi-squared."""

    def copies(self, rows: ModelRows) -> Floats | float:
        """The number of observations in each row."""
        return _copies_if_frequencies(rows) if self.weights_are_frequencies else 1.0


class _Sums(NamedTuple):
    copies: float
    pearson: float
    fractions: int
    several_trials: int
    with_trials: int


def _sums(on_rows: Callable[[ModelRows], RowFit], family: Family, rows: ModelRows) -> _Sums:
    rows = rows.with_weight()
    y, mean = rows.response, on_rows(rows).mean
    return _Sums(
        copies=float(_copies_if_frequencies(rows).sum()),
        pearson=float(rows.weights_or_ones @ ((y - mean) ** 2 / family.variance(mean))),
        fractions=int((y != np.round(y)).sum()),
        several_trials=0 if rows.trials is None else int((rows.trials > 1).sum()),
        with_trials=0 if rows.trials is None else len(rows),
    )


def counts_of(fitted: FitWithRows) -> Counts | None:
    """None if the response is continuous."""
    family, rows = fitted.fit.family, fitted.fit.statistics.nobs
    if not family.is_discrete:
        return None
    sums = _Sums(*fitted.frame.data.fold(partial(_sums, fitted.on_rows, family), add_each))
    is_binary = family.is_binomial and not sums.fractions and not sums.several_trials
    if family.is_binomial:
        are_frequencies = is_binary or bool(sums.with_trials)
    else:
        are_frequencies = not sums.fractions and sums.pearson > _LEAST_DISPERSION_OF_FREQUENCIES * sums.copies
    are_frequencies = are_frequencies and sums.copies > rows
    return Counts(is_binary, are_frequencies, sums.copies if are_frequencies else rows, sums.pearson)


class Dispersion(NamedTuple):
    pearson: float
    df: float
    p_value: float

    @property
    def ratio(self) -> float:
        return self.pearson / self.df


def _excess_kurtosis(on_rows: Callable[[ModelRows], RowFit], family: Family, counts: Counts, rows: ModelRows) -> float:
    rows = rows.with_weight()
    copies = counts.copies(rows)
    return float(np.sum(family.excess_kurtosis(on_rows(rows).mean) * copies**2 / rows.weights_or_ones))


def dispersion(fitted: FitWithRows, counts: Counts) -> Dispersion | None:
    """None where overdispersion is allowed for, or cannot show."""
    family, df = fitted.fit.family, counts.observations - fitted.fit.statistics.rank
    if not family.fixed_dispersion or counts.is_binary or df < 1:
        return None
    # With small means Pearson's statistic varies more than chi-squared does, so a wider chi-squared stands in.
    kurtosis = fitted.frame.data.fold(partial(_excess_kurtosis, fitted.on_rows, family, counts))
    widening = max(1 + kurtosis / (2 * counts.observations), 1)
    return Dispersion(counts.pearson, df, chi_squared_p_value(counts.pearson / widening, df / widening))
