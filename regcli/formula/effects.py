"""The part of a formula that lists absorbed effects, such as firm + state^year + region[t]."""

from __future__ import annotations

from dataclasses import dataclass

from regcli.formula.parser import fail
from regcli.formula.syntax import SUBSCRIPT, Call, Literal, Name, Node, is_chain_of
from regcli.formula.terms import DOT


@dataclass(frozen=True)
class Effect:
    keys: tuple[Node, ...]
    """Each combination of their values is a level."""
    slopes: tuple[Node, ...] = ()
    """The variables in which each level has a slope of its own."""

    @property
    def name(self) -> str:
        return "^".join(node.text for node in self.keys)

    @property
    def label(self) -> str:
        return f"{self.name}[{', '.join(node.text for node in self.slopes)}]" if self.slopes else self.name

    def lies_within(self, other: Effect) -> bool:
        """Whether the other can do all that this one does, whatever the data."""
        pairs = ((self.keys, other.keys), (self.slopes, other.slopes))
        return all({node.text for node in mine} <= {node.text for node in theirs} for mine, theirs in pairs)


def _effect(node: Node) -> Effect:
    if is_chain_of(node, "^", ":"):
        parts = list(map(_effect, node.children()))
        return Effect(sum((part.keys for part in parts), ()), sum((part.slopes for part in parts), ()))
    if isinstance(node, Call) and node.function == SUBSCRIPT:
        key, *slopes = node.children()
        return Effect(_effect(key).keys, tuple(slopes))
    if isinstance(node, Call) and node.function in ("offset", "i"):
        fail(node, f"{node.function}() cannot be absorbed", "Put it before the |.")
    if not isinstance(node, Name | Call) or node.text == DOT:
        fail(node, f"{node.text} cannot be absorbed", "After |, write columns: firm + year, firm^year or firm[t].")
    return Effect((node,))


def parse_effects(node: Node) -> tuple[Effect, ...]:
    """A lone 0 is none. Effects of the same keys are joined."""
    if isinstance(node, Literal) and node.value == 0:
        return ()
    is_sum = is_chain_of(node, "+") and all(operator == "+" for operator, _ in node.rest)
    effects: dict[frozenset[str], Effect] = {}
    for effect in map(_effect, node.children() if is_sum else [node]):
        keys = frozenset(key.text for key in effect.keys)
        earlier = effects.get(keys, effect)
        slopes = {slope.text: slope for slope in (*earlier.slopes, *effect.slopes)}
        effects[keys] = Effect(earlier.keys, tuple(slopes.values()))
    return tuple(effects.values())
