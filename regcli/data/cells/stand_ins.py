"""Numbers that stand for a missing value, such as -999: far from all others, and in several rows."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regcli.numeric.arrays import Floats

_NINES = re.compile(r"-?(?:9{2,}(?:\.9+)?|9\.99+)")
# In widths of the range of the other values.
_FAR_NINES, _FAR_NEGATIVE_NINES, _FAR, _FAR_BELOW_ZERO = 3, 1, 5, 0.5


def spell_stand_in(value: float) -> str:
    # Stored as a short float, 999.9 comes back with a tail.
    return f"{value:.15g}" if value.is_integer() else f"{value:.7g}"


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(spell_stand_in(value)))


class _End(NamedTuple):
    """The greatest value, the rows that have it, and the next greatest."""

    value: float
    rows: int
    next: float

    @classmethod
    def of(cls, values: Floats, sign: int) -> _End:
        extreme = np.fmax if sign > 0 else np.fmin
        value = float(extreme.reduce(values))
        # Counting is spared where the value is not of the kind that stands in.
        if not (value.is_integer() or _is_nines(value)):
            return cls(sign * value, 1, -math.inf)
        is_end = values == value
        others = float(extreme.reduce(np.where(is_end, -sign * math.inf, values)))
        return cls(sign * value, int(np.count_nonzero(is_end)), sign * others)

    def merged(self, other: _End) -> _End:
        higher, lower = max(self, other), min(self, other)
        if higher.value == lower.value:
            return _End(higher.value, higher.rows + lower.rows, max(higher.next, lower.next))
        return higher._replace(next=max(higher.next, lower.value))


class StandIn(NamedTuple):
    value: float
    rows: int
    is_nines: bool


class Ends(NamedTuple):
    low: _End
    """Of the values negated."""
    high: _End

    @classmethod
    def of(cls, values: Floats) -> Ends:
        return cls(_End.of(values, -1), _End.of(values, 1))

    def merged(self, other: Ends) -> Ends:
        return Ends(self.low.merged(other.low), self.high.merged(other.high))

    def stand_ins(self) -> Iterator[StandIn]:
        for sign, end, other in ((-1, self.low, self.high), (1, self.high, self.low)):
            value, gap = sign * end.value, end.value - end.next
            # A column may have one at each end.
            width = end.next + (other.next if other.rows > 1 and _is_nines(other.value) else other.value)
            if end.rows < 2 or not 0 < width < math.inf or not (value.is_integer() or _is_nines(value)):
                continue
            is_alone_below_zero = value < 0 <= -end.next
            if _is_nines(value):
                # Among prices, 999 follows 499.
                is_price = value > 0 and f"{end.next:g}".endswith("99")
                is_far = gap > (_FAR_NINES if value > 0 else _FAR_NEGATIVE_NINES) * width or is_alone_below_zero
                if is_far and not is_price:
                    yield StandIn(value, end.rows, True)
            elif gap > _FAR * width or (is_alone_below_zero and gap > max(_FAR_BELOW_ZERO * width, 1)):
                yield StandIn(value, end.rows, False)
