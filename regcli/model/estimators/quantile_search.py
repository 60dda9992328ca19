"""The exact solution of a quantile fit, with few rows in memory.

Newton's method on a loss that is smoothed within a narrowing band brings the plane close. The rows near it then go
into a linear programme, in which each other row stands in by the tangent of its loss. That can only understate the
loss, so the solution is exact if every such tangent still touches. Rows whose tangents do not are added.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from regcli.engine.dataset import Dataset, add_each
from regcli.model.estimators.target import pinball
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import EPSILON, Floats, Integers, evenly_spread
from regcli.numeric.leastsquares import Solution
from regcli.numeric.matrix import Covariance, Linear, Matrix
from regcli.numeric.pinball import Vertex, is_only_vertex, least_pinball

_FEWEST_HELD, _HELD_FOR_A_COLUMN = 2000, 10
_NARROWING, _NARROWEST = 10, 1e-13
_MOST_NEWTON_PASSES, _MOST_ROUNDS, _MOST_ROUNDS_AMONG_TIES = 8, 100, 6
_NEAR_ENOUGH = 0.1
_DAMPING = 0.005
_SOLVER_ERROR = 1e-10
_REACH, _NUMBER = "reach", "row number"
Regressors = Callable[[ModelRows], Matrix]


class _Survey(NamedTuple):
    loss: float
    gradient: Floats
    """Downhill."""
    hessian: Floats
    band_gradient: Floats
    band_size: float
    """What the squared length of a step is where it moves each row by the width of the band."""
    in_band: int


@dataclass(frozen=True)
class _Held:
    """Rows for the linear programme, as they stand at the smoothed plane."""

    numbers: Integers
    columns: Floats
    residuals: Floats
    weights: Floats
    slopes: Floats
    distances: Floats
    """In widths of the band."""

    def __add__(self, other: _Held) -> _Held:
        return _Held(*map(np.hstack, zip(vars(self).values(), vars(other).values(), strict=True)))

    def nearest(self, most: int) -> _Held:
        order = np.argsort(self.distances, kind="stable")[:most]
        return _Held(*(each[..., order] for each in vars(self).values()))


@dataclass(frozen=True)
class _Plane:
    """It holds no rows, so it can travel to a cluster."""

    regressors: Regressors
    tau: float
    linear: Linear
    width: float

    def moved(self, step: Floats) -> _Plane:
        return replace(self, linear=Linear(self.linear.shift, self.linear.coefficients + step))

    def _at(self, rows: ModelRows) -> tuple[Matrix, Floats, Floats, Floats]:
        """The shifted columns, the residuals, each row's half of the band, and the slope of its smoothed loss."""
        matrix = self.regressors(rows).shifted(self.linear.shift)
        residuals, reach = rows.less_offset - matrix.dot(self.linear.coefficients), self.width * rows.derived(_REACH)
        return matrix, residuals, reach, self.tau - 0.5 + np.clip(residuals / reach, -1, 1) / 2

    def survey(self, rows: ModelRows) -> _Survey:
        (matrix, residuals, reach, slopes), weights = self._at(rows), rows.weights_or_ones
        sizes, centred = np.abs(residuals), slopes - (self.tau - 0.5)
        is_near = sizes < reach
        near_weights = weights * is_near
        loss = float(weights @ (slopes * residuals - reach * centred * centred))
        gradient, band_gradient = matrix.sums(weights * slopes), matrix.sums(near_weights * centred)
        # A little curvature from the far rows keeps the step finite in a direction that has no near ones.
        curvatures = np.maximum(near_weights, _DAMPING * weights) / (2 * np.maximum(sizes, reach))
        hessian = matrix.scale(np.sqrt(curvatures)).gram()
        return _Survey(loss, gradient, hessian, band_gradient, float(near_weights @ reach) / 2, int(is_near.sum()))

    def _held(self, rows: ModelRows) -> _Held:
        matrix, residuals, reach, slopes = self._at(rows)
        distances = np.abs(residuals) / reach
        return _Held(rows.codes(_NUMBER), matrix.to_array(), residuals, rows.weights_or_ones, slopes, distances)

    def near(self, share: float, rows: ModelRows) -> tuple[_Held, Floats]:
        """A share of the rows in the band, and the gradient of all rows."""
        matrix, residuals, reach, slopes = self._at(rows)
        places = np.flatnonzero(np.abs(residuals) < reach)
        return self._held(rows.take(places[evenly_spread(len(places), share)])), matrix.sums(
            rows.weights_or_ones * slopes
        )

    def strays(self, step: Floats, held: Integers, most: int, rounding: float, rows: ModelRows) -> tuple[_Held, int]:
        """The nearest rows whose tangents no longer touch after the step, and how many of all such are in the band."""
        matrix, residuals, reach, slopes = self._at(rows)
        after = residuals - matrix.dot(step)
        places = np.flatnonzero(pinball(after, self.tau) - slopes * after > rounding * rows.derived(_REACH))
        places = places[~np.isin(rows.codes(_NUMBER)[places], held)]
        distances = np.abs(residuals[places]) / reach[places]
        return self._held(rows.take(places[np.argsort(distances)[:most]])), int((distances < 1).sum())


