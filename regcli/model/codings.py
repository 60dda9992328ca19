"""From the levels that the rows hold to the coding of each variable: its order, baseline and references."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from regcli import limits
from regcli.data.chunk import LOGICAL_LEVELS, Chunk, Factor
from regcli.data.factors import Levels
from regcli.data.names import folded
from regcli.design.design import NUMERIC, Coding
from regcli.design.factor_functions import no_such_level
from regcli.design.functions import traits
from regcli.design.scope import Scope
from regcli.design.values import label as label_of
from regcli.design.values import vector
from regcli.errors import DataError, UsageError
from regcli.formula.parts import Formula
from regcli.formula.syntax import Name, Node, spell_name
from regcli.formula.terms import indicator
from regcli.model.evaluator import Evaluator
from regcli.model.rows import ModelRows
from regcli.model.spec import Spec
from regcli.notes import Notes, listed, quoted

_MOST_LEVELS_IF_ALL_DIFFER = 100


def _coded_variables(formula: Formula) -> dict[str, Node]:
    return formula.variables | (formula.instruments.variables if formula.instruments else {})


def levels_in(formula: Formula, rows: ModelRows) -> dict[str, Levels]:
    variables = {label: rows.columns[label] for label in _coded_variables(formula)}
    return {label: Levels.of(column) for label, column in variables.items() if isinstance(column, Factor)}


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


def _references(node: Node, coding: Coding, scope: Scope) -> tuple[str, ...]:
    call = indicator(node)
    if call is None or call.references is None:
        return ()
    wanted = [str(label_of(value)) for value in vector(scope.evaluate(call.references, Chunk({}, range(0))), "ref")]
    for level in wanted:
        if level not in coding.labels:
            raise no_such_level(call.factor.text, level, list(coding.labels))
    return tuple(dict.fromkeys(wanted))


def learn_codings(
    evaluator: Evaluator, levels: dict[str, Levels], bases: dict[str, Coding], unused: dict[str, str], notes: Notes
) -> dict[str, Coding]:
    spec, codings = evaluator.spec, {}
    for label, node in _coded_variables(spec.formula).items():
        if label in levels:
            coding = _factor_coding(node, levels[label], spec, unused, notes)
            codings[label] = replace(coding, references=_references(node, coding, evaluator.scopes.terms))
        else:
            codings[label] = bases.get(label, NUMERIC)
    elsewhere = {name for other in spec.companions for name in other.predictor_columns}
    for name in unused.keys() - (elsewhere - set(spec.formula.predictor_columns)):
        if any(name in node.names for effect in spec.formula.absorbed for node in effect.keys):
            raise UsageError(f"--ref {name}: an absorbed effect has no baseline that bears on the coefficients")
        raise UsageError(
            f"--ref {name}: the model has no factor of that name", f"For numbers, write factor({spell_name(name)})."
        )
    return codings


def outcome_levels(node: Node, levels: Levels, spec: Spec, unused: dict[str, str], notes: Notes) -> tuple[str, ...]:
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
