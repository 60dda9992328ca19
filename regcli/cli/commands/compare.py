from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, OR_MORE_MODELS, are_files, define, formulas
from regcli.cli.options import Option
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session


def _thresholds(text: str) -> list[float]:
    if text.strip().lower() == "none":
        return []
    try:
        values = list(map(float, text.split(",")))
    except ValueError:
        values = []
    if not values or len(set(values)) < len(values) or not all(0 < value < 1 for value in values):
        raise click.BadParameter("write different p-values between 0 and 1, as in 0.1,0.05,0.01, or none.")
    return sorted(values, reverse=True)


@define(
    "Set models side by side, as in a paper",
    [
        'regcli compare sample_data/Utilities.csv "ccf ~ temp" "ccf ~ temp + kwh"',
        'regcli compare sample_data/Utilities.csv "ccf ~ temp | month" --label temp=Temperature --ci -f latex',
    ],
    DATA,
    formulas(f"FORMULA...{OR_MORE_MODELS}"),
    options.KEEP,
    options.DROP,
    Option(
        "--label",
        "labels",
        metavar="OLD=NEW",
        multiple=True,
        help="Rename a coefficient, a term, a response or an absorbed effect. Repeatable.",
    ),
    Option(
        "--stars",
        metavar="P,P",
        convert=_thresholds,
        help="A star for each of these that p is below, or none; 0.05,0.01,0.001 by default.",
    ),
    options.EXPONENTIATE,
    options.CI,
    options.LEVEL,
    options.METHOD,
    Option("--own-rows", is_flag=True, help="Fit each model on all the rows that it can use."),
    *options.MODEL,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    keep: Sequence[str],
    drop: Sequence[str],
    labels: Sequence[str],
    stars: Sequence[float] | None,
    exponentiate: bool,
    ci: bool,
    level: float,
    method: str | None,
    own_rows: bool,
) -> None:
    """Print the estimates, standard errors and measures of fit of one model or many in one table.

    Give DATA and formulas, which are fitted on the same rows, or saved models. -f md, latex and html give that table
    for a paper. The other formats have the tables coefficients and model. For two saved models it shows how far each
    estimate moved, which is the table changes.
    """
    from regcli.analysis.comparison import Choices
    from regcli.cli.comparing import compare_formulas, compare_saved

    for name in ("level", "method"):
        if not ci and click.get_current_context().get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE:
            raise UsageError(f"--{name} is for the intervals of --ci, which is not given")
    choices = Choices(keep, drop, labels, stars, exponentiate, level if ci else None, method)
    if not are_files(formulas):
        compare_formulas(session, data, formulas, choices, own_rows)
    elif own_rows:
        raise UsageError("--own-rows cannot change a saved model", "Each has the rows that it was fitted on.")
    else:
        compare_saved(session, [data, *formulas], choices)
