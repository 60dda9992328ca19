from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define
from regcli.cli.options import Option
from regcli.cli.plot_options import APPEARANCE
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.analysis.pictures.picture import Picture
    from regcli.cli.session import Session
    from regcli.model.fit import FitWithRows
    from regcli.notes import Notes


def _numbers(text: str) -> list[float]:
    try:
        return [options.finite(float(word)) for word in text.split(",")]
    except ValueError:
        raise click.BadParameter("write numbers with commas between them, as in 5,-0.13.") from None


@define(
    "Set a guess beside the maximum likelihood",
    ['regcli likelihood sample_data/faithful.csv "waiting ~ eruptions" --coef 30,11'],
    DATA,
    FORMULA,
    Option("--coef", metavar="A,B,...", convert=_numbers, help="A guess at the coefficients, in the order of fit."),
    Option(
        "--sigma",
        type=click.FloatRange(1e-150, 1e150),
        metavar="S",
        convert=options.finite,
        help="A guess at sigma; by default the best for the coefficients.",
    ),
    options.PLOT,
    Option(
        "--parameters",
        metavar="A,B",
        multiple=True,
        convert=options.names_in,
        help="The two to plot, which may include sigma.",
    ),
    *(option for option in options.MODEL if option.name != "vcov"),
    *APPEARANCE,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    coef: list[float] | None,
    sigma: float | None,
    plot: str | None,
    parameters: Sequence[str],
) -> None:
    """Print the parameters that maximise the likelihood, beside those of a guess.

    --plot draws the log-likelihood over two parameters and, for one predictor, both lines over the data.
    The tables are likelihood and parameters.
    """
    from functools import partial

    from regcli.analysis.likelihood import likelihood
    from regcli.analysis.pictures.surface import likelihood_picture
    from regcli.cli.models import each_fit, load_one
    from regcli.cli.output import Result
    from regcli.model.estimators.estimator import Ability
    from regcli.render.text.findings import likelihood_text

    def analyse(fitted: FitWithRows, notes: Notes) -> tuple[Result, Picture | None]:
        answer = likelihood(fitted, coef, sigma)
        result = Result({"likelihood": answer.table, "parameters": answer.parameters}, partial(likelihood_text, answer))
        return result, likelihood_picture(answer, parameters, sigma) if plot else None

    if parameters and not plot:
        raise UsageError("--parameters chooses the axes of --plot, which is not given")
    spec, table = load_one(session, data, formulas[0])
    hint = "With few levels, write factor(g) in place of | g." if spec.formula.absorbed else ""
    spec.estimator.require(Ability.LIKELIHOOD, hint)
    if sigma is not None:
        spec.estimator.require(Ability.ADDITIVE_ERRORS, "--sigma is for linear models.")
    session.output.results_and_pictures(session.by, each_fit(session, spec, table, analyse))
