"""Held-out predictions of any estimator, by fitting it to each fold's training rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from regcli.analysis.validation.folds import FOLD, Folds
from regcli.analysis.validation.predictions import Candidate, Keeping, Predicting
from regcli.engine.dataset import Dataset
from regcli.engine.workers import Workers
from regcli.errors import DataError
from regcli.model.rows import ModelRows
from regcli.notes import Notes, counted, listed


def _predicted(
    keeping: Keeping, names: tuple[str, ...], predicting: Predicting | None, fold: int, rows: ModelRows
) -> ModelRows:
    rows = rows.take(np.flatnonzero(rows.numbers(FOLD) == fold))
    return keeping(rows, predicting(rows) if predicting else dict.fromkeys(names, np.full(len(rows), np.nan)))


def refitted(
    candidate: Candidate, data: Dataset[ModelRows], folds: Folds, workers: Workers, notes: Notes
) -> Iterator[Dataset[ModelRows]]:
    """The rows of each fold, with their predictions."""
    estimator, rank = candidate.frame.spec.estimator, int(candidate.whole.fit.is_estimated.sum())
    failures: list[DataError] = []
    separations: list[tuple[str, ...]] = []
    unconverged = 0
    for fold in workers.tracked(range(folds.count), "Folds", folds.count):
        predicting = None
        try:
            fitted = estimator.fit(candidate.frame.with_rows(folds.training(data, fold)), Notes())
            predicting = candidate.predicting(fitted, rank)
        except DataError as error:
            failures.append(error)
        else:
            if fitted.fit.separated:
                separations.append(fitted.fit.separated)
            unconverged += not fitted.fit.converged
        yield data.derive(partial(_predicted, candidate.keeping, candidate.names, predicting, fold))

    label, of_all = candidate.label, f"of {counted(folds.count, 'fold')}"
    if len(failures) == folds.count:
        raise DataError(f"{label} could not be fitted for any fold: {failures[0].message}", failures[0].hint)
    if failures:
        notes.fall_short(f"{label} could not be fitted for {len(failures):,} {of_all}: {failures[0].message}")
    if separations:
        terms = listed(dict.fromkeys(term for terms in separations for term in terms))
        notes.warn(
            f"{label} is separated by {terms} in the fits for {len(separations):,} {of_all}, "
            "so some of its predictions are far too certain"
        )
    if unconverged:
        notes.fall_short(f"{label} did not converge in the fits for {unconverged:,} {of_all}")
