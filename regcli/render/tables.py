"""A table in each format. JSON, CSV and TSV are for programs and keep every digit; the rest are for people."""

from __future__ import annotations

import json
import math
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

from regcli.analysis.table import ResultTable
from regcli.data.cells.numbers import shape_of
from regcli.render import escape
from regcli.render.grid import table_lines, widest
from regcli.render.latex import for_latex
from regcli.render.numbers import format_column, format_one, format_p_values

DELIMITERS = {"csv": ",", "tsv": "\t"}
GUARD_NOTE = (
    "text that a spreadsheet would run as a formula is written with a leading apostrophe; --verbatim turns this off"
)
DEFAULT_DIGITS = 4
_BLOCK_ROWS = 2000
_NEEDS_QUOTES = re.compile('["\r\n]')


def _exact(cell: Any) -> Any:
    if not isinstance(cell, float):
        return cell
    if not math.isfinite(cell):
        return None
    return int(cell) if cell.is_integer() and abs(cell) < 1e15 else float(cell)


def json_rows(table: ResultTable) -> str:
    rows = (
        json.dumps(dict(zip(table.columns, map(_exact, row), strict=True)), ensure_ascii=False) for row in table.rows
    )
    return ",\n    ".join(rows)


def json_member(name: str, rows: str) -> str:
    return f"  {json.dumps(name)}: [" + (f"\n    {rows}\n  ]" if rows else "]")


def json_notes(notes: Sequence[str]) -> str:
    """The last member and the closing brace."""
    return json_member("notes", ",\n    ".join(json.dumps(note, ensure_ascii=False) for note in notes)) + "\n}\n"


def _spelled_numbers(cells: Sequence[Any]) -> list[str]:
    """With nothing for what is not finite. orjson spells a float in a fraction of Python's time."""
    import orjson

    text = orjson.dumps(cells, option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1] + ","
    return text.replace("null", "").replace("-0.0,", "0,").replace(".0,", ",").split(",")[:-1]


def _quoted(cell: Any, delimiter: str) -> str:
    text = "" if cell is None else str(cell)
    return '"' + text.replace('"', '""') + '"' if delimiter in text or _NEEDS_QUOTES.search(text) else text


def _spelled(cells: Sequence[Any], delimiter: str, guard: bool) -> tuple[Sequence[str], bool]:
    """The cells of a column, and whether any had to be guarded."""
    if not any(issubclass(kind, str) for kind in set(map(type, cells))):
        return _spelled_numbers(cells), False
    distinct = set(cells)
    texts = [cell for cell in distinct if isinstance(cell, str)] if guard else []
    guarded = {text: safe for text in texts if (safe := escape.for_spreadsheet(text)) != text}
    spellings = {cell: _quoted(guarded.get(cell, _exact(cell)), delimiter) for cell in distinct}
    return list(map(spellings.__getitem__, cells)), bool(guarded)


def _lines(rows: Sequence[Sequence[Any]], delimiter: str, guard: bool) -> tuple[str, bool]:
    """The csv module would take as long again, looking at every digit for a need to quote."""
    columns, were_guarded = zip(*(_spelled(cells, delimiter, guard) for cells in zip(*rows, strict=True)), strict=True)
    lines = map(delimiter.join, zip(*columns, strict=True))
    # A reader would pass over an empty line.
    return "\n".join([line or '""' for line in lines]) + "\n", any(were_guarded)


def delimited(table: ResultTable, delimiter: str, guard: bool) -> tuple[str, bool]:
    """The text, and whether any cell had to be guarded."""
    blocks = (table.rows[start : start + _BLOCK_ROWS] for start in range(0, len(table.rows), _BLOCK_ROWS))
    texts, were_guarded = zip(*(_lines(rows, delimiter, guard) for rows in ([table.columns], *blocks)), strict=True)
    return "".join(texts), any(were_guarded)


@dataclass
class Display:
    """A table whose cells have been turned into text for people."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_text: Sequence[bool]
    footer: Sequence[Sequence[str]] = ()
    """Rows under a rule."""
    caption: str = ""

    @cached_property
    def widths(self) -> list[int]:
        return list(map(widest, zip(self.header, *self.rows, *self.footer, strict=True)))


def _shown(name: str, cells: list[Any], digits: int, are_alike: bool) -> list[str]:
    if any(isinstance(cell, str) for cell in cells):
        return ["" if cell is None else str(cell) for cell in cells]
    known = [None if cell is None or math.isnan(cell) else cell for cell in cells]
    if name == "p_value":
        texts = [format_p_values([cell], max(digits - 1, 1))[0] for cell in known]
    elif all(cell is None or (abs(cell) < 1e15 and cell == int(cell)) for cell in known):
        texts = [f"{cell or 0:.0f}" for cell in known]
    else:
        texts = format_column(known, digits)
        # Values of very unlike size read better each in its own way.
        if not are_alike or any("e" in text or len(text.strip()) > digits + 5 for text in texts):
            texts = [format_one(cell, digits) for cell in known]
    return ["" if cell is None else text.strip() for cell, text in zip(known, texts, strict=True)]


def display(table: ResultTable, digits: int | None = None, are_alike: bool = True) -> Display:
    """`are_alike` lets the numbers of a column share their decimals."""
    columns = [[row[index] for row in table.rows] for index in range(len(table.columns))]
    shown = [
        _shown(name, cells, digits or DEFAULT_DIGITS, are_alike)
        for name, cells in zip(table.columns, columns, strict=True)
    ]
    is_text = [any(isinstance(cell, str) for cell in cells) for cells in columns]
    return Display(table.columns, list(zip(*shown, strict=True)), is_text)


Columns = Sequence[Sequence[str]]


def escaped(spell: Callable[[str], str], cells: Sequence[str]) -> Sequence[str]:
    """No escape tells one digit from another, so a column of numbers is judged by its few shapes."""
    shapes = shape_of("\n".join(cells)).split("\n")
    if len(shapes) == len(cells) and all(spell(shape) == shape for shape in set(shapes)):
        return cells
    spellings = {cell: spell(cell) for cell in set(cells)}
    return list(map(spellings.__getitem__, cells))


def _framed(columns: Columns, spell: Callable[[str], str], frame: Sequence[str]) -> str:
    """A line for each row, with the frame's texts before, between and after its cells."""
    parts: list[Iterable[str]] = [repeat(frame[0])]
    for cells, after in zip(columns, frame[1:], strict=True):
        parts += [escaped(spell, cells), repeat(after)]
    return "".join(map("".join, zip(*parts, strict=False)))


