"""The history as it is saved. A list "by length" has an entry for windows of 1, 2, 4, ... neighbouring periods."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from regcli.numeric.arrays import Floats

BIAS, SIZE, OUTSIDE, TILT = "bias", "size", "outside", "tilt"
"""The scores of a row's error: signed, unsigned, beyond its prediction interval, and in step with its prediction."""
USUAL_CAP = 5.0


def _require(is_sound: bool) -> None:
    """A file may have been edited and signed again."""
    if not is_sound:
        raise ValueError("its history is not one of any rows")


def power_sums(scores: Floats) -> Floats:
    return np.array([len(scores), scores.sum(), scores @ scores, (scores * scores) @ scores])


def at_length(by_length: list[float], periods: float, otherwise: float) -> float:
    """For a window of so many periods. One that is longer than any counts as the longest."""
    return float(np.interp(math.log2(periods), range(len(by_length)), by_length)) if by_length else otherwise


@dataclass(frozen=True)
class Score:
    """The distribution of a capped score over some rows, and that of its mean over a window."""

    rows: float
    mean: float
    sd: float
    skewness: float
    inflation: list[float] = field(default_factory=list)
    """By length, the variance of that mean over what independent rows give. Empty where they are independent."""
    worst: list[float] = field(default_factory=list)
    """By length, the furthest that mean strayed, in its standard deviations. Empty if never far."""

    def __post_init__(self) -> None:
        _require(self.rows > 0 and not self.sd < 0 and min(self.inflation, default=1) >= 1)

    @classmethod
    def from_sums(cls, sums: Floats) -> Score:
        mean, square, cube = sums[1:] / sums[0]
        sd = np.sqrt(max(square - mean**2, 0.0))
        skewness = (cube - 3 * mean * square + 2 * mean**3) / sd**3 if sd > 1e-6 else 0.0
        return cls(float(sums[0]), float(mean), float(sd), float(skewness))


@dataclass(frozen=True)
class ErrorHistory:
    """Of one group, or of all together."""

    periods: int
    scores: dict[str, Score]
    """Empty for a fit that has no residual variance to score errors by."""
    cap: float = USUAL_CAP
    """Scores stop at so many standard deviations, so that one wild row cannot pass for a shift."""

    def __post_init__(self) -> None:
        is_whole = not self.scores or {BIAS, SIZE, TILT} <= self.scores.keys()
        _require(is_whole and self.cap > 0 and self.periods >= any(score.inflation for score in self.scores.values()))

    @property
    def rows(self) -> float:
        return self.scores[BIAS].rows


@dataclass(frozen=True)
class RowHistory:
    """Of the rows inside the subset, in one group or in all."""

    rows: int
    lost: int
    """Those that lacked a value."""
    periods: int = 0
    most_lost: list[float] = field(default_factory=list)
    """By length, the greatest share of a window's rows that did."""

    def __post_init__(self) -> None:
        _require(self.rows > 0 and self.lost >= 0 and self.periods >= 0)


@dataclass(frozen=True)
class GroupHistory:
    counts: RowHistory
    errors: ErrorHistory
    inputs: dict[str, Score]
    """Of each predictor column of numbers."""
    widest: dict[str, list[float]] = field(default_factory=dict)
    """For each predictor column by length, the furthest that a window's mean or a level's share lay from the whole."""
    longest_gap: float = 0.0
    """In periods, between two of its own or to an end of the history."""


@dataclass(frozen=True)
class Clock:
    """A period is a stretch of time, or of rows where there is no time."""

    time: str | None
    """An expression."""
    width: float = 1.0
    is_date: bool = False
    is_natural: bool = False
    """Whether a period is a day or a whole number, and so something that a batch holds all of."""
    has_parts: bool = False
    """Whether rows have times within their periods, so that the first and last period may be incomplete."""

    def __post_init__(self) -> None:
        _require(self.width > 0)


@dataclass(frozen=True)
class Volume:
    """Of the periods that have rows."""

    periods: int
    first: float
    last: float
    fewest_rows: int
    most_rows: int
    longest_gap: float


@dataclass(frozen=True)
class Tail:
    """Of the errors' sizes, in standard deviations."""

    worst: float
    start: float
    rows_beyond: int
    index: float
    """Hill's estimate, from the rows beyond `start`: the share beyond x falls as x to the power -1 / index."""
    large: int
    most_large: int
    """The number of large errors, and the most in any period."""

    def __post_init__(self) -> None:
        _require(self.rows_beyond > 0 and self.large >= 0)


@dataclass(frozen=True)
class History:
    """Of all groups together. A model in format 1 has just the counts."""

    counts: RowHistory
    clock: Clock = field(default_factory=lambda: Clock(None))
    errors: ErrorHistory | None = None
    """None if there is one group, which has its own."""
    worst_of_groups: dict[str, list[float]] = field(default_factory=dict)
    """For each score, the greatest `worst` of any group."""
    volume: Volume | None = None
    repeats: int | None = None
    repeated_inputs: int | None = None
    """The rows that equal another of their group: in all the columns read, and in all but those of the response."""
    tail: Tail | None = None
