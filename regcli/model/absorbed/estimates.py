"""The estimated effects, which a model needs for new rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regcli.data.chunk import Factor, is_missing
from regcli.data.factors import as_factor, crossed
from regcli.model.absorbed.levels import Absorbed, EffectLevels, total_of
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, Mask

_UNDETERMINED_ABOVE = 1e-4


def _from_first_levels(absorbed: Absorbed, values: list[Floats]) -> list[Floats]:
    """The first level of each further effect is its zero."""
    values = [each.copy() for each in values]
    for levels, own in zip(absorbed[1:], values[1:], strict=True):
        first = own[0] - own[1 : levels.width] @ np.array(levels.centres)
        values[0][:: absorbed[0].width] += first
        own[:: levels.width] -= first
    return values


@dataclass(frozen=True)
class Effects:
    absorbed: Absorbed
    values: list[Floats]
    weights: list[Floats]
    """The weight of each level's rows."""
    free: list[Floats] | None
    """A change of the values that no row of the fit would notice, if some new row would."""
    rank: int

    @classmethod
    def of(
        cls, absorbed: Absorbed, values: list[Floats], weights: list[Floats], free: list[Floats] | None, rank: int
    ) -> Effects:
        free = free and _from_first_levels(absorbed, free)
        if free and max(np.abs(each).max() for each in free) < _UNDETERMINED_ABOVE / 100:
            free = None
        return cls(absorbed, _from_first_levels(absorbed, values), weights, free, rank)

    def total(self, rows: ModelRows) -> Floats:
        return total_of(self.absorbed, self.values, rows)

    def unscaled_variances(self, rows: ModelRows) -> Floats:
        """Roughly those of `total`, as if each effect were the mean of its own rows."""
        pairs = zip(self.absorbed, self.weights, strict=True)
        own = sum(levels.width / weights.take(levels.codes(rows)) for levels, weights in pairs)
        return np.asarray(own - (len(self.absorbed) - 1) / self.weights[0].sum())

    def unseen(self, rows: ModelRows) -> Iterator[tuple[str, Factor]]:
        """By effect, the levels that the fit has not met; and then the combinations that it cannot tell."""

        def named(effects: Absorbed, is_unseen: Mask, separator: str) -> Factor:
            found = rows.where(is_unseen)
            names = crossed([_names(levels, found) for levels in effects], separator, False)
            codes = np.full(len(rows), -1, np.int32)
            codes[is_unseen] = names.codes
            return Factor(codes, names.levels)

        is_known = np.ones(len(rows), bool)
        for levels in self.absorbed:
            has_code = levels.codes(rows) >= 0
            is_known &= has_code
            is_unseen = ~has_code & ~np.logical_or.reduce([is_missing(key) for key in levels.keys(rows)])
            if is_unseen.any():
                yield levels.effect.name, named((levels,), is_unseen, "")
        if self.free:
            is_free = is_known & (np.abs(total_of(self.absorbed, self.free, rows)) > _UNDETERMINED_ABOVE)
            if is_free.any():
                yield " + ".join(levels.effect.label for levels in self.absorbed), named(self.absorbed, is_free, " + ")


def _names(levels: EffectLevels, rows: ModelRows) -> Factor:
    return crossed([as_factor(key) for key in levels.keys(rows)], "^", False)
