"""Drawing a picture with characters."""

import shutil
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from uniplot import plot_to_string

from regcli.analysis.pictures.picture import Band, Contours, Histogram, Labels, Layer, Line, Panel, Picture, Points
from regcli.numeric.arrays import Floats
from regcli.render.escape import visible
from regcli.render.text.lines import wrapped

_COLOURS = ("blue", "red", "green", "magenta", "yellow", "cyan")
_NEUTRAL = (138, 138, 138)
_BAND_DOTS = 40


class _Trace(NamedTuple):
    x: Floats
    y: Floats
    is_joined: bool
    series: int | None
    label: str = ""
    sets_limits: bool = True


def _traces(layer: Layer) -> Iterator[_Trace]:
    match layer:
        case Points():
            yield _Trace(layer.x, layer.y, False, layer.series, layer.label)
        case Line(style="solid"):
            yield _Trace(layer.x, layer.y, True, layer.series, layer.label, layer.sets_limits)
        case Line() if len(layer.x) == 2:
            x, y = (np.linspace(ends[0], ends[1], _BAND_DOTS) for ends in (layer.x, layer.y))
            yield _Trace(x, y, False, layer.series, sets_limits=layer.sets_limits)
        case Line():
            yield _Trace(layer.x[::4], layer.y[::4], False, layer.series, sets_limits=layer.sets_limits)
        case Band():
            step = max(len(layer.x) // _BAND_DOTS, 1)
            yield from (_Trace(layer.x[::step], edge[::step], False, layer.series) for edge in (layer.low, layer.high))
        case Histogram():
            yield _Trace(np.repeat(layer.edges, 2), np.pad(np.repeat(layer.heights, 2), 1), True, 0)
        case Contours():
            x, y = np.meshgrid(layer.x, layer.y)
            bands = np.searchsorted(layer.levels, layer.z)
            is_edge = (np.diff(bands, axis=0, append=bands[-1:]) != 0) | (
                np.diff(bands, axis=1, append=bands[:, -1:]) != 0
            )
            yield _Trace(x[is_edge], y[is_edge], False, None)


def _limits(values: Floats) -> tuple[float, float]:
    low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    margin = (high - low) / 50 or abs(low) / 50 or 1
    return float(low - margin), float(high + margin)


def _panel_lines(panel: Panel, coloured: bool, height: int) -> list[str]:
    traces = [trace for layer in panel.layers for trace in _traces(layer) if np.isfinite(trace.x + trace.y).any()]
    is_histogram = isinstance(panel.layers[0], Histogram)
    title = visible(panel.x_label if is_histogram else f"{panel.y_label} against {panel.x_label}")
    if not traces:
        return [f"{title}: no values"]
    x_min, x_max = _limits(np.concatenate([trace.x for trace in traces if trace.sets_limits]))
    y_min, y_max = _limits(np.concatenate([trace.y for trace in traces if trace.sets_limits]))
    colours = [_NEUTRAL if trace.series is None else _COLOURS[trace.series % len(_COLOURS)] for trace in traces]
    drawing = plot_to_string(
        xs=[trace.x for trace in traces],
        ys=[trace.y for trace in traces],
        lines=[trace.is_joined for trace in traces],
        color=colours if coloured else False,
        character_set="braille",
        width=min(max(shutil.get_terminal_size().columns - 16, 30), 100),
        height=height,
        x_min=x_min, x_max=x_max, y_min=y_min, y_max=y_max, x_gridlines=[], y_gridlines=[],
    )  # fmt: skip
    keys = [f"{visible(t.label)} ({colour})" for t, colour in zip(traces, colours, strict=True) if coloured and t.label]
    keys += [f"{place} is {visible(name)}" for place, name in enumerate(panel.x_names)]
    keys += [f"worst lines: {', '.join(layer.texts)}" for layer in panel.layers if isinstance(layer, Labels)]
    if panel.x_is_date:
        keys.append("dates are days since 1970")
    return [
        f"{visible(panel.title)}: {title}" if panel.title and "against" not in panel.title else title,
        *drawing.split("\n"),
        *wrapped("; ".join(keys)),
    ]


def drawing(picture: Picture, coloured: bool) -> str:
    panels = picture.panels
    if picture.is_matrix and picture.columns > 1:
        panels = [p for n, p in enumerate(panels) if n % picture.columns < n // picture.columns % picture.columns]
    blocks = [_panel_lines(panel, coloured, 17 if len(panels) == 1 else 12) for panel in panels]
    blocks.append(wrapped(" ".join(picture.captions)))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
