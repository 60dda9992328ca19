"""The model frame: the variables evaluated on the rows that the model uses, and the design learnt from them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from regcli import limits
from regcli.data.chunk import LOGICAL_LEVELS, Chunk, Factor
from regcli.data.factors import Levels
from regcli.data.names import folded
from regcli.design.design import NUMERIC, Coding, Design
from regcli.design.factor_functions import no_such_level
from regcli.design.functions import traits
from regcli.design.scope import Scope
from regcli.design.values import label as label_of
from regcli.design.values import vector
from regcli.engine.dataset import Dataset, add_each
from regcli.engine.load import Table
from regcli.errors import DataError, UsageError
from regcli.formula.parts import Formula
from regcli.formula.syntax import Name, Node, spell_name
from regcli.formula.terms import indicator
from regcli.model.evaluator import Evaluator
from regcli.model.response import as_numbers, check_response_type
from regcli.model.rows import ModelRows
from regcli.model.selection import WEIGHTLESS, Account
from regcli.model.spec import Spec
from regcli.notes import Notes, counted, listed, quoted
from regcli.numeric.arrays import Floats

if TYPE_CHECKING:
    from regcli.model.absorbed.levels import Absorbed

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
    absorbed: Absorbed = ()
    first_stage: Design | None = None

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


def _coded_variables(formula: Formula) -> dict[str, Node]:
    return formula.variables | (formula.instruments.variables if formula.instruments else {})


def _levels_in(formula: Formula, rows: ModelRows) -> dict[str, Levels]:
    variables = {label: rows.columns[label] for label in _coded_variables(formula)}
    return {label: Levels.of(column) for label, column in variables.items() if isinstance(column, Factor)}


def _take_census(evaluator: Evaluator, chunk: Chunk) -> tuple[ModelRows, _Census]:
    rows, _, account, bases = evaluator.select(chunk)
    formula, outcome = evaluator.spec.formula, rows.outcome
    check_response_type(formula.response, outcome, evaluator.spec.family)
    outcomes = Levels.of(outcome) if isinstance(outcome, Factor) else None
    return rows, _Census(account, _levels_in(formula, rows), outcomes, bases)


def _weight_sums(rows: ModelRows) -> Floats:
    """The number of rows that have a weight, and the sum of their log weights."""
    if rows.weights is None:
        return np.array([len(rows), 0.0])
    positive = rows.weights[rows.weights > 0]
    return np.array([len(positive), np.log(positive).sum()])


def _weigh(spec: Spec, outcomes: tuple[str, ...], rows: ModelRows) -> tuple[ModelRows, Floats]:
    rows = as_numbers(rows, spec.formula.response.text, spec.family, outcomes)
    return rows, _weight_sums(rows)


def _with_effects(
    spec: Spec, data: Dataset[ModelRows], observations: int, census: _Census
) -> tuple[Dataset[ModelRows], Absorbed]:
    """The rows that bear on the coefficients, with their levels. The census is brought up to date."""
    from regcli.model.absorbed.pruning import numbered, pruned

    reasons, before = census.account.unhelpful, data.rows
    if observations < data.rows:
        reasons[WEIGHTLESS], data = data.rows - observations, data.derive(ModelRows.with_weight)
    data, absorbed = pruned(*numbered(data, spec.formula.absorbed), spec.family, reasons)
    if data.rows < before and census.levels:
        found = data.fold(lambda rows: list(_levels_in(spec.formula, rows).values()), add_each)
        census.levels = dict(zip(census.levels, found, strict=True))
    return data, absorbed


def _codings(evaluator: Evaluator, census: _Census, unused: dict[str, str], notes: Notes) -> dict[str, Coding]:
    spec, codings = evaluator.spec, {}
    for label, node in _coded_variables(spec.formula).items():
        if label in census.levels:
            coding = _factor_coding(node, census.levels[label], spec, unused, notes)
            codings[label] = replace(coding, references=_references(node, coding, evaluator.scopes.terms))
        else:
            codings[label] = census.bases.get(label, NUMERIC)
    elsewhere = {name for other in spec.companions for name in other.predictor_columns}
    for name in unused.keys() - (elsewhere - set(spec.formula.predictor_columns)):
        if any(name in node.names for effect in spec.formula.absorbed for node in effect.keys):
            raise UsageError(f"--ref {name}: an absorbed effect has no baseline that bears on the coefficients")
        raise UsageError(
            f"--ref {name}: the model has no factor of that name", f"For numbers, write factor({spell_name(name)})."
        )
    return codings


def _references(node: Node, coding: Coding, scope: Scope) -> tuple[str, ...]:
    call = indicator(node)
    if call is None or call.references is None:
        return ()
    wanted = [str(label_of(value)) for value in vector(scope.evaluate(call.references, Chunk({}, range(0))), "ref")]
    for level in wanted:
        if level not in coding.labels:
            raise no_such_level(call.factor.text, level, list(coding.labels))
    return tuple(dict.fromkeys(wanted))


def _design(formula: Formula, codings: dict[str, Coding], outcomes: tuple[str, ...]) -> Design:
    design = Design(formula, {label: codings[label] for label in formula.variables}, outcomes)
    _check_width(design)
    return design


def build_frame(evaluator: Evaluator, table: Table, notes: Notes) -> Frame:
    spec, formula = evaluator.spec, evaluator.spec.formula
    data, census = table.data.transform(partial(_take_census, evaluator))
    if not data.rows:
        raise DataError(
            f"no rows are left to fit: of {counted(census.account.read, 'row')}, {listed(census.account.reasons())}"
        )
    unused = dict(spec.baselines)
    outcomes: tuple[str, ...] = ()
    if census.outcomes and census.outcomes.kind != "logical":
        outcomes = _outcomes(formula.response, census.outcomes, spec, unused, notes)
    observations, log_weights = data.rows, 0.0
    if spec.family.is_bounded or spec.weights or census.outcomes:
        data, sums = data.transform(partial(_weigh, spec, outcomes))
        observations, log_weights = int(sums[0]), float(sums[1])
    if not observations:
        raise DataError("no rows are left to fit: every weight is zero")
    absorbed: Absorbed = ()
    if formula.absorbed:
        data, absorbed = _with_effects(spec, data, observations, census)
        observations, log_weights = data.rows, float(data.fold(_weight_sums)[1]) if log_weights else 0.0
    codings = _codings(evaluator, census, unused, notes)
    design = _design(formula, codings, outcomes)
    first_stage = _design(replace(formula, main=formula.first_stage), codings, ()) if formula.first_stage else None
    census.account.tell(data.rows - observations, notes)
    for label, node in formula.variables.items():
        if not codings[label].is_factor and evaluator.scopes.terms.is_date(node):
            notes.note(f"{label} holds dates or times, taken as days since 1970-01-01")
    # Demeaned or projected, a dummy is a column like any other.
    width = design.dense_width if formula.is_plain else 1 + design.width + (first_stage.width if first_stage else 0)
    data = data.in_parts_of(max(_CELLS_PER_PART // width, 1))
    return Frame(evaluator, design, data, table, census.account, observations, log_weights, absorbed, first_stage)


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
        key = node.children()[0].text if traits(node).makes_levels and len(node.names) == 1 else node.text
        hint = f"If it is an identifier, leave it out: after a dot, write - {node.text}."
        if count < levels.counts.total():
            hint = f"To absorb its effects, end the formula with | {key}. {hint}"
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
            "Absorb a factor's effects, as in 'y ~ x | g', use fewer interactions, or fit each group with --by.",
        )
