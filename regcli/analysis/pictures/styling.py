"""A picture as --title, --xlabel, --xlim, --log and their like ask for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from regcli.analysis.pictures.appearance import Appearance
from regcli.analysis.pictures.extent import SIDES, Side, axis_of, ends_of, is_histogram, lowest
from regcli.analysis.pictures.picture import Histogram, Layer, Panel, Picture, Points, Scale
from regcli.data.cells.dates import YEAR_FIRST, days
from regcli.errors import UsageError
from regcli.notes import figure, listed, quoted

T = TypeVar("T")
_LARGEST = 1e300


def _by_axis(option: str, values: Sequence[T], labels: Sequence[str]) -> dict[str, T]:
    """Panels whose axes have one label share a value."""
    axes = list(dict.fromkeys(labels))
    if values and len(values) != len(axes):
        has = "one such axis" if len(axes) == 1 else f"{len(axes)} such axes"
        hint = f"Give it once for each of {listed(axes, 12)}, in that order." if len(axes) > 1 else ""
        times = "once" if len(values) == 1 else f"{len(values)} times"
        raise UsageError(f"{option} is given {times}, and the plot has {has}", hint)
    return dict(zip(axes, values, strict=False))


def _end(option: str, text: str, is_date: bool) -> float | None:
    if not text:
        return None
    try:
        value = days(text, YEAR_FIRST) if is_date else float(text)
    except ValueError:
        value = None
    if value is None or not abs(value) < _LARGEST:
        raise UsageError(f"{option} needs {'dates such as 2026-03-31' if is_date else 'numbers'}, not {quoted(text)}")
    return value


def _between_levels(option: str, limits: tuple[str, str], names: Sequence[str], is_reversed: bool) -> Scale:
    """In the order of reading, which down the y axis is from its high end."""
    if unknown := [text for text in limits if text and text not in names]:
        raise UsageError(
            f"{option}: the axis is of levels, and has no {quoted(unknown[0])}", f"It has {listed(names, 12)}."
        )
    first, last = limits[::-1] if is_reversed else limits
    low, high = names.index(first) if first else 0, names.index(last) if last else len(names) - 1
    if low > high:
        raise UsageError(f"{option} {','.join(limits)} leaves nothing of the axis", "The earlier level goes first.")
    return Scale(False, low - 0.5, high + 0.5)


def _scale(panel: Panel, side: Side, log: str | None, limits: tuple[str, str]) -> Scale:
    axis, option = axis_of(panel, side), f"--{side}lim"
    scale, named = axis.scale, f"the {side} axis" + (f", {axis.label}," if axis.label else "")
    if log == "none":
        scale = scale._replace(is_log=False)
    elif side in (log or "") and not scale.is_log:
        if axis.names or axis.is_date:
            raise UsageError(f"--log needs numbers, and {named} is of {'levels' if axis.names else 'dates'}")
        if (least := lowest(panel, side)) <= 0:
            raise UsageError(f"--log needs values above zero, and {named} goes down to {figure(least)}")
        scale = scale._replace(is_log=True)
    if not any(limits):
        return scale
    if axis.names:
        return _between_levels(option, limits, axis.names, is_reversed=side == "y")
    low, high = (_end(option, text, axis.is_date) for text in limits)
    if scale.is_log and any(end is not None and end <= 0 for end in (low, high)):
        raise UsageError(f"{option} must be above zero, since {named} is logarithmic", "--log none makes it linear.")
    own_low, own_high = ends_of([panel], side, scale)
    if (own_low if low is None else low) >= (own_high if high is None else high):
        raise UsageError(f"{option} {','.join(limits)} leaves nothing of the axis", "The lower end goes first.")
    return scale._replace(low=low, high=high)


def _recounted(layer: Layer, x: Scale, y: Scale) -> Layer:
    """Cells and bars are counted again, so that they are even and fine on the new scale."""
    if isinstance(layer, Points) and layer.recount:
        return layer.recount(x, y)
    return layer.recount(x) if isinstance(layer, Histogram) and layer.recount else layer


def styled(picture: Picture, appearance: Appearance) -> Picture:
    if not appearance.given():
        return picture
    x_labels, y_labels = ([axis_of(panel, side).label for panel in picture.panels] for side in SIDES)
    new_x, new_y = _by_axis("--xlabel", appearance.xlabel, x_labels), _by_axis("--ylabel", appearance.ylabel, y_labels)
    x_ends, y_ends = _by_axis("--xlim", appearance.xlim, x_labels), _by_axis("--ylim", appearance.ylim, y_labels)
    panels = []
    for panel in picture.panels:
        x, y = _scale(panel, "x", appearance.log, x_ends.get(panel.x_label, ("", ""))), panel.y_scale
        # In a matrix, the heights of a histogram are not on the scale of its row.
        if not (picture.is_matrix and is_histogram(panel)):
            y = _scale(replace(panel, x_scale=x), "y", appearance.log, y_ends.get(panel.y_label, ("", "")))
        is_rescaled = (x, y) != (panel.x_scale, panel.y_scale)
        panels.append(
            replace(
                panel,
                x_label=new_x.get(panel.x_label, panel.x_label),
                y_label=new_y.get(panel.y_label, panel.y_label),
                layers=[_recounted(layer, x, y) for layer in panel.layers] if is_rescaled else panel.layers,
                x_scale=x,
                y_scale=y,
            )
        )
    return replace(picture, title=picture.title if appearance.title is None else appearance.title, panels=panels)
