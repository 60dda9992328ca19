"""Which columns an expression reads, and how many steps back."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from regcli import limits
from regcli.data.chunk import private_name
from regcli.design.functions import traits
from regcli.formula.parser import fail
from regcli.formula.syntax import Call, Literal, Name, Node, spell_name


class Input(NamedTuple):
    column: str
    steps: int = 0

    @property
    def name(self) -> str:
        """That of its column in a table, and in --at."""
        if not self.steps:
            return self.column
        return f"lag({spell_name(self.column)})" if self.steps == 1 else f"lag({spell_name(self.column)}, {self.steps})"

    @property
    def text(self) -> str:
        """As a formula spells it."""
        return self.name if self.steps else spell_name(self.column)


def presence_name(steps: int) -> str:
    """That of a column which is missing where a row has none so many steps before it."""
    return private_name(f"row {steps} back")


def lag_arguments(call: Call) -> tuple[Node, int]:
    """What a call of lag or diff takes back, and by how many steps."""
    lagged, *rest = (node for name, node in sorted(call.arguments, key=lambda pair: pair[0] not in (None, "x")))
    steps = 1.0 if not rest else rest[0].value if isinstance(rest[0], Literal) else None
    if not isinstance(steps, float) or not steps.is_integer() or not 0 <= steps <= limits.LAG:
        fail(rest[0], f"the number of steps must be written as one whole number, from 0 to {limits.LAG:,}")
    return lagged, int(steps)


@lru_cache(maxsize=4096)
def inputs_of(node: Node) -> tuple[Input, ...]:
    if isinstance(node, Name):
        return (Input(node.name),)
    if not (isinstance(node, Call) and traits(node).looks_back):
        return tuple(dict.fromkeys(each for child in node.children() for each in inputs_of(child)))
    lagged, steps = lag_arguments(node)
    earlier = [Input(column, before + steps) for column, before in inputs_of(lagged)]
    if any(each.steps > limits.LAG for each in earlier):
        fail(node, f"this reaches back more than {limits.LAG:,} steps, which is the limit")
    return tuple(dict.fromkeys([*inputs_of(lagged), *earlier] if traits(node).subtracts_earlier else earlier))
