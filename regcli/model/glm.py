"""Generalised linear models."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regcli.data.chunk import Chunk
from regcli.design.design import OFFSET
from regcli.model.fit import Fit, Fitted, Residuals
from regcli.model.frame import Evaluator, Frame
from regcli.model.irls import Convergence, Iterate, deviance, iterate
from regcli.model.lm import shared_statistics
from regcli.model.regression import weights_of
from regcli.model.response import RESPONSE, TRIALS
from regcli.model.separation import warn_of_drift
from regcli.notes import Notes
from regcli.numeric.arrays import EPSILON, Floats
from regcli.numeric.families import GAUSSIAN, Family
from regcli.numeric.matrix import Covariance


def log_likelihood(family: Family, chunk: Chunk, mu: Floats, dispersion: float) -> float:
    if family.log_density is None:
        return math.nan
    weights, trials = weights_of(chunk), chunk.optional(TRIALS)
    densities = family.log_density(
        chunk.numbers(RESPONSE), mu, weights, weights if trials is None else trials, dispersion
    )
    return float(densities.sum() if weights.all() else densities[weights > 0].sum())


def _weighted_sums(chunk: Chunk) -> Floats:
    weights = weights_of(chunk)
    return np.array([weights.sum(), weights @ chunk.numbers(RESPONSE)])


def likelihood_dispersion(family: Family, frame: Frame, total_deviance: float) -> float:
    """The dispersion at which R evaluates the likelihood."""
    if family.fixed_dispersion:
        return 1.0
    return total_deviance / (frame.observations if family.name == GAUSSIAN.name else frame.data.fold(_weighted_sums)[0])


@dataclass(frozen=True)
class _Closing:
    """The sums that are taken once, after the last iteration."""

    residuals: Residuals
    null_mean: float | None
    dispersion: float

    def __call__(self, chunk: Chunk) -> Floats:
        family, rows = self.residuals.final.family, self.residuals(chunk)
        y, offset, mu = chunk.numbers(RESPONSE), chunk.optional(OFFSET), rows.mean
        if self.null_mean is None:
            null = family.link.mean(np.zeros(len(chunk)) if offset is None else offset)
        else:
            null = np.full(len(chunk), self.null_mean)
        at_bounds = fractions = np.intp(0)
        if family.is_discrete:
            at_bounds = np.count_nonzero((mu < 10 * EPSILON) | (mu > family.bounds[1] - 10 * EPSILON))
            counts = y * weights_of(chunk) if family.is_binomial else y
            fractions = np.count_nonzero(np.abs(counts - np.round(counts)) > 1e-3)
        pearson = (rows.weights * rows.residuals) @ rows.residuals
        log_lik = log_likelihood(family, chunk, mu, self.dispersion)
        return np.array([pearson, log_lik, deviance(family, chunk, null), at_bounds, fractions])


def fit_glm(frame: Frame, evaluator: Evaluator, family: Family, notes: Notes) -> Fitted:
    design, data = frame.design, frame.data
    result = iterate(Iterate(design, family), data)
    solution, intercept = result.solution, design.formula.main.intercept
    # Only an estimated dispersion needs the weights of the last solve.
    residuals = Residuals(result.final, result.previous)
    closing = Residuals(result.final, None) if family.fixed_dispersion else residuals
    null_mean = float(np.divide(*data.fold(_weighted_sums)[::-1])) if intercept else None
    if null_mean is not None and family.is_discrete:
        null_mean = min(max(null_mean, 1e-300), family.bounds[1] - EPSILON / 2)
    sums = data.fold(_Closing(closing, null_mean, likelihood_dispersion(family, frame, result.deviance)))
    pearson, log_lik, null_deviance, at_bounds, fractions = sums.tolist()
    if intercept and design.formula.main.offsets:
        null_deviance = iterate(result.final, data, np.zeros(1, np.intp)).deviance
    _warn(frame, result, bool(at_bounds), bool(fractions), notes)

    df_residual = frame.observations - solution.rank
    dispersion = 1.0 if family.fixed_dispersion else pearson / df_residual if df_residual else math.nan
    statistics = shared_statistics(frame, solution.rank, log_lik, solution.rank + (not family.fixed_dispersion)) | {
        "deviance": result.deviance,
        "null_deviance": null_deviance,
        "df_null": frame.observations - intercept,
        "dispersion": dispersion,
        "iterations": result.iterations,
    }
    covariance = Covariance(solution.unscaled.shift, solution.unscaled.root * math.sqrt(dispersion))
    df_test = math.inf if family.fixed_dispersion else df_residual
    fit = Fit(design, family, solution.coefficients, solution.linear, covariance, dispersion, df_test, "", statistics)
    return Fitted(fit, frame, evaluator, solution, residuals, None)


def _warn(frame: Frame, result: Convergence, at_bounds: bool, has_fractions: bool, notes: Notes) -> None:
    family = result.final.family
    is_separated = warn_of_drift(frame, result, notes)
    if at_bounds and not is_separated:
        notes.warn(
            f"some fitted {'probabilities are 0 or 1' if family.is_binomial else 'rates are 0'} to within rounding"
        )
    if result.was_halved:
        notes.warn("the last step was cut short to keep the means valid, so the estimate lies on a boundary")
    if has_fractions and family.fixed_dispersion:
        what = "successes (response times weight)" if family.is_binomial else "counts"
        notes.warn(f"some {what} are not whole numbers; if that is meant, use --family quasi{family.name}")
