"""The pictures of the groups of --by, as one."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from regcli.analysis.pictures.picture import Band, Layer, Line, Panel, Picture, Points, grid_columns
from regcli.errors import UsageError

_MOST_PANELS, _MOST_OWN_CAPTIONS = 64, 6


def _recoloured(picture: Picture, known: dict[str, int]) -> list[Panel]:
    """A label keeps the series that it has in `known`, though this group lacks some of the levels before it."""
    layers = (layer for panel in picture.panels for layer in panel.layers if isinstance(layer, Line | Points))
    labels = {layer.series: layer.label for layer in layers if layer.label and layer.series is not None}
    for series, label in labels.items():
        known.setdefault(label, next(free for free in count(series) if free not in known.values()))

    def recoloured(layer: Layer) -> Layer:
        if isinstance(layer, Line | Points | Band) and layer.series is not None and layer.series in labels:
            return replace(layer, series=known[labels[layer.series]])
        return layer

    return [replace(panel, layers=list(map(recoloured, panel.layers))) for panel in picture.panels]


def _captions(pictures: Mapping[str, Picture]) -> list[str]:
    first = next(iter(pictures.values()))
    shared = [caption for caption in first.captions if all(caption in each.captions for each in pictures.values())]
    own = [f"{name}: {text}" for name, each in pictures.items() for text in each.captions if text not in shared]
    if len(own) > _MOST_OWN_CAPTIONS:
        own = ["Notes that differ between the groups are left out."]
    return shared + own


def check_panels(so_far: int) -> None:
    if so_far > _MOST_PANELS:
        raise UsageError(
            f"the plot would have more than {_MOST_PANELS} panels, which is the limit",
            "Choose some groups with --subset.",
        )


def joined(pictures: Mapping[str, Picture]) -> Picture:
    """The groups' panels follow one another, each under its group's name."""
    known: dict[str, int] = {}
    panels = [
        replace(panel, title=": ".join(filter(None, [name, panel.title])))
        for name, picture in pictures.items()
        for panel in _recoloured(picture, known)
    ]
    first = max(pictures.values(), key=lambda picture: len(picture.panels))
    columns = first.columns if len(first.panels) > 1 else grid_columns(len(panels))
    return replace(first, panels=panels, columns=columns, captions=_captions(pictures))