class _Stage(NamedTuple):
    plane: _Plane
    survey: _Survey
    is_settled: bool


def _prepared(
    regressors: Regressors, unscaled: Covariance, before: dict[int, int], mean: float, rows: ModelRows
) -> ModelRows:
    """A row's band is as much wider as the fit is less sure there, so that a rare level has rows in it too."""
    numbers = np.arange(len(rows)) + (before[int(rows.rows[0])] if len(rows) else 0)
    reach = np.sqrt(np.maximum(regressors(rows).variances(unscaled) / mean, 1e-6))
    return rows.having(derived={_REACH: reach}, codes={_NUMBER: numbers}).with_weight()


def _sizes(regressors: Regressors, linear: Linear, rows: ModelRows) -> Floats:
    """The weight, and the weighted sums of the absolute residuals and of each shifted column's squares."""
    weights, matrix = rows.weights_or_ones, regressors(rows).shifted(linear.shift)
    residuals = rows.less_offset - matrix.dot(linear.coefficients)
    return np.array([weights.sum(), weights @ np.abs(residuals), *matrix.scale(np.sqrt(weights)).gram().diagonal()])


def _is_unique(tau: float, residuals: Floats, columns: Floats, vertex: Vertex, rounding: float) -> bool:
    is_on_plane = np.abs(residuals - vertex.step @ columns) <= 10 * rounding
    return is_only_vertex(columns[:, is_on_plane], vertex.slopes[is_on_plane], tau)


class Found(NamedTuple):
    linear: Linear
    rounding: float
    """The error that a fitted value may have."""
    converged: bool = True
    is_unique: Callable[[], bool] = lambda: True


