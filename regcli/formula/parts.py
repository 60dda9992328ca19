"""A whole formula: response ~ main | absorbed | endogenous ~ instruments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from regcli.formula.effects import Effect, parse_effects
from regcli.formula.parser import fail, parse
from regcli.formula.syntax import Chain, Node, Parenthesised
from regcli.formula.terms import DOT, Terms, expand_terms


@dataclass(frozen=True)
class Formula:
    tree: Chain
    dot: tuple[str, ...]
    """The columns that `.` stands for."""
    main: Terms
    """The terms that get coefficients, with any endogenous ones first."""
    absorbed: tuple[Effect, ...] = ()
    endogenous: Terms | None = None
    instruments: Terms | None = None
    first_stage: Terms | None = None
    """The exogenous terms, and then the instruments."""

    @property
    def text(self) -> str:
        return self.tree.text

    @property
    def response(self) -> Node:
        return self.tree.first

    @property
    def variables(self) -> dict[str, Node]:
        """Those of the terms that get coefficients, by label."""
        return self.main.variables

    @cached_property
    def predictors(self) -> dict[str, Node]:
        """With those of the absorbed effects: all that a prediction needs."""
        keys = {node.text: node for effect in self.absorbed for node in effect.keys}
        slopes = {node.text: node for effect in self.absorbed for node in effect.slopes}
        # A column that is a key and a number as well is read as a number, so that use comes last.
        return {**self.variables, **keys, **slopes, **self.variables}

    @cached_property
    def all_variables(self) -> dict[str, Node]:
        """With the instruments: all that a fit needs."""
        return self.predictors | (self.instruments.variables if self.instruments else {})

    @cached_property
    def predictor_columns(self) -> list[str]:
        nodes = (*self.predictors.values(), *self.main.offsets)
        return list(dict.fromkeys(name for node in nodes for name in node.names))

    @property
    def further_names(self) -> list[str]:
        """The columns that are named after the first |."""
        keys = [node for effect in self.absorbed for node in (*effect.keys, *effect.slopes)]
        parts = [part.node for part in (self.endogenous, self.instruments) if part]
        return [name for node in (*keys, *parts) for name in node.names]

    @property
    def is_plain(self) -> bool:
        return not (self.absorbed or self.instruments)


def parse_formula(text: str, dot: Sequence[str] = ()) -> Formula:
    tree = parse(text)
    if not isinstance(tree, Chain) or tree.rest[0][0] != "~":
        fail(tree, "a formula needs a ~ between the response and the predictors", "For example: 'y ~ x + z'.")
    return expand(tree, dot)


def expand(tree: Chain, dot: Sequence[str] = ()) -> Formula:
    response, right, *after = tree.children()
    is_split = isinstance(right, Chain) and right.rest[0][0] == "|"
    main, *others = right.children() if is_split else [right]
    if len(after) > 1 or (after and not others):
        fail(after[-1], "a formula has only one ~", "With instruments, write y ~ x | endogenous ~ instruments.")
    instruments = after[0] if after else None
    endogenous = others.pop() if after else None
    if len(others) > 1:
        fail(others[1], "there are too many parts with | between them")
    absorbed = parse_effects(others[0]) if others else ()
    exogenous = expand_terms(main, response, dot)
    if endogenous is None or instruments is None:
        return Formula(tree, tuple(dot), exogenous, absorbed)
    instrumented, excluded = (_plain_terms(node, response) for node in (endogenous, instruments))
    for part, others_of_it, roles in (
        (instrumented, exogenous, "exogenous and endogenous"),
        (excluded, instrumented, "endogenous and an instrument"),
        (excluded, exogenous, "a term and an instrument"),
    ):
        for term in part.terms:
            if set(term) in map(set, others_of_it.terms):
                hint = "Name each once: y ~ exogenous | endogenous ~ instruments."
                fail(part.node, f"{':'.join(term)} cannot be both {roles}", hint)
    regressors, first_stage = (
        expand_terms(Chain(Parenthesised(first), (("+", Parenthesised(second)),)), response, dot)
        for first, second in ((endogenous, main), (main, instruments))
    )
    return Formula(tree, tuple(dot), regressors, absorbed, instrumented, excluded, first_stage)


def _plain_terms(node: Node, response: Node) -> Terms:
    terms = expand_terms(node, response, ())
    if not terms.terms or terms.offsets or not terms.intercept or terms.warnings or DOT in node.names:
        hint = "The intercept, an offset and a dot go before the first |."
        fail(node, "endogenous terms and instruments must be named terms, other than the response", hint)
    return terms
