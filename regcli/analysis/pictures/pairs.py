"""The scatterplot matrix."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.picture import Histogram, Layer, Panel, Picture, Points
from regcli.engine.load import Table

MOST_COLUMNS = 8


def _histogram(diagonal: Points) -> Histogram:
    if diagonal.counts is None:
        heights, edges = np.histogram(diagonal.x, bins=int(np.clip(np.sqrt(len(diagonal.x)) * 1.2, 5, 30)))
    else:
        # Bars of four whole cells each, or they would hold unlike numbers of cells.
        edges = diagonal.x.min() + (np.arange(31) * 4 - 0.5) * diagonal.cell[0]
        heights = np.histogram(diagonal.x, edges, weights=diagonal.counts)[0]
    return Histogram(edges, heights.astype(np.float64))


def pairs_picture(table: Table, names: Sequence[str]) -> Picture:
    captions = []
    if len(names) > MOST_COLUMNS:
        captions.append(f"The first {MOST_COLUMNS} of {len(names)} columns are shown; -c chooses.")
    names = list(names[:MOST_COLUMNS])
    pairs = list(combinations_with_replacement(range(len(names)), 2))
    found = dict(
        zip(pairs, clouds(table.data, lambda chunk: [chunk.numbers(name) for name in names], pairs), strict=True)
    )
    panels = []
    for row, y_name in enumerate(names):
        for column, x_name in enumerate(names):
            cloud = found[min(row, column), max(row, column)]
            layer: Layer = cloud if column < row else Points(cloud.y, cloud.x, None, cloud.counts, cloud.cell[::-1])
            if row == column:
                layer = _histogram(cloud)
            panels.append(Panel("", x_name, y_name, [layer], x_is_date=x_name in table.dates))
    return Picture(table.source.stem, panels, len(names), captions, is_matrix=True)
