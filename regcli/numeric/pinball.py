"""The linear programme of a quantile fit, on rows that are few enough to hold."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import linprog

from regcli.numeric.arrays import Floats

_STRICT = {"presolve": False, "dual_feasibility_tolerance": 1e-10, "primal_feasibility_tolerance": 1e-9}
_ROUNDING = 1e-8


class Vertex(NamedTuple):
    step: Floats
    slopes: Floats
    """Each row's derivative of the loss in its residual, from tau - 1 to tau."""
    is_held_back: bool
    """Whether the step is at its limit."""
    unit: float
    """A typical residual, to which the solver's tolerance is relative."""


def _solved(costs: Floats, **constraints: Any) -> Any:
    """None if the solver fails."""
    answer = linprog(costs, method="highs-ds", options=_STRICT, **constraints)
    return answer if answer.success else None


def _typical_size(residuals: Floats) -> float:
    sizes = np.abs(residuals)
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def least_pinball(
    columns: Floats, residuals: Floats, weights: Floats, tau: float, pull: Floats, limit: float
) -> Vertex | None:
    """The step s, of at most `limit` in each column, that minimises the pinball loss of residuals - s @ columns, less
    s @ pull. It is found from the dual, which has a constraint for each column and not for each row.
    """
    count, heft = len(residuals), float(weights.mean()) if len(weights) else 1.0
    spare = sparse.eye_array(len(columns))
    matrix = sparse.hstack([sparse.csr_array(columns), spare, -spare], format="csc")
    bounds = np.vstack([np.outer(weights / heft, [tau - 1, tau]), np.tile([0, np.inf], (2 * len(columns), 1))])
    step, unit = np.zeros(len(columns)), _typical_size(residuals)
    while True:
        costs = np.append(-residuals, np.full(2 * len(columns), limit)) / unit
        answer = _solved(np.clip(costs, -1e15, 1e15), A_eq=matrix, b_eq=-pull / heft, bounds=bounds)
        if answer is None:
            return None
        move = -answer.eqlin.marginals * unit
        step, residuals, before = step + move, residuals - move @ columns, unit
        is_held_back = bool(answer.x[count:].max() > _ROUNDING)
        # An outlier makes every first residual large, and the solver's tolerance with them.
        unit = _typical_size(np.where(np.abs(residuals) > 1e-14 * before, residuals, 0))
        if is_held_back or not unit < before / 1000 or not (np.abs(residuals) > 1e-14 * before).any():
            return Vertex(step, answer.x[:count] * heft / weights, is_held_back, before)


def is_only_vertex(on_plane: Floats, slopes: Floats, tau: float) -> bool:
    """Whether every move costs something, given the columns and the slopes of the rows that the fit passes through.

    A row whose slope is at neither end must stay there. Any other may leave to one side for nothing.
    """
    sides = (slopes > tau - _ROUNDING).astype(np.float64) - (slopes < tau - 1 + _ROUNDING)
    fixed = on_plane[:, sides == 0]
    free = null_space(fixed @ fixed.T, rcond=1e-14)
    if not free.shape[1]:
        return True
    rises = (free.T @ on_plane[:, sides != 0] * sides[sides != 0]).T
    rises[np.abs(rises) < _ROUNDING] = 0
    if not len(rises) or np.linalg.matrix_rank(rises, _ROUNDING) < free.shape[1]:
        return False
    limits = np.append(np.zeros(len(rises)), np.ones(len(rises)))
    answer = _solved(-rises.sum(axis=0), A_ub=np.vstack([-rises, rises]), b_ub=limits, bounds=(None, None))
    return answer is None or bool(answer.fun > -0.5)
