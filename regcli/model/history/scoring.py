"""A model's errors on some rows, as scores that are alike for every row if the model holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regcli.data.chunk import Chunk
from regcli.design.scope import Scope
from regcli.formula.syntax import Node
from regcli.model.estimators.estimator import Ability
from regcli.model.evaluator import Role
from regcli.model.fit import Fit, with_offset
from regcli.model.history.records import BIAS, OUTSIDE, SIZE, USUAL_CAP
from regcli.model.new_rows import NewRows, evaluate_new
from regcli.model.response import as_numbers, is_refused
from regcli.model.rows import ModelRows
from regcli.model.selection import all_hold
from regcli.numeric.arrays import Floats, Integers, Mask
from regcli.numeric.distributions import t_critical
from regcli.numeric.families import Family
from regcli.numeric.matrix import Matrix

COVERAGE_LEVEL = 0.95
LARGE_ERROR = 6.0
# One event, however unlikely, then scores no more than the cap, and the mean score stays zero.
_LEAST_COUNT_VARIANCE = 1 / USUAL_CAP**2
_MOST_ROUGH_LEVERAGE = 0.8
_ROUNDING = 1e-9
_DF_AS_GOOD_AS_KNOWN = 100


def size_power(family: Family) -> float:
    """Roots of errors withstand long tails. Of counts only the square has a mean that is known for every row."""
    return 2.0 if family.is_discrete else 0.5


def scale_df(fit: Fit) -> float:
    return math.inf if fit.family.fixed_dispersion else fit.statistics.df_residual


def typical_predictor(fit: Fit) -> float:
    if fit.effects:
        return float(fit.effects.values[0][0])
    return float(fit.linear.coefficients[0]) if fit.design.intercept else 0.0


def _fit_variances(fit: Fit, matrix: Matrix, rows: ModelRows) -> Floats:
    """With absorbed effects they are rough: those of the effects alone, which far outweigh the coefficients'."""
    return fit.effects.unscaled_variances(rows) * fit.dispersion if fit.effects else matrix.variances(fit.covariance)


class Errors(NamedTuple):
    """Of the usable rows that have a weight."""

    places: Integers
    """In the chunk."""
    rows: ModelRows
    shifted: Matrix
    """The regressors less the fit's shift."""
    predictor: Floats
    mean: Floats
    standardised: Floats
    """In standard deviations, and not capped."""
    scores: dict[str, Floats]
    is_large: Mask
    unit: Floats
    scale: Floats
    """How many of those standard deviations one unit of the response is, and one of the predictor."""
    centred: Floats
    """The predictor less the origin."""
    fit_variance: Floats
    """That of the predictor, in the same standard deviations."""

    def tilt_terms(self) -> list[Floats]:
        """Those whose sums give the regression of the errors on the predictor."""
        scale, spread, errors = self.scale, self.scale * self.centred, self.scores[BIAS]
        return [scale * scale, scale * spread, spread * spread, scale * errors, spread * errors]


def tilt(sums: Floats) -> tuple[Floats, Floats]:
    """From sums of `tilt_terms`, the errors' slope on the predictor and its information. NaN for a constant one."""
    weight, first, second, errors, products = sums
    information = second - first * first / weight
    information = np.where(information > 1e-11 * second, information, np.nan)
    return (products - first * errors / weight) / information, information


class ScoredRows(NamedTuple):
    chunk: Chunk
    """The rows inside the subset."""
    new: NewRows
    is_lost: Mask
    """Whether a value is missing. A row that lacks only a lag is not at fault."""
    invalid: dict[str, Mask]
    """By expression, the rows whose value the fit would have refused."""
    usable: Integers
    errors: Errors | None

    def inputs(self) -> Chunk:
        """The usable rows, as they were read."""
        return self.chunk if len(self.usable) == len(self.chunk) else self.chunk.take(self.usable)


