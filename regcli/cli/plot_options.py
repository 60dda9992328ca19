"""The options that shape a plot. A command lists them, and `Output.draw` applies them."""

from collections.abc import Sequence
from functools import partial

import click

from regcli.cli.options import Option


def _ends(texts: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """They stay text until the axis is known, since it may be of dates."""
    pairs = [text.split(",") for text in texts]
    if any(len(pair) != 2 for pair in pairs):
        raise click.BadParameter("write the two ends with a comma between them, as in 0,100; either may be empty.")
    return tuple((low.strip(), high.strip()) for low, high in pairs)


_plot = partial(Option, section="Plot")
APPEARANCE = (
    _plot("--title", metavar="TEXT", help="The title; with '', none."),
    _plot("--xlabel", metavar="TEXT", multiple=True, help="The x axis's label; one for each x axis."),
    _plot("--ylabel", metavar="TEXT", multiple=True, help="The same for y."),
    _plot(
        "--xlim",
        metavar="LOW,HIGH",
        multiple=True,
        convert=_ends,
        help="The x axis's ends, as numbers, dates or levels; one pair for each x axis.",
    ),
    _plot("--ylim", metavar="LOW,HIGH", multiple=True, convert=_ends, help="The same for y."),
    _plot(
        "--log",
        type=click.Choice(["x", "y", "xy", "none"]),
        metavar="AXES",
        help="Make axes logarithmic: x, y, xy or none.",
    ),
)
BANDS = _plot(
    "--bands",
    type=click.Choice(["both", "confidence", "prediction", "none"]),
    metavar="KIND",
    help="both, confidence, prediction or none; by default all that the model has.",
)
