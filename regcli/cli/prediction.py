"""The models and the rows that `predict` brings together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from regcli.analysis.predict import MISSING, NO_MODEL, NoteCounts, Predictor, Request, tell_of_smearing, unpredicted
from regcli.analysis.settings import MEDIAN, Setting, column_of, in_group
from regcli.cli.asked import asked_settings
from regcli.cli.models import each_fit, load_one, load_saved
from regcli.cli.session import Session
from regcli.data.chunk import Chunk, Column, Factor, picked, private_name
from regcli.engine.groups import Key, group_name
from regcli.engine.load import Table
from regcli.engine.rows import Annotate, Annotation, RowOutput, annotate, annotate_groups, on_this_machine
from regcli.errors import UsageError
from regcli.model.baseline import add_typical_values, describe_inputs
from regcli.model.fit import FitWithRows
from regcli.model.model_set import Model, ModelSet, require_inputs
from regcli.model.smearing import smearing
from regcli.notes import Notes, listed

_SHOWN = private_name("shown ")


def model_to_predict(fitted: FitWithRows, request: Request, at: Sequence[tuple[str, str]], may_hold: bool) -> Model:
    """With just the baseline that these predictions need."""
    baseline = describe_inputs(fitted.frame)
    baseline.smearing = smearing(fitted) if request.back_transform else None
    if may_hold:
        add_typical_values(baseline, fitted.frame, with_medians=any(MEDIAN in text for _, text in at))
    return Model(fitted.fit, baseline)


def tell_of_model(model: Model, group: str, request: Request, is_for_own_rows: bool, notes: Notes) -> None:
    if request.back_transform:
        tell_of_smearing(model, group, notes)
    if not model.fit.is_estimated.all() and not is_for_own_rows:
        notes.warn("the model has aliased terms, so predictions hold only for rows that keep the same ties among them")


def models_for(
    session: Session,
    data: str,
    formulas: Sequence[str],
    request: Request,
    at: Sequence[tuple[str, str]],
    is_copied: bool,
) -> tuple[ModelSet, Table | None]:
    """With the rows that they were fitted on, unless they were saved."""
    table = None
    if formulas:
        spec, table = load_one(session, data, formulas[0], is_copied)
        request.check(spec)
        fits = each_fit(session, spec, table, lambda fitted, _: model_to_predict(fitted, request, at, bool(at)))
        models = ModelSet(spec, table.readings, session.by, dict(fits))
    else:
        models = load_saved(session, data)
        request.check(models.spec)
    for key, model in models.groups.items():
        tell_of_model(model, f"{group_name(models.by, key)}: " if key else "", request, is_copied, session.notes)
    return models, table


@dataclass(frozen=True)
class RowsToPredict:
    """The rows to predict."""

    table: Table
    replaced: Mapping[str, Setting] = field(default_factory=dict)
    """What --at puts in place of some columns of --new."""
    has_lags: bool = False
    """Whether the lags are given as columns, and are not to be taken from the rows."""


def new_rows(
    session: Session, models: ModelSet, path: str, at: Sequence[tuple[str, str]], request: Request
) -> RowsToPredict:
    settable = models.columns(models.spec.formula.predictor_columns) | models.weight_columns()
    settings = asked_settings(session, at, settable)
    for name, values in settings.items():
        if len(values) > 1 or name in models.by:
            raise UsageError(f"with --new, --at {name} takes one value, and cannot be a column of --by")
    needed = {name: reading for name, reading in models.inputs().items() if name not in settings}
    source = session.open(path, list(needed), is_copied=True)
    require_inputs(needed, source)
    if request.interval == "prediction":
        needed |= {
            name: each for name, each in models.weight_columns().items() if source.has(name) and name not in settings
        }
    session.output.targets.refuse_to_lose(source, [f"the values of {name}" for name in settings if source.has(name)])
    table = session.load(source, needed, locally=True, may_be_empty=True)
    return RowsToPredict(table, {name: values[0] for name, values in settings.items()})


def _repeated(values: Mapping[str, Column], chunk: Chunk) -> dict[str, Column]:
    return {name: picked(column, np.zeros(len(chunk), np.intp)) for name, column in values.items()}


def predicted(
    session: Session, models: ModelSet, targets: RowsToPredict, request: Request, tally: NoteCounts
) -> RowOutput:
    readings = {name: models.readings[name] for name in targets.replaced}

    def for_group(key: Key | None, rows: Table) -> Annotation:
        model = None if key is None else models.groups.get(key)
        settings = {name: in_group(each, model, name, readings[name]) for name, each in targets.replaced.items()}
        values = {name: column_of([each], readings[name]) for name, each in settings.items()}
        shown = {
            _SHOWN + name: values[name]
            if readings[name].kind == "number"
            else Factor(np.zeros(1, np.int32), [each.text])
            for name, each in settings.items()
        }
        predict: Annotate
        if key is None:
            predict = partial(unpredicted, request, tally, MISSING, f"missing {listed(models.by, joiner='or')}")
        elif model is None:
            predict = partial(unpredicted, request, tally, NO_MODEL, f"no model for {group_name(models.by, key)}")
        else:
            predict = Predictor(model, request, tally)
            if values:
                rows = Table(
                    rows.data.derive(lambda chunk: chunk.adding(_repeated(values, chunk))),
                    {**rows.readings, **readings},
                )
            rows = rows if targets.has_lags else model.ready(rows)
        return Annotation(lambda chunk: predict(chunk) | _repeated(shown, chunk), rows.data)

    table = on_this_machine(targets.table, session.workers)
    if models.by:
        rows = annotate_groups(session.groups(table), session.workers, for_group)
    else:
        rows = annotate(table, session.workers, for_group((), table))
    source = table.source
    rows.replaced = {_SHOWN + name: source.first.names.index(name) for name in readings if source.has(name)}
    session.output.add_columns(rows, {_SHOWN + name: name for name in readings if not source.has(name)})
    session.output.add_columns(rows, {name: name for name in request.columns})
    return rows
