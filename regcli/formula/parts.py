"""A whole formula: response ~ main | absorbed | endogenous ~ instruments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from regcli.formula.parser import fail, parse
from regcli.formula.syntax import Chain, Node
from regcli.formula.terms import Terms, expand_terms


@dataclass(frozen=True)
class Formula:
    tree: Chain
    dot: tuple[str, ...]
    """The columns that `.` stands for."""
    main: Terms
    absorbed: Terms | None = None
    endogenous: Terms | None = None
    instruments: Terms | None = None

    @property
    def text(self) -> str:
        return self.tree.text

    @property
    def response(self) -> Node:
        return self.tree.first

    @property
    def parts(self) -> list[Terms]:
        return [part for part in (self.main, self.absorbed, self.endogenous, self.instruments) if part]

    @cached_property
    def variables(self) -> dict[str, Node]:
        """The predictors of all parts, by label."""
        return {label: node for part in self.parts for label, node in part.variables.items()}

    @cached_property
    def predictor_columns(self) -> list[str]:
        nodes = (*self.variables.values(), *self.main.offsets)
        return list(dict.fromkeys(name for node in nodes for name in node.names))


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
        fail(after[-1], "a formula has only one ~")
    instruments = after[0] if after else None
    endogenous = others.pop() if after else None
    if len(others) > 1:
        fail(others[1], "there are too many parts with | between them")
    absorbed = others[0] if others else None
    further = (expand_terms(node, response, ()) if node else None for node in (absorbed, endogenous, instruments))
    return Formula(tree, tuple(dot), expand_terms(main, response, dot), *further)
