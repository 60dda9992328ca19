"""The maximum of the likelihood, beside its value at a guess."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from regcli.analysis.table import ResultTable
from regcli.data.chunk import Chunk
from regcli.errors import DataError, UsageError
from regcli.model.fit import Fitted
from regcli.model.glm import likelihood_dispersion, log_likelihood
from regcli.model.irls import Iterate, deviance
from regcli.model.lm import gaussian_log_likelihood
from regcli.notes import counted, listed
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Linear

SIGMA = "sigma"


class Point(NamedTuple):
    coefficients: Floats
    log_lik: float
    rss: float
    """For a glm, the deviance."""
    sigma: float | None


def _sums_at(final: Iterate, points: Floats, dispersion: float | None, chunk: Chunk) -> Floats:
    matrix, sums = final.design.matrix(chunk), []
    for coefficients in points:
        eta = replace(final, linear=Linear(0 * coefficients, coefficients)).predictor(chunk, matrix)
        mu = final.family.link.mean(eta)
        log_lik = 0.0 if dispersion is None else log_likelihood(final.family, chunk, mu, dispersion)
        sums.append([deviance(final.family, chunk, mu), log_lik] if final.family.allows(eta, mu) else [math.nan] * 2)
    return np.array(sums)


def deviance_and_log_lik(fitted: Fitted, points: Floats) -> Floats:
    """At each row of coefficients. The second is left at 0 for lm, where it follows from the first."""
    fit = fitted.fit
    dispersion = likelihood_dispersion(fit.family, fitted.frame, fit.statistics["deviance"]) if fit.family else None
    return fitted.frame.data.fold(partial(_sums_at, fitted.residuals.final, np.nan_to_num(points), dispersion))


@dataclass
class Likelihood:
    fitted: Fitted
    points: dict[str, Point]

    def table(self) -> ResultTable:
        rows = [(name, point.log_lik, point.rss, point.sigma) for name, point in self.points.items()]
        return ResultTable(("point", "log_lik", "deviance" if self.fitted.fit.family else "rss", SIGMA), list(rows))

    def parameters(self) -> ResultTable:
        extra = [] if self.fitted.fit.family else [SIGMA]
        values = {name: [*p.coefficients.tolist(), *[p.sigma] * len(extra)] for name, p in self.points.items()}
        return ResultTable.of({"parameter": [*self.fitted.fit.design.names, *extra], **values})


def likelihood(fitted: Fitted, guess: Sequence[float] | None, sigma: float | None) -> Likelihood:
    fit, frame = fitted.fit, fitted.frame
    if fit.family and (fit.family.log_density is None or sigma is not None):
        raise UsageError("--sigma is for linear models" if sigma else f"the {fit.family.name} family has no likelihood")

    def linear_point(coefficients: Floats, rss: float, sigma: float | None) -> Point:
        sigma = math.sqrt(rss / frame.observations) if sigma is None else sigma
        return Point(coefficients, gaussian_log_likelihood(frame, rss, sigma * sigma), rss, sigma)

    if fit.family:
        points = {"mle": Point(fit.coefficients, fit.statistics["log_lik"], fit.statistics["deviance"], None)}
    else:
        points = {"mle": linear_point(fit.coefficients, fit.statistics["rss"], None)}
    if guess is not None or sigma is not None:
        coefficients = fit.coefficients if guess is None else np.array(guess)
        if len(coefficients) != fit.design.width:
            message = f"--coef has {counted(len(coefficients), 'number')}, and the model has {fit.design.width}"
            raise UsageError(message, f"Give them in this order: {listed(fit.design.names, 20)}.")
        rss, log_lik = deviance_and_log_lik(fitted, coefficients[None])[0].tolist()
        if not math.isfinite(rss):
            raise DataError("--coef gives means that the model cannot have, so its likelihood is zero")
        points["given"] = (
            Point(coefficients, log_lik, rss, None) if fit.family else linear_point(coefficients, rss, sigma)
        )
    return Likelihood(fitted, points)
