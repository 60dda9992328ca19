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


@define(
    "Fit a model and print R's summary",
    [
        'regcli fit sample_data/litigation.csv "result ~ policylimits + reserve"',
        'regcli fit sample_data/faithful.csv "waiting > 70 ~ eruptions" --family binomial',
    ],
    SOURCE,
    OPTIONAL_FORMULA,
    Option(
        "--save", type=click.Path(readable=False), metavar="MODEL.json", help="Save the model for predict and check."
    ),
    Option("--explain", is_flag=True, help="Add a reading of the model in plain words."),
    options.CI,
    options.LEVEL,
    options.METHOD,
    options.EXPONENTIATE,
    *options.MODEL,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    save: str | None,
    explain: bool,
    ci: bool,
    level: float,
    method: str | None,
    exponentiate: bool,
) -> None:
    """Fit a linear model, a generalised one with --family or a quantile with --quantile, and print R's summary.

    DATA is a file, - for standard input, a folder or a quoted glob. A saved model is printed as it was fitted. The
    tables are coefficients, model, residuals and covariance, and where the formula has them, absorbed and instruments.
    """
    from regcli.cli import summaries

    if not ci and (method or level != options.USUAL_LEVEL):
        raise UsageError(f"{'--method' if method else '--level'} is for --ci, which is not given")
    wishes = summaries.Wishes(exponentiate, explain, level if ci else None, method)
    if not formulas:
        summaries.print_saved(session, data, wishes)
    elif save:
        summaries.fit_and_save(session, data, formulas[0], save, wishes)
    else:
        summaries.print_fit(session, data, formulas[0], wishes)
