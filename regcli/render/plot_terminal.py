"""Drawing a picture with characters."""

import shutil
from collections.abc import Iterator, Sequence

import numpy as np

from regcli.analysis.pictures.extent import Extent, extents
from regcli.analysis.pictures.picture import Band, Contours, Histogram, Labels, Layer, Line, Panel, Picture, Points
from regcli.render.grid import padded, width_of
from regcli.render.plots.canvas import Canvas, painted
from regcli.render.plots.text import broken, shortened
from regcli.render.plots.ticks import Tick, are_apart, are_ordered, level_ticks, thinned, value_ticks

_COLOURS = (34, 31, 32, 35, 33, 36, 94, 91)
_NEUTRAL = 90
_NARROWEST, _WIDEST = 40, 110
_DOTTED = 4


def _colour(series: int | None) -> int:
    return _NEUTRAL if series is None else _COLOURS[series % len(_COLOURS)]


def _draw(canvas: Canvas, layer: Layer, x: Extent, y: Extent) -> None:
    match layer:
        case Points():
            canvas.points(x.share(layer.x), y.share(layer.y), _colour(layer.series), layer.is_marked)
        case Line():
            spacing = 0.5 if layer.style == "solid" else _DOTTED
            canvas.line(x.share(layer.x), y.share(layer.y), _colour(layer.series), spacing)
        case Band(is_discrete=True):
            intervals = y.share(y.clipped(np.column_stack([layer.low, layer.high])))
            for place, ends in zip(x.share(layer.x), intervals, strict=True):
                canvas.line(np.full(2, place), ends, _colour(layer.series), _DOTTED if layer.is_faint else 0.5)
        case Band():
            for edge in (layer.low, layer.high):
                canvas.line(x.share(layer.x), y.share(edge), _colour(layer.series), _DOTTED)
        case Histogram():
            outline = np.maximum(np.pad(np.repeat(layer.heights, 2), 1), y.low)
            canvas.line(x.share(np.repeat(layer.edges, 2)), y.share(outline), _colour(0))
        case Contours():
            across, up = np.meshgrid(layer.x, layer.y)
            bands = np.searchsorted(layer.levels, layer.z)
            is_edge = np.diff(bands, axis=0, append=bands[-1:]) != 0
            is_edge |= np.diff(bands, axis=1, append=bands[:, -1:]) != 0
            canvas.points(x.share(across[is_edge]), y.share(up[is_edge]), _NEUTRAL)


def _room(text: str) -> int:
    return width_of(text) + 2


def _x_ticks(x: Extent, width: int) -> tuple[list[Tick], str]:
    """And a key, where levels have room only for their numbers."""
    if not x.names:
        return value_ticks(x, width, lambda text: _room(text) + 2), ""
    ticks = [Tick(at, shortened(name, width // 2, width_of)) for at, name in level_ticks(x)]
    if are_ordered(ticks) or are_apart(ticks, x, width, _room):
        return thinned(ticks, x, width, _room), ""
    numbered = [Tick(tick.value, str(number)) for number, tick in enumerate(ticks, 1)]
    key = "; ".join(f"{tick.text} is {x.names[int(tick.value)]}" for tick in numbered)
    return thinned(numbered, x, width, _room), key


def _x_axis(ticks: Sequence[Tick], x: Extent, canvas: Canvas, indent: int) -> list[str]:
    rule, labels = ["─"] * canvas.width, ""
    for value, text in ticks:
        column = canvas.column_of(x.share(value))
        start = max(min(indent + column - (width_of(text) - 1) // 2, indent + canvas.width - width_of(text)), 0)
        # A label that was moved in from the edge may have no room left.
        if not labels or start > width_of(labels):
            rule[column] = "┬"
            labels += " " * (start - width_of(labels)) + text
    return [" " * (indent - 1) + "└" + "".join(rule), labels]


def _legend(panel: Panel, width: int) -> Iterator[str]:
    keys = {
        layer.label: layer.series
        for layer in panel.layers
        if isinstance(layer, Points | Line) and layer.label and layer.series is not None
    }
    line, used = "", 0
    for label, series in keys.items():
        text = "■ " + shortened(label, width - 4, width_of)
        if used + _room(text) > width:
            yield line
            line, used = "", 0
        line, used = f"{line}  {painted(text, _colour(series))}", used + _room(text)
    if line:
        yield line


def _panel_lines(panel: Panel, x: Extent, y: Extent, coloured: bool, width: int, height: int) -> list[str]:
    if y.names:
        y_ticks = [Tick(at, shortened(name, width // 3, width_of)) for at, name in level_ticks(y)]
        height = len(y_ticks)
    else:
        y_ticks = value_ticks(y, height, lambda _: 2)
    names = padded(["", *(tick.text for tick in y_ticks)])
    indent = len(names[0]) + 2
    canvas = Canvas(max(width - indent - 1, 10), height)
    for layer in sorted(panel.layers, key=lambda layer: isinstance(layer, Points) and layer.is_marked):
        _draw(canvas, layer, x, y)
    beside = {canvas.row_of(y.share(tick.value)): f"{name} ┤" for tick, name in zip(y_ticks, names[1:], strict=True)}
    x_ticks, key = _x_ticks(x, canvas.width)
    worst = [f"worst lines: {', '.join(layer.texts)}" for layer in panel.layers if isinstance(layer, Labels)]

    def label(text: str, extent: Extent, room: int) -> list[str]:
        return broken(f"{text} (log scale)".strip() if extent.scale.is_log else text, room, width_of)

    return [
        *broken(panel.title, width, width_of),
        *label(panel.y_label, y, width),
        *(beside.get(number, f"{names[0]} │") + row for number, row in enumerate(canvas.rows(coloured))),
        *_x_axis(x_ticks, x, canvas, indent),
        *(
            " " * (indent + (canvas.width - width_of(line)) // 2) + line
            for line in label(panel.x_label, x, canvas.width)
        ),
        *(_legend(panel, width) if coloured else ()),
        *(line for text in (key, *worst) for line in broken(text, width, width_of)),
    ]


def drawing(picture: Picture, coloured: bool) -> str:
    """Of a matrix, only the panels below the diagonal."""
    width = min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST)
    panels, size = list(zip(picture.panels, extents(picture), strict=True)), picture.columns
    if picture.is_matrix:
        panels = [each for n, each in enumerate(panels) if n % size < n // size % size]
    height = 15 if len(panels) == 1 else 12
    blocks = [
        broken(picture.title, width, width_of),
        *(_panel_lines(panel, x, y, coloured, width, height) for panel, (x, y) in panels),
        broken(" ".join(picture.captions), width, width_of),
    ]
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks if block) + "\n"
