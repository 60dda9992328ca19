"""The parts of a formula that can be set, and a model's rows with some of them set."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from regcli.data.chunk import Chunk, Column, Factor, picked
from regcli.design.lags import inputs_of
from regcli.design.scope import Scope
from regcli.design.values import Value, as_column, numeric
from regcli.engine.dataset import Dataset
from regcli.errors import DataError
from regcli.formula.syntax import Node, spell_name
from regcli.model.fit import Fit
from regcli.model.rows import ModelRows
from regcli.notes import listed, quoted
from regcli.numeric.arrays import Floats, Integers


@dataclass(frozen=True)
class Settable:
    """A column that the model reads, or an expression that moves in steps, such as cut(x, 3) or month(date)."""

    name: str
    step: Node | None = field(default=None, compare=False)

    def is_spelled(self, label: str) -> bool:
        """Whether the variable with this label is the part itself."""
        return label in (self.name, spell_name(self.name))

    def is_in(self, node: Node) -> bool:
        if self.step:
            return any(each.text == self.name for each in node.walk())
        return any(each.name == self.name for each in inputs_of(node))


class Values(NamedTuple):
    """Those that a part is set to, one after another."""

    part: Settable
    labels: Sequence[str]
    column: Column


class Choice(NamedTuple):
    """One of the values."""

    values: Values
    place: int

    @property
    def label(self) -> str:
        return self.values.labels[self.place]

    @property
    def text(self) -> str:
        return f"{self.values.part.name} = {self.label}"


Scenario = tuple[Choice, ...]


def choices(values: Values) -> list[Choice]:
    return [Choice(values, place) for place in range(len(values.labels))]


def scenarios(grid: Sequence[Values]) -> list[Scenario]:
    """Every combination, with the last varying fastest."""
    return list(product(*map(choices, grid)))


@dataclass(frozen=True)
class _SetScope(Scope):
    steps: Mapping[str, Column] = field(default_factory=dict)

    def evaluate(self, node: Node, chunk: Chunk, data: Dataset[Chunk] | None = None) -> Value:
        if not self.steps_back and node.text in self.steps:
            return self.steps[node.text]
        return super().evaluate(node, chunk, data)


@dataclass(frozen=True)
class Inputs:
    """What the variables are worked out from."""

    columns: Chunk
    steps: Mapping[str, Column] = field(default_factory=dict)
    """Those that are set, and so no longer follow from the columns."""

    @classmethod
    def of(cls, rows: ModelRows, names: Collection[str]) -> Inputs:
        return cls(Chunk({name: rows.input(name) for name in names}, rows.rows))

    def setting(self, changes: Mapping[Settable, Column]) -> Inputs:
        columns = {part.name: column for part, column in changes.items() if not part.step}
        steps = {part.name: column for part, column in changes.items() if part.step}
        return Inputs(self.columns.adding(columns), {**self.steps, **steps})

    def take(self, rows: Integers) -> Inputs:
        return Inputs(self.columns.take(rows), {name: picked(column, rows) for name, column in self.steps.items()})

    def evaluate(self, node: Node, scope: Scope) -> Column:
        return as_column(_SetScope(**vars(scope), steps=self.steps).per_row(node, self.columns))

    def value(self, part: Settable, fit: Fit) -> Column:
        return self.evaluate(part.step, fit.evaluator.scopes.terms) if part.step else self.columns.columns[part.name]

    def offset(self, fit: Fit) -> Floats:
        offsets = (self.evaluate(node, fit.evaluator.scopes.amounts) for node in fit.formula.main.offsets)
        return np.asarray(np.sum(list(map(numeric, offsets)), axis=0))


def _fault(fit: Fit, label: str, column: Column) -> str | None:
    if not isinstance(column, Factor):
        return None if np.isfinite(column).all() else f"{label} is not a finite number"
    known = fit.design.codings[label].index
    for level, count in zip(column.levels, column.counts().tolist(), strict=True):
        if count and level not in known:
            return f"{label} has the level {quoted(level)}, which the model has not seen"
    return f"{label} has no value" if (column.codes < 0).any() else None


@dataclass(frozen=True)
class SetRows:
    """A model's rows, with the inputs that they come from."""

    fit: Fit
    rows: ModelRows
    inputs: Inputs

    def setting(self, changes: Mapping[Settable, Column], described: Sequence[str]) -> SetRows:
        """Only the variables that these parts are in are worked out again."""
        fit, inputs = self.fit, self.inputs.setting(changes)
        variables = {
            label: inputs.evaluate(node, fit.evaluator.scopes.terms)
            for label, node in fit.formula.variables.items()
            if any(part.is_in(node) for part in changes)
        }
        rows, checked = self.rows.adding(variables), dict(variables)
        if any(part.is_in(node) for part in changes for node in fit.formula.main.offsets):
            checked["the offset"] = offset = inputs.offset(fit)
            rows = rows.having(offset=offset)
        for label, column in checked.items():
            if fault := _fault(fit, label, column):
                raise DataError(f"there is no prediction for {listed(described) or 'the typical values'}: {fault}")
        return replace(self, rows=rows, inputs=inputs)

    def under(self, scenario: Scenario) -> SetRows:
        if not scenario:
            return self
        changes = {
            each.values.part: picked(each.values.column, np.full(len(self.rows), each.place)) for each in scenario
        }
        return self.setting(changes, [each.text for each in scenario])
