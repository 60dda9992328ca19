from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import OPTIONAL_FORMULA, SOURCE, define
from regcli.cli.options import Option
from regcli.cli.plot_options import APPEARANCE

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.analysis.pictures.picture import Picture
    from regcli.cli.session import Session
    from regcli.model.fit import Fit, FitWithRows
    from regcli.notes import Notes
    from regcli.numeric.arrays import Floats


@define(
    "Confidence intervals for the coefficients",
    ['regcli confint sample_data/faithful.csv "waiting ~ eruptions" --level 0.9'],
    SOURCE,
    OPTIONAL_FORMULA,
    options.LEVEL,
    Option("--method", type=click.Choice(["profile", "wald"]), help="For a glm; profile by default, as in R."),
    options.EXPONENTIATE,
    options.KEEP,
    options.DROP,
    options.PLOT,
    *options.MODEL,
    *APPEARANCE,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    level: float,
    method: str | None,
    exponentiate: bool,
    keep: Sequence[str],
    drop: Sequence[str],
    plot: str | None,
) -> None:
    """Print intervals for the coefficients, as R's confint() does.

    Give DATA and FORMULA, or a model saved by fit --save. With --vcov the intervals are Wald's. --plot draws them,
    those of an i() as an event study, and the intercept only if --keep names it. The table is intervals.
    """
    from dataclasses import replace
    from functools import partial
    from itertools import count

    from regcli.analysis import confint, summary
    from regcli.analysis.pictures.groups import check_panels
    from regcli.analysis.shown import shown_names, shows_a_slope
    from regcli.cli.models import each_estimate
    from regcli.cli.output import Result
    from regcli.design.design import INTERCEPT
    from regcli.render.text.summary import confint_text

    groups_drawn = count(1)

    def estimate(fit: Fit, fitted: FitWithRows | None, notes: Notes) -> tuple[Fit, Floats]:
        # Nothing is drawn until all groups are fitted, but each of these will have a panel.
        if plot and shows_a_slope(fit, keep, drop):
            check_panels(next(groups_drawn))
        return fit, confint.bounds(fit, fitted, method, level, notes)

    check = summary.check_exponentiable if exponentiate else lambda spec: None
    estimates = each_estimate(session, data, formulas, check, estimate)
    shown = set(shown_names([fit.design for _, (fit, _) in estimates], keep, drop))
    # An intercept is seldom on the scale of the slopes.
    drawn = shown if keep or shown == {INTERCEPT} else shown - {INTERCEPT}

    def answer(fit: Fit, bounds: Floats) -> tuple[Result, Picture | None]:
        every = confint.intervals(fit, bounds, exponentiate)
        table = replace(every, rows=[row for row in every.rows if row[0] in shown])
        result = Result({"intervals": lambda: table}, partial(confint_text, fit, table, level))
        if not plot:
            return result, None
        from regcli.analysis.pictures.estimates import coefficient_picture

        return result, coefficient_picture(fit, bounds, drawn, level, exponentiate)

    session.output.results_and_pictures(session.by, ((key, answer(*each)) for key, each in estimates))
