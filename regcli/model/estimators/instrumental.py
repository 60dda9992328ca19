"""Two-stage least squares, with or without absorbed effects, and its three tests."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import Dataset
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import Call, Node
from regcli.model.absorbed.sums import Weighted
from regcli.model.absorbed.within import EXACT_BELOW, Absorption, Block, Mix, mixed
from regcli.model.covariances.vcov import Scores
from regcli.model.estimators.absorbing import NOT_CONVERGED, WithinStatistics, as_fixest
from regcli.model.estimators.estimator import Ability, Refit
from regcli.model.estimators.linear import (
    OF_LINEAR_MEANS,
    OrdinaryLeastSquares,
    linear_fit,
    linear_statistics,
    total_squares,
)
from regcli.model.fit import FitWithRows, InstrumentTest, RowFit, wald_statistic
from regcli.model.frame import Frame
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.notes import Notes, counted, figure, listed
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.distributions import chi_squared_p_value, f_p_value, ratio
from regcli.numeric.leastsquares import LeastSquares, Solution
from regcli.numeric.matrix import Linear, Matrix

if TYPE_CHECKING:
    from regcli.formula.terms import Terms

WEAK_BELOW = 10


def _columns_of(design: Design, terms: Terms | None) -> Integers:
    wanted = {frozenset(term) for term in terms.terms} if terms else set()
    pairs = zip(design.formula.main.terms, design.term_columns, strict=True)
    return np.array([column for term, columns in pairs if frozenset(term) in wanted for column in columns], np.intp)


def _all_columns(design: Design, first: Design, excluded: Integers, rows: ModelRows) -> Weighted:
    """The regressors, the instruments that are not among them, and the response."""
    instruments = first.matrix(rows).to_array()[excluded]
    return Weighted(design.matrix(rows).beside(*instruments, rows.less_offset).to_array(), rows.weights)


def _picked(columns: Integers, values: Floats) -> Matrix:
    return Matrix.of(values[columns])


@dataclass(frozen=True)
class _Projection:
    """The first stages. It holds no rows, so it can travel to a cluster."""

    block: Block
    width: int
    endogenous: Integers
    instruments: Integers
    """With the exogenous regressors, which come first."""
    stages: list[Linear]

    def regressors(self, values: Floats) -> Matrix:
        projected, instruments = values[: self.width].copy(), Matrix.of(values[self.instruments])
        projected[self.endogenous] = [instruments.times(stage) for stage in self.stages]
        return Matrix.of(projected)

    def second_stage(self, values: Floats) -> Matrix:
        return self.regressors(values).beside(values[-1])

    def _residuals(self, linear: Linear, values: Floats) -> Floats:
        return np.asarray(values[-1] - Matrix.of(values[: self.width]).times(linear))

    def on_rows(self, linear: Linear, rows: ModelRows) -> RowFit:
        values, _ = self.block(rows)
        residuals = self._residuals(linear, values)
        mean = rows.response - residuals
        return RowFit(self.regressors(values), mean, mean, residuals, rows.weights_or_ones)

    def on_first_stage(self, index: int, rows: ModelRows) -> RowFit:
        values, _ = self.block(rows)
        instruments = Matrix.of(values[self.instruments])
        mean = instruments.times(self.stages[index])
        return RowFit(instruments, mean, mean, values[self.endogenous[index]] - mean, rows.weights_or_ones)

    def residuals_on_instruments(self, linear: Linear, values: Floats) -> Matrix:
        return Matrix.of(values[self.instruments]).beside(self._residuals(linear, values))

    def augmented(self, values: Floats) -> Matrix:
        """The regressors as they are, and then the projections of the endogenous ones."""
        projected = np.asarray(self.regressors(values).dense)[self.endogenous]
        return Matrix.of(values[: self.width]).beside(*projected, values[-1])


class _Stages:
    def __init__(self, frame: Frame, data: Dataset[ModelRows]) -> None:
        design, first = frame.design, frame.first_stage
        assert first
        self._frame, self._data = frame, data
        excluded = _columns_of(first, design.formula.instruments)
        endogenous = _columns_of(design, design.formula.endogenous)
        if len(excluded) < len(endogenous):
            counts = f"{counted(len(endogenous), 'endogenous column')} and {counted(len(excluded), 'instrument')}"
            raise UsageError(f"the model has {counts}", "It needs at least as many instruments.")
        columns = partial(_all_columns, design, first, excluded)
        self.absorption = Absorption(data, frame.absorbed, columns) if frame.absorbed else None
        self._block: Block = self.absorption.within if self.absorption else lambda rows: columns(rows)[:2]
        self.exogenous = np.setdiff1d(np.arange(design.width), endogenous)
        instruments = np.append(self.exogenous, design.width + np.arange(len(excluded)))
        orders = (np.append(instruments, column) for column in endogenous)
        self.first = [self._problem(partial(_picked, order), order).solve() for order in orders]
        stages = [solution.linear for solution in self.first]
        self.projection = _Projection(self._block, design.width, endogenous, instruments, stages)
        self.problem = self._problem(self.projection.second_stage, np.append(np.arange(design.width), -1))

    def _problem(self, mix: Mix, origins: Integers) -> LeastSquares:
        if self.absorption:
            return self.absorption.problem_of(mix, origins)
        return least_squares(self._data, partial(mixed, self._block, mix), self._frame.design.intercept)

    @cached_property
    def _hausman(self) -> Solution:
        projection = self.projection
        origins = np.concatenate([np.arange(projection.width), projection.endogenous, [-1]])
        return self._problem(projection.augmented, origins).solve()

    def solve(self) -> Solution:
        """Regressors that are aliased as they stand are left out. Any other that is lost lacks an instrument."""
        kept = np.flatnonzero(~np.isnan(self._hausman.coefficients[: self.projection.width]))
        solution = self.problem.solve(kept)
        if solution.rank < len(kept):
            names = listed(self._frame.design.names[column] for column in self.projection.endogenous)
            message = f"the instruments say too little of {names} beyond what the other terms do"
            raise DataError(message, "Each endogenous term needs an instrument of its own that varies apart from them.")
        return solution

    def residual_fit(self, linear: Linear) -> Solution:
        mix = partial(self.projection.residuals_on_instruments, linear)
        return self._problem(mix, np.append(self.projection.instruments, -1)).solve()

    def _strength(self, index: int, absorbed_rank: int) -> InstrumentTest:
        frame, stage = self._frame, self.first[index]
        tested = len(self.exogenous) + np.flatnonzero(~np.isnan(stage.coefficients[len(self.exogenous) :]))
        df_residual = frame.observations - stage.rank - absorbed_rank
        df_test, statistic = float(df_residual), math.nan
        if len(tested) and df_residual > 0:
            statistic = ratio(float(stage.explained[tested].sum()) / len(tested), stage.rss / df_residual)
            if frame.spec.vcov.is_robust and stage.rss:
                scores = Scores.of_solution(frame, partial(self.projection.on_first_stage, index), stage, df_residual)
                sandwich = frame.spec.vcov.sandwich(scores)
                root, df_test = sandwich.covariance.unshifted_root(), sandwich.df_test
                statistic = wald_statistic(stage.coefficients[tested], root[tested])
        name = frame.design.names[self.projection.endogenous[index]]
        p_value = f_p_value(statistic, len(tested), df_test)
        return InstrumentTest.of("weak_instruments", name, statistic, len(tested), p_value)

    def tests(self, solution: Solution, residuals: Solution, absorbed_rank: int) -> Iterator[InstrumentTest]:
        count, width, intercept = self._frame.observations, self.projection.width, int(self._frame.design.intercept)
        for index, column in enumerate(self.projection.endogenous):
            if not np.isnan(solution.coefficients[column]):
                yield self._strength(index, absorbed_rank)
        df, df_residual = self._hausman.rank - solution.rank, count - self._hausman.rank - absorbed_rank
        gain = float(self._hausman.explained[width:].sum())
        statistic = ratio(gain / df, self._hausman.rss / df_residual) if df and df_residual > 0 else math.nan
        yield InstrumentTest.of("wu_hausman", None, statistic, df, f_p_value(statistic, df, df_residual))
        df, explained = residuals.rank - solution.rank, float(residuals.explained[intercept:].sum())
        statistic = count * ratio(explained, explained + residuals.rss) if df else math.nan
        yield InstrumentTest.of("sargan", None, statistic, df, chi_squared_p_value(statistic, df) if df else math.nan)


@dataclass(frozen=True)
class TwoStageLeastSquares(OrdinaryLeastSquares):
    name = "iv"

    @property
    def abilities(self) -> frozenset[Ability]:
        return OF_LINEAR_MEANS | {Ability.FITTED_ERRORS}

    @property
    def description(self) -> str:
        return "model with instruments"

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        return as_fixest("feols", super().call(formula, data, subset, weights))

    def fit(self, frame: Frame, notes: Notes) -> FitWithRows:
        stages, intercept = _Stages(frame, frame.data), int(frame.design.intercept)
        solution, absorption, effects = stages.solve(), stages.absorption, None
        residuals = stages.residual_fit(solution.linear)
        rss, explained = residuals.rss + float(residuals.explained[intercept:].sum()), solution.explained[intercept:]
        if absorption:
            factors = np.zeros(len(absorption.squares))
            factors[: frame.design.width], factors[-1] = -solution.linear.coefficients, 1
            effects = absorption.estimates(absorption.within.combined(factors))
        absorbed_rank, total = effects.rank if effects else 0, total_squares(frame, frame.design.has_constant)
        rss = rss if rss > EXACT_BELOW * total else 0.0
        rank, df = solution.rank + absorbed_rank, solution.rank - intercept
        statistics = linear_statistics(frame, rank, df, rss, float(explained.sum()), total - rss, notes)
        statistics = replace(statistics, log_lik=math.nan, aic=math.nan, bic=math.nan)
        if absorption:
            within = float(stages.problem.gram.products[-1, -1])
            statistics = WithinStatistics(**vars(statistics), within_r_squared=1 - ratio(rss, within))
        tests = tuple(stages.tests(solution, residuals, absorbed_rank))
        converged = not absorption or absorption.converged
        fit = replace(linear_fit(frame, solution, statistics), effects=effects, tests=tests, converged=converged)
        if not converged:
            notes.fall_short(NOT_CONVERGED)
        for test in tests:
            if test.term and test.statistic is not None and test.statistic < WEAK_BELOW:
                notes.warn(
                    f"the instruments for {test.term} are weak (first-stage F = {figure(test.statistic)}, below "
                    f"{WEAK_BELOW}), so its estimate may be biased and its interval too narrow"
                )
        on_rows = partial(stages.projection.on_rows, solution.linear)
        return FitWithRows(fit, frame, lambda rows: on_rows(rows).matrix, on_rows, stages.problem, solution)

    def refit(self, fitted: FitWithRows, data: Dataset[ModelRows] | None, columns: Integers | None) -> Refit:
        stages = _Stages(fitted.frame, data or fitted.frame.data)
        return Refit(stages.problem.solve(columns), math.nan, not stages.absorption or stages.absorption.converged)


@dataclass(frozen=True)
class AbsorbingTwoStageLeastSquares(TwoStageLeastSquares):
    name = "feiv"
    statistics_type = WithinStatistics

    @property
    def abilities(self) -> frozenset[Ability]:
        return super().abilities - {Ability.FITTED_ERRORS}

    @property
    def description(self) -> str:
        return "model with instruments and absorbed effects"
