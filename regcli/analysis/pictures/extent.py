"""How far the axes of a panel reach."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from regcli.analysis.pictures.picture import Band, Contours, Histogram, Layer, Line, Panel, Picture, Points, Scale
from regcli.numeric.arrays import Floats

Side = Literal["x", "y"]
SIDES: tuple[Side, Side] = ("x", "y")
_MARGIN = 0.04


class Axis(NamedTuple):
    label: str
    names: Sequence[str]
    is_date: bool
    scale: Scale


class Extent(NamedTuple):
    """An axis as it is drawn."""

    low: float
    high: float
    scale: Scale
    names: Sequence[str] = ()
    is_date: bool = False
    is_whole: bool = False
    """Whether its points are at whole numbers only, as years and counts are."""

    def share(self, values: Any) -> Any:
        """How far along it they lie, from 0 to 1."""
        low, high = self.scale.forward(self.low), self.scale.forward(self.high)
        return (self.scale.forward(values) - low) / (high - low)

    def clipped(self, values: Floats) -> Floats:
        return np.clip(values, self.low, self.high)


def is_histogram(panel: Panel) -> bool:
    return any(isinstance(layer, Histogram) for layer in panel.layers)


def axis_of(panel: Panel, side: Side) -> Axis:
    if side == "x":
        return Axis(panel.x_label, panel.x_names, panel.x_is_date, panel.x_scale)
    return Axis(panel.y_label, panel.y_names, panel.y_is_date, panel.y_scale)


def _values(layer: Layer, side: Side) -> Floats:
    match layer:
        case Line(sets_limits=False):
            return np.zeros(0)
        case Band() if side == "y":
            return np.concatenate([layer.low, layer.high])
        case Band():
            return layer.x
        case Histogram():
            return layer.edges if side == "x" else np.append(layer.heights, 0)
    return layer.x if side == "x" else layer.y


def _finite(layers: Sequence[Layer], side: Side) -> Floats:
    values = np.concatenate([np.zeros(0), *(_values(layer, side) for layer in layers)])
    return values[np.isfinite(values)]


def lowest(panel: Panel, side: Side) -> float:
    """Of what a logarithmic axis could not do without. A band, a guide or a bar may run off its foot."""
    if bars := [layer for layer in panel.layers if isinstance(layer, Histogram)]:
        return 1.0 if side == "y" else float(bars[0].edges[0] if bars[0].least is None else bars[0].least)
    needed = [
        layer
        for layer in panel.layers
        if isinstance(layer, Points | Contours) or (isinstance(layer, Line) and layer.style == "solid")
    ]
    return float(_finite(needed, side).min(initial=np.inf))


def _heights_in_view(panel: Panel) -> Floats:
    """Those between the ends that x was given, and those of straight lines, which may only pass through."""
    _, low, high = panel.x_scale
    heights = [np.zeros(0)]
    for layer in panel.layers:
        values = _values(layer, "y")
        if isinstance(layer, Points | Band) or (isinstance(layer, Line) and len(values) > 2):
            x = np.resize(layer.x, len(values))
            values = values[(x >= (-np.inf if low is None else low)) & (x <= (np.inf if high is None else high))]
        heights.append(values[np.isfinite(values)])
    return np.concatenate(heights)


def ends_of(panels: Sequence[Panel], side: Side, scale: Scale) -> tuple[float, float]:
    """Of an axis that these panels share: those that were asked for, or else a little beyond all that is drawn."""
    if names := axis_of(panels[0], side).names:
        return -0.5 if scale.low is None else scale.low, len(names) - 0.5 if scale.high is None else scale.high
    layers = [layer for panel in panels for layer in panel.layers]
    values = _finite(layers, side) if side == "x" else np.concatenate(list(map(_heights_in_view, panels)))
    is_counted = side == "y" and is_histogram(panels[0])
    if scale.is_log:
        # A band that crosses zero comes arbitrarily close to it, and so does a curve's tail over a histogram.
        crosses = [layer for layer in layers if isinstance(layer, Band) and (layer.low <= 0).any()]
        floor = 0.5 if is_counted else min(lowest(panel, side) for panel in panels) / 3 if crosses else 0
        values = np.maximum(values[values > 0], floor)
    places = scale.forward(values if len(values) else np.ones(1))
    low, high = places.min(), places.max()
    if scale.low is not None:
        low = scale.forward(scale.low)
    if scale.high is not None:
        high = scale.forward(scale.high)
    is_flat = high - low <= 1e-12 * abs(low)
    margin = (abs(low) * _MARGIN or 0.5) if is_flat else (high - low) * _MARGIN
    if not is_flat and any(isinstance(layer, Contours) for layer in layers):
        margin = 0
    low, high = scale.back(np.array([low - (0 if is_counted else margin), high + margin])).tolist()
    return low if scale.low is None else scale.low, high if scale.high is None else scale.high


def _extent(panels: Sequence[Panel], side: Side) -> Extent:
    axis = axis_of(panels[0], side)
    layers = [layer for panel in panels for layer in panel.layers]
    points = _finite([layer for layer in layers if isinstance(layer, Points)], side)
    # Two values are as likely to be the outcomes of a probability.
    is_whole = len(points) > 0 and bool((points == np.rint(points)).all() and (axis.is_date or np.ptp(points) > 1))
    is_counted = side == "y" and is_histogram(panels[0])
    return Extent(*ends_of(panels, side, axis.scale), axis.scale, axis.names, axis.is_date, is_whole or is_counted)


def _shared_by(picture: Picture, index: int, side: Side) -> Hashable:
    panel = picture.panels[index]
    if picture.is_matrix and (side == "x" or not is_histogram(panel)):
        return "matrix", index % picture.columns if side == "x" else index // picture.columns
    return ("response", panel.y_scale) if side == "y" and panel.is_response else index


def extents(picture: Picture) -> list[tuple[Extent, Extent]]:
    """Of x and y for each panel."""
    sides = []
    for side in SIDES:
        keys = [_shared_by(picture, index, side) for index in range(len(picture.panels))]
        found = {
            key: _extent([panel for panel, own in zip(picture.panels, keys, strict=True) if own == key], side)
            for key in set(keys)
        }
        sides.append([found[key] for key in keys])
    return list(zip(*sides, strict=True))
