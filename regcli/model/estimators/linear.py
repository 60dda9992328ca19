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
from regcli.model.estimators.estimator import Ability, Estimator, Refit, Stack, Statistics, shared_statistics
from regcli.model.fit import Fit, FitWithRows, RowFit, with_offset
from regcli.model.frame import Frame
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.notes import Notes
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.crossproducts import Gram
from regcli.numeric.distributions import f_p_value, normal_log_likelihood, ratio
from regcli.numeric.families import GAUSSIAN, Family
from regcli.numeric.leastsquares import LeastSquares, Solution, solve_quickly
from regcli.numeric.matrix import Covariance, Linear, Matrix

_ABILITIES = frozenset(Ability) - {Ability.PROFILE}
OF_LINEAR_MEANS = frozenset({Ability.SCORES, Ability.ADDITIVE_ERRORS, Ability.MEAN, Ability.BACK_TRANSFORM})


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
    return design.matrix(rows).beside(rows.less_offset), rows.weights


def total_squares(frame: Frame, centred: bool) -> float:
    def beside_ones(rows: ModelRows) -> tuple[Matrix, Floats | None]:
        return Matrix.of(np.array([np.full(len(rows), float(centred)), rows.less_offset])), rows.weights

    return least_squares(frame.data, beside_ones, centred).solve().rss


def linear_problem(design: Design, data: Dataset[ModelRows]) -> LeastSquares:
    return least_squares(data, partial(_beside_response, design), design.intercept)


def linear_rows(design: Design, linear: Linear, rows: ModelRows) -> RowFit:
    matrix = design.matrix(rows)
    mean = with_offset(matrix.times(linear), rows)
    return RowFit(matrix, mean, mean, rows.response - mean, rows.weights_or_ones)


def _squares_at(design: Design, points: Floats, rows: ModelRows) -> Floats:
    matrix = design.matrix(rows)
    errors = (rows.response - with_offset(matrix.dot(point), rows) for point in points)
    return np.array([rows.weights_or_ones @ error**2 for error in errors])


def _best_log_likelihood(frame: Frame, rss: float) -> float:
    return normal_log_likelihood(frame.observations, frame.log_weights, rss, rss / frame.observations)


def linear_statistics(
    frame: Frame, rank: int, df: int, rss: float, tested: float, ess: float, notes: Notes
) -> LinearStatistics:
    """`tested` is the sum of squares of the `df` columns in the F test, and `ess` all that the model explains."""
    count, constant = frame.observations, int(frame.design.has_constant)
    df_residual, explains = count - rank, rank > constant
    rss = rss if df_residual > 0 else 0.0
    variance = rss / df_residual if df_residual > 0 else math.nan
    if df_residual <= 0:
        notes.warn("there are as many coefficients as rows, so the fit is exact and has no standard errors")
    elif not rss:
        notes.warn("the fit is essentially perfect, so its standard errors and tests mean nothing")
    statistic = ratio(tested / df, variance) if df else math.nan
    return LinearStatistics(
        **shared_statistics(frame, min(rank, count), _best_log_likelihood(frame, rss), rank + 1),
        sigma=math.sqrt(variance),
        r_squared=ratio(ess, ess + rss) if explains else 0.0,
        adj_r_squared=1 - ratio(variance * (count - constant), ess + rss) if explains else 0.0,
        statistic=statistic,
        df=df or math.nan,
        p_value=f_p_value(statistic, df, df_residual),
        rss=rss,
        ess=ess,
        tss=ess + rss,
    )


def linear_fit(frame: Frame, solution: Solution, statistics: LinearStatistics) -> Fit:
    df = statistics.df_residual
    variance = statistics.rss / df if df else math.nan
    covariance = Covariance(solution.unscaled.shift, solution.unscaled.root * math.sqrt(variance))
    return Fit(
        frame.evaluator, frame.design, solution.coefficients, solution.linear, covariance, variance, df, statistics
    )


@dataclass(frozen=True)
class OrdinaryLeastSquares(Estimator):
    name = "lm"
    statistics_type: ClassVar[type[Statistics]] = LinearStatistics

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
        design, intercept = frame.design, int(frame.design.intercept)
        problem = linear_problem(design, frame.data)
        solution = problem.solve()
        ess = float(solution.explained[intercept:].sum())
        statistics = linear_statistics(frame, solution.rank, solution.rank - intercept, solution.rss, ess, ess, notes)
        on_rows = partial(linear_rows, design, solution.linear)
        return FitWithRows(linear_fit(frame, solution, statistics), frame, design.matrix, on_rows, problem, solution)

    def refit(self, fitted: FitWithRows, data: Dataset[ModelRows] | None, columns: Integers | None) -> Refit:
        problem = fitted.problem if data is None else linear_problem(fitted.fit.design, data)
        solution = problem.solve(columns)
        return Refit(solution, solution.rss)

    def fit_stack(self, design: Design, rows: ModelRows, starts: Integers) -> Stack:
        gram = Gram.of_runs(*_beside_response(design, rows), design.intercept, starts)
        solution, is_safe = solve_quickly(gram, np.arange(design.width + 1))
        df = np.diff(starts)[:, None] - float(design.width)
        errors = np.linalg.norm(solution.unscaled.unshifted_root(), axis=-1) * np.sqrt(
            np.reshape(solution.rss, df.shape) / df
        )
        return Stack(solution.coefficients, errors, df, is_safe & (df[:, 0] > 0))

    def losses_and_log_liks(self, fitted: FitWithRows, points: Floats) -> Floats:
        squares = fitted.frame.data.fold(partial(_squares_at, fitted.fit.design, points))
        return np.array([(rss, _best_log_likelihood(fitted.frame, rss)) for rss in squares.tolist()])

    @property
    def corrects_clusters_for_coefficients(self) -> bool:
        return True

    def restated(self, fit: Fit) -> Statistics:
        assert isinstance(fit.statistics, LinearStatistics)
        if not len(fit.slopes):
            return fit.statistics
        statistic = fit.wald_of_zeros(fit.slopes)
        return replace(fit.statistics, statistic=statistic, p_value=f_p_value(statistic, len(fit.slopes), fit.df_test))
