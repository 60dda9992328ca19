"""Iteratively reweighted least squares, with R's start values, step halving and stopping rule."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import Dataset, add_each
from regcli.errors import DataError
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.crossproducts import Gram
from regcli.numeric.families import Family
from regcli.numeric.leastsquares import LeastSquares, Solution
from regcli.numeric.matrix import Linear, Matrix

MOST_ITERATIONS = 25
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Iterate:
    """A glm at some coefficients, or at the family's start values if there are none yet."""

    design: Design
    family: Family
    linear: Linear | None = None
    held: Floats | None = None
    """Coefficients that are not estimated, but join the offset."""

    def offset(self, rows: ModelRows, matrix: Matrix) -> Floats | None:
        offset = rows.offset
        return offset if self.held is None else matrix.dot(self.held) + (0 if offset is None else offset)

    def predictor(self, rows: ModelRows, matrix: Matrix) -> Floats:
        if self.linear is None:
            trials = rows.trials
            start = self.family.start(rows.response, rows.weights_or_ones if trials is None else trials)
            return self.family.link.apply(start)
        offset = self.offset(rows, matrix)
        return matrix.times(self.linear) if offset is None else matrix.times(self.linear) + offset

    def working(self, rows: ModelRows, eta: Floats, mu: Floats) -> tuple[Floats, Floats]:
        """The working residuals and weights."""
        slope, prior = self.family.link.slope(eta, mu), rows.weights
        weights = slope * slope / self.family.variance(mu)
        return (rows.response - mu) / slope, weights if prior is None else weights * prior

    def linearised(self, rows: ModelRows) -> tuple[Matrix, Floats, float]:
        """The regressors beside the working response, the working weights and the deviance."""
        matrix = self.design.matrix(rows)
        eta = self.predictor(rows, matrix)
        mu = self.family.link.mean(eta)
        residuals, weights = self.working(rows, eta, mu)
        offset = self.offset(rows, matrix)
        residuals += eta if offset is None else eta - offset
        return (
            matrix.beside(residuals),
            weights,
            deviance(self.family, rows, mu) if self.family.allows(eta, mu) else math.nan,
        )

    def survey(self, data: Dataset[ModelRows], centred: bool) -> Survey:
        """One pass gives both the deviance here and the problem for the next step."""

        def sums(rows: ModelRows) -> tuple[float, Gram]:
            matrix, weights, total = self.linearised(rows)
            return total, Gram.of(matrix, weights, centred)

        total, gram = data.fold(sums, add_each)
        return Survey(self, total, lambda: least_squares(data, lambda rows: self.linearised(rows)[:2], centred, gram))

    def halfway_from(self, earlier: Iterate) -> Iterate:
        assert self.linear and earlier.linear
        shift, coefficients = self.linear
        return replace(self, linear=Linear(shift, (coefficients + earlier.linear.about(shift).coefficients) / 2))


class Survey:
    def __init__(self, point: Iterate, deviance: float, problem: Callable[[], LeastSquares]) -> None:
        self.point, self.deviance, self._problem = point, deviance, problem

    @cached_property
    def problem(self) -> LeastSquares:
        return self._problem()

    def step(self, solution: Solution) -> Iterate:
        """To a solution of the problem."""
        return replace(self.point, linear=solution.linear)


def deviance(family: Family, rows: ModelRows, mu: Floats) -> float:
    units, weights = family.unit_deviance(rows.response, mu), rows.weights
    return float(np.maximum(units.sum() if weights is None else units @ weights, 0))


@dataclass
class Convergence:
    last_step: Survey
    """R's covariance and leverages belong to the weights from which it was taken."""
    next_step: Survey
    solution: Solution
    iterations: int
    converged: bool
    was_halved: bool

    @property
    def final(self) -> Iterate:
        return self.next_step.point

    @property
    def deviance(self) -> float:
        return self.next_step.deviance


def iterate(start: Iterate, data: Dataset[ModelRows], columns: Integers | None = None) -> Convergence:
    """Fit the coefficients of `columns`, or all of them."""
    centred = start.design.intercept and (columns is None or 0 in columns)

    def unusable(what: str) -> DataError:
        family = start.family
        return DataError(
            f"the {family.link.name} link {what} that the {family.name} family cannot have", "Try another --link."
        )

    now = start.survey(data, centred)
    if not math.isfinite(now.deviance):
        raise unusable("cannot start from this response: it would give means")
    for iterations in range(1, MOST_ITERATIONS + 1):  # noqa: B007
        before = now
        solution = before.problem.solve(columns)
        point = before.step(solution)
        for halvings in range(MOST_ITERATIONS + 1):
            now = point.survey(data, centred)
            if math.isfinite(now.deviance):
                break
            if before.point.linear is None or halvings == MOST_ITERATIONS:
                raise unusable("leads to means")
            point = point.halfway_from(before.point)
        if converged := abs(now.deviance - before.deviance) < _TOLERANCE * (abs(now.deviance) + 0.1):
            break
    if halvings and (linear := point.linear):
        coefficients = np.where(np.isnan(solution.coefficients), np.nan, linear.about(0 * linear.shift).coefficients)
        solution = replace(solution, coefficients=coefficients, linear=linear)
    return Convergence(before, now, solution, iterations, converged, bool(halvings))
