"""Which columns some expressions read, and whether as values or as labels."""

from collections.abc import Iterable

from regcli.data.cells.column_type import Use
from regcli.design.functions import traits
from regcli.formula.syntax import Chain, Literal, Name, Node

_STRICTNESS: list[Use] = ["label", "value"]


def _holds_string(node: Node) -> bool:
    return any(isinstance(part, Literal) and isinstance(part.value, str) for part in node.walk())


def _takes_labels(node: Node) -> bool:
    if isinstance(node, Chain):
        return node.rest[0][0] in ("==", "!=", "%in%") and _holds_string(node)
    return traits(node).takes_labels


def uses_in(node: Node, use: Use = "value") -> Iterable[tuple[str, Use]]:
    if isinstance(node, Name):
        yield node.name, use
    for child in node.children():
        yield from uses_in(child, "label" if _takes_labels(node) else "value")


def strictest(uses: Iterable[tuple[str, Use]]) -> dict[str, Use]:
    merged: dict[str, Use] = {}
    for name, use in uses:
        merged[name] = max(use, merged.get(name, use), key=_STRICTNESS.index)
    return merged
