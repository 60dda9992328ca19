"""The statistics behind `diagnostics`. Their rows carry the measures of `influence`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from regcli.analysis.diagnostics.influence import PEARSON
from regcli.analysis.diagnostics.shapiro_wilk import statistic_and_p_value
from regcli.engine.dataset import Dataset
from regcli.model.fit import FitWithRows
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import chi_squared_p_value
from regcli.numeric.matrix import Matrix

FEW_ROWS = 5000
"""Up to here the residuals are held in memory, for Shapiro-Wilk and the exact moments of Durbin-Watson."""


class Test(NamedTuple):
    statistic: float
    df: float | None
    p_value: float
    effect: float


@dataclass
class ResidualSums:
    powers: Floats
    """Sums of the residuals to the powers 0 to 4."""

    @classmethod
    def of(cls, values: Floats) -> ResidualSums:
        squares = values * values
        return cls(np.array([len(values), values.sum(), squares.sum(), squares @ values, squares @ squares]))

    def __add__(self, other: ResidualSums) -> ResidualSums:
        return ResidualSums(self.powers + other.powers)

    def shape(self) -> tuple[float, float]:
        """Skewness and excess kurtosis."""
        mean, m2, m3, m4 = self.powers[1:] / self.powers[0]
        variance = m2 - mean**2
        fourth = m4 - 4 * mean * m3 + 6 * mean**2 * m2 - 3 * mean**4
        return float((m3 - 3 * mean * m2 + 2 * mean**3) / variance**1.5), float(fourth / variance**2 - 3)


def _variance_rows(regressors: Callable[[ModelRows], Matrix], variance: float, chunk: ModelRows) -> tuple[Matrix, None]:
    return regressors(chunk).beside(chunk.derived(PEARSON) ** 2 / variance - 1), None


def breusch_pagan(fitted: FitWithRows, data: Dataset[ModelRows], sums: ResidualSums) -> Test | None:
    """Koenker's studentised form. The effect is how much the variance varies, relative to its mean."""
    fit, count = fitted.fit, sums.powers[0]
    rows = partial(_variance_rows, fitted.regressors, sums.powers[2] / count)
    solution = least_squares(data, rows, fit.design.intercept).solve(np.flatnonzero(fit.is_estimated))
    explained, df = float(solution.explained[fit.design.intercept :].sum()), solution.rank - 1
    if df < 1 or explained + solution.rss < 1e-20 * count:
        return None
    statistic = float(count * explained / (explained + solution.rss))
    return Test(statistic, df, chi_squared_p_value(statistic, df), math.sqrt(explained / count))


def shapiro_wilk(few: ModelRows, sums: ResidualSums) -> Test:
    statistic, p_value = statistic_and_p_value(few.derived(PEARSON))
    return Test(statistic, None, p_value, sums.shape()[0])


def jarque_bera(sums: ResidualSums) -> Test:
    skewness, kurtosis = sums.shape()
    statistic = float(sums.powers[0] / 6 * (skewness**2 + kurtosis**2 / 4))
    return Test(statistic, 2, chi_squared_p_value(statistic, 2), skewness)


def variance_inflation(fitted: FitWithRows) -> list[tuple[str, float | None, int]]:
    """Fox and Monette's generalised factor for each term, with its number of columns."""
    fit, design = fitted.fit, fitted.fit.design
    slopes = fit.slopes
    root = fitted.solution.unscaled.root[slopes][:, design.intercept :]
    root = root / np.linalg.norm(root, axis=1, keepdims=True)
    inverse = np.linalg.inv(root).T
    rows: list[tuple[str, float | None, int]] = []
    for label, columns in zip(design.formula.main.labels, design.term_columns, strict=True):
        own = np.isin(slopes, columns)
        logs = (np.linalg.slogdet(part[own] @ part[own].T)[1] for part in (root, inverse))
        rows.append((label, float(np.exp(sum(logs))) if own.any() else None, int(own.sum())))
    return rows
