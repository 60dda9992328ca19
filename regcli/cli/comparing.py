"""The results of `compare`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from regcli.analysis import summary
from regcli.analysis.changes import changes, differences_in_meaning
from regcli.analysis.table import ResultTable, stacked
from regcli.cli.models import load_for, load_saved, specify
from regcli.cli.output import Result
from regcli.cli.session import Session
from regcli.engine.groups import Key, group_name
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.model.fit import Fit
from regcli.model.fitting import fit_on_same_rows
from regcli.notes import Notes, listed
from regcli.render.comparison import comparison, movement


def _tables(names: Sequence[str], fits: Sequence[Fit]) -> dict[str, ResultTable]:
    return {
        table: stacked(["model"], (([name], part(fit)) for name, fit in zip(names, fits, strict=True)))
        for table, part in (("coefficients", summary.coefficients), ("model", summary.model))
    }


def compare_formulas(session: Session, path: str, formulas: Sequence[str]) -> None:
    specs, table = load_for(session, path, [specify(session, formula) for formula in formulas])
    if len({spec.formula.response.text for spec in specs}) > 1:
        session.notes.warn("the models have different responses, so their R-squared, AIC and BIC cannot be compared")

    def analyse(rows: Table, notes: Notes) -> Result:
        fits = [fitted.fit for fitted in fit_on_same_rows(specs, rows, notes)]
        return replace(Result.of(_tables([fit.formula.text for fit in fits], fits)), markup=partial(comparison, fits))

    session.output.results(session.by, session.each(table, analyse))


def compare_saved(session: Session, paths: Sequence[str]) -> None:
    old, new = both = [load_saved(session, path) for path in paths]
    if old.by != new.by:
        raise DataError(f"{paths[0]} and {paths[1]} are not fitted by the same groups")
    shared, notes = [key for key in old.groups if key in new.groups], session.notes
    if not shared:
        raise DataError(f"{paths[0]} and {paths[1]} have no group in common")
    for path, models in zip(paths, both, strict=True):
        if models.fitted_at:
            notes.note(f"{path} was fitted at {models.fitted_at}")
        if lone := [key for key in models.groups if key not in old.groups or key not in new.groups]:
            notes.warn(f"only {path} has {listed(group_name(old.by, key) for key in lone)}")

    def results() -> Iterator[tuple[Key, Result]]:
        for key in shared:
            fits = [old.groups[key].fit, new.groups[key].fit]
            for difference in differences_in_meaning(*fits):
                notes.warn(f"{difference}, so coefficients of the same name may not be comparable")
            tables = _tables(paths, fits) | {"changes": changes(*fits)}
            yield key, replace(Result.of(tables), markup=partial(movement, fits, tables["changes"]))

    session.output.results(old.by, results())
