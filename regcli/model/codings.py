"""From the levels that the rows hold to the coding of each variable: its order, baseline and references."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from regcli import limits
from regcli.data.cells.column_type import Use
from regcli.data.cells.reading import Stored, kind_of
from regcli.data.chunk import LOGICAL_LEVELS, Chunk, Factor, is_missing
from regcli.data.factors import Levels
from regcli.data.names import folded
from regcli.data.source import Source
from regcli.design.design import NUMERIC, Coding
from regcli.design.factor_functions import no_such_level
from regcli.design.functions import traits
from regcli.design.scope import Scope
from regcli.design.values import label as label_of
from regcli.design.values import vector
from regcli.engine.load import first_rows
from regcli.errors import DataError, UsageError
from regcli.formula.parts import Formula
from regcli.formula.syntax import Literal, Name, Node, spell_name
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


def _too_many_levels(node: Node, levels: Levels, may_repeat: bool) -> DataError:
    is_too_wide = len(levels.counts) > limits.DESIGN_COLUMNS
    limit = f"a model may have {limits.DESIGN_COLUMNS:,} columns" if is_too_wide else "one for each row"
    key = node.children()[0].text if traits(node).makes_levels and len(node.names) == 1 else node.text
    hint = f"If it is an identifier, leave it out: after a dot, write - {node.text}."
    if may_repeat:
        hint = f"To absorb its effects, end the formula with | {key}. {hint}"
    return DataError(f"{node.text} has {levels.how_many()} levels: {limit}", hint)


def _keeps_complete_rows(spec: Spec) -> bool:
    """Whether every row that has all its cells is sure to be in the model."""
    if spec.conditions or spec.time or spec.formula.absorbed:
        return False
    for part in (part for node in spec.nodes for part in node.walk()):
        is_plain_factor = traits(part).makes_levels and len(part.children()) == 1
        if (traits(part).may_give_na and not is_plain_factor) or (isinstance(part, Literal) and part.value is None):
            return False
    return True


def _looks_like_identifier(name: str, source: Source) -> bool:
    if source.counts_lines_for(name):
        return False
    sample = source.first.sample(source.first.names.index(name))
    cells = sample.cells if isinstance(sample, Stored) else sample
    return len(set(cells)) > _MOST_LEVELS_IF_ALL_DIFFER and kind_of(cells[-1]) == "text"


def refuse_identifiers(spec: Spec, source: Source, uses: Mapping[str, Use]) -> None:
    """Spares reading a large file whose first rows alone have too many levels. It is for a model of all the rows."""
    columns = [node for node in _coded_variables(spec.formula).values() if isinstance(node, Name)]
    suspects = [node for node in columns if node.name in uses and _looks_like_identifier(node.name, source)]
    if not suspects or not _keeps_complete_rows(spec):
        return
    try:
        rows = first_rows(source, uses)
    except DataError:
        # The full reading can mend some faults, and words the rest.
        return
    if rows is None:
        return
    rows = rows.where(~np.logical_or.reduce([is_missing(column) for column in rows.columns.values()]))
    for node in suspects:
        column = rows.columns[node.name]
        if isinstance(column, Factor) and (levels := Levels.of(column, limits.DESIGN_COLUMNS)).overflows:
            raise _too_many_levels(node, levels, may_repeat=True)


def _factor_coding(node: Node, levels: Levels, spec: Spec, unused: dict[str, str], notes: Notes) -> Coding:
    count = len(levels.counts)
    if count > limits.DESIGN_COLUMNS or count == levels.counts.total() > _MOST_LEVELS_IF_ALL_DIFFER:
        raise _too_many_levels(node, levels, may_repeat=count < levels.counts.total())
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
