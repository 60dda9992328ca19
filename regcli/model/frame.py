"""The model frame: the variables evaluated on the rows that the model uses, and the design learnt from them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli import limits
from regcli.data.chunk import LOGICAL_LEVELS, Chunk, Factor
from regcli.data.factors import Levels
from regcli.data.names import folded
from regcli.design.design import NUMERIC, Coding, Design
from regcli.design.factor_functions import no_such_level
from regcli.design.functions import traits
from regcli.engine.dataset import Dataset
from regcli.engine.load import Table
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import Name, Node, spell_name
from regcli.model.evaluator import Evaluator
from regcli.model.response import as_numbers, check_response_type
from regcli.model.rows import ModelRows
from regcli.model.selection import Account
from regcli.model.spec import Spec
from regcli.notes import Notes, counted, listed, quoted
from regcli.numeric.arrays import Floats

_CELLS_PER_PART = 1 << 21
_MOST_LEVELS_IF_ALL_DIFFER = 100


@dataclass(frozen=True)
class Frame:
    evaluator: Evaluator
    design: Design
    data: Dataset[ModelRows]
    table: Table
    """All rows, as they were read."""
    account: Account
    observations: int
    """Rows with a weight above zero."""
    log_weights: float

    @property
    def spec(self) -> Spec:
        return self.evaluator.spec

    def weighted_data(self) -> Dataset[ModelRows]:
        """Without the rows of weight zero."""
        return self.data if self.observations == self.data.rows else self.data.derive(ModelRows.with_weight)


@dataclass
class _Census:
    account: Account
    levels: dict[str, Levels]
    outcomes: Levels | None
    """Those of a response that is text or logical."""
    bases: dict[str, Coding]

    def __add__(self, other: _Census) -> _Census:
        levels = {label: mine + other.levels[label] for label, mine in self.levels.items()}
        outcomes = self.outcomes + other.outcomes if self.outcomes and other.outcomes else None
        return _Census(self.account + other.account, levels, outcomes, self.bases)


def _take_census(evaluator: Evaluator, chunk: Chunk) -> tuple[ModelRows, _Census]:
    rows, _, account, bases = evaluator.select(chunk)
    formula, outcome = evaluator.spec.formula, rows.outcome
    check_response_type(formula.response, outcome, evaluator.spec.family)
    variables = {label: rows.columns[label] for label in formula.variables}
    levels = {label: Levels.of(column) for label, column in variables.items() if isinstance(column, Factor)}
    return rows, _Census(account, levels, Levels.of(outcome) if isinstance(outcome, Factor) else None, bases)


def _weigh(spec: Spec, outcomes: tuple[str, ...], rows: ModelRows) -> tuple[ModelRows, Floats]:
    """With the number of rows that have a weight, and the sum of their log weights."""
    rows = as_numbers(rows, spec.formula.response.text, spec.family, outcomes)
    if rows.weights is None:
        return rows, np.array([len(rows), 0.0])
    positive = rows.weights[rows.weights > 0]
    return rows, np.array([len(positive), np.log(positive).sum()])


def build_frame(evaluator: Evaluator, table: Table, notes: Notes) -> Frame:
    spec, formula = evaluator.spec, evaluator.spec.formula
    data, census = table.data.transform(partial(_take_census, evaluator))
    if not data.rows:
        raise DataError(
            f"no rows are left to fit: of {counted(census.account.read, 'row')}, {listed(census.account.reasons())}"
        )
    unused = dict(spec.baselines)
    codings = {
        label: _factor_coding(node, census.levels[label], spec, unused, notes)
        if label in census.levels
        else census.bases.get(label, NUMERIC)
        for label, node in formula.variables.items()
    }
    outcomes: tuple[str, ...] = ()
    if census.outcomes and census.outcomes.kind != "logical":
        outcomes = _outcomes(formula.response, census.outcomes, spec, unused, notes)
    elsewhere = {name for other in spec.companions for name in other.predictor_columns} - set(formula.predictor_columns)
    for name in unused.keys() - elsewhere:
        raise UsageError(
            f"--ref {name}: the model has no factor of that name", f"For numbers, write factor({spell_name(name)})."
        )
    design = Design(formula, codings, outcomes)
    _check_width(design)
    observations, log_weights = data.rows, 0.0
    if spec.family.is_bounded or spec.weights or census.outcomes:
        data, sums = data.transform(partial(_weigh, spec, outcomes))
        observations, log_weights = int(sums[0]), float(sums[1])
    census.account.tell(data.rows - observations, notes)
    if not observations:
        raise DataError("no rows are left to fit: every weight is zero")
    for label, node in formula.variables.items():
        if not codings[label].is_factor and evaluator.scopes.terms.is_date(node):
            notes.note(f"{label} holds dates or times, taken as days since 1970-01-01")
    data = data.in_parts_of(max(_CELLS_PER_PART // design.dense_width, 1))
    return Frame(evaluator, design, data, table, census.account, observations, log_weights)


def _ordered_levels(node: Node, levels: Levels, spec: Spec, unused: dict[str, str]) -> list[str]:
    ordered = list(LOGICAL_LEVELS) if levels.kind == "logical" else levels.ordered()
    function = traits(node)
    is_plain = isinstance(node, Name) or (
        function.makes_levels and function.keeps_values and not function.sets_baseline
    )
    if is_plain and len(node.names) == 1 and (baseline := spec.baselines.get(node.names[0])) is not None:
        if baseline not in ordered:
            raise no_such_level(node.text, baseline, ordered)
        unused.pop(node.names[0], None)
        ordered.sort(key=lambda level: level != baseline)
    return ordered


def _factor_coding(node: Node, levels: Levels, spec: Spec, unused: dict[str, str], notes: Notes) -> Coding:
    count = len(levels.counts)
    if count > limits.DESIGN_COLUMNS or count == levels.counts.total() > _MOST_LEVELS_IF_ALL_DIFFER:
        limit = (
            f"a model may have {limits.DESIGN_COLUMNS:,} columns"
            if count > limits.DESIGN_COLUMNS
            else "one for each row"
        )
        hint = f"If it is an identifier, leave it out: after a dot, write - {node.text}."
        raise DataError(f"{node.text} has {levels.how_many()} levels: {limit}", hint)
    ordered = _ordered_levels(node, levels, spec, unused)
    if len(ordered) < 2:
        message = (
            f"{node.text} has only one level in the rows used, {quoted(ordered[0])}, so there is nothing to compare"
        )
        raise DataError(message, "Leave it out of the formula.")
    alike = defaultdict(list)
    for level in ordered:
        alike[folded(level).rstrip(".")].append(level)
    if twins := [listed(map(quoted, group)) for group in alike.values() if len(group) > 1]:
        notes.warn(f"{node.text} has levels that differ only in case or form, kept apart: {'; '.join(twins[:3])}")
    is_ordered = levels.kind == "ordered" and not spec.baselines.keys() & set(node.names)
    return Coding(tuple(ordered), is_factor=True, is_ordered=is_ordered)


def _outcomes(node: Node, levels: Levels, spec: Spec, unused: dict[str, str], notes: Notes) -> tuple[str, ...]:
    if len(levels.counts) != 2:
        example = next(iter(levels.counts))
        hint = f'To model one level against the rest, write {node.text} == "{example}" ~ ...'
        raise DataError(
            f"the response {node.text} needs two levels, and has {levels.how_many()}",
            hint if len(levels.counts) > 2 else "",
        )
    failure, success = _ordered_levels(node, levels, spec, unused)
    notes.note(f"the model is for the probability that {node.text} is {quoted(success)} rather than {quoted(failure)}")
    return failure, success


def _check_width(design: Design) -> None:
    if design.width > limits.DESIGN_COLUMNS:
        columns, label = max(
            zip(design.term_columns, design.formula.main.labels, strict=True), key=lambda t: t[0].stop - t[0].start
        )
        raise DataError(
            f"the model has {design.width:,} columns, {columns.stop - columns.start:,} of them from {label}; "
            f"the limit is {limits.DESIGN_COLUMNS:,}",
            "Use fewer levels or interactions, or fit each group apart with --by.",
        )
