"""Text to a tree, with R's operator precedence. Nothing is ever evaluated as Python."""

import re
from typing import NamedTuple, NoReturn

from regcli import limits
from regcli.errors import FormulaError, UsageError
from regcli.formula.syntax import (
    LINE,
    NAME_PATTERN,
    SUBSCRIPT,
    Call,
    Chain,
    Literal,
    Name,
    Node,
    Parenthesised,
    Unary,
    spell_number,
    spell_string,
)
from regcli.notes import quoted

_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<name>{NAME_PATTERN})
      | (?P<backticked>`(?:[^`\\]|\\.)+`)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<symbol>%in%|%/%|%%|\*\*|[<>=!]=|&&|\|\||:::?|[-+*/^:~<>&|!=(),\[\]])
      | (?P<space>\s+)""",
    re.VERBOSE | re.DOTALL,
)
_PRECEDENCE = {
    "~": 1, "|": 2, "&": 3,
    "==": 5, "!=": 5, "<": 5, ">": 5, "<=": 5, ">=": 5,
    "+": 6, "-": 6, "*": 7, "/": 7, "%%": 8, "%/%": 8, "%in%": 8, ":": 9, "^": 11,
}  # fmt: skip
_PREFIX_PRECEDENCE = {"!": 4, "-": 10, "+": 10}
_SYNONYMS = {"**": "^", "&&": "&", "||": "|"}
_KEYWORDS: dict[str, float | bool | None] = {"TRUE": True, "FALSE": False, "NA": None, "Inf": float("inf")}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_ODD_NAME_HINT = "Put a column name with spaces or symbols in backticks, inside single quotes: 'y ~ `rain (mm)`'."


class _Token(NamedTuple):
    kind: str
    text: str
    offset: int


def parse(text: str) -> Node:
    if len(text) > limits.FORMULA_CHARACTERS:
        raise UsageError(
            f"the formula has {len(text):,} characters; the limit is {limits.FORMULA_CHARACTERS:,}",
            "A dot stands for all other columns: 'y ~ .'.",
        )
    return _Parser(text).whole()


def fail(node: Node, message: str, hint: str = "") -> NoReturn:
    raise FormulaError(message, hint, node.source or node.text, node.offset)


def _unescape(token: str) -> str:
    def character(match: re.Match[str]) -> str:
        return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPES.get(match[1], match[1])

    return re.sub(r"\\(u00[0-9a-fA-F]{2}|.)", character, token[1:-1], flags=re.DOTALL)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = self._tokenise()
        self.index = 0
        self.depth = 0

    def _fail(self, offset: int, message: str, hint: str = "") -> NoReturn:
        raise FormulaError(message, hint, self.text, offset)

    def _tokenise(self) -> list[_Token]:
        tokens, offset, is_after_bar = [], 0, False
        while offset < len(self.text):
            match = _TOKEN.match(self.text, offset)
            if not match or (match[0] in "[]" and not is_after_bar):
                character = self.text[offset]
                if character in "\"'`":
                    self._fail(offset, f"this {character} is never closed")
                hint = "Type plain quotes and hyphens." if character in "“”‘’–—−" else _ODD_NAME_HINT
                self._fail(offset, f"{quoted(character)} has no meaning in a formula", hint)
            if match.lastgroup != "space":
                tokens.append(_Token(str(match.lastgroup), _SYNONYMS.get(match[0], match[0]), offset))
            offset, is_after_bar = match.end(), is_after_bar or match[0] == "|"
        return [*tokens, _Token("end", "", len(self.text.rstrip()))]

    @property
    def _next(self) -> _Token:
        return self.tokens[self.index]

    def _take(self, symbol: str) -> bool:
        found = self._next.text == symbol
        self.index += found
        return found

    def whole(self) -> Node:
        node = self._expression(0)
        if self._next.kind != "end":
            self._unexpected()
        return node

    def _unexpected(self) -> NoReturn:
        token = self._next
        if token.kind == "end":
            self._fail(token.offset, "something is missing at the end")
        hint = "" if token.kind == "symbol" else f"Join terms with +. {_ODD_NAME_HINT}"
        if token.text == "=":
            hint = "Write ~ between the response and the predictors, and == to compare."
        elif token.text == "~":
            hint = "A formula has one ~, with the response on its left: 'y ~ x'."
        self._fail(token.offset, f"unexpected {quoted(token.text)}", hint)

    def _expression(self, floor: int) -> Node:
        """An expression whose operators all bind more tightly than `floor`."""
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH:
            self._fail(self._next.offset, f"the formula is nested more than {limits.FORMULA_DEPTH} deep")
        offset = self._next.offset
        node = self._operand()
        if self._next.text == SUBSCRIPT:
            node = Call(SUBSCRIPT, ((None, node), *self._arguments("]")), source=self.text, offset=offset)
        while (precedence := _PRECEDENCE.get(self._next.text, 0)) > floor:
            rest = []
            while _PRECEDENCE.get(operator := self._next.text) == precedence:
                self.index += 1
                # ^ alone groups to the right.
                rest.append((operator, self._expression(precedence - (operator == "^"))))
            node = Chain(node, tuple(rest), source=self.text, offset=offset)
        self.depth -= 1
        return node

    def _operand(self) -> Node:
        kind, text, offset = self._next
        if kind == "end" or (kind == "symbol" and text != "(" and text not in _PREFIX_PRECEDENCE):
            self._unexpected()
        self.index += 1
        if text in _PREFIX_PRECEDENCE:
            return Unary(text, self._expression(_PREFIX_PRECEDENCE[text]), source=self.text, offset=offset)
        if text == "(":
            inner = self._expression(1)
            self._close(offset)
            return Parenthesised(inner, source=self.text, offset=offset)
        if kind == "number":
            value = float(text.rstrip("L"))
            return Literal(value, spell_number(value), source=self.text, offset=offset)
        if kind == "string":
            return Literal(_unescape(text), spell_string(_unescape(text)), source=self.text, offset=offset)
        if text in _KEYWORDS:
            return Literal(_KEYWORDS[text], text, source=self.text, offset=offset)
        if kind == "name" and self._take("::") and self._next.kind == "name":
            text = f"{text}::{self._next.text}"
            self.index += 1
        if kind == "name" and self._next.text == "(":
            call = Call(text, self._arguments(), source=self.text, offset=offset)
            return Name(LINE, source=self.text, offset=offset) if text == "line" and not call.arguments else call
        return Name(_unescape(text) if kind == "backticked" else text, source=self.text, offset=offset)

    def _close(self, opening: int, closing: str = ")") -> None:
        if self._next.kind == "end":
            self._fail(opening, f"this {self.text[opening]} is never closed")
        if not self._take(closing):
            self._unexpected()

    def _arguments(self, closing: str = ")") -> tuple[tuple[str | None, Node], ...]:
        opening = self._next.offset
        self.index += 1
        arguments: list[tuple[str | None, Node]] = []
        while self._next.text != closing and (not arguments or self._take(",")):
            keyword = None
            if self._next.kind == "name" and self.tokens[self.index + 1].text == "=":
                keyword = self._next.text
                self.index += 2
            arguments.append((keyword, self._expression(1)))
        self._close(opening, closing)
        return tuple(arguments)
