"""All the models' held-out predictions, side by side, from folds of the data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regcli import limits
from regcli.analysis.validation.folds import FOLD, PLACE, Folds, Splitting, make_folds
from regcli.analysis.validation.predictions import FIT, Candidate, column_name
from regcli.analysis.validation.refits import refitted
from regcli.analysis.validation.responses import logs_to_undo
from regcli.analysis.validation.shortcuts import from_leverages, from_products, has_shortcuts
from regcli.data.chunk import is_missing, private_name
from regcli.engine.dataset import Dataset
from regcli.engine.load import Table
from regcli.engine.ordering import sorted_by
from regcli.engine.views import end_to_end, side_by_side
from regcli.engine.workers import Workers
from regcli.errors import DataError, UsageError
from regcli.model.fit import Fit
from regcli.model.fitting import fit_frame, frames_on_same_rows
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.model.smearing import unlogging
from regcli.model.spec import Spec
from regcli.notes import Notes, counted, listed
from regcli.numeric.arrays import Integers

# With more, a chunk would be cut into too many pieces.
_MOST_FOLDS_UNSORTED = 50
_RANK = private_name("rank by fold")


@dataclass
class HeldOut:
    candidates: Sequence[Candidate]
    data: Dataset[ModelRows]
    """The rows that every model could predict, in their order, with the response in the units of the predictions."""
    description: str
    training_rows: float
    """Those of a typical fit."""

    @property
    def spec(self) -> Spec:
        return self.candidates[0].frame.spec


def _has_keys(columns: Sequence[str], rows: ModelRows) -> ModelRows:
    return rows.where(~np.logical_or.reduce([is_missing(rows.key(column)) for column in columns]))


def _with_usable_rows(frame: Frame, notes: Notes) -> Frame:
    data = weighted = frame.weighted_data()
    if carried := frame.spec.carried:
        data = weighted.derive(partial(_has_keys, carried))
        if not data.rows:
            raise DataError(f"no row that is used has a value of {listed(carried)}")
        if data.rows < weighted.rows:
            notes.note(f"left out {counted(weighted.rows - data.rows, 'row')} with a missing {listed(carried)}")
    return replace(frame, data=data, observations=data.rows)


def common_frames(specs: Sequence[Spec], table: Table, notes: Notes) -> list[Frame]:
    """Rows that one model's absorbed effects would prune still serve the others."""
    return [_with_usable_rows(frame, notes) for frame in frames_on_same_rows(specs, table, notes, prunes=False)]


def fitted_candidates(frames: Sequence[Frame], notes: Notes) -> list[Candidate]:
    candidates = []
    for index, is_unlogged in enumerate(logs_to_undo([frame.spec for frame in frames])):
        frame, own = frames[index], Notes()
        candidates.append(Candidate(index, frame, fit_frame(frame.with_rows(frame.data), own), is_unlogged))
        notes.items |= {note._replace(text=f"{frame.spec.formula.text}: {note.text}"): None for note in own.items}
    return candidates


def _check_limits(frames: Sequence[Frame], folds: Folds) -> None:
    specs, rows = [frame.spec for frame in frames], frames[0].data.rows
    for spec, is_unlogged in zip(specs, logs_to_undo(specs), strict=True):
        if has_shortcuts(spec.estimator, is_unlogged):
            most, reason = rows if folds.are_rows else limits.FOLDS, ""
        else:
            most = max(min(limits.REFITTED_FOLDS, limits.REFITTED_ROWS // rows), limits.FOLDS_OF_ANY_SIZE)
            reason = f" for {counted(rows, 'row')}, as {spec.formula.text} must be fitted again for each"
        if folds.count > most:
            raise UsageError(
                f"there would be {folds.count:,} folds; the limit is {most:,}{reason}",
                "Use --folds 10. With --vcov cluster:COL, that keeps the rows of each value of COL together.",
            )


def _joined(source: int, logged: Fit | None, chunks: list[ModelRows]) -> tuple[ModelRows, Integers]:
    """With the number of rows that each model could not predict. The response is that of the model `source`."""
    columns = {name: column for chunk in (*chunks, chunks[source]) for name, column in chunk.columns.items()}
    rows = ModelRows(columns, chunks[-1].rows)
    if logged:
        rows = rows.having(response=unlogging(logged, 1.0).mean(rows.response))
    is_lost = np.array([np.isnan(rows.derived(column_name(model, FIT))) for model in range(len(chunks))])
    return rows.where(~np.logical_or.reduce(is_lost)), is_lost.sum(axis=1)


def in_common(
    candidates: Sequence[Candidate], predicted: Sequence[Dataset[ModelRows]]
) -> tuple[Dataset[ModelRows], str | None]:
    """The rows that every model could predict, and a sentence on any others."""
    source = min(candidates, key=lambda candidate: candidate.is_unlogged)
    logged = source.whole.fit if source.is_unlogged else None
    data, lost = side_by_side(predicted, partial(_joined, source.index, logged))
    if not lost.any():
        return data, None
    labels = listed((each.label for each, count in zip(candidates, lost, strict=True) if count), joiner="or")
    reason = "as happens where the rows fitted lack a level or a combination of values"
    if not data.rows:
        raise DataError(
            f"no held-out row can be predicted by {labels}, {reason}",
            "A model cannot have an effect for each of the values or times that are held out.",
        )
    rows = f"{predicted[0].rows - data.rows:,} of {counted(predicted[0].rows, 'held-out row')}"
    return data, f"left out {rows} for all models: {labels} has no prediction there, {reason}"


def _with_rank(count: int, rows: ModelRows) -> ModelRows:
    """No two rows have the same, since a sort holds all those of one key in memory."""
    return rows.adding({_RANK: rows.numbers(FOLD) * float(count) + rows.numbers(PLACE)})


def _predictions(candidate: Candidate, folds: Folds, workers: Workers, notes: Notes) -> Dataset[ModelRows]:
    data = folds.marked(candidate.frame.data.with_places(PLACE))
    is_quick = has_shortcuts(candidate.frame.spec.estimator, candidate.is_unlogged)
    if is_quick and folds.are_rows:
        return from_leverages(candidate, data)
    if not is_quick:
        return sorted_by(end_to_end(list(refitted(candidate, data, folds, workers, notes))), PLACE)
    if folds.count > _MOST_FOLDS_UNSORTED:
        data = sorted_by(data.derive(partial(_with_rank, data.rows)), _RANK)
    return sorted_by(end_to_end(list(from_products(candidate, data, folds, workers))), PLACE)


def held_out_in_folds(
    specs: Sequence[Spec], table: Table, splitting: Splitting, workers: Workers, notes: Notes
) -> HeldOut:
    frames, time = common_frames(specs, table, notes), specs[0].time
    folds = make_folds(splitting, time.text if time else None, frames[0].data, notes)
    _check_limits(frames, folds)
    candidates = fitted_candidates(frames, notes)
    predicted = [_predictions(candidate, folds, workers, notes) for candidate in candidates]
    data, lost = in_common(candidates, predicted)
    if lost:
        notes.warn(lost)
    rows, held = frames[0].data.rows, predicted[0].rows
    return HeldOut(candidates, data, folds.description, rows - held / (2 if folds.is_forward else folds.count))
