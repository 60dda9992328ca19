"""Linear models."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import Dataset
from regcli.formula.syntax import Call, Node, call_of
from regcli.model.estimators.estimator import Ability, Estimator, Refit, Statistics, shared_statistics
from regcli.model.fit import Fit, FitWithRows, RowFit, with_offset
from regcli.model.frame import Frame
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.notes import Notes
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.distributions import f_p_value, normal_log_likelihood, ratio
from regcli.numeric.families import GAUSSIAN, Family
from regcli.numeric.leastsquares import LeastSquares
from regcli.numeric.matrix import Covariance, Linear, Matrix

_ABILITIES = frozenset(Ability) - {Ability.PROFILE}


@dataclass(frozen=True)
class LinearStatistics(Statistics):
    sigma: float
    r_squared: float
    adj_r_squared: float
    statistic: float
    df: float
    p_value: float
    rss: float
    ess: float
    tss: float

    LOSS = "rss"
    HEADLINES: ClassVar = {"r_squared": "R-squared", "sigma": "Residual sd"}

    @property
    def null_loss(self) -> float:
        return self.tss


def _beside_response(design: Design, rows: ModelRows) -> tuple[Matrix, Floats | None]:
    response = rows.response if rows.offset is None else rows.response - rows.offset
    return design.matrix(rows).beside(response), rows.weights


def _problem(design: Design, data: Dataset[ModelRows]) -> LeastSquares:
    return least_squares(data, partial(_beside_response, design), design.intercept)


def _on_rows(design: Design, linear: Linear, rows: ModelRows) -> RowFit:
    matrix = design.matrix(rows)
    mean = with_offset(matrix.times(linear), rows)
    return RowFit(matrix, mean, mean, rows.response - mean, rows.weights_or_ones)


def _squares_at(design: Design, points: Floats, rows: ModelRows) -> Floats:
    matrix = design.matrix(rows)
    errors = (rows.response - with_offset(matrix.dot(point), rows) for point in points)
    return np.array([rows.weights_or_ones @ error**2 for error in errors])


def _best_log_likelihood(frame: Frame, rss: float) -> float:
    return normal_log_likelihood(frame.observations, frame.log_weights, rss, rss / frame.observations)


@dataclass(frozen=True)
class OrdinaryLeastSquares(Estimator):
    name = "lm"
    statistics_type = LinearStatistics

    @property
    def family(self) -> Family:
        return GAUSSIAN

    @property
    def abilities(self) -> frozenset[Ability]:
        return _ABILITIES

    @property
    def description(self) -> str:
        return "linear model"

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        return call_of("lm", formula=formula, data=data, subset=subset, weights=weights)

    def fit(self, frame: Frame, notes: Notes) -> FitWithRows:
        design, count = frame.design, frame.observations
        problem = _problem(design, frame.data)
        solution = problem.solve()
        intercept, rank = int(design.intercept), solution.rank
        df, df_residual = rank - intercept, count - rank
        rss, ess = solution.rss if df_residual else 0.0, float(solution.explained[intercept:].sum())
        variance = rss / df_residual if df_residual else math.nan
        if not df_residual:
            notes.warn("there are as many coefficients as rows, so the fit is exact and has no standard errors")
        elif not rss:
            notes.warn("the fit is essentially perfect, so its standard errors and tests mean nothing")
        statistic = ratio(ess / df, variance) if df else math.nan
        statistics = LinearStatistics(
            **shared_statistics(frame, rank, _best_log_likelihood(frame, rss), rank + 1),
            sigma=math.sqrt(variance),
            r_squared=ratio(ess, ess + rss) if df else 0.0,
            adj_r_squared=1 - ratio(variance * (count - intercept), ess + rss) if df else 0.0,
            statistic=statistic,
            df=df or math.nan,
            p_value=f_p_value(statistic, df, df_residual),
            rss=rss,
            ess=ess,
            tss=ess + rss,
        )
        linear = solution.linear
        covariance = Covariance(solution.unscaled.shift, solution.unscaled.root * math.sqrt(variance))
        fit = Fit(frame.evaluator, design, solution.coefficients, linear, covariance, variance, df_residual, statistics)
        return FitWithRows(fit, frame, design.matrix, partial(_on_rows, design, linear), problem, solution)

    def refit(self, fitted: FitWithRows, data: Dataset[ModelRows] | None, columns: Integers | None) -> Refit:
        problem = fitted.problem if data is None else _problem(fitted.fit.design, data)
        solution = problem.solve(columns)
        return Refit(solution, solution.rss)

    def losses_and_log_liks(self, fitted: FitWithRows, points: Floats) -> Floats:
        squares = fitted.frame.data.fold(partial(_squares_at, fitted.fit.design, points))
        return np.array([(rss, _best_log_likelihood(fitted.frame, rss)) for rss in squares.tolist()])

    def cluster_correction(self, statistics: Statistics) -> float:
        return (statistics.nobs - 1) / statistics.df_residual

    def restated(self, fit: Fit) -> Statistics:
        assert isinstance(fit.statistics, LinearStatistics)
        if not len(fit.slopes):
            return fit.statistics
        statistic = fit.wald_of_zeros(fit.slopes)
        return replace(fit.statistics, statistic=statistic, p_value=f_p_value(statistic, len(fit.slopes), fit.df_test))
