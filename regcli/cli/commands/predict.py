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
    "Predict, with intervals",
    [
        'regcli predict sample_data/faithful.csv "waiting ~ eruptions" --at eruptions=2,3',
        'regcli predict sample_data/faithful.csv "waiting ~ eruptions" --se -o scored.csv',
        'regcli predict sample_data/daily.csv "kwh ~ site + lag(kwh)" --time date --panel site --ahead 3',
    ],
    SOURCE,
    OPTIONAL_FORMULA,
    options.NEW,
    options.AT,
    options.AHEAD,
    Option(
        "--interval",
        type=click.Choice(["confidence", "prediction"]),
        metavar="KIND",
        help="confidence, for the mean, or prediction, for a new row.",
    ),
    options.LEVEL,
    Option("--se", is_flag=True, help="Add the standard error of the fit."),
    options.TYPE,
    options.BACK_TRANSFORM,
    *options.MODEL,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    new: str | None,
    at: Sequence[tuple[str, str]],
    ahead: int | None,
    interval: str | None,
    level: float,
    se: bool,
    scale: str | None,
    back_transform: bool,
) -> None:
    """Write each row with its prediction: the rows of --new, the values of --at, the times --ahead, or else DATA's own.

    Give DATA and FORMULA, or a model saved by fit --save. A row with a missing value, an unseen level or a value
    outside the fitted range says so in its note. The table is predictions.
    """
    from regcli.analysis.predict import NoteCounts, Request
    from regcli.cli import prediction

    if new == data == "-":
        raise UsageError("only one input can be standard input")
    if level != options.USUAL_LEVEL and not interval:
        raise UsageError("--level is for an interval", "Add --interval confidence or --interval prediction.")
    request = Request(interval, level, se, scale == "link", back_transform)
    if ahead:
        if not formulas:
            raise UsageError(
                "--ahead goes on from the last rows of the data", "Give DATA and FORMULA, not a saved model."
            )
        from regcli.cli.forecasting import write_forecasts

        write_forecasts(session, data, formulas[0], ahead, at, new, request)
        return
    models, own = prediction.models_for(session, data, formulas, request, at, is_copied=not new and not at)
    if new:
        targets = prediction.new_rows(session, models, new, at, request)
    elif at:
        from regcli.cli.grid import grid_rows

        targets = prediction.RowsToPredict(grid_rows(session, models, at), has_lags=True)
    elif own:
        targets = prediction.RowsToPredict(own)
    else:
        raise UsageError("a saved model has no rows of its own", "Give some with --new FILE or --at COL=VALUE.")
    request = request.for_rows_with([*targets.table.readings, *targets.replaced], models.spec, session.notes)
    tally = NoteCounts()
    rows = prediction.predicted(session, models, targets, request, tally)
    session.output.rows(rows, "predictions", lambda: tally.tell(session.notes))
