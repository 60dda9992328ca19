from __future__ import annotations

from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import DATA, define, formulas
from regcli.cli.completion import complete_columns
from regcli.cli.options import Option
from regcli.cli.plot_options import APPEARANCE
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session

_ONE_EACH = "loo"


def _folds(text: str) -> int | str:
    if text.lower() == _ONE_EACH:
        return _ONE_EACH
    if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) > 1):
        raise click.BadParameter("write a whole number from 2 up, or loo to leave out one row at a time.")
    return int(text)


def _kept_whole(vcov: str | None, leave_out: str | None) -> str | None:
    """The column whose rows stay together."""
    if leave_out == "":
        raise UsageError("--leave-out needs the name of a column")
    if vcov is None:
        return leave_out
    from regcli.model.covariances.choice import parse_vcov

    cluster = parse_vcov(vcov).cluster
    if cluster is None:
        raise UsageError(
            f"--vcov {vcov} changes no prediction, so it has no effect here",
            "--vcov cluster:COL, with one column, keeps clusters whole, and --time allows for dependence over time.",
        )
    if leave_out not in (None, cluster):
        raise UsageError(f"--leave-out {leave_out} sets the folds, so they cannot follow the clusters of {cluster}")
    return cluster


@define(
    "Score models on rows that they have not seen",
    [
        'regcli validate sample_data/Utilities.csv "ccf ~ temp" "ccf ~ poly(temp, 3)"',
        'regcli validate sample_data/daily.csv "kwh ~ site" "kwh ~ site + lag(kwh)" --time date --panel site',
    ],
    DATA,
    formulas("FORMULA..."),
    Option("--folds", metavar="K|loo", convert=_folds, help="The number of folds, 10 by default; loo has one a row."),
    Option("--leave-out", metavar="COL", shell_complete=complete_columns, help="Make a fold of each value of COL."),
    Option("--test", type=click.Path(readable=False), metavar="DATA", help="Fit all the rows, and predict these."),
    Option("--seed", type=click.IntRange(0), metavar="N", help="Another seed gives other folds; 1 by default."),
    Option("--rows", "per_row", is_flag=True, help="Write the input with each row's fold and held-out predictions."),
    options.PLOT,
    *options.MODEL,
    *APPEARANCE,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    folds: int | str | None,
    leave_out: str | None,
    test: str | None,
    seed: int | None,
    per_row: bool,
    vcov: str | None,
    time: str | None,
) -> None:
    """Say which model predicts best, and whether its lead is more than noise. All have the same rows and folds.

    With --time each fold is predicted from earlier times only, and with --vcov cluster:COL clusters stay whole.
    Models of y and of log(y) are compared in the units of y. --plot draws the outcomes against the predictions, or
    calibration and the ROC curve for a 0/1 response. The table is validation.
    """
    from regcli.analysis.validation.folds import USUAL_SEED, Splitting
    from regcli.cli.validating import write_validation

    ways = {"--folds": folds, "--leave-out": leave_out, "--test": test}
    if len(given := [name for name, value in ways.items() if value is not None]) > 1:
        raise UsageError(f"give {given[0]} or {given[1]}, not both", "Each says which rows are held out.")
    fixed = {"--leave-out": leave_out, "--test": test, "--folds loo": folds == _ONE_EACH, "--time": time}
    if seed is not None and (fixing := [name for name, value in fixed.items() if value]):
        raise UsageError(f"--seed is for random folds, and with {fixing[0]} nothing is random")
    if test == data == "-":
        raise UsageError("only one input can be standard input")
    splitting = Splitting(
        count=folds if isinstance(folds, int) else None,
        one_each=folds == _ONE_EACH or leave_out is not None,
        group=_kept_whole(vcov, leave_out),
        seed=USUAL_SEED if seed is None else seed,
    )
    write_validation(session, data, formulas, splitting, test, per_row)
