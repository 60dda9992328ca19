"""The result of `fit`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from regcli.analysis import summary
from regcli.analysis.table import ResultTable
from regcli.cli.models import each_fit, load_one, load_saved
from regcli.cli.output import Result
from regcli.cli.session import Session
from regcli.engine.groups import Key, group_name
from regcli.engine.load import Table
from regcli.errors import UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows, ResidualSummary
from regcli.model.fitting import fit_model
from regcli.model.spec import Spec
from regcli.notes import Notes
from regcli.numeric.arrays import Integers
from regcli.render.text.summary import summary_text

if TYPE_CHECKING:
    from regcli.model.model_set import Model


class Wishes(NamedTuple):
    exponentiate: bool
    in_words: bool
    level: float | None
    """That of the intervals, if they are wanted."""
    method: str | None

    def check(self, spec: Spec) -> None:
        if self.exponentiate:
            summary.check_exponentiable(spec)


def _coefficients(fit: Fit, fitted: FitWithRows | None, wishes: Wishes, notes: Notes) -> Callable[[], ResultTable]:
    plain = partial(summary.coefficients, fit, wishes.exponentiate)
    if wishes.level is None:
        return plain
    from regcli.analysis import confint

    bounds = confint.bounds(fit, fitted, wishes.method, wishes.level, notes)
    return lambda: plain().beside(confint.intervals(fit, bounds, wishes.exponentiate).only("conf_low", "conf_high"))


def _reading(fit: Fit, source: FitWithRows | Model, fitted: FitWithRows | None) -> list[str]:
    from regcli.analysis.explain import explain
    from regcli.model.baseline import readable_baseline

    return explain(fit, readable_baseline(source) if isinstance(source, FitWithRows) else source.baseline, fitted)


def _result(source: FitWithRows | Model, fitted: FitWithRows | None, wishes: Wishes, notes: Notes) -> Result:
    """A model that is saved, or about to be, has part of the work done. One that was read has no rows."""
    fit = source.fit
    residuals: Callable[[], ResidualSummary] | None = None
    if isinstance(source, FitWithRows):
        residuals = partial(summary.residual_summary, source) if fit.has(Ability.ADDITIVE_ERRORS) else None
    elif known := source.residuals:
        residuals = partial(replace, known)
    reading = _reading(fit, source, fitted) if wishes.in_words else []
    tables: dict[str, Callable[[], ResultTable]] = {
        "coefficients": _coefficients(fit, fitted, wishes, notes),
        "model": partial(summary.model, fit),
    }
    if residuals:
        tables["residuals"] = lambda: summary.residual_table(residuals())
    tables["covariance"] = partial(summary.covariance, fit)
    if fit.tests:
        tables["instruments"] = partial(summary.instruments, fit)
    if fit.effects:
        tables["absorbed"] = partial(summary.absorbed, fit)
    if wishes.in_words:
        tables["explanation"] = partial(ResultTable.of, {"sentence": reading})

    def text(digits: int | None) -> str:
        coefficients, quartiles = tables["coefficients"](), residuals() if residuals else None
        return summary_text(
            summary.Summary(fit, coefficients, wishes.exponentiate, quartiles, reading, wishes.level), digits
        )

    return Result(tables, text)


def print_fit(session: Session, path: str, formula: str, wishes: Wishes) -> None:
    spec, table = load_one(session, path, formula)
    wishes.check(spec)

    def one(rows: Table, notes: Notes) -> Result:
        fitted = fit_model(spec, rows, notes)
        return _result(fitted, fitted, wishes, notes)

    def many(rows: Table, starts: Integers) -> dict[int, tuple[Result, Notes]]:
        from regcli.model.stacks import fit_as_stack

        if (found := fit_as_stack(spec, rows, starts)) is None:
            return {}
        tables = summary.stacked_coefficients(found.names, found.stack, wishes.exponentiate)
        answers = zip(found.places, tables, found.notes, strict=True)
        return {place: (Result({"coefficients": table}), notes) for place, table, notes in answers}

    output = session.output
    wants_coefficients = output.table == "coefficients" if output.table else output.form() not in ("text", "json")
    wants_no_more = wants_coefficients and not wishes.in_words and wishes.level is None
    output.results(session.by, session.each(table, one, many if wants_no_more else None))


def fit_and_save(session: Session, path: str, formula: str, target: str, wishes: Wishes) -> None:
    from regcli.cli.saving import Saver

    saver = Saver(session, path, formula)
    wishes.check(saver.spec)

    def analyse(fitted: FitWithRows, notes: Notes) -> tuple[Model, Result]:
        model = saver.model(fitted, notes)
        return model, _result(model, fitted, wishes, notes)

    def results() -> Iterator[tuple[Key, Result]]:
        for key, (model, result) in each_fit(session, saver.spec, saver.table, analyse):
            if model.fit.converged:
                saver.models.groups[key] = model
            yield key, result

    show = session.output.prepare(session.by, results())
    saver.write(target)
    if target != "-":
        show()


def print_saved(session: Session, path: str, wishes: Wishes) -> None:
    models = load_saved(session, path)
    if session.settings.output.save:
        raise UsageError(f"{path} is saved already", "To fit it anew, give DATA and FORMULA.")
    wishes.check(models.spec)
    if models.fitted_at:
        session.notes.note(f"fitted at {models.fitted_at}")
    for warning in models.warnings:
        session.notes.warn(warning)
    for key, model in models.groups.items():
        for warning in model.warnings:
            session.notes.warn(f"{group_name(models.by, key)}: {warning}" if key else warning)
    results = ((key, _result(model, None, wishes, session.notes)) for key, model in models.groups.items())
    session.output.results(models.by, results)
