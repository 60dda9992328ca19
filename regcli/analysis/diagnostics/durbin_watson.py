"""The Durbin-Watson test, on neighbours in the file or in time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli.analysis.diagnostics.influence import PEARSON, working_weights
from regcli.analysis.diagnostics.residual_tests import FEW_ROWS, Test
from regcli.engine.dataset import Dataset
from regcli.model.fit import FitWithRows
from regcli.model.rows import ModelRows
from regcli.model.time.order import PLACE, UNIT_GAP
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.special import special

_EXACT_BELOW = 100


def _are_neighbours(places: Floats) -> Mask:
    return np.diff(places) < UNIT_GAP


def _places(has_units: bool, rows: ModelRows) -> Floats:
    return rows.numbers(PLACE) if has_units else np.zeros(len(rows))


@dataclass(frozen=True)
class _Differences:
    pairs: int
    squares: float
    """Of the differences between the residuals of neighbours."""
    ends: Floats
    """The first and last residual, and below them their places."""

    @classmethod
    def of(cls, residuals: Floats, places: Floats) -> _Differences:
        steps = np.diff(residuals)[_are_neighbours(places)]
        return cls(len(steps), float(steps @ steps), np.array([residuals[[0, -1]], places[[0, -1]]]))

    def __add__(self, other: _Differences) -> _Differences:
        seam = self.of(*np.column_stack([self.ends[:, 1], other.ends[:, 0]]))
        ends = np.column_stack([self.ends[:, 0], other.ends[:, 1]])
        return _Differences(self.pairs + seam.pairs + other.pairs, self.squares + seam.squares + other.squares, ends)


def _differences(has_units: bool, rows: ModelRows) -> _Differences:
    return _Differences.of(rows.derived(PEARSON), _places(has_units, rows))


def _chance_of_negative(weights: Floats) -> float:
    """That a weighted sum of chi-squares with one degree of freedom is below zero, by Imhof's integral."""
    step = 0.02
    u = np.exp(np.arange(-40, 40, step))[:, None] * weights
    integrand = np.sin(np.arctan(u).sum(axis=1) / 2) * np.exp(-np.log1p(u * u).sum(axis=1) / 4)
    return float(np.clip(0.5 - integrand.sum() * step / np.pi, 0, 1))


def _p_value_given_regressors(fitted: FitWithRows, rows: ModelRows, is_pair: Mask, statistic: float) -> float:
    count, unscaled = len(rows), fitted.solution.unscaled
    basis = unscaled.root.T @ fitted.regressors(rows).to_array(unscaled.shift) * np.sqrt(working_weights(rows))
    if count < _EXACT_BELOW:
        differences = np.diff(np.linalg.svd(basis)[2][len(basis) :]) * is_pair
        return _chance_of_negative(np.linalg.eigvalsh(differences @ differences.T) - statistic)
    steps, df = np.diff(basis) * is_pair, count - len(basis)
    inner, curved = steps @ steps.T, np.diff(np.pad(steps, ((0, 0), (1, 1))))
    pairs, triples = is_pair.sum(), (is_pair[1:] & is_pair[:-1]).sum()
    trace = 2 * pairs - np.trace(inner)
    trace_of_square = 4 * pairs + 2 * triples - 2 * (curved**2).sum() + (inner**2).sum()
    variance = 2 * (trace_of_square - trace**2 / df) / (df * (df + 2))
    return float(special.ndtr((statistic - trace / df) / np.sqrt(variance)))


def durbin_watson(fitted: FitWithRows, data: Dataset[ModelRows], total_squares: float, has_units: bool) -> Test | None:
    """The p-value is for positive autocorrelation, as in lmtest. The effect is the correlation of neighbours."""
    differences = data.fold(partial(_differences, has_units))
    if not differences.pairs:
        return None
    statistic = differences.squares / total_squares
    # A unit's first row has no neighbour before it, so the statistic of a panel is below 2 in any case.
    expected = 2 * (differences.pairs + 1) / data.rows
    if data.rows <= FEW_ROWS:
        rows = data.collect()
        p_value = _p_value_given_regressors(fitted, rows, _are_neighbours(_places(has_units, rows)), statistic)
    else:
        p_value = float(special.ndtr((statistic / expected - 1) * math.sqrt(differences.pairs + 1)))
    return Test(statistic, None, p_value, 1 - statistic / expected)
