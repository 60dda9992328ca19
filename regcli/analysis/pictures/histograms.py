"""Histograms, whose heights are counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from regcli.analysis.pictures.picture import LINEAR, Histogram, Scale
from regcli.numeric.arrays import Floats

Pass = Callable[[Callable[[Floats], Floats]], Iterable[Floats]]
"""Gives a summary of each part of the values."""
_MOST_BARS = 40


def _survey(values: Floats) -> Floats:
    """The count, the least, the greatest, and how many are not whole."""
    values = values[np.isfinite(values)]
    fractions = np.count_nonzero(values != np.rint(values))
    return np.array([len(values), values.min(initial=np.inf), values.max(initial=-np.inf), fractions])


def _counts(edges: Floats, values: Floats) -> Floats:
    return np.histogram(values[np.isfinite(values)], edges)[0].astype(np.float64)


def _edges(surveys: Floats, scale: Scale) -> Floats:
    count, fractions = surveys[:, 0].sum(), surveys[:, 3].sum()
    low = surveys[:, 1].min() if scale.low is None else scale.low
    high = surveys[:, 2].max() if scale.high is None else scale.high
    if not low < high:
        centre = low if count else 1.0
        return centre + np.array([-0.5, 0.5]) * (abs(centre) or 1)
    bars = int(np.clip(math.sqrt(count) * 1.2, 5, _MOST_BARS))
    if scale.is_log:
        return np.geomspace(low, high, bars + 1)
    if fractions or high - low > _MOST_BARS**2:
        return np.linspace(low, high, bars + 1)
    # Each bar spans as many whole numbers as the next.
    width = math.ceil((high - low + 1) / bars)
    return np.arange(math.ceil(low), high + width + 0.5, width)[: math.ceil((high - low + 1) / width) + 1] - 0.5


def histogram(over: Pass, scale: Scale = LINEAR, label: str = "") -> Histogram:
    surveys = np.array(list(over(_survey)))
    edges = _edges(surveys, scale)
    heights = sum(over(partial(_counts, edges)), np.zeros(len(edges) - 1))
    return Histogram(edges, heights, label, partial(histogram, over, label=label), float(surveys[:, 1].min()))
