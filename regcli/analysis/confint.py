"""Intervals for coefficients."""

import math

import numpy as np
from numpy.polynomial import Polynomial

from regcli.analysis.table import ResultTable
from regcli.errors import DataError, UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows
from regcli.notes import Notes
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import t_critical

_STEPS_TO_THE_EDGE, _MOST_STEPS = 5, 9
# With so many rows refits are slow and most profiles nearly straight, so R's points can be read off a curve.
_MANY_ROWS = 50_000
# The most that these terms may add to the signed root at the edge. The next is then below a millionth or so.
_SLIGHT_CUBIC, _SLIGHT_QUARTIC = 3e-3, 5e-5


def wald_critical(fit: Fit, level: float) -> float:
    return t_critical(level, fit.estimator.interval_df(fit))


def wald_bounds(fit: Fit, level: float) -> Floats:
    return fit.coefficients + np.outer([-1, 1], wald_critical(fit, level) * fit.std_errors)


def profiles_by_default(fit: Fit) -> bool:
    return fit.has(Ability.PROFILE) and not fit.spec.vcov.is_robust


def bounds(fit: Fit, fitted: FitWithRows | None, method: str | None, level: float, notes: Notes) -> Floats:
    """By the method asked for, or else as R's confint chooses."""
    if method == "profile" and fit.spec.vcov.is_robust:
        raise UsageError("profile intervals cannot use --vcov", "Leave out --method.")
    if method == "wald" or not profiles_by_default(fit):
        return wald_bounds(fit, level)
    if fitted is None:
        raise UsageError("a saved model has no rows to profile", "Add --method wald, or give the data and the formula.")
    return _profile_bounds(fitted, level, notes)


def intervals(fit: Fit, bounds: Floats, exponentiate: bool = False) -> ResultTable:
    values = np.array([fit.coefficients, *bounds])
    rows = zip(fit.design.names, (np.exp(values) if exponentiate else values).T.tolist(), strict=True)
    return ResultTable(
        ("term", "estimate", "conf_low", "conf_high"),
        [(name, *(None if math.isnan(value) else value for value in row)) for name, row in rows],
    )


def _profile_bounds(fitted: FitWithRows, level: float, notes: Notes) -> Floats:
    """Where the signed root of the deviance's rise reaches the normal quantile.

    R finds that point by interpolating between a few refits, and so do we, to print its digits.
    """
    fit = fitted.fit
    bounds = np.full((2, fit.design.width), np.nan)
    cutoff = t_critical(level, math.inf)
    for column in np.flatnonzero(fit.std_errors > 0).tolist():
        values, roots = _profile(fitted, column, 1 - (1 - level) / 4)
        if len(values) > 1:
            grid = np.linspace(values[0], values[-1], 3 * len(values))
            curve = _spline_through(values, roots, grid)
            order = np.argsort(curve)
            bounds[:, column] = np.interp([-cutoff, cutoff], curve[order], grid[order], left=np.nan, right=np.nan)
        if np.isnan(bounds[:, column]).any():
            notes.warn(f"the likelihood is too flat in {fit.design.names[column]} to give both ends of its interval")
    return bounds


def _signed_root(fitted: FitWithRows, column: int, value: float, start: Floats) -> tuple[float, Floats]:
    """With one coefficient held at a value and the others refitted. Gives all the coefficients too."""
    fit = fitted.fit
    refit = fit.estimator.refit_holding(fitted, column, value, start)
    coefficients = np.nan_to_num(refit.solution.coefficients)
    coefficients[column] = value
    root = math.sqrt(max(refit.loss - fit.statistics.loss, 0) / fit.dispersion)
    return math.copysign(root, value - fit.coefficients[column]), coefficients


def _smooth_profile(fitted: FitWithRows, column: int, edge: float) -> Polynomial | None:
    """The signed root by the distance from the estimate, from four refits. None unless a cubic would nearly do."""
    fit = fitted.fit
    estimates, root = np.nan_to_num(fit.coefficients), fit.covariance_root
    # To first order, the other coefficients follow by their regression on this one.
    following = root @ root[column] / (root[column] @ root[column])
    distances, roots = edge * fit.std_errors[column] * np.array([-1, -0.5, 0.5, 1]), []
    for distance in distances:
        start = estimates + distance * following
        try:
            roots.append(_signed_root(fitted, column, start[column], start)[0])
        except DataError:
            return None
    curve = Polynomial.fit([0, *distances], [0, *roots], 4)
    return curve if abs(curve.coef[3]) < _SLIGHT_CUBIC and abs(curve.coef[4]) < _SLIGHT_QUARTIC else None


def _profile(fitted: FitWithRows, column: int, reach: float) -> tuple[Floats, Floats]:
    """Values of one coefficient, and the signed root at each with the others refitted."""
    fit, data = fitted.fit, fitted.frame.data
    # R reaches further for any family but the binomial and Poisson's, and counts aliased columns here too.
    is_normal = math.isinf(fit.df_test) and math.isinf(fit.family.theta)
    edge = t_critical(reach, math.inf if is_normal else max(data.rows - fit.design.width, 1))
    estimate, stride = fit.coefficients[column], edge / _STEPS_TO_THE_EDGE * fit.std_errors[column]
    smooth = _smooth_profile(fitted, column, edge) if data.rows >= _MANY_ROWS else None
    points = {estimate: 0.0}
    for sign in (-1, 1):
        start = np.nan_to_num(fit.coefficients)
        for step in range(1, _MOST_STEPS + 1):
            value = estimate + sign * step * stride
            if smooth is not None:
                points[value] = float(smooth(value - estimate))
            else:
                try:
                    # Each refit starts from the means of the one before.
                    points[value], start = _signed_root(fitted, column, value, start)
                except DataError:
                    break
            if abs(points[value]) >= edge:
                break
    values, roots = np.array(sorted(points.items())).T
    return values, roots


def _spline_through(x: Floats, y: Floats, grid: Floats) -> Floats:
    """The cubic spline whose end pieces have the third derivative of the cubics through the four end points."""
    count, steps = len(x), np.diff(x)
    slopes = np.diff(y) / steps
    system, target = np.zeros((count, count)), np.zeros(count)
    for i in range(1, count - 1):
        system[i, i - 1 : i + 2] = steps[i - 1], 2 * (steps[i - 1] + steps[i]), steps[i]
        target[i] = 6 * (slopes[i] - slopes[i - 1])
    if count == 2:
        return np.interp(grid, x, y)
    system[0, :2] = system[-1, -2:] = -1, 1
    if count > 3:
        thirds = 6 * np.diff(np.diff(slopes) / (x[2:] - x[:-2])) / (x[3:] - x[:-3])
        target[0], target[-1] = steps[0] * thirds[0], steps[-1] * thirds[-1]
    curvatures = np.linalg.solve(system, target)
    piece = np.clip(x.searchsorted(grid) - 1, 0, count - 2)
    right = (grid - x[piece]) / steps[piece]
    left = 1 - right
    bends = (left**3 - left) * curvatures[piece] + (right**3 - right) * curvatures[piece + 1]
    return left * y[piece] + right * y[piece + 1] + bends * steps[piece] ** 2 / 6
