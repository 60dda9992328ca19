"""Quantile regression, with standard errors from the local density of the response."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import Dataset, add_each
from regcli.errors import DataError
from regcli.formula.syntax import Call, Literal, Node, call_of
from regcli.model.estimators.estimator import Ability, Estimator, Refit, Statistics, shared_statistics
from regcli.model.estimators.linear import linear_problem, linear_rows
from regcli.model.estimators.quantile_search import Found, QuantileSearch
from regcli.model.estimators.target import Quantile, Target, pinball
from regcli.model.fit import Fit, FitWithRows
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.notes import Notes, counted
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.distributions import ratio, t_critical
from regcli.numeric.families import GAUSSIAN, Family
from regcli.numeric.leastsquares import Solution
from regcli.numeric.matrix import Covariance, Linear, symmetric_root
from regcli.numeric.special import special

MOST_COLUMNS = 500
_RESAMPLE = "regcli resample gives intervals that do not rest on it"


@dataclass(frozen=True)
class QuantileStatistics(Statistics):
    """The likelihood is that of asymmetric Laplace errors."""

    tau: float
    pinball: float
    null_pinball: float
    pseudo_r_squared: float

    LOSS = "pinball"
    HEADLINES: ClassVar = {"tau": "Quantile", "pseudo_r_squared": "Pseudo R-squared"}

    @property
    def null_loss(self) -> float:
        return self.null_pinball


def _bandwidth(tau: float, count: int) -> float:
    """Hall and Sheather's, halved until both its ends are quantiles."""
    x, z = float(special.ndtri(tau)), t_critical(0.95, math.inf)
    density = math.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    width = (1.5 * (z * density) ** 2 / (2 * x * x + 1) / count) ** (1 / 3)
    while not width < tau < 1 - width:
        width /= 2
    return float(width)


def _loss_sums(design: Design, linear: Linear, tau: float, rows: ModelRows) -> Floats:
    """The pinball loss, and the sum of squares."""
    residuals, weights = rows.less_offset - design.matrix(rows).times(linear), rows.weights_or_ones
    return np.array([weights @ pinball(residuals, tau), weights @ residuals**2])


def _density_sums(design: Design, spread: Linear, least: float, rows: ModelRows) -> tuple[Floats, Floats, int]:
    """`spread` is the rise of the fit for a unit of tau. The bread's inverse, the meat, and the rows without a rise."""
    rows = rows.with_weight()
    matrix, weights = design.matrix(rows), rows.weights_or_ones
    rises = matrix.times(spread)
    densities = np.where(rises > least, 1 / rises, 0.0)
    bread, meat = (matrix.shifted(spread.shift).scale(each).gram() for each in (np.sqrt(weights * densities), weights))
    return bread, meat, int((rises <= least).sum())


def _solution(start: Solution, found: Found, search: QuantileSearch) -> Solution:
    """A coefficient that is only rounding error is zero, as it often is where the response has ties."""
    coefficients = found.linear.about(0 * found.linear.shift).coefficients
    rounding = found.rounding * math.sqrt(search.weight) * np.linalg.norm(start.unscaled.unshifted_root(), axis=1)
    coefficients = np.where(np.abs(coefficients) < rounding, 0.0, coefficients)
    return replace(
        start, coefficients=np.where(np.isnan(start.coefficients), np.nan, coefficients), linear=found.linear
    )


