from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import OPTIONAL_FORMULA, SOURCE, define
from regcli.cli.options import Option

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.model.fit import Fit, FitWithRows
    from regcli.notes import Notes


@define(
    "Confidence intervals for the coefficients",
    ['regcli confint sample_data/faithful.csv "waiting ~ eruptions" --level 0.9'],
    SOURCE,
    OPTIONAL_FORMULA,
    options.LEVEL,
    Option("--method", type=click.Choice(["profile", "wald"]), help="For a glm; profile by default, as in R."),
    options.EXPONENTIATE,
    *options.MODEL,
    *options.USUAL,
)
def command(
    session: Session, data: str, formulas: Sequence[str], level: float, method: str | None, exponentiate: bool
) -> None:
    """Print intervals for the coefficients, as R's confint() does.

    Give DATA and FORMULA, or a model saved by fit --save. With --vcov the intervals are Wald's. The table is intervals.
    """
    from functools import partial

    from regcli.analysis import confint, summary
    from regcli.cli.models import each_estimate
    from regcli.cli.output import Result
    from regcli.render.text.summary import confint_text

    def analyse(fit: Fit, fitted: FitWithRows | None, notes: Notes) -> Result:
        bounds = confint.bounds(fit, fitted, method, level, notes)
        table = confint.intervals(fit, bounds, exponentiate)
        return Result({"intervals": lambda: table}, partial(confint_text, fit, table, level))

    check = summary.check_exponentiable if exponentiate else lambda spec: None
    results = each_estimate(session, data, formulas, check, analyse)
    session.output.results(session.by, results)
