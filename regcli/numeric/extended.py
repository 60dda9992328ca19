"""Double-double arithmetic: about 32 digits from pairs of float64, the same on every platform."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from regcli.numeric.arrays import Floats


def _exact_sum(a: Floats, b: Floats) -> Extended:
    total = a + b
    part = total - a
    return Extended(total, (a - (total - part)) + (b - part))


def _halves(a: Floats) -> tuple[Floats, Floats]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


@dataclass
class Extended:
    """An array of numbers, each the unevaluated sum `high + low`."""

    high: Floats
    low: Floats

    @classmethod
    def of(cls, values: Floats) -> Extended:
        return cls(values, np.zeros_like(values))

    def __getitem__(self, index: Any) -> Extended:
        return Extended(self.high[index], self.low[index])

    def __setitem__(self, index: Any, value: Extended) -> None:
        self.high[index] = value.high
        self.low[index] = value.low

    def __neg__(self) -> Extended:
        return Extended(-self.high, -self.low)

    def __add__(self, other: Extended) -> Extended:
        total = _exact_sum(self.high, other.high)
        return _exact_sum(total.high, total.low + (self.low + other.low))

    def __mul__(self, other: Extended) -> Extended:
        product = self.high * other.high
        (a, b), (c, d) = _halves(self.high), _halves(other.high)
        error = ((a * c - product) + a * d + b * c) + b * d
        return Extended(product, error + (self.high * other.low + self.low * other.high))

    def __truediv__(self, other: Extended) -> Extended:
        quotient = self.high / other.high
        remainder = self + -(other * Extended.of(quotient))
        return _exact_sum(quotient, remainder.high / other.high)