@dataclass(frozen=True)
class Scorer:
    fit: Fit
    overdispersion: float
    conditions: Sequence[Node]
    scope: Scope
    """That of the conditions."""
    origin: float
    """Any value among the predictors, and the same for all groups. Sums about it keep their digits."""
    has_response: bool = True
    is_own: bool = False
    """Whether the fit has seen these rows, and so errs less on them where it would err more on others."""
    cap: float = USUAL_CAP

    def inside(self, chunk: Chunk) -> Mask:
        return all_hold(self.conditions, self.scope, chunk) == 1

    def __call__(self, chunk: Chunk) -> ScoredRows:
        fit, response = self.fit, self.fit.formula.response.text
        if self.conditions:
            chunk = chunk.where(self.inside(chunk))
        new = evaluate_new(fit, chunk, Role.RESPONSE | Role.WEIGHTS if self.has_response else Role.NONE)
        is_missing, is_lost = np.zeros(len(chunk), bool), np.zeros(len(chunk), bool)
        lags = {each.name for each in fit.spec.lagged_inputs}
        for name, rows in new.gaps.missing.items():
            is_missing |= rows
            if not lags or (name in chunk.columns and name not in lags):
                is_lost |= rows
        invalid = {node.text: rows & ~is_missing for node, rows, _ in new.gaps.invalid}
        is_usable = ~(new.has_gap() | new.has_unseen())
        if self.has_response and (refused := is_usable & is_refused(new.rows, fit.family)).any():
            invalid[response] = refused | invalid.get(response, False)
            is_usable &= ~refused
        usable, errors = np.flatnonzero(is_usable), None
        if self.has_response and math.isfinite(fit.dispersion):
            kept = as_numbers(new.rows.where(is_usable), response, fit.family, fit.design.outcomes)
            errors = self._errors(kept.with_weight(), usable if kept.weights is None else usable[kept.weights > 0])
        return ScoredRows(chunk, new, is_lost, invalid, usable, errors)

    def _errors(self, rows: ModelRows, places: Integers) -> Errors:
        fit, family = self.fit, self.fit.family
        y, weights, matrix = rows.response, rows.weights_or_ones, fit.design.matrix(rows)
        shifted = matrix.shifted(fit.linear.shift)
        eta = fit.with_effects(with_offset(shifted.dot(fit.linear.coefficients), rows), rows)
        mu = family.link.mean(eta)
        dispersion = fit.dispersion * self.overdispersion or _ROUNDING**2 * (1 + mu**2)
        own_variance = variance = np.abs(family.variance(mu)) * dispersion / weights
        if family.is_discrete:
            variance = np.maximum(own_variance, _LEAST_COUNT_VARIANCE * (dispersion / weights) ** 2)
        slope = np.abs(family.link.slope(eta, mu))
        leverage = _fit_variances(fit, matrix, rows) * self.overdispersion * slope**2 / variance
        if fit.effects and self.is_own:
            leverage = np.minimum(leverage, _MOST_ROUGH_LEVERAGE)
        # A row that the fit passes through has no error to score.
        widening = np.where(leverage < 1 - 1e-8, 1 - leverage, np.inf) if self.is_own else 1 + leverage
        unit = 1 / np.sqrt(variance * widening)
        standardised = np.nan_to_num((y - mu) * unit)
        if not fit.dispersion:
            standardised[np.abs(standardised) < 1] = 0
        normal = self._as_normal(standardised)
        scores = {BIAS: np.clip(fit.estimator.target.balanced(normal), -self.cap, self.cap)}
        if family.is_discrete:
            # Rare events have squares that vary more, and so count for less.
            kurtosis = (dispersion / weights) ** 2 / variance
            scores[SIZE] = 1 + (scores[BIAS] ** 2 - own_variance / variance) / np.sqrt(1 + kurtosis / 2)
        elif fit.has(Ability.ADDITIVE_ERRORS):
            scores[SIZE] = np.sqrt(np.abs(scores[BIAS]))
        else:
            deviances = np.sqrt(np.maximum(family.unit_deviance(y, mu), 0) * weights / (dispersion * widening))
            scores[SIZE] = np.sqrt(np.fmin(self._as_normal(deviances), self.cap))
        if fit.has(Ability.PREDICTION_INTERVAL):
            scores[OUTSIDE] = (np.abs(standardised) > t_critical(COVERAGE_LEVEL, scale_df(fit))).astype(np.float64)
        centred = eta - self.origin
        is_large, scale = np.abs(normal) > LARGE_ERROR, np.nan_to_num(slope * unit, posinf=0)
        return Errors(
            places, rows, shifted, eta, mu, standardised, scores, is_large, unit, scale, centred, leverage / widening
        )

    def _as_normal(self, standardised: Floats) -> Floats:
        """New errors over a sigma from few rows have Student's long tails, which the fit's own never show."""
        df = scale_df(self.fit)
        if self.is_own or df >= _DF_AS_GOOD_AS_KNOWN:
            return standardised
        return np.sign(standardised) * np.sqrt((df - 0.5) * np.log1p(standardised**2 / df))
