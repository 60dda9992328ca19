"""The model frame: the variables evaluated on the rows that the model uses, and the design learnt from them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from regcli import limits
from regcli.data.cells import NUMERIC_KINDS
from regcli.data.chunk import LOGICAL_LEVELS, Chunk, Column, Factor
from regcli.data.factors import Levels
from regcli.data.names import folded
from regcli.design.design import NUMERIC, OFFSET, Coding, Design, evaluate_variables, numbers_per_row
from regcli.design.factor_functions import no_such_level
from regcli.design.functions import traits
from regcli.design.scope import Scope
from regcli.design.values import Basis, as_column, is_text
from regcli.engine.dataset import Dataset
from regcli.engine.load import Table
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import Name, Node, spell_name
from regcli.model.regression import weights_of
from regcli.model.response import RESPONSE, WEIGHTS, as_numbers, check_response_type
from regcli.model.selection import Account, condition, select
from regcli.model.spec import Spec
from regcli.notes import Notes, counted, listed, quoted
from regcli.numeric.arrays import Floats, Mask

CLUSTERS = "(clusters)"
_CELLS_PER_PART = 1 << 21
_MOST_LEVELS_IF_ALL_DIFFER = 100


def raw(column: str) -> str:
    """The key under which a frame keeps a predictor's column as it was read."""
    return f"(column) {column}"


@dataclass(frozen=True)
class Frame:
    spec: Spec
    design: Design
    data: Dataset
    table: Table
    """All rows, as they were read."""
    account: Account
    observations: int
    """Rows with a weight above zero."""
    log_weights: float


@dataclass
class _Census:
    account: Account
    levels: dict[str, Levels]
    bases: dict[str, Coding] = field(default_factory=dict)

    def __add__(self, other: _Census) -> _Census:
        levels = {label: mine + other.levels[label] for label, mine in self.levels.items()}
        return _Census(self.account + other.account, levels, self.bases)


@dataclass(frozen=True)
class Evaluator:
    """Turns a chunk as it was read into the frame's rows."""

    spec: Spec
    scope: Scope
    subset_scope: Scope
    """The subset sees the columns before any centring."""

    def evaluate(self, chunk: Chunk) -> tuple[Chunk, Mask | None, Account, dict[str, Coding]]:
        spec, formula, scope = self.spec, self.spec.formula, self.scope
        columns, bases = evaluate_variables(formula, scope, chunk)
        response = scope.per_row(formula.response, chunk)
        columns[RESPONSE] = as_column(response)
        values: list[tuple[Node, Column | Basis]] = [(formula.response, response)]
        values += [(node, columns[label]) for label, node in formula.variables.items()]
        if OFFSET in columns:
            values += [(node, scope.per_row(node, chunk)) for node in formula.main.offsets]
        if spec.weights:
            columns[WEIGHTS] = numbers_per_row(scope, spec.weights, chunk)
            values.append((spec.weights, columns[WEIGHTS]))
        if spec.cluster:
            columns[CLUSTERS] = chunk.columns[spec.cluster]
            values.append((Name(spec.cluster), columns[CLUSTERS]))
        values += [(node, scope.per_row(node, chunk)) for node in spec.companions]
        # R drops a row whose number is missing even from a column that `- x` has removed.
        removed = (node for node in formula.main.removed if isinstance(node, Name) and node.name in chunk.columns)
        values += [(node, value) for node in removed if not is_text(value := scope.per_row(node, chunk))]
        truth = condition(spec.subset, self.subset_scope, chunk) if spec.subset else None
        keep, account = select(chunk, values, scope, spec.subset, truth)
        columns |= {raw(name): chunk.columns[name] for name in formula.predictor_columns if name in chunk.columns}
        evaluated = Chunk(columns, chunk.rows)
        return evaluated if keep is None else evaluated.take(np.flatnonzero(keep)), keep, account, bases

    def census(self, chunk: Chunk) -> tuple[Chunk, _Census]:
        evaluated, _, account, bases = self.evaluate(chunk)
        formula, columns = self.spec.formula, evaluated.columns
        check_response_type(formula.response, columns[RESPONSE], self.spec.family)
        factors = ((label, columns[label]) for label in (*formula.variables, RESPONSE))
        levels = {label: Levels.of(column) for label, column in factors if isinstance(column, Factor)}
        return evaluated, _Census(account, levels, bases)

    def column_sums(self, chunk: Chunk) -> Floats:
        """For --center: the weight of the rows that are used, then each column's weighted sum."""
        evaluated, keep, _, _ = self.evaluate(chunk)
        weights = weights_of(evaluated)
        columns = np.array([chunk.numbers(name) for name in self.spec.center])[:, slice(None) if keep is None else keep]
        return np.array([~np.isnan(columns) @ weights, np.nan_to_num(columns) @ weights])


