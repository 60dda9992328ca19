"""The predictors whose effects can be asked for: which have a slope, and which have levels."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from regcli.analysis.margins.parts import Inputs, Settable, Values
from regcli.data.chunk import LOGICAL_LEVELS, Column, Factor, picked
from regcli.data.factors import Levels, as_factor, number_label
from regcli.data.names import Names
from regcli.design.functions import traits
from regcli.design.lags import inputs_of
from regcli.design.values import is_per_row
from regcli.engine.dataset import add_each
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import Name, Node, is_chain_of, unspaced
from regcli.formula.terms import indicator
from regcli.model.baseline import FewValues, input_names
from regcli.model.fit import Fit, FitWithRows
from regcli.model.rows import ModelRows
from regcli.notes import listed
from regcli.numeric.moments import Moments

_STEPPING_OPERATORS = frozenset({"==", "!=", "<", ">", "<=", ">=", "%in%", "%%", "%/%"})


@dataclass(frozen=True)
class Focal:
    part: Settable
    levels: Values | None
    """None for a number, which has a slope. The first is the baseline."""
    moments: Moments | None = None
    """Of a number."""
    two_values: Values | None = None
    """Of a number that has no others."""

    @property
    def name(self) -> str:
        return self.part.name


def _is_step(node: Node) -> bool:
    if traits(node).looks_back:
        return any(_is_step(each) for child in node.children() for each in child.walk())
    if is_chain_of(node, "*", "/", *_STEPPING_OPERATORS):
        return any(operator in _STEPPING_OPERATORS for operator, _ in node.rest)
    return traits(node).is_step


def _is_column(node: Node) -> bool:
    """Now or some steps back."""
    is_lag = traits(node).looks_back and len(inputs_of(node)) == 1
    return isinstance(node, Name) or (
        is_lag and all(traits(each).looks_back or not each.children() for each in node.walk())
    )


@dataclass
class _Finder:
    fit: Fit
    nothing: Inputs
    """The inputs, with no rows."""
    discrete: Collection[str]
    """The columns that are known to have levels."""

    def parts(self, node: Node, makes_levels: bool = False) -> Iterator[tuple[Settable, bool]]:
        """Each with whether the model makes a level of its every value."""
        columns = [each.name for each in inputs_of(node) if each.name in self.nothing.columns.columns]
        if not columns or not is_per_row(self.fit.evaluator.scopes.terms.evaluate(node, self.nothing.columns)):
            return
        if _is_column(node):
            yield Settable(columns[0]), makes_levels
        elif traits(node).makes_levels:
            call = indicator(node)
            for child in [call.factor] if call else node.children():
                yield from self.parts(child, True)
        elif (makes_levels or _is_step(node)) and not all(name in self.discrete for name in columns):
            yield Settable(node.text, node), makes_levels
        elif traits(node).looks_back:
            yield from ((Settable(name), False) for name in columns)
        else:
            for child in node.children():
                yield from self.parts(child)


def _summaries(fit: Fit, names: Sequence[str], parts: dict[Settable, bool], rows: ModelRows) -> list[Any]:
    inputs, found = Inputs.of(rows, names), list[Any]()
    for part, has_levels in parts.items():
        column = inputs.value(part, fit)
        if has_levels or isinstance(column, Factor):
            found += [Levels.of(as_factor(column, is_date(part, fit))), 0]
        else:
            found += [Moments.of(column), FewValues.of(column)]
    return found


def is_date(part: Settable, fit: Fit) -> bool:
    scope = fit.evaluator.scopes.terms
    return scope.is_date(part.step) if part.step else part.name in scope.dates


def _level_values(part: Settable, levels: Levels, template: Column) -> Values:
    if levels.overflows:
        raise DataError(f"{part.name} has {levels.how_many()} levels, which is the limit")
    labels = levels.ordered()
    ranks = [levels.ranks[label] for label in labels] if levels.ranks else None
    if not isinstance(template, Factor):
        return Values(part, labels, np.array(ranks, float))
    if levels.kind == "logical":
        return Values(part, labels, Factor.logical(np.array(labels) == LOGICAL_LEVELS[1]))
    return Values(part, labels, Factor(np.arange(len(labels), dtype=np.int32), labels, levels.kind, ranks))


def _as_coded(values: Values, fit: Fit, first_row: Inputs) -> Values:
    """In the order of the factor that the model makes of them, if it makes one, and under its names."""
    count = len(values.labels)
    inputs = Inputs(first_row.columns.take(np.zeros(count, np.intp))).setting({values.part: values.column})
    for label, node in fit.formula.variables.items():
        coding, call = fit.design.codings[label], indicator(node)
        if not coding.is_factor or not values.part.is_in(call.factor if call else node):
            continue
        factor = as_factor(inputs.evaluate(node, fit.evaluator.scopes.terms))
        codes = factor.recode(coding.index).tolist()
        if sorted(codes) == list(range(len(coding.labels))):
            order = sorted(range(count), key=lambda at: (coding.labels[codes[at]] not in coding.references, codes[at]))
            is_renamed = traits(node).keeps_values and traits(node).makes_levels
            labels = [coding.labels[codes[at]] if is_renamed else values.labels[at] for at in order]
            return Values(values.part, labels, picked(values.column, np.array(order)))
    return values


def find_focals(fitted: FitWithRows) -> list[Focal]:
    """In the order of the formula."""
    fit, data, names = fitted.fit, fitted.frame.weighted_data(), input_names(fitted.frame)
    first_row = Inputs.of(data.first_row(), names)
    nothing = Inputs(first_row.columns.take(slice(0)))
    known: dict[Settable, Focal] = {}

    def found_with(discrete: Collection[str]) -> list[Focal]:
        finder, parts = _Finder(fit, nothing, discrete), dict[Settable, bool]()
        for node in fit.formula.variables.values():
            for part, has_levels in finder.parts(node):
                parts[part] = has_levels or parts.get(part, False)
        if new := {part: has_levels for part, has_levels in parts.items() if part not in known}:
            summaries = data.fold(partial(_summaries, fit, names, new), add_each)
            for part, summary, few in zip(new, summaries[::2], summaries[1::2], strict=True):
                known[part] = _focal(part, summary, few, fit, first_row)
        return [known[part] for part in parts]

    # A step in columns that have levels, such as g == "a", follows from them. Which columns have levels shows only now.
    text = [name for name in names if isinstance(nothing.columns.columns[name], Factor)]
    return found_with({*text, *(focal.name for focal in found_with(text) if focal.levels and not focal.part.step)})


def _focal(part: Settable, summary: Levels | Moments, few: FewValues, fit: Fit, first_row: Inputs) -> Focal:
    if isinstance(summary, Levels):
        return Focal(part, _as_coded(_level_values(part, summary, first_row.value(part, fit)), fit, first_row))
    focal = Focal(part, None, summary)
    if few.pair is None:
        return focal
    values = Values(part, list(map(number_label, few.pair)), np.array(few.pair))
    return replace(focal, levels=values) if few.pair == (0, 1) else replace(focal, two_values=values)


def is_absorbed(part: Settable, fit: Fit) -> bool:
    return any(part.is_in(node) for effect in fit.formula.absorbed for node in (*effect.keys, *effect.slopes))


def refuse_absorbed(part: Settable, fit: Fit, option: str) -> None:
    if is_absorbed(part, fit):
        hint = "With few levels, write it among the terms, before the |."
        raise UsageError(f"{option} {part.name}: its effects are absorbed, and have no standard errors", hint)


def named(typed: str, focals: Sequence[Focal], fitted: FitWithRows) -> list[Focal]:
    """By their own names, by a variable that they are in, or by a column that they read."""
    fit, names = fitted.fit, input_names(fitted.frame)
    columns = [Settable(names[index]) for index in Names(names, "the model").candidates(typed)]
    nodes = [node for label, node in fit.formula.variables.items() if unspaced(label) == unspaced(typed)]
    found = [
        focal
        for focal in focals
        if unspaced(focal.name) == unspaced(typed)
        or any(focal.part.is_in(node) for node in nodes)
        or any(column.is_in(focal.part.step) if focal.part.step else column == focal.part for column in columns)
    ]
    for part in [focal.part for focal in found] or columns:
        refuse_absorbed(part, fit, "--of")
    if not found:
        hint = f"Its predictors are {listed((focal.name for focal in focals), 12)}." if focals else ""
        raise UsageError(f"--of {typed}: no term of the model has it", hint)
    return found
