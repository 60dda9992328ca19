"""One pass for any number of average predictions and slopes, with their gradients in the coefficients."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from regcli import limits
from regcli.analysis.delta import Estimates
from regcli.analysis.margins.constants import has_constant_differences, has_constant_slope
from regcli.analysis.margins.focals import Focal
from regcli.analysis.margins.parameters import parameters_of, with_absorbed
from regcli.analysis.margins.parts import Inputs, Scenario, SetRows, Settable
from regcli.analysis.margins.slopes import rates
from regcli.analysis.pictures.response import response_name
from regcli.data.chunk import is_missing
from regcli.data.factors import Levels, as_factor
from regcli.design.design import Design
from regcli.engine.dataset import Dataset
from regcli.errors import DataError, UsageError
from regcli.formula.terms import indicator
from regcli.model.baseline import input_names
from regcli.model.fit import Fit, FitWithRows, with_offset
from regcli.model.logarithm import logarithm
from regcli.model.rows import ModelRows
from regcli.notes import Notes, counted
from regcli.numeric.arrays import Floats, Integers, Mask
from regcli.numeric.links import Link
from regcli.numeric.matrix import Matrix


class Quantity(NamedTuple):
    """The prediction under a scenario, or its slope in one number."""

    scenario: Scenario
    slope_in: Focal | None = None


@dataclass(frozen=True)
class Over:
    """The column for whose every level the averages are taken apart."""

    name: str
    is_date: bool
    labels: list[str]

    @classmethod
    def of(cls, name: str, fitted: FitWithRows, notes: Notes) -> Over:
        data, is_date = fitted.frame.weighted_data(), name in fitted.frame.table.dates
        levels = data.fold(lambda rows: Levels.of(as_factor(rows.key(name), is_date), limits.AVERAGES))
        if levels.overflows or not levels.counts:
            count = levels.how_many() if levels.counts else "no"
            raise DataError(f"--over {name} has {count} values in the rows used; it may have 1 to {limits.AVERAGES:,}")
        if missing := data.rows - levels.counts.total():
            notes.note(f"{counted(missing, 'row')} with a missing {name} count in the fit, but in no average")
        return cls(name, is_date, levels.ordered())

    def codes(self, rows: ModelRows) -> Integers:
        """A missing value has the code after the last."""
        return as_factor(rows.key(self.name), self.is_date).recode(self._index, missing=len(self._index))

    @cached_property
    def _index(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}


class _Piece(NamedTuple):
    """Part of each row's gradient: a matrix times a factor."""

    matrix: Matrix
    factors: Floats


class _PerRow(NamedTuple):
    values: Floats
    weights: Floats
    by_predictor: Floats
    """The derivative of each value in the row's linear predictor."""
    pieces: list[_Piece]


def _columns_with(design: Design, label: str) -> Mask:
    """Those that a variable multiplies."""
    main, columns = design.formula.main, np.zeros(design.width, bool)
    for term, own in zip(main.terms, design.term_columns, strict=True):
        calls = filter(None, (indicator(main.variables[each]) for each in term))
        columns[own] = label in (*term, *(call.multiplier.text for call in calls if call.multiplier))
    return columns


def _only(matrix: Matrix, columns: Mask) -> Matrix:
    """With the others as zeros, which cost nothing. The columns must be those of whole terms."""
    kept = np.flatnonzero(columns[matrix.dense_at]).tolist()
    indicators = [part for part in matrix.indicators if columns[part.at].any()]
    return Matrix(matrix.rows, matrix.width, [matrix.dense[at] for at in kept], matrix.dense_at[kept], indicators)


