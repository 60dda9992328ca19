"""Mergeable count, mean, central moments and range of some numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regcli.numeric.arrays import Floats


@dataclass(frozen=True)
class Moments:
    count: int = 0
    mean: float = math.nan
    squares: float = 0.0
    """The sum of squared deviations from the mean."""
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, values: Floats) -> Moments:
        """Of the finite values."""
        total = values.sum()
        if not math.isfinite(total):
            values = values[np.isfinite(values)]
            total = values.sum()
        if not (count := len(values)):
            return cls()
        deviations = values - total / count
        correction = deviations.sum() / count
        squares = max(deviations @ deviations - count * correction**2, 0.0)
        return cls(count, float(total / count + correction), float(squares), float(values.min()), float(values.max()))

    def __add__(self, other: Moments) -> Moments:
        if not (self.count and other.count):
            return self if self.count else other
        count, step = self.count + other.count, other.mean - self.mean
        return Moments(
            count,
            self.mean + step * other.count / count,
            self.squares + other.squares + step * step * self.count * other.count / count,
            min(self.low, other.low),
            max(self.high, other.high),
        )

    @property
    def variance(self) -> float:
        return self.squares / (self.count - 1) if self.count > 1 else math.nan

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance)
