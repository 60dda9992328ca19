"""Counts whose variance is mu + mu^2 / theta, with theta estimated beside the coefficients."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np

from regcli.data.factors import places_among_distinct
from regcli.formula.syntax import Call, Literal, Name, Node, call_of
from regcli.model.estimators.estimator import Estimator, Statistics, shared_statistics
from regcli.model.estimators.generalised import GeneralisedLinear, GlmStatistics
from regcli.model.estimators.irls import Convergence, Iterate, iterate
from regcli.model.fit import FitWithRows
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.notes import Notes
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.families import Family, negative_binomial, with_link

_MOST_STEPS, _TOLERANCE = 200, 1e-10
# Overdispersion of so few standard errors adds under a millionth to the log-likelihood.
_LEAST_OVERDISPERSION = 1e-3
_LARGE_THETA = 1e3


@dataclass(frozen=True)
class NegativeBinomialStatistics(GlmStatistics):
    """The deviances are those at this theta."""

    theta: float
    theta_std_error: float

    HEADLINES: ClassVar = {"theta": "Theta", "aic": "AIC"}

    @property
    def misfit(self) -> float:
        return -2 * self.log_lik

    def beside_misfit(self) -> dict[str, float]:
        return {"theta": self.theta, "log_lik": self.log_lik}


def _means(point: Iterate, rows: ModelRows) -> Floats:
    return point.family.link.mean(point.predictor(rows, point.design.matrix(rows)))


def _excess_sums(point: Iterate, rows: ModelRows) -> Floats:
    """The squared errors beyond Poisson's, and the squared means. Their ratio is a first guess at 1 / theta."""
    y, mu, weights = rows.response, _means(point, rows), rows.weights_or_ones
    return np.array([weights @ ((y - mu) ** 2 - y), weights @ (mu * mu)])


def _digamma_steps(counts: Floats, theta: float) -> tuple[Floats, Floats]:
    """digamma(count + theta) - digamma(theta), and its derivative in theta."""
    if theta < _LARGE_THETA:
        from scipy.special import digamma, polygamma

        return digamma(counts + theta) - digamma(theta), polygamma(1, counts + theta) - polygamma(1, theta)
    # There the subtraction would lose the digits, and a series has them all.
    first, second, third = (-np.expm1(-power * np.log1p(counts / theta)) / theta**power for power in (1, 2, 3))
    return np.log1p(counts / theta) + first / 2 + second / 12, -first - second / 2 - third / 6


def _theta_sums(point: Iterate, theta: float, rows: ModelRows) -> Floats:
    """The first two derivatives of the log-likelihood in theta."""
    y, mu, weights = rows.response, _means(point, rows), rows.weights_or_ones
    counts, places = places_among_distinct(y)
    totals, (steps, slopes) = np.bincount(places, weights, len(counts)), _digamma_steps(counts, theta)
    shares, gaps = mu / theta, (mu - y) / (mu + theta)
    score = totals @ steps + weights @ (gaps - np.log1p(shares))
    return np.array([score, totals @ slopes + weights @ ((shares - gaps) / (mu + theta))])


class _Estimate(NamedTuple):
    result: Convergence
    theta: float
    std_error: float


@dataclass(frozen=True)
class NegativeBinomial(GeneralisedLinear):
    theta: float | None = None
    """Once it is fitted. Profiles and tests of terms hold it there, as in R."""

    name = "glm.nb"
    statistics_type = NegativeBinomialStatistics

    @cached_property
    def family(self) -> Family:
        return with_link(negative_binomial(self.theta or math.inf), self.link)

    def as_fitted(self, statistics: Statistics) -> Estimator:
        assert isinstance(statistics, NegativeBinomialStatistics)
        return replace(self, theta=statistics.theta if math.isfinite(statistics.theta) else None)

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        theta = ("init.theta", Literal(None, f"{self.theta:.10g}" if self.theta else "Inf"))
        link = ("link", Name(self.family.link.name))
        given = call_of("glm.nb", formula=formula, data=data, weights=weights, subset=subset)
        return Call(given.function, (*given.arguments, *((link, theta) if self.link else (theta, link))))

    def _estimate(self, frame: Frame, columns: Integers | None) -> _Estimate:
        """The coefficients and theta barely bear on each other, so each in turn is fitted given the other."""
        data = frame.data
        poisson = result = iterate(replace(self, theta=None).start(frame), data, columns)
        excess, squares = data.fold(partial(_excess_sums, result.final)).tolist()
        if not excess > _LEAST_OVERDISPERSION * math.sqrt(2 * squares):
            return _Estimate(poisson, math.inf, math.nan)
        theta = squares / excess
        for _ in range(_MOST_STEPS):
            score, curvature = data.fold(partial(_theta_sums, result.final, theta)).tolist()
            # Newton's step in log(theta), which keeps theta positive.
            information = -theta * (theta * curvature + score)
            step = min(max(theta * score / information, -1), 1) if information > 0 else math.copysign(1, score)
            theta *= math.exp(step)
            is_settled = abs(step) * min(math.sqrt(abs(information)), 1) < _TOLERANCE and result is not poisson
            if abs(step) < 0.05:
                result = iterate(replace(result.final, family=replace(self, theta=theta).family), data, columns)
            if is_settled:
                return _Estimate(result, theta, 1 / math.sqrt(-curvature))
        result = iterate(replace(result.final, family=replace(self, theta=theta).family), data, columns)
        return _Estimate(replace(result, converged=False, iterations=_MOST_STEPS), theta, math.nan)

    def afresh(self, frame: Frame, columns: Integers | None) -> Convergence:
        return self._estimate(frame, columns).result

    def fit(self, frame: Frame, notes: Notes) -> FitWithRows:
        result, theta, std_error = self._estimate(frame, None)
        if math.isinf(theta):
            notes.warn("the counts show no overdispersion, so theta runs off to infinity and this is the Poisson fit")

        def with_theta(known: GlmStatistics) -> GlmStatistics:
            counting_it = shared_statistics(frame, known.rank, known.log_lik, known.rank + 1)
            return NegativeBinomialStatistics(**(vars(known) | counting_it), theta=theta, theta_std_error=std_error)

        return replace(self, theta=theta).concluded(frame, result, notes, with_theta)
