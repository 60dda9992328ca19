"""All the models' predictions for the rows of --test, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from regcli.analysis.validation.folds import PLACE
from regcli.analysis.validation.held_out import HeldOut, in_common
from regcli.analysis.validation.predictions import Candidate, Keeping, Predicting
from regcli.data.chunk import Chunk, is_missing
from regcli.engine.dataset import Dataset
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.formula.syntax import LINE, Node
from regcli.model.evaluator import Role
from regcli.model.fit import Fit
from regcli.model.key_groups import KeyGroups
from regcli.model.new_rows import evaluate_new
from regcli.model.response import as_numbers
from regcli.model.rows import ModelRows
from regcli.model.selection import WEIGHTLESS, all_hold
from regcli.notes import Notes, counted, listed
from regcli.numeric.arrays import Integers

_ROLES = Role.RESPONSE | Role.WEIGHTS | Role.KEYS
_REASONS = ("outside --subset", "with a missing or unusable value", "with a level that a model has not seen")


def _usable(fits: Sequence[Fit], conditions: Sequence[Node], chunk: Chunk) -> tuple[Chunk, Integers]:
    """The rows that every model can use, and the number left out for each of the reasons."""
    news = [evaluate_new(fit, chunk, _ROLES) for fit in fits]
    is_outside = all_hold(conditions, fits[0].evaluator.scopes.subset, chunk) != 1
    gaps = [*(new.has_gap() for new in news), *(is_missing(chunk.columns[name]) for name in fits[0].spec.carried)]
    has_gap = np.logical_or.reduce(gaps) & ~is_outside
    has_unseen = np.logical_or.reduce([new.has_unseen() for new in news]) & ~is_outside & ~has_gap
    left_out = np.array([is_outside, has_gap, has_unseen])
    return chunk.where(~np.logical_or.reduce(left_out)), left_out.sum(axis=1)


def _model_rows(fit: Fit, chunk: Chunk) -> ModelRows:
    rows = fit.evaluator.evaluate(chunk, _ROLES).rows
    return as_numbers(rows, fit.formula.response.text, fit.family, fit.design.outcomes).with_weight()


def _predicted(keeping: Keeping, predicting: Predicting, rows: ModelRows) -> ModelRows:
    return keeping(rows, predicting(rows))


def _warn_of_overlap(candidate: Candidate, data: Dataset[ModelRows], label: str, notes: Notes) -> None:
    spec, training = candidate.frame.spec, candidate.frame.data
    if spec.time and LINE not in spec.time.names:
        last = max(training.map(lambda rows: float(rows.time.max())))
        if count := data.fold(lambda rows: int((rows.time <= last).sum())):
            notes.warn(f"{label} has {counted(count, 'row')} whose {spec.time.text} is not after all that were fitted")
    for column in spec.carried:
        groups = KeyGroups.of(training, [column])
        if count := data.fold(lambda rows: int((groups.codes(rows) >= 0).sum())):  # noqa: B023
            notes.warn(f"{label} has {counted(count, 'row')} with a value of {column} that was fitted too")


def held_out_in_table(
    candidates: Sequence[Candidate], table: Table, conditions: Sequence[Node], notes: Notes
) -> HeldOut:
    """The table must have its lags."""
    fits, label = [candidate.whole.fit for candidate in candidates], table.source.label
    usable, counts = table.data.transform(partial(_usable, fits, conditions))
    each = [usable.derive(partial(_model_rows, fit)) for fit in fits]
    pairs = (*zip(counts.tolist(), _REASONS, strict=True), (usable.rows - each[0].rows, WEIGHTLESS))
    reasons = listed(f"{count:,} {reason}" for count, reason in pairs if count)
    if not each[0].rows:
        raise DataError(f"no row of {label} is left to predict: of {counted(table.data.rows, 'row')}, {reasons}")
    if reasons:
        tell = notes.fall_short if counts[-1] else notes.note
        tell(f"used {each[0].rows:,} of {counted(table.data.rows, 'row')} of {label}; left out {reasons}")
    predicted = []
    for candidate, rows in zip(candidates, each, strict=True):
        predicting = candidate.predicting(candidate.whole, candidate.frame.design.width)
        predicted.append(rows.with_places(PLACE).derive(partial(_predicted, candidate.keeping, predicting)))
    data, lost = in_common(candidates, predicted)
    if lost:
        notes.fall_short(lost)
    _warn_of_overlap(candidates[0], data, label, notes)
    return HeldOut(candidates, data, f"the rows of {label}", candidates[0].frame.data.rows)
