"""Linear and generalised linear models with absorbed effects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import Dataset
from regcli.formula.syntax import Call, Node, call_of
from regcli.model.absorbed.estimates import Effects
from regcli.model.absorbed.levels import Absorbed, total_of
from regcli.model.absorbed.sums import Weighted
from regcli.model.absorbed.within import Absorption, Within
from regcli.model.estimators.estimator import Ability, Refit
from regcli.model.estimators.generalised import GeneralisedLinear
from regcli.model.estimators.irls import Convergence, Iterate, Survey
from regcli.model.estimators.linear import (
    OF_LINEAR_MEANS,
    LinearStatistics,
    OrdinaryLeastSquares,
    linear_fit,
    linear_statistics,
    total_squares,
)
from regcli.model.estimators.negative_binomial import NegativeBinomial
from regcli.model.fit import FitWithRows, RowFit
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.notes import Notes
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.distributions import ratio
from regcli.numeric.leastsquares import Solution
from regcli.numeric.matrix import Matrix

NOT_CONVERGED = "the absorbed effects did not converge, since few rows connect their levels; the estimates may be off"


@dataclass(frozen=True)
class WithinStatistics(LinearStatistics):
    """The F test is that of the terms, given the effects."""

    within_r_squared: float

    HEADLINES: ClassVar = {"within_r_squared": "Within R-squared", "sigma": "Residual sd"}


def as_fixest(function: str, call: Call) -> Call:
    return Call(function, tuple(("fml" if name == "formula" else name, node) for name, node in call.arguments))


def residual_factors(solution: Solution) -> Floats:
    """The combination of the columns and the response that is the residual."""
    return np.append(-solution.linear.coefficients, 1.0)


def _columns(design: Design, rows: ModelRows) -> Weighted:
    return Weighted(design.matrix(rows).beside(rows.less_offset).to_array(), rows.weights)


def _regressors(within: Within, rows: ModelRows) -> Matrix:
    return Matrix.of(within(rows)[0][:-1])


def _on_rows(within: Within, factors: Floats, rows: ModelRows) -> RowFit:
    block, _ = within(rows)
    residuals = factors @ block
    mean = rows.response - residuals
    return RowFit(Matrix.of(block[:-1]), mean, mean, residuals, rows.weights_or_ones)


@dataclass(frozen=True)
class AbsorbingLeastSquares(OrdinaryLeastSquares):
    name = "feols"
    statistics_type = WithinStatistics

    @property
    def abilities(self) -> frozenset[Ability]:
        return OF_LINEAR_MEANS | {Ability.SUMS_OF_SQUARES, Ability.LEAST_LOSS}

    @property
    def description(self) -> str:
        return "linear model with absorbed effects"

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        return as_fixest(self.name, super().call(formula, data, subset, weights))

    def fit(self, frame: Frame, notes: Notes) -> FitWithRows:
        absorption = Absorption(frame.data, frame.absorbed, partial(_columns, frame.design))
        problem, within = absorption.problem, absorption.within
        solution = problem.solve()
        factors = residual_factors(solution)
        effects = absorption.estimates(within.combined(factors))
        explained, total = float(solution.explained.sum()), total_squares(frame, True)
        rank = solution.rank + effects.rank
        shared = linear_statistics(frame, rank, solution.rank, solution.rss, explained, total - solution.rss, notes)
        statistics = WithinStatistics(**vars(shared), within_r_squared=ratio(explained, explained + shared.rss))
        fit = replace(linear_fit(frame, solution, statistics), effects=effects, converged=absorption.converged)
        if not fit.converged:
            notes.fall_short(NOT_CONVERGED)
        on_rows = partial(_on_rows, within, factors)
        return FitWithRows(fit, frame, partial(_regressors, within), on_rows, problem, solution)

    def refit(self, fitted: FitWithRows, data: Dataset[ModelRows] | None, columns: Integers | None) -> Refit:
        if data is None:
            return super().refit(fitted, None, columns)
        absorption = Absorption(data, fitted.frame.absorbed, partial(_columns, fitted.fit.design))
        solution = absorption.problem.solve(columns)
        return Refit(solution, solution.rss, absorption.converged)


@dataclass(frozen=True)
class _AbsorbingIterate(Iterate):
    absorbed: Absorbed = ()
    effects: list[Floats] = field(default_factory=list)

    def predictor(self, rows: ModelRows, matrix: Matrix) -> Floats:
        eta = super().predictor(rows, matrix)
        return eta + total_of(self.absorbed, self.effects, rows) if self.effects else eta

    def _columns(self, rows: ModelRows) -> Weighted:
        matrix, weights, loss = self.linearised(rows)
        return Weighted(matrix.to_array(), weights, loss)

    def survey(self, data: Dataset[ModelRows], centred: bool) -> Survey:
        return _AbsorbingSurvey(self, Absorption(data, self.absorbed, self._columns))

    def halfway_from(self, earlier: Iterate) -> Iterate:
        assert isinstance(earlier, _AbsorbingIterate)
        effects = [(mine + theirs) / 2 for mine, theirs in zip(self.effects, earlier.effects, strict=True)]
        return replace(self, linear=super().halfway_from(earlier).linear, effects=effects)


class _AbsorbingSurvey(Survey):
    def __init__(self, point: _AbsorbingIterate, absorption: Absorption) -> None:
        super().__init__(point, absorption.loss, lambda: absorption.problem)
        self._start, self.absorption = point, absorption

    def step(self, solution: Solution) -> Iterate:
        effects = self.absorption.within.combined(residual_factors(solution))
        return replace(self._start, linear=solution.linear, effects=effects)


def _with_regressors(
    on_rows: Callable[[ModelRows], RowFit], regressors: Callable[[ModelRows], Matrix], rows: ModelRows
) -> RowFit:
    return on_rows(rows)._replace(matrix=regressors(rows))


def _last_absorption(result: Convergence) -> Absorption:
    assert isinstance(result.last_step, _AbsorbingSurvey)
    return result.last_step.absorption


@dataclass(frozen=True)
class AbsorbingGeneralisedLinear(GeneralisedLinear):
    name = "feglm"

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({Ability.SCORES, Ability.LEAST_LOSS, Ability.MEAN})

    @property
    def description(self) -> str:
        return f"{super().description} and absorbed effects"

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        return as_fixest(self.name, super().call(formula, data, subset, weights))

    @property
    def corrects_clusters_for_coefficients(self) -> bool:
        return True

    def start(self, frame: Frame) -> Iterate:
        return _AbsorbingIterate(frame.design, self.family, absorbed=frame.absorbed)

    def effects(self, result: Convergence) -> Effects:
        assert isinstance(result.final, _AbsorbingIterate)
        return _last_absorption(result).estimates(result.final.effects)

    def finished(self, fitted: FitWithRows, result: Convergence, notes: Notes) -> FitWithRows:
        absorption = _last_absorption(result)
        if not absorption.converged:
            notes.fall_short(NOT_CONVERGED)
        fit = replace(fitted.fit, converged=fitted.fit.converged and absorption.converged)
        regressors = partial(_regressors, absorption.within)
        on_rows = partial(_with_regressors, fitted.on_rows, regressors)
        return replace(fitted, fit=fit, regressors=regressors, on_rows=on_rows)


@dataclass(frozen=True)
class AbsorbingNegativeBinomial(AbsorbingGeneralisedLinear, NegativeBinomial):
    name = "fenegbin"

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        return call_of(self.name, fml=formula, data=data, weights=weights, subset=subset)
