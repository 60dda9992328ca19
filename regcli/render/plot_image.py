"""Drawing a picture as PNG, SVG or PDF, with no display."""

import io
import logging
import math
import textwrap
import warnings
from typing import Any

import numpy as np

from regcli.analysis.pictures.picture import Band, Contours, Histogram, Labels, Layer, Line, Panel, Picture, Points
from regcli.render.escape import visible

# Under cron, matplotlib would otherwise log that it has no home to cache its fonts in.
logging.getLogger("matplotlib").setLevel(logging.ERROR)

import matplotlib as mpl  # noqa: E402
from matplotlib import dates, patheffects, ticker  # noqa: E402
from matplotlib.colors import LinearSegmentedColormap, LogNorm  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
_NEUTRAL = "#4D4D4D"
_DENSITY = LinearSegmentedColormap.from_list("density", ["#B4B4B4", "#505050"])
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-5, 7),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "text.parse_math": False,
    "svg.hashsalt": "regcli",
    "pdf.fonttype": 42,
}
_NO_DATES = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def _short(text: str, most: int = 45) -> str:
    return visible(text if len(text) <= most else text[: most - 1] + "…")


def _colour(series: int | None) -> str:
    return _NEUTRAL if series is None else _COLOURS[series % len(_COLOURS)]


def _draw_cells(axes: Any, points: Points) -> None:
    assert points.counts is not None
    places = [
        np.rint((v - v.min()) / size).astype(int) for v, size in zip((points.x, points.y), points.cell, strict=True)
    ]
    image = np.full((places[1].max() + 1, places[0].max() + 1), np.nan)
    image[places[1], places[0]] = points.counts
    edges = [
        v.min() + (np.arange(p.max() + 2) - 0.5) * size
        for v, p, size in zip((points.x, points.y), places, points.cell, strict=True)
    ]
    mesh = axes.pcolormesh(
        *edges, image, cmap=_DENSITY, norm=LogNorm(1, max(points.counts.max(), 2)), rasterized=True, zorder=1
    )
    mesh.sticky_edges.x.clear()
    mesh.sticky_edges.y.clear()


def _draw(axes: Any, layer: Layer, crowding: float) -> None:
    match layer:
        case Points() if layer.counts is not None and len(layer.x):
            _draw_cells(axes, layer)
        case Points(is_marked=True):
            axes.plot(
                layer.x,
                layer.y,
                "D",
                color=_colour(layer.series),
                ms=5,
                mec="white",
                mew=0.5,
                label=_short(layer.label),
                zorder=5,
            )
        case Points():
            size, alpha = max(18 - 4 * crowding, 4), max(0.8 - 0.15 * crowding, 0.3)
            axes.scatter(layer.x, layer.y, size, _colour(layer.series), alpha=alpha, linewidths=0, zorder=2)
        case Line():
            limits = axes.dataLim.frozen()
            width = 1.6 if layer.style == "solid" and not layer.is_thin else 0.9
            axes.plot(
                layer.x,
                layer.y,
                color=_colour(layer.series),
                ls=layer.style,
                lw=width,
                label=_short(layer.label),
                zorder=4,
            )
            if not layer.sets_limits:
                axes.dataLim.set(limits)
        case Band(is_discrete=True):
            width, alpha = (1, 0.5) if layer.is_faint else (3.5, 0.9)
            axes.vlines(
                layer.x,
                layer.low,
                layer.high,
                _colour(layer.series),
                lw=width,
                alpha=alpha,
                label=layer.label,
                zorder=3,
            )
        case Band():
            alpha = 0.09 if layer.is_faint else 0.28
            axes.fill_between(
                layer.x,
                layer.low,
                layer.high,
                color=_colour(layer.series),
                alpha=alpha,
                lw=0,
                label=layer.label,
                zorder=1.5,
            )
        case Histogram():
            axes.stairs(layer.heights, layer.edges, fill=True, color=_COLOURS[0], alpha=0.45, label=layer.label)
        case Contours():
            lines = axes.contour(
                layer.x, layer.y, layer.z, layer.levels, colors=_NEUTRAL, linewidths=0.7, linestyles="solid"
            )
            axes.clabel(lines, fontsize=7, fmt="%.1f")


