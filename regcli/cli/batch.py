"""Reading and scoring the rows that `check` is given."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from regcli.analysis.check import kept
from regcli.analysis.check.findings import FAIL, Finding
from regcli.analysis.check.sums import ErrorSums, Summariser, Timing
from regcli.analysis.check.units import own_column
from regcli.analysis.check.verdict import Batch, ScoredGroup
from regcli.cli.models import applicable_conditions
from regcli.cli.session import Session
from regcli.data.cells.column_type import Use
from regcli.data.cells.reading import Reading
from regcli.data.chunk import Chunk
from regcli.data.source import Source
from regcli.design.design import rows_per_part
from regcli.design.functions import traits
from regcli.design.scope import Scope
from regcli.design.uses import strictest, uses_in
from regcli.engine.dataset import Dataset
from regcli.engine.groups import Key
from regcli.engine.load import Table
from regcli.engine.rows import Gathering
from regcli.errors import EmptyError, FormulaError, TwinError
from regcli.formula.parser import parse
from regcli.formula.syntax import LINE, Name, Node, all_of
from regcli.model.estimators.estimator import Ability
from regcli.model.history.records import Clock
from regcli.model.history.scoring import Scorer, tilt, typical_predictor
from regcli.model.model_set import Model, ModelSet, made_up_rows, require_inputs
from regcli.model.spec import is_column, require_columns
from regcli.notes import Notes, listed


def _can_evaluate(node: Node, scope: Scope, columns: Mapping[str, Reading]) -> bool:
    try:
        scope.evaluate(node, made_up_rows(columns))
    except FormulaError:
        return False
    return True


def _saved_conditions(models: ModelSet, source: Source, notes: Notes) -> Iterator[Node]:
    """Those of the fit's subset that can be applied to these rows."""
    scope = next(iter(models.groups.values())).fit.evaluator.scopes.subset
    for node in applicable_conditions(models.spec, models.readings, source, notes):
        if not _can_evaluate(node, scope, models.with_lags()):
            notes.warn(f"the saved model lacks the constants of {node.text}, which is not applied; save it again")
        else:
            yield node


def _clock(models: ModelSet, source: Source, needs_age: bool, notes: Notes) -> tuple[Clock, Node] | None:
    assert models.history
    clock = models.history.clock
    if clock.time is None:
        dates = source.date_columns() if needs_age else []
        return (Clock(dates[0], is_date=True, is_natural=True), Name(dates[0])) if len(dates) == 1 else None
    time = parse(clock.time)
    if lacking := [name for name in models.columns(time.names) if not source.has(name)]:
        notes.note(f"{source.label} has no column {listed(lacking)}, so its rows are not counted by period")
        return None
    return clock, time


@dataclass
class BatchPlan:
    """What is read from the batch, and how it is scored."""

    models: ModelSet
    source: Source
    uses: dict[str, Use]
    conditions: Sequence[Node]
    is_own_subset: bool
    clock: tuple[Clock, Node] | None
    has_outcomes: bool
    faults: list[Finding]


def plan_batch(
    session: Session,
    models: ModelSet,
    path: str,
    subset: Sequence[Node],
    inputs_only: bool,
    needs_age: bool,
    has_rows: bool,
) -> BatchPlan:
    try:
        source = session.open(path, list(models.readings), is_copied=has_rows)
    except EmptyError:
        # What a failed export leaves behind is a file with no rows, like any other.
        header = list(dict.fromkeys([*models.readings, *session.by, *(name for node in subset for name in node.names)]))
        source = Source.of_rows(path, [header], session.input_options, session.notes)
    spec, notes, faults = models.spec, session.notes, []
    outcome, needed = models.columns(spec.formula.response.names), models.inputs()
    lacking = [name for name in outcome if not source.has(name)]
    if lacking and not inputs_only:
        detail = f"The file has no column {listed(lacking)}. To check just the inputs, add --inputs-only."
        faults.append(Finding("response", "feed", len(lacking), 0, FAIL, detail))
    has_outcomes = not lacking and not inputs_only
    if has_outcomes:
        needed |= outcome | models.weight_columns()
    require_inputs(needed, source)
    conditions = subset or list(_saved_conditions(models, source, notes))
    if not subset and (whole := all_of(conditions)):
        notes.note(f"as in the fit, only rows where {whole.text} are checked")
    clock = _clock(models, source, needs_age, notes)
    nodes = [*conditions, *(clock[1:] if clock else ())]
    uses = {
        name: use
        for name, use in strictest(p for node in nodes for p in uses_in(node)).items()
        if is_column(name, source)
    }
    require_columns(uses, source, subset)
    # All that the history had tells a repeated row from another.
    known = {name: reading for name, reading in models.readings.items() if name != LINE and source.has(name)}
    if not has_outcomes:
        known = {name: reading for name, reading in known.items() if name not in outcome or name in uses}
    return BatchPlan(models, source, {**uses, **known, **needed}, conditions, bool(subset), clock, has_outcomes, faults)


