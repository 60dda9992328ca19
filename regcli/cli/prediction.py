"""The models and the rows that `predict` brings together."""

import csv
import math
from collections.abc import Sequence
from functools import partial
from itertools import product

from regcli import limits
from regcli.analysis.predict import MISSING, NO_MODEL, NoteCounts, Predictor, Request, tell_of_smearing, unpredicted
from regcli.cli.models import each_fit, load_one, load_saved
from regcli.cli.session import Session
from regcli.data.names import Names
from regcli.data.source import Source
from regcli.engine.groups import Key, group_name
from regcli.engine.load import Table
from regcli.engine.rows import Annotate, RowOutput, annotate, annotate_groups, on_this_machine
from regcli.errors import DataError, UsageError
from regcli.model.baseline import describe_inputs
from regcli.model.fit import FitWithRows
from regcli.model.model_set import Model, ModelSet, require_inputs
from regcli.model.smearing import smearing
from regcli.notes import Notes, listed


def models_for(
    session: Session, data: str, formulas: Sequence[str], request: Request, is_copied: bool
) -> tuple[ModelSet, Table | None]:
    """With the rows that they were fitted on, unless they were saved."""
    table = None

    def model(fitted: FitWithRows, notes: Notes) -> Model:
        baseline = describe_inputs(fitted.frame)
        baseline.smearing = smearing(fitted) if request.back_transform else None
        return Model(fitted.fit, baseline)

    if formulas:
        spec, table = load_one(session, data, formulas[0], is_copied)
        request.check(spec)
        models = ModelSet(spec, table.readings, session.by, dict(each_fit(session, spec, table, model)))
    else:
        models = load_saved(session, data)
        request.check(models.spec)
    if request.back_transform:
        for key, each in models.groups.items():
            tell_of_smearing(each, f"{group_name(models.by, key)}: " if key else "", session.notes)
    if not all(model.fit.is_estimated.all() for model in models.groups.values()) and not is_copied:
        session.notes.warn(
            "the model has aliased terms, so predictions hold only for rows that keep the same ties among them"
        )
    return models, table


def new_rows(session: Session, models: ModelSet, path: str, with_weights: bool) -> Table:
    needed = models.inputs()
    source = session.open(path, list(needed), is_copied=True)
    require_inputs(needed, source)
    if with_weights and all(map(source.has, models.weight_columns())):
        needed |= models.weight_columns()
    return session.load(source, needed, locally=True, may_be_empty=True)


def grid_rows(session: Session, models: ModelSet, at: Sequence[tuple[str, str]]) -> Table:
    """Every combination of the values, the first varying fastest, and in each group unless one is named."""
    needed = models.inputs()
    known = needed | models.weight_columns()
    names = Names(list(known), "the model")
    values: dict[str, list[str]] = {}
    for name, text in at:
        values.setdefault(names.names[names.index(name)], []).extend(
            next(csv.reader([" ".join(text.splitlines())])) or [""]
        )
    if lacking := [name for name in needed if name not in values and name not in models.by]:
        raise UsageError(f"the model also needs {listed(lacking)}", f"Add --at {lacking[0]}=VALUE.")
    free = [name for name in models.by if name not in values]
    keys = list(dict.fromkeys(tuple(key[models.by.index(name)] for name in free) for key in models.groups))
    if (count := len(keys) * math.prod(map(len, values.values()))) > limits.GRID_ROWS:
        raise UsageError(f"--at makes {count:,} rows; the limit is {limits.GRID_ROWS:,}", "Give the rows with --new.")
    rows = ((*key, *row[::-1]) for key in keys for row in product(*reversed(values.values())))
    source = Source.of_rows("--at", [[*free, *values], *rows], session.input_options, session.notes)
    try:
        return session.load(source, needed | {name: known[name] for name in values}, locally=True)
    except DataError as error:
        raise UsageError(f"--at: {error.message.partition(': ')[2] or error.message}") from None


def predicted(session: Session, models: ModelSet, table: Table, request: Request, tally: NoteCounts) -> RowOutput:
    def for_group(key: Key | None, rows: Table) -> Annotate:
        if key is None:
            return partial(unpredicted, request, tally, MISSING, f"missing {listed(models.by, joiner='or')}")
        if key not in models.groups:
            return partial(unpredicted, request, tally, NO_MODEL, f"no model for {group_name(models.by, key)}")
        return Predictor(models.groups[key], request, tally)

    table = on_this_machine(table, session.workers)
    if models.by:
        return annotate_groups(session.groups(table), session.workers, for_group)
    return annotate(table, session.workers, for_group((), table))
