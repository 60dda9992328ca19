"""Iteratively reweighted least squares, with R's start values, step halving and stopping rule."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import Dataset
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

    def _linearised(self, rows: ModelRows) -> tuple[Matrix, Floats, float]:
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

    def working_problem(self, rows: ModelRows) -> tuple[Matrix, Floats]:
        return self._linearised(rows)[:2]

    def survey(self, centred: bool, rows: ModelRows) -> tuple[float, Gram]:
        """One pass gives both the deviance here and the problem for the next step."""
        matrix, weights, total = self._linearised(rows)
        return total, Gram.of(matrix, weights, centred)


def deviance(family: Family, rows: ModelRows, mu: Floats) -> float:
    units, weights = family.unit_deviance(rows.response, mu), rows.weights
    return float(np.maximum(units.sum() if weights is None else units @ weights, 0))


@dataclass
class Convergence:
    final: Iterate
    previous: Iterate
    """Where the last step was taken from. R's covariance and leverages belong to its weights."""
    problem: LeastSquares
    solution: Solution
    deviance: float
    iterations: int
    converged: bool
    was_halved: bool
    next_problem: LeastSquares


def iterate(start: Iterate, data: Dataset[ModelRows], columns: Integers | None = None) -> Convergence:
    """Fit the coefficients of `columns`, or all of them."""
    centred = start.design.intercept and (columns is None or 0 in columns)

    def survey(point: Iterate) -> tuple[float, Gram]:
        return data.fold(partial(point.survey, centred), lambda a, b: (a[0] + b[0], a[1] + b[1]))

    def unusable(what: str) -> DataError:
        family = start.family
        return DataError(
            f"the {family.link.name} link {what} that the {family.name} family cannot have", "Try another --link."
        )

    current, (total, gram) = start, survey(start)
    if not math.isfinite(total):
        raise unusable("cannot start from this response: it would give means")
    for iterations in range(1, MOST_ITERATIONS + 1):  # noqa: B007
        previous, earlier = current, total
        problem = least_squares(data, previous.working_problem, centred, gram)
        solution = problem.solve(columns)
        linear = solution.linear
        for halvings in range(MOST_ITERATIONS + 1):
            current = replace(previous, linear=linear)
            total, gram = survey(current)
            if math.isfinite(total):
                break
            if previous.linear is None or halvings == MOST_ITERATIONS:
                raise unusable("leads to means")
            linear = Linear(linear.shift, (linear.coefficients + previous.linear.about(linear.shift).coefficients) / 2)
        if converged := abs(total - earlier) < _TOLERANCE * (abs(total) + 0.1):
            break
    if halvings:
        coefficients = np.where(np.isnan(solution.coefficients), np.nan, linear.about(0 * linear.shift).coefficients)
        solution = replace(solution, coefficients=coefficients, linear=linear)
    following = least_squares(data, current.working_problem, centred, gram)
    return Convergence(current, previous, problem, solution, total, iterations, converged, bool(halvings), following)
