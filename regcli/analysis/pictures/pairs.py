"""The scatterplot matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.histograms import histogram
from regcli.analysis.pictures.picture import Layer, Panel, Picture, Points
from regcli.data.chunk import Chunk
from regcli.engine.dataset import Dataset
from regcli.engine.load import Table
from regcli.numeric.arrays import Floats

MOST_COLUMNS = 8


def _over_column(data: Dataset[Chunk], name: str, summarise: Callable[[Floats], Floats]) -> Iterator[Floats]:
    return data.map(lambda chunk: summarise(chunk.numbers(name)))


def _mirrored(cloud: Points) -> Points:
    mirrored = replace(cloud, x=cloud.y, y=cloud.x, cell=cloud.cell[::-1])
    if recount := cloud.recount:
        mirrored.recount = lambda x, y: _mirrored(recount(y, x))
    return mirrored


def pairs_picture(table: Table, names: Sequence[str]) -> Picture:
    """Of one column, its histogram."""
    captions = []
    if len(names) > MOST_COLUMNS:
        captions.append(f"The first {MOST_COLUMNS} of {len(names)} columns are shown; -c chooses.")
    names = list(names[:MOST_COLUMNS])
    bars = [histogram(partial(_over_column, table.data, name)) for name in names]
    if len(names) == 1:
        panel = Panel("", names[0], "Rows", [bars[0]], x_is_date=names[0] in table.dates)
        return Picture(table.source.stem, [panel], 1)
    pairs = list(combinations(range(len(names)), 2))
    found = clouds(table.data, lambda chunk: [chunk.numbers(name) for name in names], pairs)
    layers: dict[tuple[int, int], Layer] = {(n, n): each for n, each in enumerate(bars)}
    for (first, second), cloud in zip(pairs, found, strict=True):
        layers |= {(first, second): cloud, (second, first): _mirrored(cloud)}
    panels = [
        Panel("", x, y, [layers[column, row]], x_is_date=x in table.dates, y_is_date=y in table.dates and x != y)
        for row, y in enumerate(names)
        for column, x in enumerate(names)
    ]
    return Picture(table.source.stem, panels, len(names), captions, is_matrix=True)
