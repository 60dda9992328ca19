"""Finding the terms whose coefficients would go on moving if the iteration did.

Under separation the likelihood has no maximum: one more step moves some rows further
towards their observed 0 or 1, and no row the other way.
"""

from functools import partial

import numpy as np

from regcli.design.design import INTERCEPT, Design
from regcli.engine.dataset import Dataset, largest
from regcli.model.estimators.irls import Convergence, Iterate
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Linear

_NOTICEABLE_STEP = 0.01


def _following(result: Convergence) -> Iterate:
    survey = result.next_step
    return survey.step(survey.problem.solve(np.flatnonzero(~np.isnan(result.solution.coefficients))))


def _next_step(result: Convergence) -> Linear:
    now, following = result.solution.linear, _following(result).linear
    assert following
    return Linear(now.shift, following.about(now.shift).coefficients - now.coefficients)


def _moves(final: Iterate, following: Iterate, rows: ModelRows) -> Floats:
    """The largest move of a row towards the bound that it was observed at, and the largest of any other."""
    rows = rows.with_weight()
    matrix, (low, high) = final.design.matrix(rows), final.family.bounds
    moves = following.predictor(rows, matrix) - final.predictor(rows, matrix)
    is_outwards = rows.response == np.where(moves < 0, low, high)
    sizes = np.abs(moves)
    return np.array([sizes.max(initial=0, where=is_outwards), sizes.max(initial=0, where=~is_outwards)])


def is_separated(result: Convergence, data: Dataset[ModelRows]) -> bool:
    if not result.final.family.reaches_bounds:
        return False
    outwards, other = data.fold(partial(_moves, result.final, _following(result)), largest)
    return bool(outwards > _NOTICEABLE_STEP and other < outwards / 20)


def _term_extremes(design: Design, step: Linear, rows: ModelRows) -> Floats:
    """The largest move up and down that each term makes, and last those of the whole step."""
    matrix, extremes = design.matrix(rows.with_weight()).shifted(step.shift), []
    for columns in (*design.term_columns, range(design.width)):
        own = np.zeros(design.width)
        own[columns] = step.coefficients[columns]
        moves = matrix.dot(own)
        extremes.append([moves.max(initial=-np.inf), -moves.min(initial=np.inf)])
    return np.array(extremes)


def moving_terms(result: Convergence, data: Dataset[ModelRows]) -> tuple[str, ...]:
    """The fastest first."""
    design = result.final.design
    extremes = data.fold(partial(_term_extremes, design, _next_step(result)), largest)
    spans = extremes[:-1].sum(axis=1)
    least = max(spans.max(initial=0), extremes[-1].max()) / 10
    labels = design.formula.main.labels
    rest = tuple(effect.label for effect in design.formula.absorbed) or (INTERCEPT,)
    if design.formula.absorbed:
        least = max(least, _NOTICEABLE_STEP * result.converged)
    return tuple(labels[index] for index in np.argsort(-spans) if spans[index] >= least) or rest
