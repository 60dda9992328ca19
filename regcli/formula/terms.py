"""One part of a formula's right side, expanded into terms in R's order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from regcli import limits
from regcli.formula.parser import fail
from regcli.formula.syntax import Call, Chain, Literal, Name, Node, Parenthesised, Unary

Term = tuple[str, ...]
"""The labels of the variables that a term multiplies."""

DOT = "."
_TERM_OPERATORS = frozenset({"+", "-", "*", "/", ":", "^", "%in%"})


@dataclass(frozen=True)
class Terms:
    variables: dict[str, Node]
    """The predictors that the terms use, by label."""
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Node, ...]
    removed: tuple[Node, ...]
    """Variables that are named but end up in no term."""
    warnings: tuple[str, ...]
    idle_powers: tuple[Node, ...]
    """Such as x^2, which among terms means just x."""
    node: Node
    """As it was typed."""

    @property
    def labels(self) -> list[str]:
        return [":".join(term) for term in self.terms]


class Indicator(NamedTuple):
    """A call of i(): a column for each level but the references, which holds 1 or the multiplier."""

    factor: Node
    multiplier: Node | None
    references: Node | None


def indicator(node: Node) -> Indicator | None:
    if not (isinstance(node, Call) and node.function == "i" and node.arguments):
        return None
    named = {name[0]: value for name, value in node.arguments if name}
    unnamed = (value for name, value in node.arguments if not name)
    factor, multiplier, references = (named.get(initial) or next(unnamed, None) for initial in "fvr")
    if isinstance(multiplier, Literal) and references is None:
        multiplier, references = None, multiplier
    return Indicator(factor, multiplier, references) if factor else None


def expand_terms(node: Node, response: Node, dot: Sequence[str]) -> Terms:
    expander = _Expander(response, dot)
    sets = expander.terms(node, keep=True)
    if frozenset({response.text}) in sets:
        sets.remove(frozenset({response.text}))
        expander.warnings.append(f"the response {response.text} is also on the right of ~, where it is left out")
    nodes = expander.variables
    offsets = {label: part for label, part in nodes.items() if isinstance(part, Call) and part.function == "offset"}
    order = {label: index for index, label in enumerate(nodes)}
    terms = [tuple(sorted(term, key=order.__getitem__)) for term in sorted(sets, key=len) if not term & offsets.keys()]
    used = {label for term in terms for label in term}
    variables = {label: part for label, part in nodes.items() if label in used}
    for found in map(indicator, list(variables.values())):
        if found and found.multiplier:
            variables.setdefault(found.multiplier.text, found.multiplier)
    kept = {*variables, response.text, *offsets}
    return Terms(
        variables=variables,
        terms=tuple(terms),
        intercept=expander.intercept,
        offsets=tuple(offsets.values()),
        removed=tuple(part for label, part in nodes.items() if label not in kept),
        warnings=tuple(expander.warnings),
        idle_powers=tuple(expander.idle_powers),
        node=node,
    )


_Sets = list[frozenset[str]]


def _is_idle_power(node: Chain) -> bool:
    base, (operator, exponent) = node.first, node.rest[0]
    while isinstance(base, Parenthesised):
        base = base.inner
    is_one_variable = isinstance(base, Call) or (isinstance(base, Name) and base.name != DOT)
    return operator == "^" and is_one_variable and exponent.text != "1"


class _Expander:
    def __init__(self, response: Node, dot: Sequence[str]) -> None:
        self.dot = dot
        self.variables = {response.text: response}
        self.intercept = True
        self.warnings: list[str] = []
        self.idle_powers: list[Node] = []

    def terms(self, node: Node, keep: bool) -> _Sets:
        """`keep` is false under a minus sign, which turns the meaning of 0 and 1 round."""
        match node:
            case Parenthesised():
                return self.terms(node.inner, keep)
            case Literal(value=0 | 1):
                self.intercept = keep == bool(node.value)
                return []
            case Literal():
                fail(node, f"{node.text} cannot be a term", "Arithmetic goes inside I(), as in I(2 * x).")
            case Name(name="."):
                columns = (Name(column, source=node.source, offset=node.offset) for column in self.dot)
                return self._distinct(node, map(self._variable, columns))
            case Unary(operator="+"):
                return self.terms(node.operand, keep)
            case Unary(operator="-"):
                self.terms(node.operand, not keep)
                return []
            case Chain() if node.rest[0][0] == "|":
                hint = f"For a fixed effect of each level, end the formula with | {node.children()[-1].text}"
                fail(node, "random effects are not supported", f"{hint}, outside any parentheses.")
            case Chain() if all(operator in _TERM_OPERATORS for operator, _ in node.rest):
                if _is_idle_power(node):
                    self.idle_powers.append(node)
                left = self.terms(node.first, keep)
                for operator, operand in node.rest:
                    left = self._distinct(operand, self._combine(left, operator, operand, keep))
                return left
        return [self._variable(node)]

    def _variable(self, node: Node) -> frozenset[str]:
        self.variables.setdefault(node.text, node)
        return frozenset({node.text})

    def _combine(self, left: _Sets, operator: str, operand: Node, keep: bool) -> Iterable[frozenset[str]]:
        if operator == "^":
            return self._power(left, operand)
        right = self.terms(operand, keep != (operator == "-"))
        match operator:
            case "+":
                return left + right
            case "-":
                unwanted = set(right)
                return (term for term in left if term not in unwanted)
            case "/":
                outer = frozenset().union(*left)
                return left + [outer | term for term in right]
            case "%in%":
                outer = frozenset().union(*right)
                return (term | outer for term in left)
        products = self._distinct(operand, (a | b for a in left for b in right))
        return products if operator == ":" else left + right + products

    def _power(self, base: _Sets, exponent: Node) -> _Sets:
        value = exponent.value if isinstance(exponent, Literal) else None
        if not isinstance(value, float) or value < 1 or not value.is_integer():
            fail(exponent, "^ between terms needs a whole number", "A power of a column goes inside I(): I(x^0.5).")
        terms = base
        for _ in range(min(int(value), len(base)) - 1):
            terms = self._distinct(exponent, (a | b for a in base for b in terms))
        return terms

    @staticmethod
    def _distinct(place: Node, terms: Iterable[frozenset[str]]) -> _Sets:
        seen: dict[frozenset[str], None] = {}
        for term in terms:
            seen[term] = None
            if len(seen) > limits.FORMULA_TERMS:
                message = f"the formula expands to more than {limits.FORMULA_TERMS:,} terms, which is the limit"
                fail(place, message, "Ask for fewer interactions.")
        return list(seen)
