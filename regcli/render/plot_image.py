"""Drawing a picture as PNG, SVG or PDF, with no display."""

import io
import logging
import warnings
from typing import Any

from regcli.analysis.pictures.picture import Layer, Picture, Points

# Under cron, matplotlib would otherwise log that it has no home to cache its fonts in.
logging.getLogger("matplotlib").setLevel(logging.ERROR)

import matplotlib as mpl  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from matplotlib.transforms import Affine2D  # noqa: E402

from regcli.render.plots import layout  # noqa: E402
from regcli.render.plots.layers import NEUTRAL, draw_layers  # noqa: E402
from regcli.render.plots.layout import EDGE, GAP, Placed, fitted_text, text_height  # noqa: E402

_POINTS_PER_INCH = 72
_STYLE: dict[Any, Any] = {
    "font.size": layout.TEXT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.labelpad": GAP,
    "xtick.major.pad": 3,
    "ytick.major.pad": 3,
    "ytick.alignment": "center",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "text.parse_math": False,
    "svg.hashsalt": "regcli",
    "pdf.fonttype": 42,
}
_NO_DATES = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def _set_axes(axes: Any, placed: Placed) -> None:
    for side, extent, ticks in (("x", placed.x, placed.x_ticks), ("y", placed.y, placed.y_ticks)):
        axis = getattr(axes, f"{side}axis")
        if extent.scale.is_log:
            axes.set(**{f"{side}scale": "log"})
        axis.set_ticks([tick.value for tick in ticks], [tick.text for tick in ticks], fontsize=placed.size)
        axis.set_ticks([], minor=True)
        axes.set(**{f"{side}lim": (extent.low, extent.high)})
    axes.set(xlabel=placed.x_label, ylabel=placed.y_label)
    axes.set_title(placed.title, fontsize=layout.HEADING, y=1, pad=GAP + 1)
    if placed.are_upright:
        axes.tick_params("x", labelrotation=90)
    if placed.has_ticks_on_right:
        axes.yaxis.tick_right()
        axes.spines.right.set_visible(True)
        axes.spines.left.set_visible(False)


def _layers(picture: Picture) -> list[Layer]:
    return [layer for panel in picture.panels for layer in panel.layers]


def _caption(picture: Picture) -> str:
    has_cells = any(isinstance(layer, Points) and layer.counts is not None for layer in _layers(picture))
    cells = ["Darker cells hold more rows."] if has_cells else []
    counts = ["The axis to the right of a histogram counts rows."] if picture.is_matrix else []
    return " ".join([*picture.captions, *cells, *counts])


def _figure(picture: Picture, is_narrow: bool) -> Figure:
    """From the top: the title, the panels, the legend and the caption."""
    panels, width, height = layout.arranged(picture, is_narrow)
    title = fitted_text(picture.title, width, layout.TITLE, 3, is_bold=True)
    caption = fitted_text(_caption(picture), width, layout.SMALL, 40)
    labels = list(dict.fromkeys(filter(None, (getattr(layer, "label", "") for layer in _layers(picture)))))
    texts, columns, legend_height = layout.legend_shape(labels, width) if labels else ([], 0, 0)
    legend_top = EDGE + text_height(caption, layout.SMALL) + legend_height
    panels_top = legend_top + height
    whole = width + 2 * EDGE, panels_top + text_height(title, layout.TITLE) + GAP + EDGE
    figure = Figure(figsize=(whole[0] / _POINTS_PER_INCH, whole[1] / _POINTS_PER_INCH))
    in_points = Affine2D().scale(1 / whole[0], 1 / whole[1]) + figure.transFigure
    marks: dict[str, Any] = {}
    for placed in panels:
        corner = (EDGE + placed.left) / whole[0], (panels_top - placed.top - placed.height) / whole[1]
        axes = figure.add_axes((*corner, placed.width / whole[0], placed.height / whole[1]))
        _set_axes(axes, placed)
        marks = draw_layers(axes, placed.panel, placed.x, placed.y, picture.is_matrix) | marks
    centred: dict[str, Any] = {"x": whole[0] / 2, "ha": "center", "transform": in_points}
    if title:
        figure.text(y=whole[1] - EDGE, s=title, va="top", size=layout.TITLE, weight="bold", **centred)
    if caption:
        figure.text(y=EDGE, s=caption, va="bottom", size=layout.SMALL, color=NEUTRAL, **centred)
    if labels:
        legend = figure.legend(
            [marks[label] for label in labels],
            [" "] * len(labels),
            loc="upper center",
            bbox_to_anchor=(whole[0] / 2, legend_top - GAP),
            bbox_transform=in_points,
            ncols=columns,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
        )
        # Given to the legend at once, a label that begins with an underscore would be left out.
        for entry, text in zip(legend.get_texts(), texts, strict=True):
            entry.set_text(text)
    return figure


def image(picture: Picture, form: str, dots_per_inch: int = 200, is_narrow: bool = False) -> bytes:
    """A narrow one has its panels one under another, for a phone."""
    output = io.BytesIO()
    # Warnings here are about glyphs that the font lacks, or ranges of no width.
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        _figure(picture, is_narrow).savefig(output, format=form, dpi=dots_per_inch, metadata=_NO_DATES[form])
    return output.getvalue()
