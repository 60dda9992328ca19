"""Score tests of whether the residuals follow a curve: in the fitted values, or in one predictor."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regcli.analysis.diagnostics.influence import PREDICTOR, WORKING_RESIDUAL, working_weights
from regcli.analysis.diagnostics.residual_tests import Test
from regcli.design.design import NUMERIC
from regcli.design.lags import inputs_of
from regcli.engine.dataset import Dataset, add_each
from regcli.errors import DataError
from regcli.model.baseline import two_values
from regcli.model.covariances.vcov import Scores
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import FitWithRows, RowFit, wald_statistic
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, evenly_spread
from regcli.numeric.distributions import f_p_value, ratio
from regcli.numeric.leastsquares import LeastSquares, Solution
from regcli.numeric.matrix import Matrix
from regcli.numeric.moments import Moments

_Extra = Callable[[ModelRows], Sequence[Floats]]
# So many rows find any curve that is large enough to matter.
_ROWS_FOR_CURVATURE = 50_000
_MOST_COLUMNS_FOR_CURVATURE = 100


def _widened(regressors: Callable[[ModelRows], Matrix], extra: _Extra, rows: ModelRows) -> RowFit:
    """The fit as it stands, with more regressors."""
    matrix, predictor = regressors(rows).beside(*extra(rows)), rows.derived(PREDICTOR)
    return RowFit(matrix, predictor, predictor, rows.derived(WORKING_RESIDUAL), working_weights(rows))


def _beside_residuals(
    widened: Callable[[ModelRows], RowFit], is_weighted: bool, rows: ModelRows
) -> tuple[Matrix, Floats | None]:
    fitted = widened(rows)
    return fitted.matrix.beside(fitted.residuals), fitted.weights if is_weighted else None


@dataclass
class _ScoreTest:
    """The regression of the residuals on the regressors and some extra columns."""

    fitted: FitWithRows
    data: Dataset[ModelRows]
    extra: _Extra
    df_residual: float

    def __post_init__(self) -> None:
        fit = self.fitted.fit
        self._widened = partial(_widened, self.fitted.regressors, self.extra)
        is_weighted = bool(fit.spec.weights) or not fit.has(Ability.ADDITIVE_ERRORS)
        rows = partial(_beside_residuals, self._widened, is_weighted)
        self._problem: LeastSquares = least_squares(self.data, rows, fit.design.intercept)

    def solve(self, extras: Sequence[int]) -> Solution:
        fit = self.fitted.fit
        return self._problem.solve(np.append(np.flatnonzero(fit.is_estimated), fit.design.width + np.array(extras)))

    def test(self, solution: Solution) -> Test | None:
        """The effect is the share of the residual variation that the extra columns explain."""
        fit = self.fitted.fit
        added = np.flatnonzero(~np.isnan(solution.coefficients))
        added = added[added >= fit.design.width]
        df, gain = len(added), float(solution.explained[added].sum())
        if not df or self.df_residual - df < 1:
            return None
        df_test = math.inf if fit.family.fixed_dispersion else self.df_residual - df
        variance = solution.rss / (self.df_residual - df)
        # Overdispersion, or one wild row, must not pass for a curve.
        statistic = ratio(gain / df, max(variance, 1) if fit.family.fixed_dispersion else variance)
        if fit.spec.vcov.is_robust:
            scores = replace(Scores.of(self.fitted), data=self.data, on_rows=self._widened, bread=solution.unscaled)
            try:
                covariance, df_test, *_ = fit.spec.vcov.sandwich(scores)
            except DataError:
                return None
            statistic = wald_statistic(solution.coefficients[added], covariance.root[added])
        if math.isnan(statistic):
            return None
        shown = statistic * df if math.isinf(df_test) else statistic
        return Test(shown, df, f_p_value(statistic, df, df_test), ratio(gain, gain + solution.rss))


def _powers_of_predictor(origin: float, unit: float, rows: ModelRows) -> list[Floats]:
    z = (rows.derived(PREDICTOR) - origin) / unit
    return [z * z, z * z * z]


def reset(fitted: FitWithRows, data: Dataset[ModelRows], predictor: Moments, df_residual: float) -> Test | None:
    """Ramsey's test: do the square and cube of the fitted values explain the residuals?"""
    design = fitted.fit.design
    if not predictor.sd > 1e-12 * abs(predictor.mean):
        return None
    origin = predictor.mean if design.intercept and not design.formula.main.offsets else 0.0
    score = _ScoreTest(fitted, data, partial(_powers_of_predictor, origin, predictor.sd), df_residual)
    return score.test(score.solve([0, 1]))


def _squares(origins: dict[str, float], rows: ModelRows) -> list[Floats]:
    return [(rows.numbers(label) - origin) ** 2 for label, origin in origins.items()]


def _thinned(share: float, rows: ModelRows) -> ModelRows:
    return rows.take(evenly_spread(len(rows), share))


def curvature(fitted: FitWithRows, data: Dataset[ModelRows], df_residual: float) -> tuple[str, Test] | None:
    """The straight predictor whose square explains most, with a p-value that allows for the choice.

    It finds the bend in a predictor that has little part in the fitted values, which Ramsey's test cannot see.
    """
    design, variables = fitted.fit.design, fitted.fit.formula.variables
    if design.width > _MOST_COLUMNS_FOR_CURVATURE:
        return None
    if (share := _ROWS_FOR_CURVATURE / data.rows) < 1:
        data, df_residual = data.derive(partial(_thinned, share)), df_residual * share
    uses = Counter(name for node in variables.values() for name in inputs_of(node))
    straight = [
        label
        for label, node in variables.items()
        if design.codings[label] == NUMERIC and all(uses[name] == 1 for name in inputs_of(node))
    ]
    if not (labels := sorted(set(straight) - two_values(data, straight).keys(), key=straight.index)):
        return None
    moments = data.fold(lambda rows: [Moments.of(rows.numbers(label)) for label in labels], add_each)
    origins = {label: each.mean if design.intercept else 0.0 for label, each in zip(labels, moments, strict=True)}
    score = _ScoreTest(fitted, data, partial(_squares, origins), df_residual)
    solutions = {label: score.solve([index]) for index, label in enumerate(labels)}
    best = min(labels, key=lambda label: solutions[label].rss)
    test = score.test(solutions[best])
    return (best, test._replace(p_value=min(test.p_value * len(labels), 1.0))) if test else None
