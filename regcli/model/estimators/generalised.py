"""Generalised linear models."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import Dataset, add_each
from regcli.formula.syntax import Call, Literal, Name, Node, call_of, spell_string
from regcli.model.estimators.estimator import Ability, Estimator, Refit, Statistics, shared_statistics
from regcli.model.estimators.irls import Convergence, Iterate, deviance, iterate
from regcli.model.estimators.separation import is_separated, moving_terms
from regcli.model.fit import Fit, FitWithRows, RowFit, separation_warning, with_offset
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.notes import Notes, listed
from regcli.numeric.arrays import EPSILON, Floats, Integers
from regcli.numeric.families import FAMILIES, GAUSSIAN, Family, family_named
from regcli.numeric.matrix import Covariance, Linear

if TYPE_CHECKING:
    from regcli.model.absorbed.estimates import Effects


POWERS_OF_LINKS = {"log": "0", "sqrt": "0.5", "identity": "1", "inverse": "-1"}


@dataclass(frozen=True)
class GlmStatistics(Statistics):
    deviance: float
    null_deviance: float
    df_null: int
    dispersion: float
    iterations: int

    LOSS = "deviance"
    HEADLINES: ClassVar = {"deviance": "Deviance", "aic": "AIC"}

    @property
    def null_loss(self) -> float:
        return self.null_deviance


def _on_rows(final: Iterate, previous: Iterate | None, rows: ModelRows) -> RowFit:
    """The weights are those at `previous`, where it is given."""
    mean = final.family.link.mean
    matrix = final.design.matrix(rows)
    eta = final.predictor(rows, matrix)
    mu = mean(eta)
    residuals, weights = final.working(rows, eta, mu)
    if previous:
        earlier = previous.predictor(rows, matrix)
        weights = previous.working(rows, earlier, mean(earlier))[1]
    return RowFit(matrix, eta, mu, residuals, weights)


def _log_likelihood(family: Family, rows: ModelRows, mu: Floats, dispersion: float) -> float:
    if family.log_density is None:
        return math.nan
    weights = rows.weights_or_ones
    densities = family.log_density(
        rows.response, mu, weights, weights if rows.trials is None else rows.trials, dispersion
    )
    return float(densities.sum() if weights.all() else densities[weights > 0].sum())


def _weight_and_total(rows: ModelRows) -> Floats:
    weights = rows.weights_or_ones
    return np.array([weights.sum(), weights @ rows.response])


def _likelihood_dispersion(family: Family, total_deviance: float, observations: int, weight: float) -> float:
    """The dispersion at which R evaluates the likelihood."""
    if family.fixed_dispersion:
        return 1.0
    return total_deviance / (observations if family.name == GAUSSIAN.name else weight)


class _Closing(NamedTuple):
    """The sums that are taken once, after the last iteration."""

    pearson: float
    log_lik: float
    null_deviance: float
    means_at_bounds: int
    fractional_counts: int


def _closing(result: tuple[Iterate, Iterate], null_mean: float | None, dispersion: float, rows: ModelRows) -> _Closing:
    final, previous = result
    family = final.family
    # Only an estimated dispersion needs the weights of the last solve.
    fitted = _on_rows(final, None if family.fixed_dispersion else previous, rows)
    if null_mean is None:
        null = family.link.mean(with_offset(np.zeros(len(rows)), rows))
    else:
        null = np.full(len(rows), null_mean)
    at_bounds = fractional = 0
    if family.is_discrete:
        is_at_bound = (fitted.mean < 10 * EPSILON) | (fitted.mean > family.bounds[1] - 10 * EPSILON)
        counts = rows.response * rows.weights_or_ones if family.is_binomial else rows.response
        at_bounds, fractional = int(is_at_bound.sum()), int((np.abs(counts - np.round(counts)) > 1e-3).sum())
    pearson = float((fitted.weights * fitted.residuals) @ fitted.residuals)
    log_lik = _log_likelihood(family, rows, fitted.mean, dispersion)
    return _Closing(pearson, log_lik, deviance(family, rows, null), at_bounds, fractional)


def _sums_at(design: Design, family: Family, points: Floats, dispersion: float, rows: ModelRows) -> Floats:
    matrix, sums = design.matrix(rows), np.full((len(points), 2), np.nan)
    for index, coefficients in enumerate(points):
        eta = with_offset(matrix.dot(coefficients), rows)
        mu = family.link.mean(eta)
        if family.allows(eta, mu):
            sums[index] = deviance(family, rows, mu), _log_likelihood(family, rows, mu, dispersion)
    return sums


def _family_call(family: Family) -> Node:
    link, (kind, _, power) = family.link.name, family.name.partition(":")
    if power:
        return Call(kind, ((None, Literal(None, power)), (None, Literal(None, POWERS_OF_LINKS[link]))))
    is_default = link == FAMILIES[family.name].link.name
    return Name(family.r_name) if is_default else call_of(family.r_name, link=Literal(link, spell_string(link)))


def _warn(fit: Fit, result: Convergence, moving: Sequence[str], closing: _Closing, notes: Notes) -> None:
    family = fit.family
    if fit.separated:
        notes.warn(separation_warning(fit))
    if not fit.converged:
        notes.fall_short(
            f"the fit did not converge in {result.iterations} iterations; "
            f"the estimates for {listed(moving)} were still moving"
        )
    if closing.means_at_bounds and not fit.separated:
        what = "probabilities are 0 or 1" if family.is_binomial else "rates are 0"
        notes.warn(f"some fitted {what} to within rounding")
    if result.was_halved:
        notes.warn("the last step was cut short to keep the means valid, so the estimate lies on a boundary")
    if closing.fractional_counts and family.fixed_dispersion:
        what = "successes (response times weight)" if family.is_binomial else "counts"
        notes.warn(f"some {what} are not whole numbers; if that is meant, use {family.looser}")


@dataclass(frozen=True)
class GeneralisedLinear(Estimator):
    distribution: str
    link: str | None

    name = "glm"
    statistics_type: ClassVar[type[Statistics]] = GlmStatistics

    @cached_property
    def family(self) -> Family:
        return family_named(self.distribution, self.link)

    @cached_property
    def abilities(self) -> frozenset[Ability]:
        abilities = frozenset(
            {Ability.PROFILE, Ability.LEVERAGE, Ability.SCORES, Ability.FITTED_ERRORS, Ability.LEAST_LOSS, Ability.MEAN}
        )
        return abilities | {Ability.LIKELIHOOD} if self.family.log_density else abilities

    @property
    def description(self) -> str:
        return f"{self.family.name} model with the {self.family.link.name} link"

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        family = _family_call(self.family)
        return call_of("glm", formula=formula, family=family, data=data, weights=weights, subset=subset)

    def start(self, frame: Frame) -> Iterate:
        return Iterate(frame.design, self.family)

    def afresh(self, frame: Frame, columns: Integers | None) -> Convergence:
        """With nothing kept from an earlier fit."""
        return iterate(self.start(frame), frame.data, columns)

    def effects(self, result: Convergence) -> Effects | None:
        return None

    def finished(self, fitted: FitWithRows, result: Convergence, notes: Notes) -> FitWithRows:
        """A last step for a model that builds on this one."""
        return fitted

    def fit(self, frame: Frame, notes: Notes) -> FitWithRows:
        return self.concluded(frame, iterate(self.start(frame), frame.data), notes)

    def concluded(
        self,
        frame: Frame,
        result: Convergence,
        notes: Notes,
        extended: Callable[[GlmStatistics], GlmStatistics] = lambda statistics: statistics,
    ) -> FitWithRows:
        design, data, family = frame.design, frame.data, self.family
        solution, last_two, effects = result.solution, (result.final, result.last_step.point), self.effects(result)
        weight, total = data.fold(_weight_and_total).tolist()
        null_mean = total / weight if design.has_constant else None
        if null_mean is not None and family.reaches_bounds:
            null_mean = min(max(null_mean, 1e-300), family.bounds[1] - EPSILON / 2)
        at = _likelihood_dispersion(family, result.deviance, frame.observations, weight)
        closing = _Closing(*data.fold(partial(_closing, last_two, null_mean, at), add_each))
        null_deviance = closing.null_deviance
        if design.has_constant and design.formula.main.offsets:
            start = Iterate(design.intercept_alone(), family) if effects else result.final
            null_deviance = iterate(start, data, np.zeros(1, np.intp)).deviance

        rank = min(solution.rank + (effects.rank if effects else 0), frame.observations)
        df_residual = frame.observations - rank
        if family.fixed_dispersion:
            dispersion, df_test, parameters = 1.0, math.inf, rank
        else:
            dispersion = closing.pearson / df_residual if df_residual else math.nan
            df_test, parameters = df_residual, rank + 1
        statistics = GlmStatistics(
            **shared_statistics(frame, rank, closing.log_lik, parameters),
            deviance=result.deviance,
            null_deviance=null_deviance,
            df_null=frame.observations - design.has_constant,
            dispersion=dispersion,
            iterations=result.iterations,
        )
        covariance = Covariance(solution.unscaled.shift, solution.unscaled.root * math.sqrt(dispersion))
        runs_off = is_separated(result, data)
        moving = moving_terms(result, data) if runs_off or not result.converged else ()
        fit = Fit(
            evaluator=frame.evaluator,
            design=design,
            coefficients=solution.coefficients,
            linear=solution.linear,
            covariance=covariance,
            dispersion=dispersion,
            df_test=df_test,
            statistics=extended(statistics),
            separated=moving if runs_off else (),
            converged=result.converged,
            effects=effects,
        )
        _warn(fit, result, moving, closing, notes)
        on_rows, problem = partial(_on_rows, *last_two), result.last_step.problem
        return self.finished(FitWithRows(fit, frame, design.matrix, on_rows, problem, solution), result, notes)

    def refit(self, fitted: FitWithRows, data: Dataset[ModelRows] | None, columns: Integers | None) -> Refit:
        if data is None:
            data, result = fitted.frame.data, iterate(self.start(fitted.frame), fitted.frame.data, columns)
        else:
            frame = fitted.frame.with_rows(data.derive(ModelRows.with_weight) if fitted.frame.absorbed else data)
            data, result = frame.data, self.afresh(frame, columns)
        return Refit(result.solution, result.deviance, result.converged, partial(is_separated, result, data))

    def refit_holding(self, fitted: FitWithRows, column: int, value: float, start: Floats) -> Refit:
        fit = fitted.fit
        held = np.zeros(fit.design.width)
        held[column] = value
        first = Iterate(fit.design, self.family, Linear(np.zeros_like(held), start - held), held)
        others = np.flatnonzero(fit.is_estimated)
        result = iterate(first, fitted.frame.data, others[others != column])
        return Refit(result.solution, result.deviance, result.converged)

    def losses_and_log_liks(self, fitted: FitWithRows, points: Floats) -> Floats:
        fit, data = fitted.fit, fitted.frame.data
        weight = float(data.fold(_weight_and_total)[0])
        dispersion = _likelihood_dispersion(self.family, fit.statistics.loss, fit.statistics.nobs, weight)
        return data.fold(partial(_sums_at, fit.design, self.family, points, dispersion))

    def interval_df(self, fit: Fit) -> float:
        """As in R, a classical Wald interval uses the normal distribution even if the dispersion is estimated."""
        return fit.df_test if fit.spec.vcov.is_robust else math.inf
