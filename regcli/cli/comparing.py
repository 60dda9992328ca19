"""The results of `compare`."""

from collections.abc import Sequence
from functools import partial

from regcli.analysis.changes import changes, differences_in_meaning
from regcli.analysis.comparison import Choices, Comparison, Entry
from regcli.analysis.summary import check_exponentiable
from regcli.cli.models import load_for, load_saved, specify
from regcli.cli.output import Result
from regcli.cli.session import Session
from regcli.engine.groups import Key, group_name
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.model.fitting import fit_on_own_rows, fit_on_same_rows
from regcli.model.spec import Spec
from regcli.notes import Notes, listed
from regcli.render.comparison import movement, paper_table


def _print(session: Session, groups: dict[Key, list[Entry]], choices: Choices, with_changes: bool = False) -> None:
    def result(comparison: Comparison) -> Result:
        tables = {"coefficients": comparison.coefficients, "model": comparison.models}
        if with_changes:
            tables["changes"] = partial(changes, comparison)
        return Result(tables, markup=partial(movement if with_changes else paper_table, comparison))

    comparisons = Comparison.for_each(list(groups.values()), choices)
    session.output.results(session.by, zip(groups, map(result, comparisons), strict=True))


def _check(specs: Sequence[Spec], choices: Choices) -> None:
    if choices.exponentiate:
        for spec in specs:
            check_exponentiable(spec)


def compare_formulas(session: Session, path: str, formulas: Sequence[str], choices: Choices, own_rows: bool) -> None:
    specs = [specify(session, formula) for formula in formulas]
    _check(specs, choices)
    specs, table = load_for(session, path, specs)
    if len({spec.formula.response.text for spec in specs}) > 1:
        session.notes.warn("the models have different responses, so their R-squared, AIC and BIC cannot be compared")

    def entries(rows: Table, notes: Notes) -> list[Entry]:
        models = (fit_on_own_rows if own_rows else fit_on_same_rows)(specs, rows, notes)
        return [choices.entry(fitted.fit.formula.text, fitted.fit, fitted, notes) for fitted in models]

    _print(session, dict(session.each(table, entries)), choices)


def compare_saved(session: Session, paths: Sequence[str], choices: Choices) -> None:
    saved, notes = [load_saved(session, path) for path in paths], session.notes
    if len({models.by for models in saved}) > 1:
        raise DataError(f"{listed(paths)} are not fitted by the same groups")
    _check([models.spec for models in saved], choices)
    groups: dict[Key, list[Entry]] = {key: [] for key in saved[0].groups if all(key in each.groups for each in saved)}
    if not groups:
        raise DataError(f"{listed(paths)} have no group in common")
    for path, models in zip(paths, saved, strict=True):
        if models.fitted_at:
            notes.note(f"{path} was fitted at {models.fitted_at}")
        if lone := [group_name(models.by, key) for key in models.groups if key not in groups]:
            notes.warn(f"only {path} has {listed(lone)}" if len(paths) == 2 else f"not every model has {listed(lone)}")
        for key, entries in groups.items():
            entries.append(choices.entry(path, models.groups[key].fit, None, notes))
    for first, *others in groups.values():
        for other in others:
            for difference in differences_in_meaning(first.fit, other.fit):
                notes.warn(f"{difference}, so coefficients of the same name may not be comparable")
    _print(session, groups, choices, with_changes=len(paths) == 2)
