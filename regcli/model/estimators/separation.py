"""Finding the terms whose coefficients would go on moving if the iteration did.

Under separation the likelihood has no maximum: one more step moves some rows further
towards their observed 0 or 1, and no row the other way.
"""

from functools import partial

import numpy as np

from regcli.design.design import Design
from regcli.engine.dataset import largest
from regcli.model.estimators.irls import MOST_ITERATIONS, Convergence, Iterate
from regcli.model.frame import Frame
from regcli.model.rows import ModelRows
from regcli.notes import Notes, listed
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Linear

_NOTICEABLE_STEP = 0.01


def _moves(final: Iterate, step: Linear, rows: ModelRows) -> Floats:
    """The largest move of a row towards the bound that it was observed at, and the largest of any other."""
    moves, y = final.design.matrix(rows).times(step) * (rows.weights_or_ones > 0), rows.response
    is_outwards = np.where(moves < 0, y == final.family.bounds[0], y == final.family.bounds[1])
    sizes = np.abs(moves)
    return np.array([(sizes * is_outwards).max(), (sizes * ~is_outwards).max()])


def _term_extremes(design: Design, step: Linear, rows: ModelRows) -> Floats:
    matrix, extremes = design.matrix(rows).shifted(step.shift), []
    for columns in design.term_columns:
        own = np.zeros(design.width)
        own[columns] = step.coefficients[columns]
        moves = matrix.dot(own)
        extremes.append([moves.max(), -moves.min()])
    return np.array(extremes).reshape(-1, 2)


def warn_of_drift(frame: Frame, result: Convergence, notes: Notes) -> bool:
    """Warn of separation or of a failure to converge, and say whether it was separation."""
    final, design = result.final, frame.design
    if result.converged and not final.family.is_discrete:
        return False
    now = result.solution.linear
    following = result.next_problem.solve(np.flatnonzero(~np.isnan(result.solution.coefficients))).linear
    step = Linear(now.shift, following.about(now.shift).coefficients - now.coefficients)
    outwards, other = frame.data.fold(partial(_moves, final, step), largest)
    is_separated = bool(outwards > _NOTICEABLE_STEP and other < outwards / 20)
    if result.converged and not is_separated:
        return False
    spans = frame.data.fold(partial(_term_extremes, design, step), largest).sum(axis=1)
    labels, least = design.formula.main.labels, max(spans.max(initial=0), outwards) / 10
    terms = listed(labels[index] for index in np.argsort(-spans) if spans[index] >= least) or "the intercept"
    if is_separated:
        outcome = "the outcome" if final.family.is_binomial else "a count of zero"
        notes.warn(
            f"separation by {terms}: some rows have {outcome} predicted perfectly, so the estimates run off "
            "towards infinity and their standard errors and tests mean nothing"
        )
    if not result.converged:
        notes.warn(
            f"the fit did not converge in {MOST_ITERATIONS} iterations; the estimates for {terms} were still moving"
        )
    return is_separated