@dataclass
class _Predictions:
    """Of some rows under one scenario."""

    state: SetRows
    scale: Link

    @cached_property
    def matrix(self) -> Matrix:
        return self.state.fit.design.matrix(self.state.rows).shifted(self.state.fit.covariance.shift)

    @cached_property
    def eta(self) -> Floats:
        fit, rows = self.state.fit, self.state.rows
        coefficients = fit.linear.about(fit.covariance.shift).coefficients
        return fit.with_effects(with_offset(self.matrix.dot(coefficients), rows), rows)

    @cached_property
    def means(self) -> Floats:
        return self.scale.mean(self.eta)

    def own(self) -> _PerRow:
        slopes = self.scale.slope(self.eta, self.means)
        return _PerRow(self.means, self.state.rows.weights_or_ones, slopes, [_Piece(self.matrix, slopes)])

    def slope(self, focal: Focal, steps: Sequence[Settable]) -> _PerRow:
        """Each term is a product of variables, so its derivative has one variable's derivative in its place."""
        fit, rows = self.state.fit, self.state.rows
        is_linear = self.scale.is_identity
        slopes = np.ones(len(rows)) if is_linear else self.scale.slope(self.eta, self.means)
        rise, pieces = np.zeros(len(rows)), []
        for label, rate in rates(self.state, focal, steps):
            if label is None:
                rise += rate
                continue
            matrix = _only(fit.design.matrix(rows.adding({label: rate})), _columns_with(fit.design, label))
            rise += matrix.dot(fit.linear.coefficients)
            pieces.append(_Piece(matrix, slopes))
        bend = np.zeros(len(rows))
        if not is_linear:
            bend = self.scale.curvature(self.eta, self.means) * rise
            pieces.append(_Piece(self.matrix, bend))
        is_known = ~is_missing(self.state.inputs.value(focal.part, fit))
        return _PerRow(slopes * rise, rows.weights_or_ones * is_known, bend, pieces)


@dataclass(frozen=True)
class _Averager:
    """It holds no rows, so it can travel to a cluster."""

    fit: Fit
    scale: Link
    names: Sequence[str]
    quantities: Sequence[Quantity]
    steps: Sequence[Settable]
    over: Over | None

    def _each(self, rows: ModelRows) -> Iterator[_PerRow]:
        state, scenario = SetRows(self.fit, rows, Inputs.of(rows, self.names)), None
        for quantity in self.quantities:
            if quantity.scenario is not scenario:
                scenario = quantity.scenario
                predictions = _Predictions(state.under(scenario), self.scale)
            yield predictions.slope(quantity.slope_in, self.steps) if quantity.slope_in else predictions.own()

    def sums(self, rows: ModelRows) -> Floats:
        """For each quantity and level of `over`: the weight, and the weighted sums of the values and gradients."""
        count = len(self.over.labels) if self.over else 1
        codes = self.over.codes(rows) if self.over else None

        def totals(matrix: Matrix, factors: Floats) -> Floats:
            if codes is None:
                return matrix.sums(factors)[None]
            return matrix.shifted(np.zeros(matrix.width)).scale(factors).group_sums(codes, count + 1)[:count]

        sums = np.zeros((len(self.quantities), count, 2 + self.fit.design.width))
        for own, each in zip(sums, self._each(rows), strict=True):
            own[:, :2] = totals(Matrix.of(np.array([np.ones(len(rows)), each.values])), each.weights)
            for matrix, factors in each.pieces:
                own[:, 2:] += totals(matrix, factors * each.weights)
        return sums

    def loads(self, weights: Floats, rows: ModelRows) -> Floats:
        """The derivative of each average in each row's linear predictor. `weights` are the averages' totals."""
        loads = np.array([each.by_predictor * each.weights for each in self._each(rows)])
        if self.over:
            is_own = self.over.codes(rows) == np.arange(len(self.over.labels))[:, None]
            loads = (loads[:, None] * is_own).reshape(len(weights), len(rows))
        return np.asarray(loads / np.where(weights > 0, weights, np.inf)[:, None])


