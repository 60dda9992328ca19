"""Held-out predictions of plain least squares, which need no fit of the rows for each fold."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from regcli.analysis.validation.folds import FOLD, Folds, by_fold
from regcli.analysis.validation.predictions import FIT, Candidate, Keeping
from regcli.analysis.validation.undetermined import Undetermined, undetermined_by
from regcli.design.design import Design
from regcli.engine.dataset import Dataset
from regcli.engine.workers import Workers
from regcli.model.estimators.estimator import Ability, Estimator
from regcli.model.fit import RowFit, with_offset
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.crossproducts import Gram, exact_gram
from regcli.numeric.extended import Extended
from regcli.numeric.leastsquares import LeastSquares
from regcli.numeric.matrix import Covariance, Linear, Matrix

Products = TypeVar("Products", Gram, Extended)
_Fitted = tuple[Linear, Undetermined | None]
_OUTSIDE = -1
_CELLS_AT_ONCE, _CELLS_BESIDE_PRODUCTS = 1 << 21, 200
_FULL_LEVERAGE = 1 - 1e-8


def has_shortcuts(estimator: Estimator, is_unlogged: bool) -> bool:
    """A smearing factor needs the residuals of each fold's own fit."""
    return {Ability.SUMS_OF_SQUARES, Ability.LEVERAGE} <= estimator.abilities and not is_unlogged


def _without_itself(
    keeping: Keeping, on_rows: Callable[[ModelRows], RowFit], unscaled: Covariance, rows: ModelRows
) -> ModelRows:
    fitted = on_rows(rows)
    leverage = fitted.weights * fitted.matrix.variances(unscaled)
    errors = np.where(leverage < _FULL_LEVERAGE, fitted.residuals / (1 - leverage), np.nan)
    return keeping(rows, {FIT: rows.response - errors})


def from_leverages(candidate: Candidate, data: Dataset[ModelRows]) -> Dataset[ModelRows]:
    """Each row with its prediction from all the others."""
    whole = candidate.whole
    return data.derive(partial(_without_itself, candidate.keeping, whole.on_rows, whole.solution.unscaled))


def _products_by_fold(
    multiply: Callable[[Matrix, Floats | None], Any], design: Design, batch: range, is_forward: bool, rows: ModelRows
) -> dict[int, Any]:
    """Those of each fold in the batch, and of all the rows outside it that its folds are predicted from."""
    if is_forward:
        rows = rows.where(rows.numbers(FOLD) < batch.stop)
    folds, products = rows.numbers(FOLD), {}
    for fold, places in by_fold(np.where((batch.start <= folds) & (folds < batch.stop), folds, _OUTSIDE)):
        own = rows.take(places)
        products[fold] = multiply(design.matrix(own).beside(own.less_offset), own.weights)
    return products


def _merged(first: dict[int, Products], second: dict[int, Products]) -> dict[int, Products]:
    for fold, products in second.items():
        first[fold] = first[fold] + products if fold in first else products
    return first


def _plus(*terms: Products | None) -> Products | None:
    present = [term for term in terms if term is not None]
    return reduce(add, present) if present else None


def _training_products(
    multiply: Callable[[Matrix, Floats | None], Products],
    design: Design,
    data: Dataset[ModelRows],
    batch: range,
    is_forward: bool,
) -> dict[int, Any]:
    """From one pass. The other folds are added up, as taking a fold from the total could cancel all digits."""
    own = data.fold(partial(_products_by_fold, multiply, design, batch, is_forward), _merged)
    sums, earlier, later = {}, own.get(_OUTSIDE), None
    for fold in batch:
        sums[fold], earlier = earlier, _plus(earlier, own[fold])
    if not is_forward:
        for fold in reversed(batch):
            sums[fold], later = _plus(sums[fold], later), _plus(later, own.pop(fold))
    return sums


def _problems(design: Design, data: Dataset[ModelRows], batch: range, is_forward: bool) -> Iterator[LeastSquares]:
    # Neighbouring folds mostly have the same shift, and so share the pass for exact products.
    @lru_cache(maxsize=1)
    def all_exact(shift: tuple[float, ...]) -> dict[int, Extended]:
        return _training_products(partial(exact_gram, shift=np.array(shift)), design, data, batch, is_forward)

    def exact(fold: int, shift: Floats) -> Extended:
        return all_exact(tuple(shift.tolist()))[fold]

    grams = _training_products(partial(Gram.of, centre=design.intercept), design, data, batch, is_forward)
    return (LeastSquares(grams.pop(fold), partial(exact, fold), design.intercept) for fold in batch)


def _predicted(keeping: Keeping, design: Design, fits: Mapping[int, _Fitted], rows: ModelRows) -> ModelRows:
    rows = rows.where((min(fits) <= rows.numbers(FOLD)) & (rows.numbers(FOLD) <= max(fits)))
    predictions = np.empty(len(rows))
    for fold, places in by_fold(rows.numbers(FOLD)):  # type: ignore[arg-type]
        own, (linear, undetermined) = rows.take(places), fits[fold]
        predictions[places] = with_offset(design.matrix(own).times(linear), own)
        if undetermined:
            predictions[places[undetermined(own)]] = np.nan
    return keeping(rows, {FIT: predictions})


def from_products(
    candidate: Candidate, data: Dataset[ModelRows], folds: Folds, workers: Workers
) -> Iterator[Dataset[ModelRows]]:
    """The rows with their predictions, for as many folds at a time as there is room for the cross-products of."""
    design, columns = candidate.frame.design, np.flatnonzero(candidate.whole.fit.is_estimated)
    at_once = max(_CELLS_AT_ONCE // ((design.width + 1) ** 2 + _CELLS_BESIDE_PRODUCTS), 1)
    undetermined, last_rank = None, -1
    for start in range(0, folds.count, at_once):
        batch, fits = range(start, min(start + at_once, folds.count)), dict[int, _Fitted]()
        problems = _problems(design, data, batch, folds.is_forward)
        for fold, problem in zip(batch, workers.tracked(problems, "Folds", len(batch)), strict=True):
            solution = problem.solve(columns)
            if solution.rank == len(columns):
                undetermined = None
            # Going forward, the ties among the columns stay the same until the rank rises.
            elif not (folds.is_forward and solution.rank == last_rank):
                training = replace(candidate.frame, data=folds.training(data, fold))
                undetermined = undetermined_by(training, ~np.isnan(solution.coefficients), candidate.mix)
            fits[fold], last_rank = (solution.linear, undetermined), solution.rank
        yield data.derive(partial(_predicted, candidate.keeping, design, fits))