@dataclass(frozen=True)
class QuantileRegression(Estimator):
    tau: float

    name = "rq"
    statistics_type = QuantileStatistics

    def __post_init__(self) -> None:
        if not 0 < self.tau < 1:
            raise ValueError("a quantile lies between 0 and 1")

    @property
    def family(self) -> Family:
        return GAUSSIAN

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({Ability.FITTED_ERRORS, Ability.BACK_TRANSFORM})

    @property
    def description(self) -> str:
        return "quantile regression"

    @property
    def target(self) -> Target:
        return Quantile(self.tau)

    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        tau = Literal(None, f"{self.tau:.15g}")
        return call_of(self.name, formula=formula, tau=tau, data=data, subset=subset, weights=weights)

    def _null_loss(self, frame: Frame) -> float:
        design = frame.design.intercept_alone()
        linear = Linear(np.zeros(1), np.zeros(1))
        if frame.design.intercept:
            linear = (
                QuantileSearch(frame.data, design.matrix, linear_problem(design, frame.data).solve())
                .at(self.tau)
                .linear
            )
        return float(frame.data.fold(partial(_loss_sums, design, linear, self.tau))[0])

    def _covariance(self, frame: Frame, search: QuantileSearch, start: Solution, notes: Notes) -> Covariance:
        """Hendricks and Koenker's sandwich: the density at each row comes from the fits a little above and below."""
        tau, (shift, root) = self.tau, (start.unscaled.shift, start.unscaled.root)
        width = _bandwidth(tau, frame.observations)
        above, below = search.at(tau + width), search.at(tau - width)
        spread = Linear(shift, (above.linear.coefficients - below.linear.coefficients) / (2 * width))
        least = (above.rounding + below.rounding) * 10 / width
        bread, meat, crossed = frame.data.fold(partial(_density_sums, frame.design, spread, least), add_each)
        bread, meat = root.T @ bread @ root, root.T @ meat @ root
        if not (above.converged and below.converged) or np.linalg.matrix_rank(bread, rtol=1e-12) < start.rank:
            notes.warn(
                "there are no standard errors, since ties or too few rows leave the density of the response unknown; "
                + _RESAMPLE
            )
            return Covariance(shift, root * math.nan)
        if crossed:
            notes.note(
                f"in {counted(crossed, 'row')} the fits of neighbouring quantiles meet or cross, and give no density"
            )
        return Covariance(shift, root @ np.linalg.solve(bread, symmetric_root(meat)) * math.sqrt(tau * (1 - tau)))

    def fit(self, frame: Frame, notes: Notes) -> FitWithRows:
        design, count, tau = frame.design, frame.observations, self.tau
        if design.width > MOST_COLUMNS:
            raise DataError(f"a quantile fit may have {MOST_COLUMNS:,} columns, and this has {design.width:,}")
        problem = linear_problem(design, frame.data)
        start = problem.solve()
        search = QuantileSearch(frame.data, design.matrix, start)
        found = search.at(tau)
        if not found.converged:
            notes.fall_short("the quantile fit did not converge: its exact solution was not reached")
        elif not found.is_unique():
            notes.warn("the solution is not unique: other coefficients fit just as well, and R may give others")
        loss, squares = (
            frame.data.fold(partial(_loss_sums, design, found.linear, tau)).tolist() if start.rss else (0, 0)
        )
        null_loss, df = self._null_loss(frame), count - start.rank
        log_lik = count * (math.log(tau * (1 - tau)) - 1 - math.log(loss / count)) if loss else math.inf
        statistics = QuantileStatistics(
            **shared_statistics(frame, start.rank, log_lik + frame.log_weights, start.rank),
            tau=tau,
            pinball=loss,
            null_pinball=null_loss,
            pseudo_r_squared=max(1 - ratio(loss, null_loss), 0),
        )
        solution, covariance = _solution(start, found, search), self._covariance(frame, search, start, notes)
        dispersion = squares / df if df > 0 else math.nan
        fit = Fit(frame.evaluator, design, solution.coefficients, found.linear, covariance, dispersion, df, statistics)
        on_rows = partial(linear_rows, design, found.linear)
        return FitWithRows(replace(fit, converged=found.converged), frame, design.matrix, on_rows, problem, solution)

    def refit(self, fitted: FitWithRows, data: Dataset[ModelRows] | None, columns: Integers | None) -> Refit:
        design, data = fitted.fit.design, data or fitted.frame.data
        start = linear_problem(design, data).solve(columns)
        search = QuantileSearch(data, design.matrix, start)
        found = search.at(self.tau)
        return Refit(_solution(start, found, search), math.nan, found.converged)
