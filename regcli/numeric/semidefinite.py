"""Solving a consistent system whose matrix is positive semidefinite, with no diagonal entry above 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from regcli.numeric.arrays import Floats

NEGLIGIBLE = 1e-11
"""A pivot below this is rounding error."""
MOST_ITERATIONS = 10_000
_MOST_BAND_WORK, _MOST_BAND_CELLS, _MOST_CROWDED_CELLS = 1e9, 3e6, 5e6

Operator = Callable[[Floats], Floats]


class Factorised:
    """By Cholesky's method with pivots, which also gives the rank."""

    def __init__(self, matrix: Floats) -> None:
        from scipy.linalg import lapack

        self.rank, order, factor = 0, np.zeros(0, np.intp), matrix
        if matrix.diagonal().max(initial=0) > NEGLIGIBLE:
            factor, order, self.rank, _ = lapack.dpstrf(matrix, NEGLIGIBLE)
        self._factor, self._kept = factor[: self.rank, : self.rank], order[: self.rank] - 1

    def solve(self, right: Floats) -> Floats:
        from scipy.linalg import cho_solve

        solution = np.zeros_like(right)
        if self.rank:
            solution[self._kept] = cho_solve((self._factor, False), right[self._kept], check_finite=False)
        return solution


def by_diagonal(diagonal: Floats) -> Operator:
    inverse = np.where(diagonal > NEGLIGIBLE, 1 / np.maximum(diagonal, NEGLIGIBLE), 0)[:, None]
    return lambda residual: inverse * residual


def by_band(matrix: Any) -> Operator | None:
    """A near inverse, if all but a few crowded rows can be ordered into a narrow band.

    Long chains can, and they are where iteration is slowest.
    """
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import splu

    size = matrix.shape[0]
    matrix = sparse.csr_array(matrix + 10 * NEGLIGIBLE * sparse.eye_array(size))
    is_crowded = np.diff(matrix.indptr) > 5 * np.sqrt(size)
    inner = np.flatnonzero(~is_crowded)
    if not len(inner) or is_crowded.sum() * size > _MOST_CROWDED_CELLS:
        return None
    inner = inner[reverse_cuthill_mckee(matrix[inner][:, inner], symmetric_mode=True)]
    band = matrix[inner][:, inner]
    widths = np.arange(len(inner), dtype=float) - np.minimum.reduceat(band.indices, band.indptr[:-1])
    if widths @ widths > _MOST_BAND_WORK or widths.sum() > _MOST_BAND_CELLS + matrix.nnz:
        return None
    order = np.concatenate([inner, np.flatnonzero(is_crowded)])
    factor, back = splu(matrix[order][:, order].tocsc(), "NATURAL", diag_pivot_thresh=0), np.argsort(order)
    return lambda residual: factor.solve(residual[order])[back]


def conjugate_gradients(
    times: Operator, precondition: Operator, right: Floats, tolerances: Floats, most: int
) -> tuple[Floats, bool]:
    """Each column until its residual is within its tolerance. Also gives whether all got there."""

    def dots(a: Floats, b: Floats) -> Floats:
        return np.einsum("ij,ij->j", a, b)

    solution, residual, direction = np.zeros_like(right), right.copy(), np.zeros_like(right)
    earlier = np.ones(right.shape[1])
    for _ in range(most):
        is_open = ~(dots(residual, residual) <= tolerances**2)
        if not is_open.any():
            return solution, True
        guess = precondition(residual)
        product = dots(residual, guess)
        direction = guess + np.where(is_open, product / earlier, 0) * direction
        image = times(direction)
        step = np.where(is_open, product / dots(direction, image), 0)
        if not np.isfinite(step).all():
            break
        solution += step * direction
        residual -= step * image
        earlier = product
    return solution, False
