"""Exact quantiles in bounded memory, by narrowing a bracket round each wanted rank."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli.data.chunk import AnyChunk
from regcli.engine.dataset import Dataset
from regcli.numeric.arrays import Floats

QUARTILES = (0.0, 0.25, 0.5, 0.75, 1.0)
_SAMPLE_BUDGET = 1 << 18
_Bracket = tuple[float, float]


@dataclass
class _Census:
    """What lies about one bracket: counts up to its ends, and every `step`th value strictly inside."""

    through_low: int
    before_high: int
    samples: list[Floats]

    def __add__(self, other: _Census) -> _Census:
        self.samples += other.samples
        return _Census(self.through_low + other.through_low, self.before_high + other.before_high, self.samples)


def _survey(values: Callable[[AnyChunk], Floats], steps: dict[_Bracket, int], chunk: AnyChunk) -> list[_Census]:
    ordered = np.sort(values(chunk))
    censuses = []
    for (low, high), step in steps.items():
        start, stop = int(ordered.searchsorted(low, "right")), int(ordered.searchsorted(high, "left"))
        censuses.append(_Census(start, stop, [ordered[start + step - 1 : stop : step].copy()]))
    return censuses


def order_statistics(
    data: Dataset[AnyChunk], values: Callable[[AnyChunk], Floats], ranks: Callable[[int], Sequence[int]]
) -> tuple[int, Floats]:
    """The number of finite values, and those at `ranks(number)`, counting from 0."""
    chunks = len(data.parts)
    sizes: dict[_Bracket, int] = {(-math.inf, math.inf): data.rows}
    sought: dict[_Bracket, list[int]] = {}
    found: dict[int, float] = {}
    count = below = -1
    while sizes:
        budget = max(_SAMPLE_BUDGET // len(sizes), 16 * chunks)
        steps = {bracket: max(math.ceil(size / budget), 1) for bracket, size in sizes.items()}
        censuses = data.fold(partial(_survey, values, steps), lambda a, b: list(map(_Census.__add__, a, b)))
        if count < 0:
            count, below = censuses[0].before_high - censuses[0].through_low, censuses[0].through_low
            sought = {bracket: [below + rank for rank in ranks(count)] if count else [] for bracket in sizes}
        sizes, targets, sought = {}, sought, {}
        for ((low, high), step), census in zip(steps.items(), censuses, strict=True):
            sample = np.sort(np.concatenate(census.samples))
            for rank in targets[low, high]:
                inside = rank - census.through_low
                if inside < 0 or rank >= census.before_high:
                    found[rank] = low if inside < 0 else high
                elif step == 1:
                    found[rank] = sample[inside]
                else:
                    # A sampled value's rank is known to within one step in each chunk.
                    first, last = inside // step - chunks - 1, inside // step
                    bracket = (sample[first] if first >= 0 else low, sample[last] if last < len(sample) else high)
                    sizes[bracket] = min((2 * chunks + 2) * step, census.before_high - census.through_low)
                    sought.setdefault(bracket, []).append(rank)
    return count, np.array([found[below + rank] for rank in ranks(count)] if count else [])


def quantiles(data: Dataset[AnyChunk], values: Callable[[AnyChunk], Floats], probabilities: Sequence[float]) -> Floats:
    """Of the finite values, interpolated as R does by default."""

    def places(count: int) -> Floats:
        # Counting from 1 rounds as R does, which decides on which side of a break a value falls.
        return 1 + (count - 1) * np.array(probabilities) - 1

    def neighbours(count: int) -> list[int]:
        return [round_off(place) for place in places(count).tolist() for round_off in (math.floor, math.ceil)]

    count, found = order_statistics(data, values, neighbours)
    if not count:
        return np.full(len(probabilities), np.nan)
    lower, upper, share = found[::2], found[1::2], places(count) % 1
    return np.where(lower == upper, lower, (1 - share) * lower + share * upper)
