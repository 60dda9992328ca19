"""The links between a generalised linear model's mean and its linear predictor."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regcli.numeric.arrays import EPSILON, Floats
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