class Markup(ABC):
    """A table in three parts, so that long ones can be written as they come."""

    @abstractmethod
    def heading(self, text: str) -> str: ...

    @abstractmethod
    def opening(self, table: Display) -> str: ...

    @abstractmethod
    def lines(self, table: Display, columns: Columns) -> str:
        """At least one."""

    def body(self, table: Display, rows: Sequence[Sequence[str]]) -> str:
        return self.lines(table, list(zip(*rows, strict=True))) if rows else ""

    @abstractmethod
    def closing(self, table: Display) -> str: ...

    def whole(self, table: Display) -> str:
        return self.opening(table) + self.body(table, table.rows) + self.closing(table)


class _Text(Markup):
    def heading(self, text: str) -> str:
        return f"== {escape.visible(text)} ==\n"

    def opening(self, table: Display) -> str:
        return self.body(table, [table.header])

    def lines(self, table: Display, columns: Columns) -> str:
        return "\n".join(table_lines(columns, table.is_text, table.widths)) + "\n"

    def closing(self, table: Display) -> str:
        rule = "-" * (sum(table.widths) + 2 * len(table.header) - 2) + "\n"
        footer = rule + self.body(table, table.footer) if table.footer else ""
        return footer + (f"{rule}{escape.visible(table.caption)}\n" if table.caption else "")


class _Markdown(Markup):
    def heading(self, text: str) -> str:
        return f"**{escape.for_markdown(text)}**\n\n"

    def opening(self, table: Display) -> str:
        rule = "".join(":---|" if text else "---:|" for text in table.is_text)
        return f"{self.body(table, [table.header])}|{rule}\n"

    def lines(self, table: Display, columns: Columns) -> str:
        return _framed(columns, escape.for_markdown, ["| ", *[" | "] * (len(columns) - 1), " |\n"])

    def closing(self, table: Display) -> str:
        return self.body(table, table.footer) + (f"\n{escape.for_markdown(table.caption)}\n" if table.caption else "")


class _Latex(Markup):
    def heading(self, text: str) -> str:
        return f"\\paragraph{{{for_latex(text)}}}\n"

    def opening(self, table: Display) -> str:
        alignment = "".join("l" if text else "r" for text in table.is_text)
        return f"\\begin{{tabular}}{{{alignment}}}\n\\hline\n{self.body(table, [table.header])}\\hline\n"

    def lines(self, table: Display, columns: Columns) -> str:
        return _framed(columns, for_latex, ["", *[" & "] * (len(columns) - 1), " \\\\\n"])

    def closing(self, table: Display) -> str:
        footer = f"\\hline\n{self.body(table, table.footer)}" if table.footer else ""
        caption = "".join(
            f"\\multicolumn{{{len(table.header)}}}{{l}}{{\\footnotesize {for_latex(line)}}} \\\\\n"
            for line in self._caption_lines(table)
        )
        return f"{footer}\\hline\n{caption}\\end{{tabular}}\n"

    @staticmethod
    def _caption_lines(table: Display) -> list[str]:
        """About as wide as the table, whose last column a longer line would stretch."""
        width = sum(table.widths) + 3 * len(table.header)
        # The meaning of a star stays on one line.
        caption = re.sub(r"\* p < ", lambda match: match[0].replace(" ", "\xa0"), table.caption)
        return textwrap.wrap(caption, width, break_long_words=False, break_on_hyphens=False)


class _Html(Markup):
    def heading(self, text: str) -> str:
        return f"<h2>{escape.for_html(text)}</h2>\n"

    @staticmethod
    def _tagged(table: Display, columns: Columns, tag: str) -> str:
        first, *others = (f'<{tag} align="{"left" if text else "right"}">' for text in table.is_text)
        frame = [f"<tr>{first}", *(f"</{tag}>{opening}" for opening in others), f"</{tag}></tr>\n"]
        return _framed(columns, escape.for_html, frame)

    def opening(self, table: Display) -> str:
        caption = (
            f'<caption style="caption-side: bottom">{escape.for_html(table.caption)}</caption>\n'
            if table.caption
            else ""
        )
        header = self._tagged(table, [[name] for name in table.header], "th")
        return f"<table>\n{caption}<thead>\n{header}</thead>\n<tbody>\n"

    def lines(self, table: Display, columns: Columns) -> str:
        return self._tagged(table, columns, "td")

    def closing(self, table: Display) -> str:
        footer = f"<tfoot>\n{self.body(table, table.footer)}</tfoot>\n" if table.footer else ""
        return f"</tbody>\n{footer}</table>\n"


MARKUPS: dict[str, Markup] = {"text": _Text(), "md": _Markdown(), "latex": _Latex(), "html": _Html()}


def as_text(table: ResultTable, digits: int | None = None) -> str:
    return MARKUPS["text"].whole(display(table, digits))