def _draw_labels(axes: Any, labels: Labels) -> None:
    """Each on the side with more room, and moved along where two would collide."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    taken: list[tuple[float, float]] = []
    heights = (labels.y - bottom) / (top - bottom)
    for index in np.argsort(-np.abs(heights - 0.5)).tolist():
        x, y, text, placed = labels.x[index], labels.y[index], labels.texts[index], heights[index]
        across, inwards = (x - left) / (right - left), -0.01 if placed > 0.5 else 0.01
        while any(abs(where - across) < 0.2 and abs(other - placed) < 0.05 for where, other in taken):
            placed += inwards
        taken.append((across, placed))
        side = -1 if across > 0.5 else 1
        axes.plot(x, y, "o", ms=4.5, mfc="none", mec=_COLOURS[1], mew=0.8, zorder=5)
        spot = (across + 0.04 * side, placed)
        axes.annotate(
            text,
            (x, y),
            spot,
            textcoords="axes fraction",
            ha="right" if side < 0 else "left",
            va="center",
            fontsize=7.5,
            zorder=6,
            arrowprops={"arrowstyle": "-", "color": _NEUTRAL, "lw": 0.5, "shrinkA": 0, "shrinkB": 2},
            path_effects=[patheffects.withStroke(linewidth=2, foreground="white")],
        )


def _draw_panel(axes: Any, panel: Panel, is_small: bool) -> None:
    count = sum(len(layer.x) for layer in panel.layers if isinstance(layer, Points))
    # Guides go last, so that the limits they must respect are known.
    for layer in sorted(panel.layers, key=lambda layer: isinstance(layer, Line) and not layer.sets_limits):
        _draw(axes, layer, math.log10(max(count, 30) / 30) + is_small)
    axes.set(title=_short(panel.title, 60), xlabel=_short(panel.x_label, 70), ylabel=_short(panel.y_label))
    axes.autoscale_view()
    for axis, names in ((axes.xaxis, panel.x_names), (axes.yaxis, panel.y_names)):
        axis.set_major_locator(ticker.MaxNLocator(4 if is_small else 6, steps=[1, 2, 2.5, 5, 10]))
        if names:
            axis.set_ticks(range(len(names)), [_short(name, 32) for name in names])
    if sum(map(len, panel.x_names)) > 36:
        mpl.artist.setp(axes.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")
    if panel.x_is_date:
        locator = dates.AutoDateLocator(minticks=2, maxticks=4 if is_small else 7)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    for labels in panel.layers:
        if isinstance(labels, Labels):
            _draw_labels(axes, labels)


def _trim_matrix(axes: Any, panel: Panel) -> None:
    """Only the outer panels keep their labels, and a histogram's heights are not on its row's scale."""
    axes.label_outer()
    axes.set(xlabel=_short(axes.get_xlabel(), 18), ylabel=_short(axes.get_ylabel(), 18))
    axes.tick_params(labelsize=7)
    if isinstance(panel.layers[0], Histogram):
        axes.set_yticks([])


def _size(picture: Picture, rows: int) -> tuple[float, float]:
    if picture.is_matrix:
        side = max(1.35, 5.5 / picture.columns)
        return side * picture.columns + 0.5, side * rows + 0.6
    width, height = (6.4, 4.0) if len(picture.panels) == 1 else (3.8, 3.0)
    if names := max(len(panel.y_names) for panel in picture.panels):
        height = 0.9 + 0.26 * names
    return width * picture.columns, height * rows + (1.0 if picture.title else 0.2)


def _figure(picture: Picture) -> Figure:
    rows = math.ceil(len(picture.panels) / picture.columns)
    figure = Figure(figsize=_size(picture, rows), layout="constrained")
    characters = int(figure.get_figwidth() * 13)
    legend: dict[str, Any] = {}
    shared = None
    for index, panel in enumerate(picture.panels):
        axes = figure.add_subplot(rows, picture.columns, index + 1, sharey=shared if panel.is_response else None)
        shared = axes if panel.is_response else shared
        _draw_panel(axes, panel, picture.is_matrix)
        if picture.is_matrix:
            _trim_matrix(axes, panel)
        legend |= {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.align_labels()
    if picture.title:
        figure.suptitle(_short(picture.title, int(characters * 0.8)), fontweight="bold")
    is_binned = any(getattr(layer, "counts", None) is not None for panel in picture.panels for layer in panel.layers)
    captions = [*picture.captions, "Darker cells hold more rows."] if is_binned else picture.captions
    caption = textwrap.fill(visible(" ".join(captions)), int(characters * 1.15))
    if legend:
        across = min(len(legend), max(characters // (max(map(len, legend)) + 4), 1))
        box = figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=across, title=caption or None, title_fontsize=8
        )
        box.get_title().set_color(_NEUTRAL)
    elif caption:
        figure.supxlabel(caption, fontsize=8, color=_NEUTRAL)
    return figure


def image(picture: Picture, form: str, dots_per_inch: int = 200) -> bytes:
    output = io.BytesIO()
    # Warnings here are about glyphs that the font lacks, or ranges of no width.
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        _figure(picture).savefig(output, format=form, dpi=dots_per_inch, metadata=_NO_DATES[form])
    return output.getvalue()
