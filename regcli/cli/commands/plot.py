from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, OPTIONAL_FORMULA, define
from regcli.cli.plot_options import APPEARANCE, BANDS
from regcli.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.model.spec import Spec


def _intervals(spec: Spec, bands: str | None) -> list[str] | None:
    """Those that --bands names, which the model must have."""
    from regcli.model.estimators.estimator import Ability

    if bands is None:
        return None
    intervals = {"both": ["prediction", "confidence"], "none": []}.get(bands, [bands])
    if "prediction" in intervals:
        spec.estimator.require(Ability.PREDICTION_INTERVAL, "Without --bands the plot has those that the model has.")
    if "confidence" in intervals and spec.time:
        spec.estimator.require(Ability.FITTED_ERRORS, "Leave out --bands.")
    return intervals


@define(
    "Draw the data, with a model if one is given",
    [
        'regcli plot sample_data/faithful.csv "waiting ~ eruptions" -o faithful.png',
        "regcli plot sample_data/faithful.csv",
    ],
    DATA,
    OPTIONAL_FORMULA,
    options.COLUMNS,
    options.AHEAD,
    options.AT,
    options.NEW,
    *options.MODEL,
    *APPEARANCE,
    BANDS,
    *options.INPUT,
    options.OUTPUT_FILE,
    options.QUIET,
    *options.RUNNING,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    columns: Sequence[str],
    ahead: int | None,
    at: Sequence[tuple[str, str]],
    new: str | None,
    bands: str | None,
    log: str | None,
) -> None:
    """Draw the data with the fitted curve and its bands, or without a formula a scatterplot matrix.

    There is a panel for each predictor and a line for each level of a factor. With --time the plot is of the series,
    and --ahead adds its forecast. -o takes a .png, .svg or .pdf file; without it the plot is drawn in the terminal.
    """
    from regcli.cli.output import gathered_pictures

    if formulas:
        from regcli.analysis.pictures.fitted import fitted_picture
        from regcli.cli.models import each_fit, load_one

        if columns:
            raise UsageError("-c is for the scatterplot matrix, which is drawn without a formula")
        spec, table = load_one(session, data, formulas[0])
        intervals = _intervals(spec, bands)
        if spec.time or ahead or at or new:
            from regcli.analysis.pictures.series import series_picture
            from regcli.cli.forecasting import forecaster_to_draw

            forecast = forecaster_to_draw(session, spec, table, ahead, at, new, intervals)
            pictures = each_fit(
                session, spec, table, lambda fitted, notes: series_picture(fitted, forecast(fitted, notes), intervals)
            )
        else:
            has_log_x = log in ("x", "xy")
            pictures = each_fit(session, spec, table, lambda fitted, _: fitted_picture(fitted, intervals, has_log_x))
    else:
        from regcli.analysis.pictures.pairs import pairs_picture
        from regcli.data.cells.reading import NUMERIC_KINDS

        if given := [option for option in session.settings.model.given() if option != "--by"]:
            raise UsageError(f"{given[0]} needs a formula")
        if bands:
            raise UsageError("--bands needs a formula")
        if ahead or at or new:
            raise UsageError("a forecast needs a formula")
        table, names = session.load_columns(session.open(data, columns), columns)
        numeric = table.of_kind(names, NUMERIC_KINDS, are_required=bool(columns))
        pictures = session.each(table, lambda rows, notes: pairs_picture(rows, numeric))
    session.output.draw(session.output.path, session.by, gathered_pictures(pictures))
