"""What a back-transformed mean must be multiplied by, and how far one factor can serve all rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows, RowFit
from regcli.model.logarithm import logarithm
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import chi_squared_p_value
from regcli.numeric.links import Link
from regcli.numeric.matrix import Matrix

_ALPHA = 0.01


@dataclass(frozen=True)
class Smearing:
    factor: float
    """The mean of the residuals on the original scale."""
    error: float = 0.0
    """The share by which a typical row's own factor differs, where the spread is clearly unequal."""


def _weight_and_total(on_rows: Callable[[ModelRows], RowFit], log_of_base: float, rows: ModelRows) -> Floats:
    fitted = on_rows(rows.with_weight())
    return np.array([fitted.weights.sum(), fitted.weights @ np.exp(fitted.residuals * log_of_base)])


def _variance_problem(on_rows: Callable[[ModelRows], RowFit], centre: float, rows: ModelRows) -> tuple[Matrix, None]:
    """The variance may follow the predictors, grow at both ends of the fit, or fall as the weight rises."""
    fitted = on_rows(rows.with_weight())
    return fitted.matrix.beside((fitted.mean - centre) ** 2, 1 / fitted.weights, fitted.residuals**2), None


def _spread_of_variance(fitted: FitWithRows) -> float:
    """The standard deviation of the rows' own variances, or 0 if chance explains it."""
    intercept, count = fitted.fit.design.intercept, fitted.frame.observations
    centre = float(fitted.fit.linear.coefficients[0]) if intercept else 0.0
    solution = least_squares(fitted.frame.data, partial(_variance_problem, fitted.on_rows, centre), intercept).solve()
    explained, df = float(solution.explained[intercept:].sum()), solution.rank - 1
    if not intercept:
        explained -= fitted.frame.data.fold(partial(_squares, fitted.on_rows)) ** 2 / count
    if explained <= 0 or not chi_squared_p_value(count * explained / (explained + solution.rss), df) < _ALPHA:
        return 0.0
    return math.sqrt(explained / count)


def _squares(on_rows: Callable[[ModelRows], RowFit], rows: ModelRows) -> float:
    residuals = on_rows(rows.with_weight()).residuals
    return float(residuals @ residuals)


def unlogging(fit: Fit, factor: Floats | float) -> Link:
    """The link between a logged response and its own units, in which its exponential is multiplied by `factor`."""
    logged = logarithm(fit.formula.response)
    assert logged
    inner, rate = logged.of, logged.log_of_base
    centre = fit.evaluator.scopes.response.centres.get(inner.quantity.text, 0.0)
    return Link(
        "logged",
        apply=lambda mu: np.log(((mu - centre) * inner.factor + inner.added) / factor) / rate,
        mean=lambda eta: inner.undo(np.exp(eta * rate) * factor) + centre,
        slope=lambda eta, mu: np.exp(eta * rate) * factor * rate / inner.factor,
        curvature=lambda eta, mu: np.exp(eta * rate) * factor * rate**2 / inner.factor,
    )


def smearing(fitted: FitWithRows) -> Smearing | None:
    logged = logarithm(fitted.fit.formula.response)
    if logged is None or not fitted.fit.has(Ability.BACK_TRANSFORM):
        return None
    if not fitted.fit.has(Ability.MEAN):
        # Only a mean is moved by undoing the logarithm.
        return Smearing(1.0)
    weight, total = fitted.frame.data.fold(partial(_weight_and_total, fitted.on_rows, logged.log_of_base)).tolist()
    if not math.isfinite(total):
        return None
    # A lognormal mean is exp(variance / 2) times the median.
    error = math.expm1(min(_spread_of_variance(fitted) * logged.log_of_base**2 / 2, 100))
    return Smearing(total / weight, error)
