"""From rows as they were read to a model's rows. Fitting, predicting and checking all go through here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regcli.data.cells.reading import NUMERIC_KINDS
from regcli.data.chunk import Chunk, Column
from regcli.design.design import Coding
from regcli.design.scope import Scope
from regcli.design.values import Basis, as_column
from regcli.engine.load import Table
from regcli.errors import UsageError
from regcli.formula.parts import Formula
from regcli.formula.syntax import Name, Node
from regcli.model.rows import ModelRows
from regcli.model.selection import Gaps, Sifted, sift
from regcli.model.spec import Spec
from regcli.model.time.table import LaggedTable
from regcli.notes import Notes, listed
from regcli.numeric.arrays import Floats

if TYPE_CHECKING:
    from regcli.model.time.step import Step


class Role(Flag):
    """What to evaluate beside the predictors and the offset."""

    NONE = 0
    RESPONSE = auto()
    WEIGHTS = auto()
    KEYS = auto()
    INSTRUMENTS = auto()
    ALL = RESPONSE | WEIGHTS | KEYS | INSTRUMENTS


class Scopes(NamedTuple):
    """A column may be centred in one place and not in another, and a call of it then has other constants."""

    terms: Scope
    response: Scope
    amounts: Scope
    """For the offsets and the weights."""
    subset: Scope
    """For the time too."""


class Evaluation(NamedTuple):
    rows: ModelRows
    """One for each row that was read, usable or not."""
    gaps: Gaps
    bases: dict[str, Coding]
    """The codings of the variables that have several columns."""


class Selection(NamedTuple):
    rows: ModelRows
    sifted: Sifted
    """Which of the rows that were read they are."""
    bases: dict[str, Coding]


@dataclass(frozen=True)
class Evaluator:
    """It holds no rows, so it can be saved and can travel to a cluster."""

    spec: Spec
    scopes: Scopes
    step: Step | None = None
    """That of the lags, if there are any."""

    @cached_property
    def advancing_inputs(self) -> frozenset[str]:
        """The dates and times among the inputs, whose later values are only to be expected."""
        columns = {*self.scopes.terms.dates, *(self.spec.time.names if self.spec.time else ())}
        return frozenset({*columns, *(each.name for each in self.spec.lagged_inputs if each.column in columns)})

    def evaluate(self, chunk: Chunk, roles: Role = Role.NONE) -> Evaluation:
        return self._evaluate(self.spec.formula, chunk, roles, Gaps())

    def _evaluate(self, formula: Formula, chunk: Chunk, roles: Role, gaps: Gaps) -> Evaluation:
        spec, scopes = self.spec, self.scopes

        def value(node: Node, scope: Scope) -> Column | Basis:
            found = scope.per_row(node, chunk)
            gaps.examine(node, found, chunk, scope)
            return found

        def amount(node: Node, scope: Scope = scopes.amounts) -> Floats:
            found = scope.numbers(node, chunk)
            gaps.examine(node, found, chunk, scope)
            return found

        response = as_column(value(formula.response, scopes.response)) if Role.RESPONSE in roles else None
        nodes = formula.all_variables if Role.INSTRUMENTS in roles else formula.predictors
        variables = {label: value(node, scopes.terms) for label, node in nodes.items()}
        offsets = [amount(node) for node in formula.main.offsets]
        weights = amount(spec.weights) if spec.weights and Role.WEIGHTS in roles else None
        keys = {}
        if Role.KEYS in roles:
            keys = {name: chunk.columns[name] for name in spec.carried}
            keys |= {name: as_column(value(Name(name), scopes.subset)) for name in spec.keys}
        rows = ModelRows({label: as_column(found) for label, found in variables.items()}, chunk.rows).having(
            response=response,
            weights=weights,
            offset=np.sum(offsets, axis=0) if offsets else None,
            time=amount(spec.time, scopes.subset) if spec.time and Role.KEYS in roles else None,
            inputs={name: chunk.columns[name] for name in spec.inputs if name in chunk.columns},
            keys=keys,
        )
        bases = {label: Coding(tuple(found.suffixes)) for label, found in variables.items() if isinstance(found, Basis)}
        return Evaluation(rows, gaps, bases)

    def weights(self, chunk: Chunk) -> Floats:
        """NaN where one is missing."""
        return self.scopes.amounts.numbers(self.spec.weights, chunk) if self.spec.weights else np.ones(len(chunk))

    def select(self, chunk: Chunk) -> Selection:
        """The rows that the fit uses."""
        rows, gaps, bases = self.evaluate(chunk, Role.ALL)
        for companion in self.spec.companions:
            self._evaluate(companion, chunk, Role.RESPONSE | Role.INSTRUMENTS, gaps)
        sifted = sift(chunk, gaps, self.spec.conditions, self.scopes.subset)
        return Selection(rows.where(sifted.keep), sifted, bases)

    def sums_to_centre(self, chunk: Chunk) -> Floats:
        """For each column of --center, the weight of the rows that are used, and its weighted sum over them."""
        rows, sifted, _ = self.select(chunk)
        used = chunk.where(sifted.keep)
        columns = np.array([used.numbers(name) for name in self.spec.center])
        return np.array([~np.isnan(columns) @ rows.weights_or_ones, np.nan_to_num(columns) @ rows.weights_or_ones])


def _learn_scopes(spec: Spec, table: Table, centres: Mapping[str, float]) -> Scopes:
    """A predictor is centred in its terms only. A column that is in no term is centred in the response."""
    formulas = (spec.formula, *spec.companions)
    variables = [node for formula in formulas for node in formula.all_variables.values()]
    offsets = [node for formula in formulas for node in formula.main.offsets]
    predictors = {name for node in variables for name in node.names}

    def learnt(nodes: Iterable[Node], centred: Iterable[str] = ()) -> Scope:
        scope = Scope(table.dates, {name: centres[name] for name in centred})
        scope.learn(nodes, table.data)
        return scope

    return Scopes(
        terms=learnt(variables, (name for name in centres if name in predictors)),
        response=learnt((each.response for each in formulas), (name for name in centres if name not in predictors)),
        amounts=learnt([*offsets, spec.weights] if spec.weights else offsets),
        subset=learnt([*spec.conditions, spec.time] if spec.time else spec.conditions),
    )


def _check_centrable(spec: Spec, table: Table) -> None:
    nodes = [
        node for each in (spec.formula, *spec.companions) for node in (each.response, *each.all_variables.values())
    ]
    for name in spec.center:
        if not any(name in node.names for node in nodes):
            raise UsageError(f"--center {name}: the column is neither in a term nor in the response")
        if name not in table.readings or table.readings[name].kind not in NUMERIC_KINDS:
            raise UsageError(f"--center {name}: the model uses no column of numbers with that name")


def learn_evaluator(spec: Spec, table: Table, notes: Notes) -> Evaluator:
    _check_centrable(spec, table)
    step = table.step if isinstance(table, LaggedTable) else None
    evaluator = Evaluator(spec, _learn_scopes(spec, table, {}), step)
    if not spec.center:
        return evaluator
    weights, sums = table.data.fold(evaluator.sums_to_centre)
    centres = dict(zip(spec.center, np.nan_to_num(sums / weights).tolist(), strict=True))
    notes.note("centred " + listed((f"{name} at {mean:.7g}" for name, mean in centres.items()), 20))
    return Evaluator(spec, _learn_scopes(spec, table, centres), step)
