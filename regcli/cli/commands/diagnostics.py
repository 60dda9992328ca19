from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, FORMULA, define
from regcli.cli.options import Option
from regcli.cli.plot_options import APPEARANCE

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from regcli.analysis.pictures.picture import Picture
    from regcli.analysis.table import ResultTable
    from regcli.cli.session import Session
    from regcli.engine.load import Table
    from regcli.model.fit import FitWithRows
    from regcli.notes import Notes


@define(
    "Check a model's assumptions",
    ['regcli diagnostics sample_data/Utilities.csv "ccf ~ temp" --plot checks.png'],
    DATA,
    FORMULA,
    Option("--rows", "per_row", is_flag=True, help="Write the input with each row's residuals and influence."),
    options.PLOT,
    *options.MODEL,
    *APPEARANCE,
    *options.USUAL,
)
def command(session: Session, data: str, formulas: Sequence[str], per_row: bool, plot: str | None) -> None:
    """Test linearity, constant variance, independence, normality, outliers, influence and collinearity.

    Each check has a verdict and, if there is a problem, a remedy. --plot draws R's four panels. The tables are
    checks, vif and influential.
    """
    from functools import partial

    from regcli.analysis.diagnostics.checks import check_table
    from regcli.analysis.diagnostics.diagnosis import Diagnosis
    from regcli.analysis.diagnostics.influence import MEASURES, Influence, measures_of_input
    from regcli.analysis.pictures.residuals import residual_picture
    from regcli.cli.models import each_fit, load_one
    from regcli.cli.output import Result, gathered_pictures
    from regcli.cli.rows import annotated
    from regcli.engine.rows import Annotate, Annotation, Gathering, in_file_order
    from regcli.model.fitting import fit_model
    from regcli.render.text.findings import diagnostics_text

    spec, table = load_one(session, data, formulas[0], is_copied=per_row)

    def measures(fitted: FitWithRows) -> Annotate:
        return partial(measures_of_input, fitted.fit, Influence.of(fitted))

    def annotation(rows: Table, notes: Notes) -> Annotation:
        fitted = fit_model(spec, rows, notes)
        return Annotation(measures(fitted), fitted.frame.table.data)

    def analyse(fitted: FitWithRows, notes: Notes) -> tuple[Result, Picture | None]:
        diagnosis = Diagnosis(fitted, for_plots=bool(plot))
        tables: dict[str, Callable[[], ResultTable]] = {
            "checks": partial(check_table, diagnosis, session.by),
            "vif": lambda: diagnosis.vif,
            "influential": diagnosis.influential,
        }

        def text(digits: int | None) -> str:
            finished = {name: table() for name, table in tables.items()}
            return diagnostics_text(fitted.fit, finished, diagnosis.has_several_files, digits)

        return Result(tables, text), residual_picture(diagnosis) if plot else None

    if not per_row:
        session.output.results_and_pictures(session.by, each_fit(session, spec, table, analyse))
        return
    if plot:
        gathering = Gathering(table.data.origin, session.workers)

        def measure_and_draw(fitted: FitWithRows, notes: Notes) -> Picture:
            gathering.add(fitted.frame.table.data, measures(fitted))
            return residual_picture(Diagnosis(fitted, for_plots=True))

        session.output.draw(plot, session.by, gathered_pictures(each_fit(session, spec, table, measure_and_draw)))
        rows = in_file_order(table, session.workers, gathering.all())
    else:
        rows = annotated(session, table, MEASURES, annotation)
    session.output.add_columns(rows, {name: name for name in MEASURES})
    session.output.rows(rows, "rows")
