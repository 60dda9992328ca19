"""The links and error distributions of generalised linear models."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from regcli.numeric.arrays import EPSILON, Floats, Mask
from regcli.numeric.special import special

_Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Link:
    name: str
    apply: _Function
    mean: _Function
    slope: Callable[[Floats, Floats], Floats]
    """d mean / d predictor, from the predictor and the mean."""
    curvature: Callable[[Floats, Floats], Floats]
    """The derivative of the slope."""
    needs_positive: bool = False

    @property
    def is_identity(self) -> bool:
        return self.name == "identity"

    def interval(self, eta: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """That of the mean, from that of the predictor."""
        ends = [low, high]
        if self.needs_positive or self.name == "inverse":
            # These links turn back or break at zero, so the interval stops there.
            ends = [np.where(end * eta < 0, np.copysign(0.0, eta), end) for end in ends]
        first, second = map(self.mean, ends)
        return np.minimum(first, second), np.maximum(first, second)


# Means stay a rounding error away from their bounds, at the same places as in R.
def _logistic(eta: Floats) -> Floats:
    odds = np.exp(eta)
    if len(eta) and (eta.max() > 30 or eta.min() < -30):
        odds = np.where(eta > 30, 1 / EPSILON, np.where(eta < -30, EPSILON, odds))
    return odds / (1 + odds)


def _probability(values: Floats) -> Floats:
    return np.clip(values, EPSILON, 1 - EPSILON)


def _floored(values: Floats) -> Floats:
    return np.maximum(values, EPSILON)


def _normal_density(eta: Floats) -> Floats:
    return np.exp(-(eta**2) / 2) / math.sqrt(2 * math.pi)


def _extreme_density(eta: Floats) -> Floats:
    return np.exp(np.minimum(eta, 700) - np.exp(np.minimum(eta, 700)))


LINKS = {
    link.name: link
    for link in (
        Link("identity", lambda mu: mu, lambda eta: eta, lambda eta, mu: np.ones_like(eta), lambda eta, mu: 0 * eta),
        Link("log", np.log, lambda eta: _floored(np.exp(eta)), lambda eta, mu: mu, lambda eta, mu: mu),
        Link(
            "logit",
            lambda mu: np.log(mu / (1 - mu)),
            _logistic,
            lambda eta, mu: mu * (1 - mu),
            lambda eta, mu: mu * (1 - mu) * (1 - 2 * mu),
        ),
        Link(
            "probit",
            special.ndtri,
            lambda eta: _probability(special.ndtr(eta)),
            lambda eta, mu: _floored(_normal_density(eta)),
            lambda eta, mu: -eta * _normal_density(eta),
        ),
        Link(
            "cloglog",
            lambda mu: np.log(-np.log1p(-mu)),
            lambda eta: _probability(-np.expm1(-np.exp(eta))),
            lambda eta, mu: _floored(_extreme_density(eta)),
            lambda eta, mu: -np.expm1(np.minimum(eta, 700)) * _extreme_density(eta),
        ),
        Link(
            "cauchit",
            lambda mu: np.tan(np.pi * (mu - 0.5)),
            lambda eta: _probability(np.arctan2(1, -eta) / np.pi),
            lambda eta, mu: _floored(1 / (np.pi * (1 + eta**2))),
            lambda eta, mu: -2 * eta / (np.pi * (1 + eta**2) ** 2),
        ),
        Link("inverse", lambda mu: 1 / mu, lambda eta: 1 / eta, lambda eta, mu: -(mu**2), lambda eta, mu: 2 * mu**3),
        Link("sqrt", np.sqrt, np.square, lambda eta, mu: 2 * eta, lambda eta, mu: 0 * eta + 2, needs_positive=True),
        Link(
            "1/mu^2",
            lambda mu: mu**-2.0,
            lambda eta: eta**-0.5,
            lambda eta, mu: -(mu**3) / 2,
            lambda eta, mu: 0.75 * mu**5,
            needs_positive=True,
        ),
    )
}


@dataclass(frozen=True)
class Family:
    name: str
    r_name: str
    link: Link
    variance: _Function
    unit_deviance: Callable[[Floats, Floats], Floats]
    start: Callable[[Floats, Floats], Floats]
    """First means, from the response and the weights."""
    log_density: Callable[[Floats, Floats, Floats, Floats, float], Floats] | None
    """From the response, mean, weights, trials and dispersion. A quasi family has none."""
    bounds: tuple[float, float]
    """Means lie strictly between these."""
    is_discrete: bool = False
    """Whether the response may reach the bounds."""
    fixed_dispersion: bool = False

    @property
    def is_binomial(self) -> bool:
        return self.bounds[1] == 1

    @property
    def is_bounded(self) -> bool:
        return self.bounds[0] > -math.inf

    def excess_kurtosis(self, mu: Floats) -> Floats:
        """Of one count or trial. Beyond 100 it only tells of a mean that is all but at its bound."""
        return np.minimum(1 / self.variance(mu) - (6 if self.is_binomial else 0), 100)

    def rejects(self, y: Floats) -> Mask:
        low, high = self.bounds
        return (y < low) | (y > high) if self.is_discrete else y <= low

    def allows(self, eta: Floats, mu: Floats) -> bool:
        low, high = self.bounds
        return not len(mu) or bool(
            low < mu.min() and mu.max() < high and not (self.link.needs_positive and eta.min() <= 0)
        )


def _log_ratio_times(y: Floats, mu: Floats) -> Floats:
    """y log(y / mu), which is 0 at y = 0."""
    return y * np.log(np.maximum(y, 1e-300) / mu)


def _binomial_deviance(y: Floats, mu: Floats) -> Floats:
    failures = 1 - y
    if not failures @ y:
        return -2 * np.log(np.abs(failures - mu))
    return 2 * (_log_ratio_times(y, mu) + _log_ratio_times(failures, 1 - mu))


def _binomial_density(y: Floats, mu: Floats, weights: Floats, trials: Floats, dispersion: float) -> Floats:
    successes, size = np.round(trials * y), np.round(trials)
    density = successes * np.log(mu) + (size - successes) * np.log(1 - mu)
    if size.max(initial=0) > 1:
        density -= np.log1p(size) + special.betaln(successes + 1, size - successes + 1)
    return density * weights / np.where(trials > 0, trials, 1)


def _poisson_density(y: Floats, mu: Floats, weights: Floats, trials: Floats, dispersion: float) -> Floats:
    return np.where(y == np.round(y), weights * (y * np.log(mu) - mu - special.gammaln(y + 1)), -np.inf)


def _gaussian_density(y: Floats, mu: Floats, weights: Floats, trials: Floats, dispersion: float) -> Floats:
    return (np.log(weights / (2 * np.pi * dispersion)) - weights * (y - mu) ** 2 / dispersion) / 2


def _gamma_density(y: Floats, mu: Floats, weights: Floats, trials: Floats, dispersion: float) -> Floats:
    shape = 1 / np.float64(dispersion)
    return weights * (shape * (np.log(shape * y / mu) - y / mu) - np.log(y) - special.gammaln(shape))


def _inverse_gaussian_deviance(y: Floats, mu: Floats) -> Floats:
    return (y - mu) ** 2 / (y * mu**2)


def _inverse_gaussian_density(y: Floats, mu: Floats, weights: Floats, trials: Floats, dispersion: float) -> Floats:
    return -weights * (np.log(2 * np.pi * dispersion * y**3) + _inverse_gaussian_deviance(y, mu) / dispersion) / 2


_BINOMIAL = Family(
    "binomial",
    "binomial",
    LINKS["logit"],
    variance=lambda mu: mu * (1 - mu),
    unit_deviance=_binomial_deviance,
    start=lambda y, weights: (weights * y + 0.5) / (weights + 1),
    log_density=_binomial_density,
    bounds=(0, 1),
    is_discrete=True,
    fixed_dispersion=True,
)
_POISSON = Family(
    "poisson",
    "poisson",
    LINKS["log"],
    variance=lambda mu: mu,
    unit_deviance=lambda y, mu: 2 * (_log_ratio_times(y, mu) - (y - mu)),
    start=lambda y, weights: y + 0.1,
    log_density=_poisson_density,
    bounds=(0, math.inf),
    is_discrete=True,
    fixed_dispersion=True,
)
GAUSSIAN = Family(
    "gaussian",
    "gaussian",
    LINKS["identity"],
    variance=np.ones_like,
    unit_deviance=lambda y, mu: (y - mu) ** 2,
    start=lambda y, weights: y,
    log_density=_gaussian_density,
    bounds=(-math.inf, math.inf),
)
_GAMMA = Family(
    "gamma",
    "Gamma",
    LINKS["inverse"],
    variance=np.square,
    unit_deviance=lambda y, mu: -2 * (np.log(y / mu) - (y - mu) / mu),
    start=lambda y, weights: y,
    log_density=_gamma_density,
    bounds=(0, math.inf),
)
_INVERSE_GAUSSIAN = Family(
    "inverse-gaussian",
    "inverse.gaussian",
    LINKS["1/mu^2"],
    variance=lambda mu: mu**3,
    unit_deviance=_inverse_gaussian_deviance,
    start=lambda y, weights: y,
    log_density=_inverse_gaussian_density,
    bounds=(0, math.inf),
)


def _quasi(family: Family) -> Family:
    name = f"quasi{family.name}"
    return replace(family, name=name, r_name=name, log_density=None, fixed_dispersion=False)


FAMILIES = {
    family.name: family
    for family in (GAUSSIAN, _BINOMIAL, _POISSON, _GAMMA, _INVERSE_GAUSSIAN, _quasi(_BINOMIAL), _quasi(_POISSON))
}


def family_named(name: str, link: str | None) -> Family:
    return replace(FAMILIES[name], link=LINKS[link]) if link else FAMILIES[name]
