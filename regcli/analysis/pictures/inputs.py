"""The values that each predictor column takes in a plot: its levels, or a grid, and the one at which it is held."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli.data.cells.dates import spell_date
from regcli.data.chunk import LOGICAL_LEVELS, Column, Factor
from regcli.data.factors import Levels, as_factor, distinct_array
from regcli.design.lags import Input, inputs_of
from regcli.formula.syntax import Literal, Node, substituted
from regcli.model.baseline import Baseline, Range, discrete_inputs
from regcli.model.fit import FitWithRows
from regcli.model.logarithm import logarithm
from regcli.model.rows import ModelRows
from regcli.notes import figure
from regcli.numeric.arrays import Floats, Integers

MOST_LEVELS = 100
_GRID, _MOST_SEEN = 200, 2000


@dataclass(frozen=True)
class Categories:
    name: str
    levels: list[str]
    commonest: int
    values: Column
    """For each level, a value of the column that has it."""
    variable: str | None = None
    """The model's variable whose levels these are, if they are not the column's own values."""

    @property
    def label(self) -> str:
        return self.variable or self.name

    @property
    def held_at(self) -> str:
        return f"{self.label} = {self.levels[self.commonest]}"

    def held(self, count: int) -> Column:
        return self.values[np.full(count, self.commonest)]

    def codes(self, rows: ModelRows) -> Integers:
        if self.variable is None and not isinstance(self.values, Factor):
            return self.values.searchsorted(rows.input_numbers(self.name))
        column = rows.columns[self.variable] if self.variable else rows.input(self.name)
        return as_factor(column).recode({level: code for code, level in enumerate(self.levels)})


@dataclass(frozen=True)
class Quantity:
    name: str
    typical: float
    is_date: bool
    is_logged: bool = False
    """Whether the model sees only its logarithm."""
    seen: Floats | None = None
    """Values of the data, for a column whose other values would be levels that the model has not met."""

    @property
    def label(self) -> str:
        return self.name

    @property
    def held_at(self) -> str:
        return f"{self.name} = {spell_date(round(self.typical)) if self.is_date else figure(self.typical)}"

    def held(self, count: int) -> Column:
        return np.full(count, self.typical)

    def grid(self, low: float, high: float, is_log: bool) -> Floats:
        if self.seen is not None:
            return self.seen[(low <= self.seen) & (self.seen <= high)]
        if low > high:
            return np.zeros(0)
        return np.geomspace(low, high, _GRID) if is_log and low > 0 else np.linspace(low, high, _GRID)


def _commonest(counts: Levels, levels: Sequence[str]) -> int:
    return int(np.argmax([counts.counts[level] for level in levels]))


def _of_text(fitted: FitWithRows, name: str) -> Categories:
    counts = fitted.frame.data.fold(lambda rows: Levels.of(as_factor(rows.input(name))))
    levels = counts.ordered()
    is_logical = fitted.frame.table.readings[name].kind == "logical"
    values = (
        Factor.logical(np.array(levels) == LOGICAL_LEVELS[1]) if is_logical else Factor(np.arange(len(levels)), levels)
    )
    return Categories(name, levels, _commonest(counts, levels), values)


def _spread(values: Floats) -> Floats:
    """The distinct values, or some of them from the least to the greatest."""
    distinct: Floats = distinct_array(values[np.isfinite(values)]).astype(np.float64)
    return distinct[np.linspace(0, len(distinct) - 1, min(len(distinct), _MOST_SEEN)).round().astype(int)]


def _seen(fitted: FitWithRows, name: str) -> Floats:
    return fitted.frame.data.fold(lambda rows: _spread(rows.input_numbers(name)), lambda a, b: _spread(np.append(a, b)))


def _of_values(fitted: FitWithRows, name: str, values: Floats, is_date: bool) -> Categories:
    counts = fitted.frame.data.fold(
        lambda rows: np.bincount(values.searchsorted(rows.input_numbers(name)), minlength=len(values) + 1)
    )
    factor = as_factor(values, is_date)
    return Categories(name, [factor.levels[code] for code in factor.codes], int(counts[:-1].argmax()), values)


def _least_in_levels(name: str, variable: str, index: dict[str, int], rows: ModelRows) -> Floats:
    least: Floats = np.full(len(index) + 1, np.nan)
    np.fmin.at(least, rows.factor(variable).recode(index), rows.input_numbers(name))
    return least[:-1]


def _least(first: Floats, second: Floats) -> Floats:
    return np.fmin(first, second)


def _of_variable(fitted: FitWithRows, name: str, variable: str, is_date: bool) -> Categories:
    """Of a column that the model sees only through one factor, such as factor(date %% 7)."""
    data, coding = fitted.frame.data, fitted.fit.design.codings[variable]
    counts = data.fold(lambda rows: Levels.of(rows.factor(variable)))
    values = data.fold(partial(_least_in_levels, name, variable, coding.index), _least)
    present = [code for code, level in enumerate(coding.labels) if counts.counts[level]]
    levels, values = [coding.labels[code] for code in present], values[present]
    spelled = as_factor(values, is_date)
    if set(levels) == set(spelled.levels) and len(_seen(fitted, name)) == len(levels):
        return _of_values(fitted, name, np.sort(values), is_date)
    return Categories(name, levels, _commonest(counts, levels), values, variable)


def _reads(node: Node, name: str) -> bool:
    return any(each.name == name for each in inputs_of(node))


def _is_only_logged(name: str, node: Node) -> bool:
    logs = (
        part
        for part in node.walk()
        if (log := logarithm(part)) and log.is_of_ratios and log.subject == Input(name).text
    )
    return not _reads(substituted(node, {part.text: Literal(1.0, "1") for part in logs}), name)


def _counts_between_ends(spans: dict[str, Range], rows: ModelRows) -> Floats:
    columns = ((rows.input_numbers(name), span) for name, span in spans.items())
    return np.array([np.count_nonzero((values > span.min) & (values < span.max)) for values, span in columns])


def _of_numbers(fitted: FitWithRows, name: str, span: Range, has_two_values: bool) -> Categories | Quantity:
    fit, scope = fitted.fit, fitted.fit.evaluator.scopes.terms
    users = {label: node for label, node in fit.formula.variables.items() if _reads(node, name)}
    factors = [label for label in users if fit.design.codings[label].is_factor]
    is_date = name in scope.dates
    makes_levels = name in discrete_inputs(fit.formula) or (is_date and bool(factors))
    if makes_levels and len(factors) == len(users) == 1:
        is_alone = len(inputs_of(users[factors[0]])) == 1
        if is_alone and len(fit.design.codings[factors[0]].labels) <= MOST_LEVELS:
            return _of_variable(fitted, name, factors[0], is_date)
    if users and has_two_values:
        return _of_values(fitted, name, np.array([span.min, span.max]), is_date)
    if makes_levels:
        seen = _seen(fitted, name)
        if len(factors) == len(users) and len(seen) <= MOST_LEVELS:
            return _of_values(fitted, name, seen, is_date)
        return Quantity(name, float(seen[np.abs(seen - span.mean).argmin()]), is_date, seen=seen)
    is_logged = span.min > 0 and not is_date and all(_is_only_logged(name, node) for node in users.values())
    return Quantity(name, span.mean, is_date, is_logged)


def plotted_inputs(fitted: FitWithRows, baseline: Baseline) -> dict[str, Categories | Quantity]:
    """Text has levels, and so has a column of numbers that has only two values or that the model makes a factor of."""
    spans = baseline.ranges
    between = dict(zip(spans, fitted.frame.data.fold(partial(_counts_between_ends, spans)).tolist(), strict=True))
    inputs: dict[str, Categories | Quantity] = {}
    for name in fitted.fit.spec.inputs:
        if span := spans.get(name):
            inputs[name] = _of_numbers(fitted, name, span, span.min < span.max and not between[name])
        elif name in baseline.level_counts:
            inputs[name] = _of_text(fitted, name)
    return inputs