def _learnt_scope(nodes: list[Node], table: Table, centres: dict[str, float]) -> Scope:
    scope = Scope(table.dates, centres)
    scope.learn(nodes, table.data)
    return scope


def learn_evaluator(spec: Spec, table: Table, notes: Notes) -> Evaluator:
    nodes = [*spec.nodes, *spec.companions]
    scope = _learnt_scope([*nodes, *filter(None, [spec.subset])], table, {})
    evaluator = Evaluator(spec, scope, scope)
    if not spec.center:
        return evaluator
    for name in spec.center:
        if name not in table.readings or table.readings[name].kind not in NUMERIC_KINDS:
            raise UsageError(f"--center {name}: the model uses no column of numbers with that name")
    weights, sums = table.data.fold(evaluator.column_sums)
    centres = dict(zip(spec.center, np.nan_to_num(sums / weights).tolist(), strict=True))
    notes.note("centred " + listed((f"{name} at {mean:.7g}" for name, mean in centres.items()), 20))
    return replace(evaluator, scope=_learnt_scope(nodes, table, centres))


def _weigh(spec: Spec, outcomes: tuple[str, ...], chunk: Chunk) -> tuple[Chunk, Floats]:
    chunk = as_numbers(chunk, spec.formula.response.text, spec.family, outcomes)
    weights = chunk.optional(WEIGHTS)
    positive = np.ones(0) if weights is None else weights[weights > 0]
    return chunk, np.array([len(chunk) if weights is None else len(positive), np.log(positive).sum()])


def build_frame(evaluator: Evaluator, table: Table, notes: Notes) -> Frame:
    spec, formula = evaluator.spec, evaluator.spec.formula
    data, census = table.data.transform(evaluator.census)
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
    if RESPONSE in census.levels and census.levels[RESPONSE].kind != "logical":
        outcomes = _outcomes(formula.response, census.levels[RESPONSE], spec, unused, notes)
    for name in unused:
        raise UsageError(
            f"--ref {name}: the model has no factor of that name", f"For numbers, write factor({spell_name(name)})."
        )
    design = Design(formula, evaluator.scope, codings, outcomes)
    _check_width(design)
    observations, log_weights = data.rows, 0.0
    if spec.family or spec.weights or RESPONSE in census.levels:
        data, sums = data.transform(partial(_weigh, spec, outcomes))
        observations, log_weights = int(sums[0]), float(sums[1])
    census.account.tell(data.rows - observations, notes)
    if not observations:
        raise DataError("no rows are left to fit: every weight is zero")
    for label, node in formula.variables.items():
        if not codings[label].is_factor and isinstance(node, Name) and node.name in table.dates:
            notes.note(f"{label} holds dates or times, taken as days since 1970-01-01")
    data = data.in_parts_of(max(_CELLS_PER_PART // design.dense_width, 1))
    return Frame(spec, design, data, table, census.account, observations, log_weights)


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
        raise DataError(
            f"the response {node.text} needs two levels, and has {levels.how_many()}",
            f'To model one level against the rest, write {node.text} == "{example}" ~ ...' * (len(levels.counts) > 2),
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