def _anchors(fit: Fit, quantities: Sequence[Quantity]) -> list[int | None]:
    """For each quantity of a linear predictor, the place of the first from which it differs alike in every row.

    That may be its own. None is for one that is itself alike in every row.
    """
    anchors: list[int | None] = []
    shared: dict[tuple[frozenset[Settable], Settable | None], int | None] = {}
    for place, (scenario, slope_in) in enumerate(quantities):
        parts, number = frozenset(each.values.part for each in scenario), slope_in.part if slope_in else None
        if (parts, number) not in shared:
            if number and has_constant_slope(fit.formula, parts, number):
                shared[parts, number] = None
            elif not number and has_constant_differences(fit.formula, parts):
                shared[parts, number] = place
        anchors.append(shared.get((parts, number), place))
    return anchors


def _linear_sums(averager: _Averager, data: Dataset[ModelRows]) -> Floats:
    """Those of `averager.sums`, where only the anchors go over all the rows and the rest follow from the first row."""
    quantities, anchors = averager.quantities, _anchors(averager.fit, averager.quantities)
    passed = [place for place, anchor in enumerate(anchors) if anchor == place]
    if len(passed) == len(quantities):
        return data.fold(averager.sums)
    # A constant needs only the weights, which the rows' own predictions have.
    weighing = [Quantity(())] if None in anchors else []
    found = data.fold(replace(averager, quantities=[*(quantities[place] for place in passed), *weighing]).sums)
    of_anchors = dict(zip(passed, found, strict=False))
    sums = np.zeros((len(quantities), *found.shape[1:]))
    first = replace(averager, over=None).sums(data.first_row().having(weights=np.ones(1)))[:, 0]
    for place, anchor in enumerate(anchors):
        if anchor is None:
            sums[place] = found[-1, :, :1] * first[place]
        elif anchor == place:
            sums[place] = of_anchors[place]
        else:
            sums[place] = of_anchors[anchor] + of_anchors[anchor][:, :1] * (first[place] - first[anchor])
    return sums


def check_count(count: int) -> None:
    if count > limits.AVERAGES:
        hint = "Name fewer predictors with --of, or fewer values with --at."
        raise UsageError(f"this takes {count:,} averages; the limit is {limits.AVERAGES:,}", hint)


@dataclass(frozen=True)
class Averaging:
    """Over the rows of a fit, with its weights."""

    fitted: FitWithRows
    scale: Link
    focals: Sequence[Focal] = ()
    over: Over | None = None

    @property
    def subject(self) -> str:
        """What is predicted, on this scale."""
        fit, link = self.fitted.fit, self.fitted.fit.family.link
        if self.scale.name == link.name:
            return fit.estimator.target.of(response_name(fit))
        if self.scale.is_identity:
            return f"the {link.name} of {response_name(fit)}"
        logged = logarithm(fit.formula.response)
        assert logged
        return fit.estimator.target.of(logged.of.quantity.text)

    @property
    def groups(self) -> int:
        return len(self.over.labels) if self.over else 1

    def estimates(self, quantities: Sequence[Quantity], for_differences: bool = False) -> Estimates:
        """One for each quantity and level of `over`, of which the level varies fastest.

        Predictions that are only `for_differences` among them need no errors from what they share.
        """
        check_count(len(quantities) * self.groups)
        fitted, fit = self.fitted, self.fitted.fit
        steps = [focal.part for focal in self.focals if focal.part.step]
        averager = _Averager(fit, self.scale, input_names(fitted.frame), quantities, steps, self.over)
        data = fitted.frame.weighted_data()
        sums = _linear_sums(averager, data) if self.scale.is_identity else data.fold(averager.sums)
        sums = sums.reshape(-1, sums.shape[-1])
        weights, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
        estimates = Estimates(means[:, 0], means[:, 1:], parameters_of(fitted))
        if fit.effects and not (for_differences and self.scale.is_identity):
            return with_absorbed(estimates, fitted, partial(averager.loads, weights))
        return estimates
