"""What a cell could be, and how a column is read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from regcli.data.cells import dates, numbers

Kind = Literal["number", "date", "logical", "text"]
NUMERIC_KINDS: tuple[Kind, ...] = ("number", "date")
"""The kinds that are held as floats."""
STRINGS, STORED, STORED_ORDERED, LABELLED = "strings", "stored", "stored and ordered", "labelled"
"""The styles of text whose type a file stores: plain, categories in an order, and numbers that have labels."""
DURATION = "duration"
"""The style of stored times that have no date."""
Labels = tuple[tuple[float, str], ...]

ERROR_VALUES = ("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV", "#WERT!", "#SPILL!")
_NUMBER_TOKENS = (
    *("NA", "N/A", "N.A.", "N.A", "NaN", "-NaN", "NULL", "None", "nil", "missing", "<NA>", "NaT", "\\N", "(null)"),
    *ERROR_VALUES,
    # Any cell with no letter or digit is missing. These are the ones that the parser is told of, for speed.
    *("?", ".", "..", "...", "-", "--", ":", "*"),
)
_FOLDED_TOKENS = frozenset(token.lower() for token in _NUMBER_TOKENS)
_SAYS_SOMETHING = re.compile(r"[^\W_]|∞")
_TRUTHS = {"true": 1.0, "false": 0.0, "T": 1.0, "F": 0.0}


@dataclass(frozen=True)
class Tokens:
    """The cells that stand for a missing value."""

    given: tuple[str, ...]

    @property
    def everywhere(self) -> tuple[str, ...]:
        return ("", *(self.given or ("NA",)))

    def among_numbers(self, cell: str) -> bool:
        if self.given:
            return not cell or cell in self.given
        if cell[-1:].isdigit():
            return False
        return not _SAYS_SOMETHING.search(cell) or cell.lower() in _FOLDED_TOKENS

    @cached_property
    def usual_spellings(self) -> list[str]:
        return list(dict.fromkeys(["", *(self.given or (*_NUMBER_TOKENS, *sorted(_FOLDED_TOKENS)))]))

    @cached_property
    def numeric(self) -> list[float]:
        return [
            float(token.replace(",", ".")) for token in self.given if numbers.is_plain(token.replace(",", "."), ".")
        ]


class Reading(NamedTuple):
    kind: Kind
    style: str = ""
    """A decimal mark, an order or format of dates, or how text is stored."""
    plain: bool = False
    """Whether the CSV reader is likely to manage the numbers by itself."""
    settled: bool = False
    """Whether the style is known, so that no evidence for it is wanted."""
    role: Literal["value", "code", ""] = ""
    """Values are watched for stand-ins such as -999, and codes for spellings that a number would lose."""
    levels: tuple[str, ...] = ()
    """The order of stored categories."""
    labels: Labels = ()


class Stored(NamedTuple):
    """The type that a file gives a column."""

    kind: Kind | None
    """None for what is no table's cell, such as a list or a picture."""
    style: str = ""
    cells: Sequence[str] = ()
    """The first ones, of strings."""
    labels: Labels = ()


Sample = list[str] | Stored
"""A column's first cells, unless its type is stored."""


def truth(label: str) -> float | None:
    return _TRUTHS.get(label if len(label) == 1 else label.lower())


def kind_of(label: str, date_style: str = dates.DAY_FIRST) -> Kind:
    """What one cell could be."""
    if truth(label) is not None:
        return "logical"
    if date_style not in dates.ORDERS and dates.days(label, date_style) is not None:
        return "date"
    if numbers.marks_for(numbers.in_half_width(label)):
        return "number"
    return "date" if len(label) > 3 and any(each is not None for each in dates.seconds_by_order(label)) else "text"
