"""The levels of the absorbed effects, and which of them each row has."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from regcli.data.chunk import Column
from regcli.design.values import numeric
from regcli.formula.effects import Effect
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from regcli.engine.numbering import Grouping


@dataclass(frozen=True)
class EffectLevels:
    effect: Effect
    grouping: Grouping
    centres: tuple[float, ...] = ()
    """A usual value of each variable that has slopes. Sums about it keep their digits."""

    def __len__(self) -> int:
        return len(self.grouping)

    @property
    def width(self) -> int:
        """The number of estimates for each level."""
        return 1 + len(self.centres)

    @property
    def codes_name(self) -> str:
        """Under this name the rows of a fit keep their codes."""
        return f"level of {self.effect.name}"

    def keys(self, rows: ModelRows) -> list[Column]:
        return [rows.columns[node.text] for node in self.effect.keys]

    def codes(self, rows: ModelRows) -> Integers:
        """-1 for a level that the fit has not seen."""
        if rows.has_derived(self.codes_name):
            return rows.codes(self.codes_name)
        return self.grouping.codes(self.keys(rows))

    def slope_values(self, rows: ModelRows) -> list[Floats]:
        pairs = zip(self.effect.slopes, self.centres, strict=True)
        return [numeric(rows.columns[node.text]) - centre for node, centre in pairs]

    def spread(self, values: Floats, rows: ModelRows) -> Floats:
        """What each row gets from `values`, whose first axis has each level's constant and then its slopes."""
        places = self.codes(rows) if self.width == 1 else self.codes(rows) * self.width
        # An unseen level gets any value, and its row is not used. Checking the bounds would take longer.
        total = values.take(places, axis=0, mode="clip")
        for index, variable in enumerate(self.slope_values(rows), 1):
            total += (values.take(places + index, axis=0).T * variable).T
        return total

    def keeping(self, is_kept: Mask) -> EffectLevels:
        return self if is_kept.all() else replace(self, grouping=self.grouping.keeping(np.flatnonzero(is_kept)))


Absorbed = tuple[EffectLevels, ...]


def total_of(absorbed: Absorbed, values: list[Floats], rows: ModelRows) -> Floats:
    total = absorbed[0].spread(values[0], rows)
    for levels, own in zip(absorbed[1:], values[1:], strict=True):
        total += levels.spread(own, rows)
    return total


def counted_as_fixest(absorbed: Absorbed, nested: frozenset[str] = frozenset()) -> int:
    """The number of effects in fixest's corrections: a level less for each further set, and none that is nested."""
    constants = sum(len(levels) - 1 for levels in absorbed if levels.effect.name not in nested)
    return 1 + constants + sum(len(levels) * (levels.width - 1) for levels in absorbed)
