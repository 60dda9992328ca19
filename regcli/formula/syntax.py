"""The tree of an R expression, and its spelling as R prints it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeGuard

_RESERVED = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "next", "break", "in"}
    | {"TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"}
)
NAME_PATTERN = r"(?:[^\W\d_]|\.(?!\d))[\w.\u0300-\u036f]*"
LINE = "line()"
"""The name of a column that every table has: each row's line in its file."""
SUBSCRIPT = "["
"""The function that firm[t] calls."""
_UNSPACED = frozenset({"/", "^", ":", "%%", "%/%"})
_LINE_WIDTH = 60


@dataclass(frozen=True, eq=False)
class Node:
    """Part of an expression. `source` and `offset` say where it was typed."""

    source: str = field(default="", kw_only=True, repr=False)
    offset: int = field(default=0, kw_only=True, repr=False)

    @cached_property
    def text(self) -> str:
        return _Speller(width=None).spell(self)

    def children(self) -> tuple[Node, ...]:
        return ()

    def walk(self) -> Iterator[Node]:
        """Every node, each after its children."""
        for child in self.children():
            yield from child.walk()
        yield self

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Name)))


@dataclass(frozen=True, eq=False)
class Literal(Node):
    """A number, string or logical; None is NA."""

    value: float | str | bool | None
    spelling: str


@dataclass(frozen=True, eq=False)
class Name(Node):
    name: str


@dataclass(frozen=True, eq=False)
class Unary(Node):
    operator: str
    operand: Node

    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


@dataclass(frozen=True, eq=False)
class Chain(Node):
    """Operators of one precedence, applied left to right. Flat, so that long sums are not deep."""

    first: Node
    rest: tuple[tuple[str, Node], ...]

    def children(self) -> tuple[Node, ...]:
        return (self.first, *(operand for _, operand in self.rest))


@dataclass(frozen=True, eq=False)
class Parenthesised(Node):
    inner: Node

    def children(self) -> tuple[Node, ...]:
        return (self.inner,)


@dataclass(frozen=True, eq=False)
class Call(Node):
    function: str
    arguments: tuple[tuple[str | None, Node], ...]

    def children(self) -> tuple[Node, ...]:
        return tuple(value for _, value in self.arguments)


def call_of(function: str, **arguments: Node | None) -> Call:
    """With those of the named arguments that are given."""
    return Call(function, tuple((name, node) for name, node in arguments.items() if node))


def substituted(node: Node, replacements: Mapping[str, Node]) -> Node:
    """With each part whose text is a key replaced."""

    def inner(part: Node) -> Node:
        return substituted(part, replacements)

    match node:
        case _ if node.text in replacements:
            return replacements[node.text]
        case Unary():
            return Unary(node.operator, inner(node.operand))
        case Parenthesised():
            return Parenthesised(inner(node.inner))
        case Chain():
            return Chain(inner(node.first), tuple((operator, inner(part)) for operator, part in node.rest))
        case Call():
            return Call(node.function, tuple((name, inner(part)) for name, part in node.arguments))
    return node


def all_of(conditions: Sequence[Node]) -> Node | None:
    """The conditions joined by &."""
    if len(conditions) < 2:
        return conditions[0] if conditions else None
    first, *rest = (Parenthesised(node) if is_chain_of(node, "|") else node for node in conditions)
    return Chain(first, tuple(("&", node) for node in rest))


def each_condition(node: Node) -> Iterator[Node]:
    """The conditions that & joins."""
    if isinstance(node, Parenthesised) and is_chain_of(node.inner, "&"):
        node = node.inner
    if is_chain_of(node, "&"):
        for part in node.children():
            yield from each_condition(part)
    else:
        yield node


def is_chain_of(node: Node, *operators: str) -> TypeGuard[Chain]:
    return isinstance(node, Chain) and node.rest[0][0] in operators


def spell_name(name: str) -> str:
    if name == LINE or (re.fullmatch(NAME_PATTERN, name) and name not in _RESERVED):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def unspaced(text: str) -> str:
    """For matching a term as it was typed with one as it is printed."""
    return re.sub(r"[\s`]", "", text)


def spell_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def spell_number(value: float) -> str:
    """Up to 15 significant digits, in fixed notation unless scientific is shorter."""
    if value in (float("inf"), float("-inf")):
        return "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = len(mantissa.partition(".")[2]) - int(exponent)
    fixed, scientific = f"{value:.{max(decimals, 0)}f}", f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific


def wrapped(node: Node) -> str:
    """The text of a call over several lines, broken where R breaks it."""
    return _Speller(width=_LINE_WIDTH).spell(node)


class _Speller:
    def __init__(self, width: int | None) -> None:
        self.width = width
        self.lines = [""]
        self.depth = 0

    def spell(self, node: Node) -> str:
        self._write(node)
        return "\n".join(self.lines)

    def _break_if_full(self, indented: bool) -> bool:
        """Whether the enclosing construct has indented, now or earlier."""
        if self.width is None or len(self.lines[-1].encode(errors="replace")) <= self.width:
            return indented
        self.depth += not indented
        self.lines.append(" " * (4 * min(self.depth, 4) + 2 * max(self.depth - 4, 0)))
        return True

    def _write(self, node: Node) -> None:
        match node:
            case Literal():
                self.lines[-1] += node.spelling
            case Name():
                self.lines[-1] += spell_name(node.name)
            case Unary():
                self.lines[-1] += node.operator
                self._write(node.operand)
            case Parenthesised():
                self.lines[-1] += "("
                self._write(node.inner)
                self.lines[-1] += ")"
            case Chain():
                self._write(node.first)
                for operator, operand in node.rest:
                    self.lines[-1] += operator if operator in _UNSPACED else f" {operator} "
                    indented = operator not in _UNSPACED and self._break_if_full(False)
                    self._write(operand)
                    self.depth -= indented
            case Call() if node.function == SUBSCRIPT:
                key, *slopes = (child.text for child in node.children())
                self.lines[-1] += f"{key}[{', '.join(slopes)}]"
            case Call():
                self.lines[-1] += f"{node.function}("
                indented = False
                for index, (keyword, value) in enumerate(node.arguments):
                    if index:
                        self.lines[-1] += ", "
                        indented = self._break_if_full(indented)
                    if keyword:
                        self.lines[-1] += f"{spell_name(keyword)} = "
                    self._write(value)
                self.depth -= indented
                self.lines[-1] += ")"
