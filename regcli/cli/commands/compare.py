from __future__ import annotations

from typing import TYPE_CHECKING

from regcli.cli import options
from regcli.cli.command import DATA, define, formulas

if TYPE_CHECKING:
    from collections.abc import Sequence

    from regcli.cli.session import Session
    from regcli.engine.load import Table
    from regcli.notes import Notes


@define(
    "Set models side by side, as in a paper",
    ['regcli compare sample_data/Utilities.csv "ccf ~ temp" "ccf ~ temp + kwh"'],
    DATA,
    formulas("FORMULA FORMULA..."),
    *options.MODEL,
    *options.USUAL,
)
def command(session: Session, data: str, formulas: Sequence[str]) -> None:
    """Fit the models on the same rows, and print their estimates, standard errors and measures of fit in one table.

    -f md, latex and html give that table for a paper. The other formats have the tables coefficients and model.
    """
    from dataclasses import replace
    from functools import partial

    from regcli.analysis import summary
    from regcli.analysis.table import stacked
    from regcli.cli.models import load_for, specify
    from regcli.cli.output import Result
    from regcli.model.fitting import fit_on_same_rows
    from regcli.render.comparison import comparison

    specs, table = load_for(session, data, [specify(session, formula) for formula in formulas])
    if len({spec.formula.response.text for spec in specs}) > 1:
        session.notes.warn("the models have different responses, so their R-squared, AIC and BIC cannot be compared")

    def analyse(rows: Table, notes: Notes) -> Result:
        fits = [fitted.fit for fitted in fit_on_same_rows(specs, rows, notes)]
        tables = {
            name: stacked(["model"], (([fit.formula.text], part(fit)) for fit in fits))
            for name, part in (("coefficients", summary.coefficients), ("model", summary.model))
        }
        return replace(Result.of(tables), markup=partial(comparison, fits))

    session.output.results(session.by, session.each(table, analyse))
