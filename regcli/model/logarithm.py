"""Recognising a logarithm, so that it can be undone or read as a ratio."""

from __future__ import annotations

import math
from typing import NamedTuple

from regcli.data.chunk import Chunk
from regcli.design.functions import traits
from regcli.design.scope import Scope
from regcli.formula.syntax import Call, Chain, Node, Parenthesised, Unary
from regcli.numeric.arrays import Floats


class Linearly(NamedTuple):
    """The expression `quantity` * `factor` + `added`."""

    quantity: Node
    factor: float = 1.0
    added: float = 0.0

    def then(self, factor: float, added: float) -> Linearly:
        return Linearly(self.quantity, self.factor * factor, self.added * factor + added)

    def undo(self, values: Floats) -> Floats:
        return (values - self.added) / self.factor


class Logarithm(NamedTuple):
    of: Linearly
    log_of_base: float

    @property
    def is_of_ratios(self) -> bool:
        """Whether a difference in it is a ratio of the quantity itself."""
        return not self.of.added and self.of.factor > 0

    @property
    def subject(self) -> str:
        """The thing of which a difference in it is a ratio."""
        quantity, factor, added = self.of
        if self.is_of_ratios:
            return quantity.text
        name = f"({quantity.text})" if isinstance(quantity, Chain) else quantity.text
        if factor < 0:
            return f"{added / -factor:g} - {name}"
        return f"{name} {'+' if added > 0 else '-'} {abs(added) / factor:g}"


def _bare(node: Node) -> Node:
    while isinstance(node, Parenthesised) or (isinstance(node, Call) and node.function == "I"):
        node = node.children()[0]
    return node


def _constant(node: Node) -> float | None:
    if node.names:
        return None
    value = Scope().evaluate(node, Chunk({}, range(0)))
    return value if isinstance(value, float) and math.isfinite(value) else None


def _linearly(node: Node) -> Linearly:
    """With the constants that are added to it, or multiply it, taken off."""
    node = _bare(node)
    if isinstance(node, Unary) and node.operator == "-":
        return _linearly(node.operand).then(-1, 0)
    if not isinstance(node, Chain) or node.rest[0][0] not in "+-*/":
        return Linearly(node)
    steps = [("+" if node.rest[0][0] in "+-" else "*", node.first), *node.rest]
    varying = [(operator, part) for operator, part in steps if _constant(part) is None]
    if len(varying) != 1 or varying[0][0] == "/":
        return Linearly(node)
    result = _linearly(varying[0][1]).then(-1 if varying[0][0] == "-" else 1, 0)
    for operator, part in steps:
        if value := _constant(part):
            result = result.then(*{"+": (1, value), "-": (1, -value), "*": (value, 0), "/": (1 / value, 0)}[operator])
    return result


def logarithm(node: Node) -> Logarithm | None:
    node = _bare(node)
    function = traits(node)
    if not isinstance(node, Call) or function.log_base is None:
        return None
    # An argument named base may come first.
    inner, *rest = (value for name, value in sorted(node.arguments, key=lambda pair: pair[0] not in (None, "x")))
    base = _constant(rest[0]) if rest else function.log_base
    if base is None or base <= 1:
        return None
    return Logarithm(_linearly(inner).then(1, function.log_added), math.log(base))