class QuantileSearch:
    def __init__(self, data: Dataset[ModelRows], regressors: Regressors, start: Solution) -> None:
        """`start` is the least-squares solution, which has settled the rank."""
        self._regressors, self._start = regressors, start
        weight, spread, *squares = data.fold(partial(_sizes, regressors, start.linear)).tolist()
        self.weight, self._spread, self._column_sizes = weight, spread / weight, np.sqrt(np.array(squares) / weight)
        prepare = partial(_prepared, regressors, start.unscaled, data.rows_before(), start.rank / weight)
        self._data, self._root = data.derive(prepare), start.unscaled.root * math.sqrt(weight)
        self._most = max(_FEWEST_HELD, _HELD_FOR_A_COLUMN * start.rank)

    def _rounding(self, coefficients: Floats) -> float:
        return 16 * EPSILON * float(np.abs(coefficients) @ self._column_sizes)

    def _direction(self, survey: _Survey, gradient: Floats) -> Floats:
        root = self._root
        return np.asarray(root @ np.linalg.lstsq(root.T @ survey.hessian @ root, root.T @ gradient)[0])

    def _settled(self, plane: _Plane, tolerance: float = _NEAR_ENOUGH) -> _Stage:
        """Near the least of the smoothed loss, to within so many widths of the band."""
        survey, share = _Survey(*self._data.fold(plane.survey, add_each)), 1.0
        for _ in range(_MOST_NEWTON_PASSES):
            step = self._direction(survey, survey.gradient)
            if (fall := float(step @ survey.gradient)) <= tolerance**2 * survey.band_size:
                return _Stage(plane, survey, True)
            moved = plane.moved(share * step)
            trial = _Survey(*self._data.fold(moved.survey, add_each))
            if (further := float(step @ trial.gradient)) >= 0 or trial.loss < survey.loss:
                plane, survey, share = moved, trial, min(4 * share, 1.0)
            else:
                share *= min(fall / (fall - further), 0.5) / 2
        return _Stage(plane, survey, False)

    def _narrowed(self, stage: _Stage, is_crowded: bool) -> _Stage:
        """By less, if the plane then cannot be found. Rows that crowd the band close in on the plane as it narrows."""
        plane, survey, _ = stage
        narrowing = _NARROWING if is_crowded else min(max(1.5 * survey.in_band / self._most, 2), _NARROWING)
        while True:
            gradient = survey.gradient / narrowing if is_crowded else survey.gradient
            step = self._direction(survey, gradient + survey.band_gradient * (1 - 1 / narrowing))
            following = self._settled(replace(plane.moved(step), width=plane.width / narrowing))
            if following.is_settled or narrowing < 2:
                return following
            narrowing = math.sqrt(narrowing)

    def _scaling(self, held: _Held) -> Floats:
        """The programme's columns as mixes of the model's. Dummies stay as they are, which keeps it sparse."""
        if np.count_nonzero(held.columns) > held.columns.size / 4:
            return self._root
        is_estimated = ~np.isnan(self._start.coefficients)
        return np.diag(np.linalg.norm(self._root, axis=1))[:, is_estimated]

    def _exact(self, plane: _Plane, in_band: int, is_last_try: bool) -> Found:
        share, limit = min(self._most / max(in_band, 1), 1), 1e3 * min(plane.width, self._spread)
        held, gradient = self._data.fold(partial(plane.near, share), add_each)

        def merged(first: tuple[_Held, int], second: tuple[_Held, int]) -> tuple[_Held, int]:
            return (first[0] + second[0]).nearest(self._most), first[1] + second[1]

        for _ in range(_MOST_ROUNDS if is_last_try else _MOST_ROUNDS_AMONG_TIES):
            scaling = self._scaling(held)
            columns, pull = (
                scaling.T @ held.columns,
                scaling.T @ (gradient - held.columns @ (held.weights * held.slopes)),
            )
            if len(held.numbers) == self._data.rows:
                pull[:] = 0
            vertex = least_pinball(columns, held.residuals, held.weights, plane.tau, pull, limit)
            if vertex is None:
                break
            step = scaling @ vertex.step
            rounding = self._rounding(np.abs(plane.linear.coefficients) + np.abs(step)) + _SOLVER_ERROR * vertex.unit
            strays, strays_in_band = self._data.fold(
                partial(plane.strays, step, held.numbers, self._most, rounding), merged
            )
            if not len(strays.numbers) and not vertex.is_held_back:
                is_unique = partial(_is_unique, plane.tau, held.residuals, columns, vertex, rounding)
                return Found(plane.moved(step).linear, rounding, True, is_unique)
            if strays_in_band > 4 * self._most and not is_last_try:
                break
            held, limit = held + strays, limit if len(strays.numbers) else 1e3 * limit
        return Found(plane.linear, plane.width, False)

    def _of_all_rows(self, tau: float, start: Linear) -> Found:
        for _ in range(3):
            found = self._exact(_Plane(self._regressors, tau, start, 1e100 * self._spread), 0, True)
            # An outlier throws the start far off, and the way back from there loses digits.
            if self._rounding(start.coefficients) <= 100 * self._rounding(found.linear.coefficients):
                break
            start = found.linear
        return found

    def at(self, tau: float) -> Found:
        start = self._start
        if not start.rank or not start.rss:
            return Found(start.linear, self._rounding(start.linear.coefficients))
        if self._data.rows <= self._most:
            return self._of_all_rows(tau, start.linear)
        stage, before = self._settled(_Plane(self._regressors, tau, start.linear, self._spread)), self._data.rows * 2
        while True:
            plane, count = stage.plane, stage.survey.in_band
            narrowest = max(_NARROWEST * self._spread, 100 * self._rounding(plane.linear.coefficients))
            is_last_try = count <= self._most or plane.width < narrowest
            # A band that hardly loses rows as it narrows holds rows that lie on the plane itself.
            if is_last_try or abs(before - count) <= self._most:
                if count > self._most:
                    # The few of those that are held must make up for any error in the rest.
                    stage = self._settled(plane, _NEAR_ENOUGH**3 * self._most / count)
                found = self._exact(stage.plane, stage.survey.in_band, is_last_try)
                if found.converged or is_last_try:
                    return found
            stage, before = self._narrowed(stage, count > min(before / 3, self._data.rows / 5)), count
