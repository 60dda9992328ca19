from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session


@define(
    "Write one page with findings, tables, checks and plots",
    ['regcli report sample_data/Utilities.csv "ccf ~ temp + kwh" -o report.html'],
    DATA,
    FORMULA,
    *options.MODEL,
    *options.INPUT,
    *options.output((*options.FORMATS, "eml")),
    *options.MAIL,
    *options.RUNNING,
)
def command(session: Session, data: str, formulas: Sequence[str]) -> None:
    """Write a self-contained page: the findings in plain words, the coefficients, the plots and the checks.

    It is HTML, Markdown or a mail (eml) to hand to sendmail, and plain text on a terminal. The other formats have
    the tables coefficients, model and checks.
    """
    from itertools import count

    from regcli.analysis import summary
    from regcli.analysis.report import model_report
    from regcli.cli.models import each_fit, load_one
    from regcli.cli.output import Result
    from regcli.cli.pages import write_page
    from regcli.render.destination import is_terminal
    from regcli.render.pages import GROUPS_WITH_PICTURES, report_page

    output = session.output
    default = "text" if is_terminal(output.path) else "html"
    with_images, started = output.form(default) in ("html", "md", "eml") and not output.table, count()
    spec, table = load_one(session, data, formulas[0])
    reports = dict(
        each_fit(
            session,
            spec,
            table,
            lambda fitted, notes: model_report(
                fitted, session.by, with_images and next(started) < GROUPS_WITH_PICTURES, notes
            ),
        )
    )
    page = report_page(session.by, reports, table.source.label, session.notes, with_images, output.digits)
    if not write_page(session, page, table.source, default):
        tables = {
            key: {"coefficients": r.coefficients, "model": summary.model(r.fit), "checks": r.checks}
            for key, r in reports.items()
        }
        output.results(session.by, ((key, Result.of(each)) for key, each in tables.items()))
