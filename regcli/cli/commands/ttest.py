from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define
from regcli.cli.options import Option

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.engine.load import Table
    from regcli.notes import Notes


@define(
    "Compare two means",
    ['regcli ttest sample_data/faithful.csv "waiting ~ eruptions > 3"'],
    DATA,
    FORMULA,
    Option("--equal-variance", is_flag=True, help="Pool the variances, in place of Welch's test."),
    Option(
        "--mu",
        type=float,
        default=0.0,
        metavar="X",
        convert=options.finite,
        help="The mean, or the first group's less the second's, to test against; 0 by default.",
    ),
    Option(
        "--alternative",
        type=click.Choice(["two-sided", "two.sided", "less", "greater"]),
        default="two-sided",
        metavar="SIDE",
        help="less or greater for a one-sided test and interval; two-sided by default.",
    ),
    options.LEVEL,
    options.SUBSET,
    options.REF,
    options.TIME,
    options.PANEL,
    options.BY,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    mu: float,
    alternative: str,
    equal_variance: bool,
    level: float,
) -> None:
    """Test the difference between the means of two groups, as R's t.test() does.

    'y ~ 1' tests one mean against --mu, and 'after - before ~ 1' is the paired test. The table is ttest.
    """
    from functools import partial

    from regcli.analysis.ttest import Question, as_two_groups, t_test
    from regcli.cli.models import load_for, specify
    from regcli.cli.output import Result
    from regcli.render.text.tests import ttest_text

    (spec,), table = load_for(session, data, [as_two_groups(specify(session, formulas[0]))])

    def analyse(rows: Table, notes: Notes) -> Result:
        test = t_test(spec, rows, Question(mu, alternative, equal_variance, level), notes)
        return Result.of({"ttest": test.table}, partial(ttest_text, test))

    session.output.results(session.by, session.each(table, analyse))
