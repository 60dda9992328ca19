"""Scatterplots of any number of rows. Many rows are counted in cells, so that even the most extreme one shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regcli.analysis.pictures.picture import LINEAR, Line, Points, Scale
from regcli.data.chunk import AnyChunk
from regcli.engine.dataset import Dataset, largest
from regcli.numeric.arrays import Floats

MOST_POINTS = 5000
_CELLS = 120
_SPAN = 2 / 3
Variables = Callable[[AnyChunk], Sequence[Floats]]
Pairs = Sequence[tuple[int, int]]


def is_binned(data: Dataset[AnyChunk]) -> bool:
    return data.rows > MOST_POINTS


def _on_scale(values: Floats, scale: Scale) -> Floats:
    """NaN beyond its ends."""
    if scale.low is not None:
        values = np.where(values >= scale.low, values, np.nan)
    if scale.high is not None:
        values = np.where(values <= scale.high, values, np.nan)
    return np.asarray(scale.forward(values))


def _scaled(variables: Variables[AnyChunk], scales: Mapping[int, Scale], chunk: AnyChunk) -> list[Floats]:
    values = variables(chunk)
    return [_on_scale(values[index], scale) for index, scale in scales.items()]


def _extremes(variables: Variables[AnyChunk], chunk: AnyChunk) -> Floats:
    finite = (values[np.isfinite(values)] for values in variables(chunk))
    return np.array([[-values.min(initial=np.inf), values.max(initial=-np.inf)] for values in finite])


def _cell_counts(variables: Variables[AnyChunk], lows: Floats, widths: Floats, pairs: Pairs, chunk: AnyChunk) -> Floats:
    # Cell number _CELLS takes what is not finite.
    places = [
        np.fmin(np.abs((values - low) / width + 0.5), _CELLS).astype(np.intp)
        for values, low, width in zip(variables(chunk), lows, widths, strict=True)
    ]
    size = _CELLS + 1
    return np.array([np.bincount(places[x] * size + places[y], minlength=size * size) for x, y in pairs], np.float64)


def _cells(
    data: Dataset[AnyChunk], variables: Variables[AnyChunk], pairs: Pairs, scales: Mapping[int, Scale]
) -> list[Points]:
    used = {index: scales.get(index, LINEAR) for pair in pairs for index in pair}
    scaled, own = partial(_scaled, variables, used), list(used.values())
    pairs = [(list(used).index(x), list(used).index(y)) for x, y in pairs]
    extremes = data.fold(partial(_extremes, scaled), largest)
    lows, spans = -extremes[:, 0], extremes.sum(axis=1)
    widths = np.where(spans > 0, spans, 1) / (_CELLS - 1)
    result = []
    for (x, y), flat in zip(pairs, data.fold(partial(_cell_counts, scaled, lows, widths, pairs)), strict=True):
        counts = flat.reshape(_CELLS + 1, -1)[:-1, :-1]
        i, j = np.nonzero(counts)
        centres = own[x].back(lows[x] + i * widths[x]), own[y].back(lows[y] + j * widths[y])
        result.append(Points(*centres, None, counts[i, j], (widths[x], widths[y])))
    return result


def _recount(
    data: Dataset[AnyChunk], variables: Variables[AnyChunk], pair: tuple[int, int], x: Scale, y: Scale
) -> Points:
    return _cells(data, variables, [pair], {pair[0]: x, pair[1]: y})[0]


def clouds(
    data: Dataset[AnyChunk], variables: Variables[AnyChunk], pairs: Pairs, scales: Mapping[int, Scale] = {}
) -> list[Points]:
    """A scatterplot for each pair of variables. Cells are even on the variables' scales, by default linear."""
    if is_binned(data):
        found = zip(pairs, _cells(data, variables, pairs, scales), strict=True)
        return [replace(cloud, recount=partial(_recount, data, variables, pair)) for pair, cloud in found]
    values = np.concatenate([np.array(part) for part in data.map(variables)], axis=1)
    kept = (np.isfinite(values[x]) & np.isfinite(values[y]) for x, y in pairs)
    return [Points(values[x, keep], values[y, keep]) for (x, y), keep in zip(pairs, kept, strict=True)]


def smoother(cloud: Points, is_robust: bool) -> Line:
    """Local lines through the nearest two thirds of the rows, if robust refitted so that outliers count for little."""
    x, y = cloud.x, cloud.y
    counts = np.ones(len(x)) if cloud.counts is None else cloud.counts
    if len(x) < 4 or not np.ptp(x):
        return Line(x[:0], y[:0])
    distinct = np.unique(x)
    grid = distinct[np.unique(np.linspace(0, len(distinct) - 1, 50).round().astype(int))]
    offsets = x - grid[:, None]
    reach = np.array([np.quantile(row, _SPAN, weights=counts, method="inverted_cdf") for row in np.abs(offsets)])
    nearness = np.clip(1 - np.abs(offsets / (reach[:, None] * 1.001 + 1e-9 * np.ptp(x))) ** 3, 0, 1) ** 3 * counts
    trust = np.ones(len(x))
    for _ in range(4 if is_robust else 1):
        weights = nearness * trust
        weights /= weights.sum(axis=1, keepdims=True)
        centre = (weights * offsets).sum(axis=1)
        centred = offsets - centre[:, None]
        slope = (weights * centred) @ y / ((weights * centred**2).sum(axis=1) + (1e-3 * np.ptp(x)) ** 2)
        curve = weights @ y - slope * centre
        errors = np.abs(y - np.interp(x, grid, curve))
        typical = np.quantile(errors, 0.5, weights=counts, method="inverted_cdf") + cloud.cell[1] + 1e-300
        trust = np.clip(1 - (errors / (6 * typical)) ** 2, 1e-3, 1) ** 2
    return Line(grid, curve, series=1, sets_limits=False)
