from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import OPTIONAL_FORMULA, SOURCE, define
from regcli.cli.options import Option
from regcli.errors import DataError, UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.model.fit import Fit, FitWithRows
    from regcli.notes import Notes


@define(
    "Test restrictions on the coefficients",
    [
        "regcli hypothesis sample_data/Utilities.csv \"ccf ~ temp\" -t 'temp = -3'",
        "regcli hypothesis sample_data/Utilities.csv \"ccf ~ temp\" -t '-(Intercept) / temp'",
    ],
    SOURCE,
    OPTIONAL_FORMULA,
    Option(
        "-t",
        "--test",
        "tests",
        metavar="EQUATION",
        multiple=True,
        required=True,
        help="A restriction, as in 'a = 2 * b' or 'a / b = 1'; or a term, for all its columns. Repeatable.",
    ),
    options.LEVEL,
    *options.MODEL,
    *options.USUAL,
)
def command(session: Session, data: str, formulas: Sequence[str], tests: Sequence[str], level: float) -> None:
    """Test each restriction, and all of them jointly, as car's linearHypothesis() and deltaMethod() do.

    Coefficients are named as fit prints them, and no right side means = 0. The tables are hypothesis and restrictions.
    """
    from functools import partial

    from regcli.analysis.hypothesis import test_restrictions
    from regcli.cli.models import each_estimate
    from regcli.cli.output import Result
    from regcli.render.text.hypothesis import hypothesis_text

    def analyse(fit: Fit, fitted: FitWithRows | None, notes: Notes) -> Result:
        try:
            tables = test_restrictions(fit, tests, level, notes)
        except UsageError as error:
            # One group may lack a level that the others have.
            raise DataError(error.message, error.hint) if session.by else error from None
        return Result.of(tables, partial(hypothesis_text, fit, tables, level))

    results = each_estimate(session, data, formulas, lambda spec: None, analyse)
    session.output.results(session.by, results)
