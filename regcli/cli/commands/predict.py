from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from regcli.cli import options
from regcli.cli.command import OPTIONAL_FORMULA, SOURCE, define
from regcli.cli.completion import complete_columns
from regcli.cli.options import Option
from regcli.errors import UsageError
from regcli.notes import listed

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session


@define(
    "Predict, with intervals",
    [
        'regcli predict sample_data/faithful.csv "waiting ~ eruptions" --at eruptions=2,3',
        'regcli predict sample_data/faithful.csv "waiting ~ eruptions" --se -o scored.csv',
    ],
    SOURCE,
    OPTIONAL_FORMULA,
    Option("--new", type=click.Path(readable=False), metavar="DATA", help="Predict these rows."),
    Option(
        "--at",
        metavar="COL=A,B",
        multiple=True,
        convert=options.assignments,
        shell_complete=complete_columns,
        help="Predict at these values. Several make a grid.",
    ),
    Option(
        "--interval",
        type=click.Choice(["confidence", "prediction"]),
        metavar="KIND",
        help="confidence, for the mean, or prediction, for a new row.",
    ),
    options.LEVEL,
    Option("--se", is_flag=True, help="Add the standard error of the fit."),
    Option("--type", "scale", type=click.Choice(["response", "link"]), help="A glm's scale; response by default."),
    Option("--back-transform", is_flag=True, help="Give a logged response in its own units."),
    *options.MODEL,
    *options.USUAL,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    new: str | None,
    at: Sequence[tuple[str, str]],
    interval: str | None,
    level: float,
    se: bool,
    scale: str | None,
    back_transform: bool,
) -> None:
    """Write each row with its prediction: the rows of --new, the values of --at, or else DATA's own.

    Give DATA and FORMULA, or a model saved by fit --save. A row with a missing value, an unseen level or a value
    outside the fitted range says so in its note. The table is predictions.
    """
    from regcli.analysis.predict import NoteCounts, Request
    from regcli.cli import prediction

    if new and at:
        raise UsageError("give --new or --at, not both")
    if new == data == "-":
        raise UsageError("only one input can be standard input")
    if level != options.USUAL_LEVEL and not interval:
        raise UsageError("--level is for an interval", "Add --interval confidence or --interval prediction.")
    if back_transform and scale == "link":
        raise UsageError("give --back-transform or --type link, not both")
    request = Request(interval, level, se, scale == "link", back_transform)
    models, own = prediction.models_for(session, data, formulas, request, is_copied=not new and not at)
    if new:
        table = prediction.new_rows(session, models, new, with_weights=interval == "prediction")
    elif at:
        table = prediction.grid_rows(session, models, at)
    elif own:
        table = own
    else:
        raise UsageError("a saved model has no rows of its own", "Give some with --new FILE or --at COL=VALUE.")
    if interval == "prediction" and models.spec.weights:
        if lacking := [name for name in models.weight_columns() if name not in table.readings]:
            session.notes.note(
                f"the prediction intervals are for rows of weight 1, since {listed(lacking)} is not given"
            )
        else:
            request = replace(request, weight=None)
    tally = NoteCounts()
    rows = prediction.predicted(session, models, table, request, tally)
    session.output.add_columns(rows, {name: name for name in request.columns})
    session.output.rows(rows, "predictions", lambda: tally.tell(session.notes))
