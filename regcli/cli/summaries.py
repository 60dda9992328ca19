"""The result of `fit`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from regcli.analysis import summary
from regcli.analysis.table import ResultTable
from regcli.cli.models import each_fit, load_one, load_saved
from regcli.cli.output import Result
from regcli.cli.session import Session
from regcli.engine.groups import Key, group_name
from regcli.errors import UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows, ResidualSummary
from regcli.model.spec import Spec
from regcli.notes import Notes
from regcli.render.text.summary import summary_text

if TYPE_CHECKING:
    from regcli.model.baseline import Baseline
    from regcli.model.model_set import Model


class Wishes(NamedTuple):
    exponentiate: bool
    in_words: bool

    def check(self, spec: Spec) -> None:
        if self.exponentiate:
            summary.check_exponentiable(spec)


def _result(
    fit: Fit, baseline: Baseline | None, residuals: Callable[[], ResidualSummary] | None, wishes: Wishes
) -> Result:
    reading = []
    tables: dict[str, Callable[[], ResultTable]] = {
        "coefficients": partial(summary.coefficients, fit, wishes.exponentiate),
        "model": partial(summary.model, fit),
    }
    if residuals:
        tables["residuals"] = lambda: summary.residual_table(residuals())
    tables["covariance"] = partial(summary.covariance, fit)
    if fit.tests:
        tables["instruments"] = partial(summary.instruments, fit)
    if fit.effects:
        tables["absorbed"] = partial(summary.absorbed, fit)
    if wishes.in_words and baseline:
        from regcli.analysis.explain import explain

        reading = explain(fit, baseline)
        tables["explanation"] = partial(ResultTable.of, {"sentence": reading})

    def text(digits: int | None) -> str:
        shown = summary.Summary(
            fit, tables["coefficients"](), wishes.exponentiate, residuals() if residuals else None, reading
        )
        return summary_text(shown, digits)

    return Result(tables, text)


def _result_of(model: Model, wishes: Wishes) -> Result:
    residuals = model.residuals
    return _result(model.fit, model.baseline, (lambda: residuals) if residuals else None, wishes)


def print_fit(session: Session, path: str, formula: str, wishes: Wishes) -> None:
    def analyse(fitted: FitWithRows, notes: Notes) -> Result:
        baseline = None
        if wishes.in_words:
            from regcli.model.baseline import readable_baseline

            baseline = readable_baseline(fitted)
        residuals = partial(summary.residual_summary, fitted) if fitted.fit.has(Ability.ADDITIVE_ERRORS) else None
        return _result(fitted.fit, baseline, residuals, wishes)

    spec, table = load_one(session, path, formula)
    wishes.check(spec)
    session.output.results(session.by, each_fit(session, spec, table, analyse))


def fit_and_save(session: Session, path: str, formula: str, target: str, wishes: Wishes) -> None:
    from regcli.cli.saving import Saver

    saver = Saver(session, path, formula)
    wishes.check(saver.spec)

    def results() -> Iterator[tuple[Key, Result]]:
        for key, model in each_fit(session, saver.spec, saver.table, saver.model):
            if model.fit.converged:
                saver.models.groups[key] = model
            yield key, _result_of(model, wishes)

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
    session.output.results(models.by, ((key, _result_of(model, wishes)) for key, model in models.groups.items()))
