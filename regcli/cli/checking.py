"""The parts of `check` around its verdict."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from regcli.analysis.check import kept
from regcli.analysis.check.findings import FAIL
from regcli.analysis.check.units import own_column
from regcli.analysis.check.verdict import Batch, Verdict
from regcli.analysis.check.worst import worst_table
from regcli.analysis.table import ResultTable
from regcli.cli.batch import BatchScorer
from regcli.cli.models import load_saved
from regcli.cli.session import Session
from regcli.engine.load import Table
from regcli.engine.rows import in_file_order
from regcli.errors import UsageError
from regcli.model.model_set import ModelSet
from regcli.notes import Notes, counted, listed

if TYPE_CHECKING:
    from regcli.analysis.pictures.picture import Picture


def load_to_check(session: Session, path: str) -> ModelSet:
    by = session.by
    models = load_saved(session, path, allowed=("--subset", "--by"))
    if models.by and by and by != models.by:
        raise UsageError(f"the model was fitted by {listed(models.by)}, and is checked by that", "Leave out --by.")
    session.by = models.by or by
    return models


def tell_of_unchecked(batch: Batch, verdict: Verdict, notes: Notes) -> None:
    """Rows that a test told of, or whose test was taken away, need no more said."""
    tested = {finding.check for finding in verdict.findings[None]}
    unseen = batch.feed.counts["unseen"] if "unseen_levels" in tested else 0
    if "new_groups" in tested:
        unseen += sum(size for key, size in batch.strangers.items() if key is not None)
    if unseen and not verdict.with_verdict(FAIL):
        notes.fall_short(f"{counted(unseen, 'row')} with an unseen level or group could not be checked")
    if batch.has_outcomes and not all(group.history.errors.scores for group in batch.groups.values()):
        notes.warn("a fit with as many coefficients as rows has no sigma, so its errors are not judged")


def worst_rows(batch: Batch, table: Table) -> ResultTable:
    spec = batch.models.spec
    keys = [*(batch.timing.time.names if batch.timing else ()), *batch.by, *spec.panel]
    numbers = [name for name, reading in batch.models.readings.items() if reading.kind == "number"]
    measured = [*numbers, *spec.formula.response.names]
    return worst_table(batch.errors.worst if batch.errors else [], table.data.origin, keys, measured)


def picture_of(batch: Batch, scorer: BatchScorer) -> Picture | None:
    from regcli.analysis.pictures.batch import batch_picture
    from regcli.analysis.pictures.response import response_name

    assert scorer.rows
    name = own_column(batch.models) or response_name(next(iter(batch.models.groups.values())).fit)
    return batch_picture(batch, scorer.rows.all(), name)


def write_rows(session: Session, batch: Batch, verdict: Verdict, scorer: BatchScorer) -> None:
    assert scorer.rows
    new = scorer.rows.all()
    if new.parts:
        new = new.derive(partial(kept.shown_columns, batch.wild_limit))
    rows = in_file_order(scorer.table, session.workers, new)
    session.output.add_columns(rows, {name: name for name in (kept.FIT, kept.ERROR, kept.FLAG)})
    for check, finding in {finding.check: finding for _, finding in reversed(verdict.with_verdict(FAIL))}.items():
        session.notes.warn(f"{check} failed: {finding.detail.rstrip('.')}")
    session.output.rows(rows, "rows")
