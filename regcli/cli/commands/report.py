from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.model.fit import FitWithRows
    from regcli.notes import Notes


@define(
    "Write one page with findings, tables, checks and plots",
    ['regcli report sample_data/Utilities.csv "ccf ~ temp + kwh" -o report.html'],
    DATA,
    FORMULA,
    options.AHEAD,
    options.AT,
    options.NEW,
    *options.MODEL,
    *options.INPUT,
    *options.output((*options.FORMATS, "eml")),
    *options.MAIL,
    *options.RUNNING,
)
def command(
    session: Session,
    data: str,
    formulas: Sequence[str],
    ahead: int | None,
    at: Sequence[tuple[str, str]],
    new: str | None,
) -> None:
    """Write a self-contained page: the findings in plain words, the coefficients, the plots and the checks.

    It is HTML, Markdown or a mail (eml) to hand to sendmail, and plain text on a terminal. The other formats have
    the tables coefficients, model and checks, with instruments their tests as instruments, and with --ahead
    predictions.
    """
    from itertools import count

    from regcli.analysis.report import ModelReport, model_report
    from regcli.cli.forecasting import forecaster_to_draw
    from regcli.cli.models import each_fit, load_one
    from regcli.cli.output import Result
    from regcli.cli.pages import PageWriter
    from regcli.render.destination import is_terminal
    from regcli.render.report_page import GROUPS_WITH_PICTURES, report_page

    output = session.output
    writer = PageWriter(session, "text" if is_terminal(output.path) else "html")
    with_images, started = writer.has_images, count()
    spec, table = load_one(session, data, formulas[0])
    forecast = forecaster_to_draw(session, spec, table, ahead, at, new)

    def analyse(fitted: FitWithRows, notes: Notes) -> ModelReport:
        with_pictures = with_images and next(started) < GROUPS_WITH_PICTURES
        return model_report(fitted, forecast(fitted, notes), session.by, with_pictures, notes)

    reports = dict(each_fit(session, spec, table, analyse))
    if writer.is_wanted:
        page = report_page(session.by, reports, table.source.label, session.notes, with_images, output.digits)
        writer.write(page, table.source)
    else:
        output.results(session.by, ((key, Result.of(report.tables())) for key, report in reports.items()))