class BatchScorer:
    def __init__(self, session: Session, plan: BatchPlan, keeps_rows: bool) -> None:
        models = plan.models
        self._session, self._plan = session, plan
        self.table = session.load(plan.source, plan.uses, may_be_empty=True)
        self._own_scope = Scope(self.table.dates)
        self._own_scope.learn(plan.conditions if plan.is_own_subset else (), self.table.data)
        self._own_column = own_column(models) if plan.has_outcomes or not models.spec.lagged_inputs else None
        left_out = {LINE, *session.by, *(() if plan.has_outcomes else models.spec.formula.response.names)}
        self._columns = [name for name in models.readings if name not in left_out]
        # Without all the history's columns, rows that differ would pass for repeats.
        self._can_find_repeats = all(name in self.table.readings for name in self._columns)
        # The slope of a linear model follows from the sums.
        self._iterates = plan.has_outcomes and Ability.ADDITIVE_ERRORS not in models.spec.estimator.abilities
        origin = self.table.data.origin
        self.rows = Gathering(origin, session.workers) if keeps_rows or self._iterates else None

    def _timing(self, model: Model) -> Timing | None:
        return Timing(*self._plan.clock, model.fit.evaluator.scopes.subset) if self._plan.clock else None

    def _summariser(self, model: Model) -> Summariser:
        plan, history = self._plan, model.history
        assert history
        scope = self._own_scope if plan.is_own_subset else model.fit.evaluator.scopes.subset
        origin, cap = typical_predictor(next(iter(plan.models.groups.values())).fit), history.errors.cap
        scorer = Scorer(
            model.fit, model.baseline.overdispersion, plan.conditions, scope, origin, plan.has_outcomes, cap=cap
        )
        columns = self._columns if self._can_find_repeats else ()
        return Summariser(model, scorer, self._timing(model), columns, self._own_column)

    def _slope(self, errors: ErrorSums | None, rows: Dataset[Chunk] | None) -> float:
        if errors is None or not math.isfinite(tilt(errors.tilt)[1]):
            return math.nan
        if self._iterates and rows:
            return kept.calibration_slope(self._plan.models.spec.family, rows)
        return 1 + float(tilt(errors.plain_tilt)[0])

    def _score(self, model: Model, table: Table) -> ScoredGroup:
        summariser, rows = self._summariser(model), None
        inputs = table.data.in_parts_of(rows_per_part(model.fit.design.dense_width))
        if self.rows:
            data, sums = inputs.transform(partial(kept.keeping_rows, summariser))
            rows = self.rows.add(data, lambda chunk: chunk.columns)
        else:
            sums = inputs.fold(summariser)
        return ScoredGroup(model, sums, self._slope(sums.errors, rows))

    def _pass_over(self, table: Table, reason: str) -> None:
        if self.rows:
            self.rows.add(table.data, partial(kept.unscored, reason))

    def _ready(self, model: Model, table: Table, batch: Batch) -> Table | None:
        """With its lags, unless repeated rows leave them in doubt."""
        try:
            return model.ready(table)
        except TwinError as error:
            if all(fault.check != "repeated_rows" for fault in batch.faults):
                batch.faults.append(Finding("repeated_rows", "feed", None, None, FAIL, f"{error.message}."))
            self._pass_over(table, "repeated times")
            return None

    def batch(self) -> Batch:
        session, plan, table = self._session, self._plan, self.table
        models, first = plan.models, next(iter(plan.models.groups.values()))
        chosen_by = {name for node in plan.conditions for name in node.names} if plan.is_own_subset else None
        locate, rows_read = table.data.origin.locate, table.data.rows
        batch = Batch(models, session.by, locate, self._timing(first), plan.has_outcomes, rows_read, chosen_by)
        batch.faults += plan.faults
        if self._can_find_repeats:
            batch.usual_repeats = batch.history.repeats if plan.has_outcomes else batch.history.repeated_inputs
        whole = table if models.by or not rows_read else self._ready(first, table, batch)
        if whole is None or not rows_read:
            return batch
        for key, rows in session.groups(whole) if session.by else [((), whole)]:
            self._add_group(batch, key, rows)
        batch.slope = self._slope(batch.errors, self.rows.all() if self.rows else None)
        return batch

    def _add_group(self, batch: Batch, key: Key | None, rows: Table) -> None:
        models = self._plan.models
        model = None if key is None else models.groups.get(key if models.by else ())
        if key is None or model is None:
            inside = rows.data.fold(partial(_count_inside, self._summariser(next(iter(models.groups.values()))).scorer))
            if inside:
                batch.strangers[key] = inside
            self._pass_over(rows, "no group" if key is None else "no model")
        elif ready := self._ready(model, rows, batch) if models.by else rows:
            batch.groups[key] = self._score(model, ready)


def _count_inside(scorer: Scorer, chunk: Chunk) -> int:
    """A subset that has lags cannot be applied to rows that have no model, and so no lags."""
    has_lags = any(traits(part).looks_back for node in scorer.conditions for part in node.walk())
    return len(chunk) if has_lags else int(scorer.inside(chunk).sum())
