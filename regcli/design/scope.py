"""Evaluating expressions on a chunk, with the constants that were learnt from all rows."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from regcli.data.chunk import Chunk, Column, Factor
from regcli.design.context import Survey
from regcli.design.functions import FUNCTIONS, traits
from regcli.design.lags import Input, lag_arguments, presence_name
from regcli.design.values import BINARY, UNARY, Basis, Misuse, Value, as_column, is_per_row, numeric
from regcli.engine.dataset import Dataset
from regcli.formula.parser import fail
from regcli.formula.syntax import SUBSCRIPT, Call, Chain, Literal, Name, Node, Parenthesised, Unary
from regcli.notes import listed
from regcli.numeric.arrays import Floats

BUILT_IN: dict[str, Value] = {"pi": math.pi, "T": True, "F": False}
"""Names that mean this unless the data has a column of just that name."""

_ADVICE = {
    "C": "Write factor(x).",
    "line": "line() takes no arguments.",
    "lead": "Only earlier values can be used: lag(x, k).",
    "week": "Write yday(d) %/% 7.",
    "ln": "log() is the natural logarithm.",
    "as.character": "Write factor(x).",
    "as.integer": "Write as.numeric(x) or floor(x).",
}


@dataclass(frozen=True)
class Scope:
    dates: frozenset[str] = frozenset()
    centres: Mapping[str, float] = field(default_factory=dict)
    """What --center takes from a column before anything else sees it."""
    constants: dict[str, Any] = field(default_factory=dict)
    """By the text of the call that they serve."""
    labels_bare_dates_only: bool = False
    """Whether a factor of a computed date has numbers for its levels, as in a model of format 1."""
    steps_back: int = 0

    def learn(self, nodes: Iterable[Node], data: Dataset[Chunk]) -> None:
        """Evaluate on no rows, which finds misuse and lets each call ask for the passes that it needs."""
        if calls := [node for node in nodes if not isinstance(node, Name)]:
            template = data.template()
            for node in calls:
                self.evaluate(node, template, data)

    def evaluate(self, node: Node, chunk: Chunk, data: Dataset[Chunk] | None = None) -> Value:
        if isinstance(node, Name):
            name = Input(node.name, self.steps_back).name if self.steps_back else node.name
            if name not in chunk.columns:
                return BUILT_IN[node.name]
            return chunk.numbers(name) - self.centres[node.name] if node.name in self.centres else chunk.columns[name]
        try:
            return self._compound(node, chunk, data)
        except Misuse as misuse:
            fail(node, *misuse.args)

    def _compound(self, node: Node, chunk: Chunk, data: Dataset[Chunk] | None) -> Value:
        match node:
            case Literal():
                return node.value
            case Parenthesised():
                return self.evaluate(node.inner, chunk, data)
            case Unary():
                return UNARY[node.operator](self.evaluate(node.operand, chunk, data))
            case Chain():
                value = self.evaluate(node.first, chunk, data)
                for operator, operand in node.rest:
                    if operator not in BINARY:
                        raise Misuse(f"{operator} has no meaning here")
                    value = BINARY[operator](value, self.evaluate(operand, chunk, data))
                return value
        assert isinstance(node, Call)
        function, wants_context, keywords = _resolve(node)
        if traits(node).looks_back:
            lagged, steps = lag_arguments(node)
            if data is not None:
                # Constants come from the column itself, not from what a lag leaves of it.
                replace(self, steps_back=0).evaluate(lagged, chunk, data)
            return function(partial(self._earlier, lagged, chunk), steps)
        arguments = [
            (key, child, self.evaluate(child, chunk, data))
            for key, child in zip(keywords, node.children(), strict=True)
        ]
        # Arguments that R matches by name stand aside, and the rest fill the places that are left.
        named = {key: value for key, _, value in arguments if key}
        unnamed = [value for key, _, value in arguments if not key]
        leading = [
            named.pop(key) if key in named else unnamed.pop(0) for key in _leading(function, named, len(unnamed))
        ]
        per_row = [child for _, child, value in arguments if is_per_row(value)]
        context = [_CallContext(self, node, per_row, data)] if wants_context else []
        return function(*context, *leading, *unnamed, **named)

    def _earlier(self, node: Node, chunk: Chunk, steps: int) -> Value:
        value = replace(self, steps_back=self.steps_back + steps).per_row(node, chunk)
        presence = presence_name(self.steps_back + steps)
        if presence not in chunk.columns:
            return value
        # Even is.na() has no earlier value where there is no earlier row.
        is_absent = np.isnan(chunk.numbers(presence))
        if isinstance(value, Factor):
            return replace(value, codes=np.where(is_absent, -1, value.codes).astype(np.int32))
        masked = np.where(is_absent, np.nan, as_column(value))  # type: ignore[arg-type]
        return replace(value, columns=masked) if isinstance(value, Basis) else masked

    def is_date(self, node: Node) -> bool:
        """Whether the value is in days since 1970. A date moved by some days is one, and a gap between two is not."""
        match node:
            case Name():
                return node.name in self.dates and node.name not in self.centres
            case Parenthesised():
                return self.is_date(node.inner)
            case Chain() if node.rest[0][0] in ("+", "-"):
                signed = [("+", node.first), *node.rest]
                return sum(1 if sign == "+" else -1 for sign, part in signed if self.is_date(part)) == 1
        return traits(node).gives_date or (traits(node).keeps_dates and self.is_date(node.children()[0]))

    def per_row(self, node: Node, chunk: Chunk) -> Column | Basis:
        value = self.evaluate(node, chunk)
        if not isinstance(value, np.ndarray | Factor | Basis):
            fail(node, f"{node.text} is a constant, where a value for each row is needed")
        return value

    def numbers(self, node: Node, chunk: Chunk) -> Floats:
        try:
            return numeric(self.per_row(node, chunk))
        except Misuse as misuse:
            fail(node, *misuse.args)


@cache
def _parameters(function: Callable[..., Value]) -> tuple[bool, list[inspect.Parameter]]:
    parameters = list(inspect.signature(function).parameters.values())
    wants_context = parameters[0].name == "call"
    return wants_context, parameters[wants_context:]


def _leading(function: Callable[..., Value], named: Mapping[str, Value], unnamed: int) -> list[str]:
    """The parameters to pass by position: all up to the last one that an unnamed argument fills."""
    names = []
    for parameter in _parameters(function)[1]:
        if parameter.kind != parameter.POSITIONAL_OR_KEYWORD or not unnamed:
            break
        names.append(parameter.name)
        unnamed -= parameter.name not in named
    return names


def check_calls(node: Node) -> None:
    for part in node.walk():
        if isinstance(part, Call):
            _resolve(part)


def _resolve(call: Call) -> tuple[Callable[..., Value], bool, list[str | None]]:
    """The function, whether it wants a context, and the parameter that each named argument is for."""
    if call.function == SUBSCRIPT:
        fail(call, "[ ] gives slopes to an absorbed effect, and has no meaning here", "For example: 'y ~ x | firm[t]'.")
    if call.function not in FUNCTIONS:
        import difflib

        near = difflib.get_close_matches(call.function, FUNCTIONS, n=2)
        hint = f"Did you mean {listed(near, joiner='or')}?" if near else "`man regcli-formula` lists the functions."
        fail(call, f"there is no function {call.function}()", _ADVICE.get(call.function, hint))
    function = FUNCTIONS[call.function].compute
    wants_context, parameters = _parameters(function)
    names = [p.name for p in parameters if p.kind != p.VAR_POSITIONAL]
    keywords: list[str | None] = []
    for keyword, value in call.arguments:
        if keyword is None or traits(call).ignores_names:
            keywords.append(None)
            continue
        spelled = keyword.replace(".", "_")
        found = [spelled] if spelled in names else [name for name in names if name.startswith(spelled)]
        if len(found) != 1 or found[0] in keywords:
            known = listed(name.replace("_", ".") for name in names)
            fail(value, f"{call.function}() cannot take this argument, {keyword}", f"It takes {known}, once each.")
        keywords.append(found[0])
    open_places = [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD and p.name not in keywords]
    unnamed = keywords.count(None)
    if missing := [p.name for p in open_places[unnamed:] if p.default is p.empty]:
        fail(call, f"{call.function}() lacks its argument {missing[0]}")
    if unnamed > len(open_places) and len(names) == len(parameters):
        hint = f"p{call.function}() works row by row." if call.function in ("min", "max") else ""
        fail(call, f"{call.function}() has too many arguments", hint)
    return function, wants_context, keywords


@dataclass
class _CallContext:
    scope: Scope
    call: Call
    per_row: list[Node]
    data: Dataset[Chunk] | None

    @property
    def text(self) -> str:
        return self.call.text

    def is_date(self, argument: int = 0) -> bool:
        node = self.per_row[argument] if argument < len(self.per_row) else None
        if node is None or self.scope.labels_bare_dates_only:
            return isinstance(node, Name) and node.name in self.scope.dates
        return self.scope.is_date(node)

    def is_given_date(self) -> bool:
        return self.scope.is_date(self.call.children()[0])

    def frozen(self, find: Callable[[], Any]) -> Any:
        if self.text not in self.scope.constants:
            self.scope.constants[self.text] = find()
        return self.scope.constants[self.text]

    def learnt(self, learn: Callable[[Survey], Any], argument: int = 0) -> Any:
        key = f"{self.text}[{argument + 1}]" if argument else self.text
        if key not in self.scope.constants:
            if self.data is None:
                raise Misuse("this cannot be used here, since it needs all rows of a column")
            node = self.per_row[argument]
            survey = Survey(self.data, partial(self.scope.evaluate, node), node.text, self.is_date(argument))
            self.scope.constants[key] = learn(survey)
        return self.scope.constants[key]
