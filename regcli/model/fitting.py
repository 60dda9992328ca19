"""From a specification and a table to a fitted model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from regcli.design.design import rows_per_part
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.model.covariances.vcov import Scores
from regcli.model.evaluator import learn_evaluator
from regcli.model.fit import Fit, FitWithRows
from regcli.model.frame import Frame, build_frame
from regcli.model.spec import Spec
from regcli.model.time.table import with_lags
from regcli.notes import Notes, listed


def _with_chosen_covariance(fitted: FitWithRows, notes: Notes) -> Fit:
    fit = fitted.fit
    if not fit.statistics.df_residual:
        raise DataError("robust standard errors need more rows than coefficients")
    covariance, df_test, label, warnings = fit.spec.vcov.sandwich(Scores.of(fitted))
    for warning in warnings:
        notes.warn(warning)
    fit = replace(fit, covariance=covariance, df_test=df_test, vcov_label=label)
    return replace(fit, statistics=fit.estimator.restated(fit))


def frame_of(spec: Spec, table: Table, notes: Notes, prunes: bool = True) -> Frame:
    table = with_lags(spec, table, notes)
    return build_frame(learn_evaluator(spec, table, notes), table, notes, prunes)


def fit_model(spec: Spec, table: Table, notes: Notes) -> FitWithRows:
    return fit_frame(frame_of(spec, table, notes), notes)


def fit_summing_to_zero(spec: Spec, table: Table, notes: Notes) -> FitWithRows:
    """With the effects of each factor's levels summing to zero."""
    frame = frame_of(spec, table, notes)
    design = frame.design.summing_to_zero()
    data = frame.data.in_parts_of(rows_per_part(design.dense_width))
    return fit_frame(replace(frame, design=design, data=data), notes)


def fit_frame(frame: Frame, notes: Notes) -> FitWithRows:
    spec = frame.spec
    fitted = spec.estimator.fit(frame, notes)
    if fitted.solution.rank < frame.design.width:
        aliased = [name for name, known in zip(frame.design.names, fitted.fit.is_estimated, strict=True) if not known]
        others = "the absorbed effects and the terms before" if frame.absorbed else "the terms before"
        notes.note(f"no estimate for {listed(aliased)}: {others} leave nothing to estimate it from (aliased)")
    return replace(fitted, fit=_with_chosen_covariance(fitted, notes)) if spec.vcov.is_robust else fitted


def _rows_used(fitted: FitWithRows) -> int:
    """A checksum of their positions."""
    return fitted.frame.data.fold(lambda rows: sum((rows.with_weight().positions() + 1).tolist()))


def frames_on_same_rows(specs: Sequence[Spec], table: Table, notes: Notes, prunes: bool = True) -> Iterator[Frame]:
    """Each without the rows that any of the models lacks a value for."""
    for spec in specs:
        companions = tuple(other.formula for other in specs if other is not spec)
        frame = frame_of(replace(spec, companions=companions), table, notes, prunes)
        table = frame.table
        yield frame


def fit_on_same_rows(specs: Sequence[Spec], table: Table, notes: Notes) -> list[FitWithRows]:
    """Each model on the rows that all of them can use."""
    models = [fit_frame(frame, notes) for frame in frames_on_same_rows(specs, table, notes)]
    if any(model.frame.account.unhelpful for model in models) and len(set(map(_rows_used, models))) > 1:
        raise DataError(
            "the models would be fitted on different rows, since their absorbed effects leave out different ones",
            "Give them the same effects, or leave those rows out with --subset. regcli compare also has --own-rows.",
        )
    if len(specs) > 1 and models[0].frame.account.missing:
        notes.note("all models are fitted on the same rows: those that every one of them can use")
    return models


def _with_own_options(spec: Spec, specs: Sequence[Spec]) -> Spec:
    """Without what --center and --ref say of columns that only the other models have."""

    def columns(each: Spec) -> set[str]:
        formula = each.formula
        return {name for node in (formula.response, *formula.all_variables.values()) for name in node.names}

    foreign = set().union(*map(columns, specs)) - columns(spec)
    baselines = {name: level for name, level in spec.baselines.items() if name not in foreign}
    return replace(spec, center=tuple(name for name in spec.center if name not in foreign), baselines=baselines)


def fit_on_own_rows(specs: Sequence[Spec], table: Table, notes: Notes) -> list[FitWithRows]:
    """Each model on all the rows that it can use."""
    models = []
    for number, spec in enumerate(specs, 1):
        own = Notes()
        models.append(fit_model(_with_own_options(spec, specs), table, own))
        notes.items |= {note._replace(text=f"model {number}: {note.text}"): None for note in own.items}
    if len(set(map(_rows_used, models))) > 1:
        notes.warn("the models are fitted on different rows, so their R-squared, AIC and BIC cannot be compared")
    return models
