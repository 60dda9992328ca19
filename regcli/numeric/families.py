"""The error distributions of generalised linear models."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.links import LINKS, Link
from regcli.numeric.special import special

NEGATIVE_BINOMIAL, TWEEDIE = "negative-binomial", "tweedie"


@dataclass(frozen=True)
class Family:
    name: str
    r_name: str
    link: Link
    variance: Callable[[Floats], Floats]
    unit_deviance: Callable[[Floats, Floats], Floats]
    start: Callable[[Floats, Floats], Floats]
    """First means, from the response and the weights."""
    log_density: Callable[[Floats, Floats, Floats, Floats, float], Floats] | None
    """From the response, mean, weights, trials and dispersion. A quasi family has none."""
    bounds: tuple[float, float]
    """Means lie strictly between these."""
    reaches_bounds: bool = False
    """Whether the response may."""
    is_discrete: bool = False
    fixed_dispersion: bool = False
    looser: str = ""
    """What to type where a fixed dispersion is too small."""
    theta: float = math.inf
    """The variance of a count is its mean plus its mean squared over this."""

    @property
    def is_binomial(self) -> bool:
        return self.bounds[1] == 1

    @property
    def is_bounded(self) -> bool:
        return self.bounds[0] > -math.inf

    @property
    def is_plain(self) -> bool:
        """Whether the response is the linear predictor plus an error."""
        return self.link.is_identity and not self.is_bounded

    def excess_kurtosis(self, mu: Floats) -> Floats:
        """Of one count or trial. Beyond 100 it only tells of a mean that is all but at its bound."""
        return np.minimum(1 / self.variance(mu) - (6 if self.is_binomial else 0) + 6 / self.theta, 100)

    def rejects(self, y: Floats) -> Mask:
        low, high = self.bounds
        return (y < low) | (y > high) if self.reaches_bounds else y <= low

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
    reaches_bounds=True,
    looser="--family quasibinomial",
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
    reaches_bounds=True,
    looser="--family quasipoisson",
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


def _negative_binomial_deviance(theta: float, y: Floats, mu: Floats) -> Floats:
    return 2 * (_log_ratio_times(y, mu) - (y + theta) * np.log1p((y - mu) / (mu + theta)))


def _negative_binomial_density(
    theta: float, y: Floats, mu: Floats, weights: Floats, trials: Floats, dispersion: float
) -> Floats:
    counts, places = np.unique(y, return_inverse=True)
    ways = (-np.log(counts + theta) - special.betaln(theta, counts + 1)).take(places)
    return weights * (ways + y * np.log(mu / (mu + theta)) - theta * np.log1p(mu / theta))


def negative_binomial(theta: float) -> Family:
    """With an infinite theta it is Poisson's."""
    shown = f"{round(theta, 4):.7g}" if math.isfinite(theta) else "Inf"
    family = replace(_POISSON, name=NEGATIVE_BINOMIAL, r_name=f"Negative Binomial({shown})", looser="--vcov hc1")
    if not math.isfinite(theta):
        return family
    return replace(
        family,
        variance=lambda mu: mu + mu * mu / theta,
        unit_deviance=partial(_negative_binomial_deviance, theta),
        log_density=partial(_negative_binomial_density, theta),
        theta=theta,
    )


def _tweedie_deviance(power: float, y: Floats, mu: Floats) -> Floats:
    """Written in y / mu, so that it keeps its digits for a power near 1 or 2."""
    logs = np.log(np.where(y > 0, y, mu) / mu)
    rest = np.where(y > 0, np.expm1((2 - power) * logs), -1.0) / (2 - power)
    return 2 * mu ** (2 - power) * (y / mu * np.expm1((1 - power) * logs) / (1 - power) - rest)


def tweedie(power: float) -> Family:
    if not 1 < power < 2:
        raise ValueError("the power of a Tweedie family lies between 1 and 2")
    return Family(
        f"{TWEEDIE}:{power!r}",
        "Tweedie",
        LINKS["log"],
        variance=lambda mu: mu**power,
        unit_deviance=partial(_tweedie_deviance, power),
        start=lambda y, weights: y + 0.1 * (y == 0),
        log_density=None,
        bounds=(0, math.inf),
        reaches_bounds=True,
    )


def with_link(family: Family, link: str | None) -> Family:
    return replace(family, link=LINKS[link]) if link else family


def family_named(name: str, link: str | None) -> Family:
    kind, _, power = name.partition(":")
    return with_link(tweedie(float(power)) if kind == TWEEDIE else FAMILIES[name], link)
