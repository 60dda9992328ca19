"""The maximum of the likelihood, beside its value at a guess."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regcli.analysis.table import ResultTable
from regcli.errors import DataError, UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import FitWithRows
from regcli.notes import counted, listed
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import normal_log_likelihood

SIGMA = "sigma"


class Point(NamedTuple):
    coefficients: Floats
    log_lik: float
    loss: float
    sigma: float | None


@dataclass
class Likelihood:
    fitted: FitWithRows
    points: dict[str, Point]

    def table(self) -> ResultTable:
        rows = [(name, point.log_lik, point.loss, point.sigma) for name, point in self.points.items()]
        return ResultTable(("point", "log_lik", self.fitted.fit.statistics.LOSS, SIGMA), list(rows))

    def parameters(self) -> ResultTable:
        names = self.fitted.fit.design.names
        values = {name: point.coefficients.tolist() for name, point in self.points.items()}
        if self.fitted.fit.has(Ability.ADDITIVE_ERRORS):
            names = [*names, SIGMA]
            values = {name: [*values[name], point.sigma] for name, point in self.points.items()}
        return ResultTable.of({"parameter": names, **values})


def likelihood(fitted: FitWithRows, guess: Sequence[float] | None, sigma: float | None) -> Likelihood:
    fit, frame = fitted.fit, fitted.frame

    def point(coefficients: Floats, loss: float, log_lik: float, sigma: float | None) -> Point:
        if sigma is not None:
            log_lik = normal_log_likelihood(frame.observations, frame.log_weights, loss, sigma * sigma)
        elif fit.has(Ability.ADDITIVE_ERRORS):
            sigma = math.sqrt(loss / frame.observations)
        return Point(coefficients, log_lik, loss, sigma)

    points = {"mle": point(fit.coefficients, fit.statistics.loss, fit.statistics.log_lik, None)}
    if guess is not None or sigma is not None:
        coefficients = fit.coefficients if guess is None else np.array(guess)
        if len(coefficients) != fit.design.width:
            message = f"--coef has {counted(len(coefficients), 'number')}, and the model has {fit.design.width}"
            raise UsageError(message, f"Give them in this order: {listed(fit.design.names, 20)}.")
        loss, log_lik = fit.estimator.losses_and_log_liks(fitted, np.nan_to_num(coefficients[None]))[0].tolist()
        if not math.isfinite(loss):
            raise DataError("--coef gives means that the model cannot have, so its likelihood is zero")
        points["given"] = point(coefficients, loss, log_lik, sigma)
    return Likelihood(fitted, points)
