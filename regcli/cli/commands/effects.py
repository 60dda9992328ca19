from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options, plot_options
from regcli.cli.command import DATA, FORMULA, define

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.analysis.margins.averages import Averaging
    from regcli.analysis.margins.parts import Values
    from regcli.analysis.pictures.picture import Picture
    from regcli.cli.session import Session
    from regcli.notes import Notes


@define(
    "Average slopes, in the response's units",
    [
        'regcli effects sample_data/faithful.csv "waiting > 70 ~ eruptions" --family binomial',
        'regcli effects sample_data/Utilities.csv "ccf ~ ns(temp, 3)" --at temp=20,40,60',
    ],
    DATA,
    FORMULA,
    options.term_list("--of", help="Only these predictors."),
    options.OVER,
    options.AT,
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
    scale: str | None,
    back_transform: bool,
    level: float,
    plot: str | None,
) -> None:
    """Print each predictor's effect, averaged over the rows, as marginaleffects' avg_slopes() does.

    A number has a slope, through every term that it is in. A factor, a logical or a 0/1 column has each level less the
    baseline. --at sets a column in every row first. The table is effects.
    """
    from functools import partial

    from regcli.analysis.margins.answers import available_effects, effects
    from regcli.analysis.margins.choosing import for_effects
    from regcli.analysis.predict import Request
    from regcli.cli import margins
    from regcli.cli.output import Result
    from regcli.render.text.margins import effects_text

    def analyse(averaging: Averaging, grid: list[Values], notes: Notes) -> tuple[Result, Picture | None]:
        focals = for_effects(averaging, of, grid, notes)
        answers = (
            effects(averaging, focals, grid, level) if of else available_effects(averaging, focals, grid, level, notes)
        )
        margins.tell_of_gaps(answers, notes)
        picture = None
        if plot:
            from regcli.analysis.pictures.effects import effects_picture

            picture = effects_picture(averaging, answers, grid, level)
        return Result({"effects": answers.table}, partial(effects_text, averaging, answers, level)), picture

    request = Request(on_link_scale=scale == "link", back_transform=back_transform)
    margins.answer(session, data, formulas[0], margins.Question(at, over, request), analyse)
