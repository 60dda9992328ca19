"""The marks within a panel of an image."""

import math
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from regcli.analysis.pictures.extent import Extent
from regcli.analysis.pictures.picture import Band, Contours, Histogram, Labels, Layer, Line, Panel, Points

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
NEUTRAL = "#4D4D4D"
_DENSITY = LinearSegmentedColormap.from_list("density", ["#B4B4B4", "#505050"])


def _colour(series: int | None) -> str:
    return NEUTRAL if series is None else _COLOURS[series % len(_COLOURS)]


def _draw_cells(axes: Any, points: Points, x: Extent, y: Extent) -> None:
    assert points.counts is not None
    places, edges = [], []
    for values, size, scale in zip((points.x, points.y), points.cell, (x.scale, y.scale), strict=True):
        even = scale.forward(values)
        places.append(np.rint((even - even.min()) / size).astype(int))
        edges.append(scale.back(even.min() + (np.arange(places[-1].max() + 2) - 0.5) * size))
    image = np.full((places[1].max() + 1, places[0].max() + 1), np.nan)
    image[places[1], places[0]] = points.counts
    axes.pcolormesh(
        *edges, image, cmap=_DENSITY, norm=LogNorm(1, max(points.counts.max(), 2)), rasterized=True, zorder=1
    )


def _draw_band(axes: Any, band: Band, y: Extent) -> Any:
    colour, low, high = _colour(band.series), y.clipped(band.low), y.clipped(band.high)
    if not band.is_discrete:
        return axes.fill_between(
            band.x, low, high, color=colour, alpha=0.09 if band.is_faint else 0.28, lw=0, zorder=1.5
        )
    width, alpha = (1, 0.5) if band.is_faint else (2.2, 0.9)
    return axes.vlines(band.x, low, high, colour, lw=width, alpha=alpha, zorder=3)


def _draw_contours(axes: Any, contours: Contours) -> None:
    lines = axes.contour(
        contours.x, contours.y, contours.z, contours.levels, colors=NEUTRAL, linewidths=0.7, linestyles="solid"
    )
    labels = axes.clabel(lines, fontsize=7, fmt=lambda level: f"{level:.1f}" if abs(level) < 1e9 else f"{level:.4g}")
    for label in labels:
        label.set_clip_on(True)


def _draw_labels(axes: Any, labels: Labels, x: Extent, y: Extent) -> None:
    """Each on the side with more room, and moved along where two would collide."""
    taken: list[tuple[float, float]] = []
    heights = y.share(labels.y)
    for index in np.argsort(-np.abs(heights - 0.5)).tolist():
        point, across, placed = (labels.x[index], labels.y[index]), x.share(labels.x[index]), heights[index]
        if not (0 <= across <= 1 and 0 <= placed <= 1):
            continue
        inwards = -0.01 if placed > 0.5 else 0.01
        while any(abs(where - across) < 0.2 and abs(other - placed) < 0.055 for where, other in taken):
            placed += inwards
        taken.append((across, placed))
        side = -1 if across > 0.5 else 1
        axes.plot(*point, "o", ms=4.5, mfc="none", mec=_COLOURS[1], mew=0.8, zorder=5)
        axes.annotate(
            labels.texts[index],
            point,
            (across + 0.04 * side, placed),
            textcoords="axes fraction",
            ha="right" if side < 0 else "left",
            va="center",
            fontsize=7.5,
            zorder=6,
            arrowprops={"arrowstyle": "-", "color": NEUTRAL, "lw": 0.5, "shrinkA": 0, "shrinkB": 2},
            path_effects=[patheffects.withStroke(linewidth=2, foreground="white")],
        )


def _draw(axes: Any, layer: Layer, x: Extent, y: Extent, crowding: float) -> Any:
    """What a legend would show for it, if anything."""
    match layer:
        case Points() if layer.counts is not None and len(layer.x):
            _draw_cells(axes, layer, x, y)
        case Points(is_marked=True):
            colour = _colour(layer.series)
            return axes.plot(layer.x, layer.y, "D", color=colour, ms=5, mec="white", mew=0.5, zorder=5)[0]
        case Points():
            size, alpha = max(18 - 4 * crowding, 4), max(0.8 - 0.15 * crowding, 0.3)
            # At a level the fit is a mark among the points, which must not drown it.
            alpha *= 0.5 if x.names else 1
            return axes.scatter(layer.x, layer.y, size, _colour(layer.series), alpha=alpha, linewidths=0, zorder=2)
        case Line():
            width = 1.6 if layer.style == "solid" and not layer.is_thin else 0.9
            return axes.plot(layer.x, layer.y, color=_colour(layer.series), ls=layer.style, lw=width, zorder=4)[0]
        case Band():
            return _draw_band(axes, layer, y)
        case Histogram():
            return axes.stairs(layer.heights, layer.edges, fill=True, color=_COLOURS[0], alpha=0.45)
        case Contours():
            _draw_contours(axes, layer)
        case Labels():
            _draw_labels(axes, layer, x, y)
    return None


def draw_layers(axes: Any, panel: Panel, x: Extent, y: Extent, is_small: bool) -> dict[str, Any]:
    """The legend's entries, by label."""
    count = sum(len(layer.x) for layer in panel.layers if isinstance(layer, Points))
    crowding = math.log10(max(count, 30) / 30) + is_small
    drawn = [(getattr(layer, "label", ""), _draw(axes, layer, x, y, crowding)) for layer in panel.layers]
    return {label: mark for label, mark in drawn if label and mark is not None}
