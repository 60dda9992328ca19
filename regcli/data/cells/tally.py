"""What was seen in a column's cells, so that its type can be judged on all rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from regcli import limits
from regcli.data.cells.stand_ins import Ends

FILLED, MISFIT, AMBIGUOUS, CODE, FLAGGED, UNLABELLED = "filled", "misfit", "ambiguous", "code", "flagged", "unlabelled"
MOST_FLAGGED_LEVELS = 30


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    """Of the cells that could be of each kind, that show a decimal mark, or that rule out an order of dates."""
    tokens: Counter[str] = field(default_factory=Counter)
    first: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The first cell of some sorts, with its row."""
    symbols: set[str] = field(default_factory=set)
    ends: Ends | None = None
    short_years: set[int] = field(default_factory=set)
    spellings: dict[float, str] = field(default_factory=dict)
    """Of the codes that have a fraction."""
    figures: set[str] = field(default_factory=set)
    """Some of the levels that are numbers, or nearly."""
    orders: dict[tuple[str, ...], None] = field(default_factory=dict)
    """Those in which the categories are stored."""

    def spell(self, value: float, text: str) -> None:
        if len(self.spellings) <= limits.LEVELS and self.spellings.setdefault(value, text) != text:
            self.counts[CODE] += 1

    def absorb(self, other: Tally, offset: int = 0) -> None:
        self.counts.update(other.counts)
        self.tokens.update(other.tokens)
        self.symbols |= other.symbols
        self.short_years |= other.short_years
        self.ends = self.ends.merged(other.ends) if self.ends and other.ends else self.ends or other.ends
        self.orders |= other.orders
        if len(self.figures) <= MOST_FLAGGED_LEVELS:
            self.figures |= other.figures
        for value, text in other.spellings.items():
            self.spell(value, text)
        for sort, (row, cell) in other.first.items():
            self.first.setdefault(sort, (row + offset, cell))
