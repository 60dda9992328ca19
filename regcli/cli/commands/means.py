from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options, plot_options
from regcli.cli.command import DATA, FORMULA, define
from regcli.cli.options import Option
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.analysis.margins.averages import Averaging
    from regcli.analysis.margins.parts import Values
    from regcli.analysis.pictures.picture import Picture
    from regcli.cli.session import Session
    from regcli.notes import Notes


@define(
    "Adjusted means, and which groups differ",
    [
        'regcli means sample_data/daily.csv "kwh ~ site + temp" --of site --pairwise',
        'regcli means sample_data/Utilities.csv "ccf ~ ns(temp, 3) + kwh" --at temp=20,40,60',
    ],
    DATA,
    FORMULA,
    options.term_list("--of", help="A mean for each combination of these predictors' levels."),
    options.OVER,
    options.AT,
    Option("--balanced", is_flag=True, help="Weigh other factors' levels equally, with numbers at their means."),
    Option("--pairwise", is_flag=True, help="Add the difference between each two means."),
    Option("--adjust", type=click.Choice(["tukey", "holm", "none"]), help="For the many pairs; tukey by default."),
    options.TYPE,
    options.BACK_TRANSFORM,
    options.LEVEL,
    options.PLOT,
    *plot_options.APPEARANCE,
    *options.MODEL,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    of: Sequence[str],
    over: str | None,
    at: Sequence[tuple[str, str]],
    balanced: bool,
    pairwise: bool,
    adjust: str | None,
    scale: str | None,
    back_transform: bool,
    level: float,
    plot: str | None,
) -> None:
    """Print the mean prediction with every row set to each level, as marginaleffects' avg_predictions() does.

    With --balanced the means are those of emmeans. A number takes its values from --at. The tables are means, and
    with --pairwise contrasts.
    """
    from functools import partial

    from regcli.analysis.margins import answers
    from regcli.analysis.margins.choosing import for_means, tell_of_balance
    from regcli.analysis.predict import Request
    from regcli.cli import margins
    from regcli.cli.output import Result
    from regcli.render.text.margins import MeansShown, means_text

    if not (of or at or over):
        raise UsageError("means needs --of", "Name a factor, as in --of group, or give values with --at x=1,2.")
    if adjust and not pairwise:
        raise UsageError("--adjust is for --pairwise, which is not given")
    if balanced and over:
        raise UsageError("--over picks rows, and --balanced averages over a grid and not over rows", "Use --of.")

    def analyse(averaging: Averaging, given: list[Values], notes: Notes) -> tuple[Result, Picture | None]:
        grid, compared = for_means(averaging, of, given)
        means = answers.means(averaging, grid, balanced, level)
        if balanced:
            tell_of_balance(averaging, grid, notes)
        margins.tell_of_gaps(means, notes)
        shown, tables, picture = MeansShown(averaging, means, balanced, level), {"means": means.table}, None
        if pairwise:
            pairs = answers.pairwise(means, compared, adjust or "tukey", level)
            shown, tables["contrasts"] = shown._replace(pairs=pairs, adjustment=adjust or "tukey"), pairs.table
        if plot:
            from regcli.analysis.pictures.effects import means_picture

            picture = means_picture(averaging, means, shown.pairs, grid, level)
        return Result(tables, partial(means_text, shown)), picture

    request = Request(on_link_scale=scale == "link", back_transform=back_transform)
    margins.answer(session, data, formulas[0], margins.Question(at, over, request), analyse)
