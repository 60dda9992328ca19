"""The models and rows that `validate` brings together, and its results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from regcli.analysis.pictures.picture import Picture
from regcli.analysis.pictures.validation import validation_picture
from regcli.analysis.validation.folds import FOLD, Splitting
from regcli.analysis.validation.held_out import HeldOut, common_frames, fitted_candidates, held_out_in_folds
from regcli.analysis.validation.other_rows import held_out_in_table
from regcli.analysis.validation.predictions import FIT, column_name
from regcli.analysis.validation.responses import logs_to_undo
from regcli.analysis.validation.scores import validate
from regcli.cli.models import applicable_conditions, load_for, specify
from regcli.cli.output import Result, gathered_pictures
from regcli.cli.session import GroupLog, Session
from regcli.data.chunk import Column
from regcli.data.factors import as_factor
from regcli.engine.groups import Key
from regcli.engine.load import Table
from regcli.engine.rows import Gathering, in_file_order
from regcli.errors import DataError
from regcli.formula.syntax import Node
from regcli.model.model_set import require_inputs
from regcli.model.rows import ModelRows
from regcli.model.spec import Spec
from regcli.notes import Notes
from regcli.render.text.validation import validation_text

T = TypeVar("T")


def _specs(session: Session, formulas: Sequence[str], group: str | None) -> list[Spec]:
    # Here --vcov shapes the folds, and asks no estimator for a covariance.
    specs = [
        replace(specify(session, formula, with_vcov=False), carried=() if group is None else (group,))
        for formula in formulas
    ]
    logs_to_undo(specs)
    return specs


def _test_rows(
    session: Session, specs: Sequence[Spec], table: Table, path: str, is_copied: bool
) -> tuple[Table, list[Node]]:
    """Read as the fitted rows were, with the conditions of --subset that can be applied to them."""
    names = list(session.by)
    for spec in specs:
        nodes = filter(None, [spec.formula.response, spec.weights, spec.time])
        names += [*spec.formula.predictor_columns, *spec.keys, *spec.carried]
        names += [name for node in nodes for name in node.names]
    needed = {name: table.readings[name] for name in names if name in table.readings}
    source = session.open(path, list(needed), is_copied)
    require_inputs(needed, source)
    conditions = list(applicable_conditions(specs[0], table.readings, source, session.notes))
    needed |= {name: table.readings[name] for node in conditions for name in node.names if name in table.readings}
    return session.load(source, needed), conditions


def _tested(
    specs: Sequence[Spec], conditions: Sequence[Node], training: Table | None, test: Table, notes: Notes
) -> HeldOut:
    if training is None:
        raise DataError(f"only {test.source.label} has rows of this group")
    candidates = fitted_candidates(common_frames(specs, training, notes), notes)
    evaluator = candidates[0].frame.evaluator
    if evaluator.step:
        from regcli.model.time.lagging import add_lags

        test = add_lags(evaluator.spec, test, evaluator.scopes.subset, evaluator.step)
    return held_out_in_table(candidates, test, conditions, notes)


def _each_pair(
    session: Session, training: Table, test: Table, work: Callable[[Table | None, Table, Notes], T]
) -> Iterator[tuple[Key, T]]:
    """As `Session.each` for the groups of `test`, each after the same group of `training` if that has it."""
    if not session.by:
        yield (), work(training, test, session.notes)
        return
    known, tested, log = session.groups(training), session.groups(test), GroupLog(session)
    keys, remaining = set(known.keys), iter(known)
    for key, rows in session.workers.tracked(tested, "Groups", len(tested.keys)):
        if key is not None:
            # Both have their groups in the order of the levels.
            own = next(table for other, table in remaining if other == key) if key in keys else None
            yield from ((key, result) for result in log.attempt(key, partial(work, own), rows))
    log.close()


def _new_columns(names: Sequence[str], rows: ModelRows) -> dict[str, Column]:
    columns: dict[str, Column] = {name: rows.derived(column_name(model, FIT)) for model, name in enumerate(names)}
    return {"fold": as_factor(rows.numbers(FOLD) + 1.0), **columns} if FOLD in rows.columns else columns


def write_validation(
    session: Session, path: str, formulas: Sequence[str], splitting: Splitting, test: str | None, per_row: bool
) -> None:
    specs, table = load_for(session, path, _specs(session, formulas, splitting.group), per_row and test is None)
    scored, conditions = (table, []) if test is None else _test_rows(session, specs, table, test, per_row)
    names = ["fit"] if len(specs) == 1 else [f"fit_{number}" for number in range(1, len(specs) + 1)]
    gathering, plot = Gathering(scored.data.origin, session.workers), session.settings.output.plot

    def analyse(held: HeldOut, notes: Notes) -> tuple[Result, Picture | None]:
        validation = validate(held, notes)
        if per_row:
            gathering.add(held.data, partial(_new_columns, names))  # type: ignore[arg-type]
        result = Result({"validation": validation.table}, partial(validation_text, validation))
        return result, validation_picture(validation) if plot else None

    def in_folds(rows: Table, notes: Notes) -> tuple[Result, Picture | None]:
        return analyse(held_out_in_folds(specs, rows, splitting, session.workers, notes), notes)

    def on_test(training: Table | None, rows: Table, notes: Notes) -> tuple[Result, Picture | None]:
        return analyse(_tested(specs, conditions, training, rows, notes), notes)

    answers = session.each(table, in_folds) if test is None else _each_pair(session, table, scored, on_test)
    if not per_row:
        session.output.results_and_pictures(session.by, answers)
        return
    if pictures := gathered_pictures((key, picture) for key, (_, picture) in answers if picture):
        session.output.draw(plot, session.by, pictures)
    rows = in_file_order(scored, session.workers, gathering.all())
    session.output.add_columns(rows, {name: name for name in (["fold", *names] if test is None else names)})
    session.output.rows(rows, "rows")
