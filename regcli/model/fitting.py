"""From a specification and a table to a fitted model."""

from collections.abc import Sequence
from dataclasses import replace

from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.model.covariances.vcov import Scores
from regcli.model.evaluator import learn_evaluator
from regcli.model.fit import Fit, FitWithRows
from regcli.model.frame import build_frame
from regcli.model.spec import Spec
from regcli.model.time.table import with_lags
from regcli.notes import Notes, listed


def _with_chosen_covariance(fitted: FitWithRows) -> Fit:
    fit = fitted.fit
    if not fit.statistics.df_residual:
        raise DataError("robust standard errors need more rows than coefficients")
    covariance, df_test, label = fit.spec.vcov.sandwich(Scores.of(fitted))
    fit = replace(fit, covariance=covariance, df_test=df_test, vcov_label=label)
    return replace(fit, statistics=fit.estimator.restated(fit))


def fit_model(spec: Spec, table: Table, notes: Notes) -> FitWithRows:
    table = with_lags(spec, table, notes)
    frame = build_frame(learn_evaluator(spec, table, notes), table, notes)
    fitted = spec.estimator.fit(frame, notes)
    if fitted.solution.rank < frame.design.width:
        aliased = [name for name, known in zip(frame.design.names, fitted.fit.is_estimated, strict=True) if not known]
        notes.note(f"no estimate for {listed(aliased)}: the terms before leave nothing to estimate it from (aliased)")
    return replace(fitted, fit=_with_chosen_covariance(fitted)) if spec.vcov.is_robust else fitted


def fit_on_same_rows(specs: Sequence[Spec], table: Table, notes: Notes) -> list[FitWithRows]:
    """Each model on the rows that all of them can use."""
    models = []
    for spec in specs:
        companions = tuple(other.formula for other in specs if other is not spec)
        models.append(fit_model(replace(spec, companions=companions), table, notes))
        table = models[0].frame.table
    if len(specs) > 1 and models[0].frame.account.missing:
        notes.note("all models are fitted on the same rows: those that every one of them can use")
    return models
