from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import OPTIONAL_FORMULA, SOURCE, define
from regcli.cli.options import Option
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.model.fit import Fit, Fitted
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

    def analyse(fit: Fit, fitted: Fitted | None, notes: Notes) -> Result:
        if method == "profile" and fit.vcov_label:
            raise UsageError("profile intervals cannot use --vcov", "Leave out --method.")
        if not fit.family or fit.vcov_label or method == "wald":
            bounds = confint.wald_bounds(fit, level)
        elif fitted:
            bounds = confint.profile_bounds(fitted, level, notes)
        else:
            raise UsageError(
                "a saved glm has no rows to profile", "Add --method wald, or give the data and the formula."
            )
        table = confint.intervals(fit, bounds, exponentiate)
        return Result({"intervals": lambda: table}, partial(confint_text, fit, table, level))

    check = summary.check_exponentiable if exponentiate else lambda spec: None
    results = each_estimate(session, data, formulas, check, analyse)
    session.output.results(session.by, results)
