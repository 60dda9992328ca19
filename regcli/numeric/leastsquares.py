"""Least squares from cross-products, in float64 where that keeps the digits and in extended precision elsewhere."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regcli.errors import DataError
from regcli.numeric.arrays import EPSILON, Floats, Integers, Mask
from regcli.numeric.crossproducts import Gram
from regcli.numeric.extended import Extended
from regcli.numeric.matrix import Covariance, Linear

ALIASED_BELOW = 1e-8
# Float64 loses as many digits as the largest variance inflation has. A wide design
# accepts more loss, since extended precision costs it seconds or minutes.
_SAFE_INFLATION, _SAFE_INFLATION_IF_WIDE, _WIDE = 2e3, 1e7, 100
_LARGE_OFFSET = 100
_LARGEST_SQUARE = 1e280


def too_large() -> DataError:
    return DataError("the model holds numbers too large to square", "Divide the column by a power of ten.")


@dataclass
class Solution:
    coefficients: Floats
    """NaN where a column is aliased or was left out."""
    linear: Linear
    unscaled: Covariance
    """The inverse of the cross-products."""
    explained: Floats
    """The sum of squares that each column adds to those before it. The intercept's depends on the shift."""
    rss: float

    @property
    def rank(self) -> int:
        return self.unscaled.root.shape[-1]


@dataclass
class LeastSquares:
    """The problem of fitting the last column of a Gram matrix on any of the others."""

    gram: Gram
    exact: Callable[[Floats], Extended]
    """Goes over the data again for exact cross-products about a shift."""
    centred: bool
    """Whether column 0 is an intercept that every solution includes."""

    def solve(self, columns: Integers | None = None) -> Solution:
        """Fit on `columns`, in their order: of two that depend on each other, the later goes."""
        squares = self.gram.products.diagonal()
        if not squares.max() < _LARGEST_SQUARE:
            raise too_large()
        response = len(squares) - 1
        columns = np.arange(response) if columns is None else columns
        order = np.append(columns[squares[columns] > 0], response)
        solution, is_safe = solve_quickly(self.gram, order)
        return solution if is_safe else self._solve_exactly(order)

    @cached_property
    def _exact_products(self) -> tuple[Extended, Floats]:
        # Subtracting a mean rounds, unless the values are all close to it: and only then is it needed.
        products, shift = self.gram.products, self.gram.shift
        is_far = shift**2 * products[0, 0] > _LARGE_OFFSET**2 * products.diagonal()
        shift = np.where(is_far, shift, 0.0)
        return self.exact(shift), shift

    def _solve_exactly(self, order: Integers) -> Solution:
        """Gaussian elimination on [products | identity | intercept], passing over aliased columns.

        When column k is reached, the identity's part of row k holds the combination of it with
        the earlier columns that leaves only its remainder, and the last entry holds that
        combination's intercept once the shift is undone.
        """
        all_products, shift = self._exact_products
        products, size = all_products[np.ix_(order, order)], len(order)
        intercepts = -shift[order]
        intercepts[0] += self.centred
        work = Extended.of(np.hstack([products.high, np.eye(size), intercepts[:, None]]))
        work[:, :size] = products
        squares = products.high.diagonal()
        raw_norms = np.sqrt(squares + (shift[order] ** 2 * squares[0] if self.centred else 0))
        # What the first column leaves of each: with an intercept, the centred sum of squares.
        spreads = squares - products.high[0] ** 2 / squares[0]
        kept, explained = [], []
        for k in range(size):
            pivot = work.high[k, k]
            combination = work.high[k, size:-1].copy()
            if self.centred:
                combination[0] = work.high[k, -1]
            is_rounding = pivot <= (EPSILON * (np.abs(combination) @ raw_norms)) ** 2
            if k == size - 1:
                rss = 0.0 if is_rounding else pivot
            elif not is_rounding and pivot > ALIASED_BELOW**2 * spreads[k]:
                kept.append(k)
                explained.append(work.high[k, size - 1] ** 2 / pivot)
                multipliers = -(work[k, k + 1 : size, None] / work[k, k])
                for band in (slice(k + 1, size + k + 1), slice(-1, None)):
                    work[k + 1 :, band] += multipliers * work[k, band]
        combinations = work.high[:, size:-1][:, kept]
        root = combinations[kept].T / np.sqrt(work.high[kept, kept])
        solution = _solution(order[kept], shift, 0.0 - combinations[-1], root, np.array(explained), rss)
        if self.centred:
            solution.coefficients[0] = 0.0 - work.high[-1, -1]
        return solution


def _cholesky(matrices: Floats) -> Floats:
    """Of one matrix or a stack. One that has no factor gets NaN."""
    try:
        return np.linalg.cholesky(matrices).astype(np.float64, copy=False)
    except np.linalg.LinAlgError:
        if matrices.ndim == 2 or len(matrices) == 1:
            return np.full(matrices.shape, np.nan)
        return np.concatenate([_cholesky(half) for half in np.array_split(matrices, 2)])


def solve_quickly(gram: Gram, order: Integers) -> tuple[Solution, Mask]:
    """In float64, for the last column of `order` on the others, and whether that keeps the digits.

    The cross-products may be a stack of many problems, and then so is each part of the answer.
    """
    products = gram.products.take(order, -2).take(order, -1)
    norms = np.sqrt(products.diagonal(axis1=-2, axis2=-1))
    factor = _cholesky(products / norms[..., None, :] / norms[..., None])
    inverse = np.linalg.inv(factor)
    inflation = np.einsum("...ij,...ij->...j", inverse, inverse).max(axis=-1)
    varies = (norms > 1e5 * EPSILON * np.abs(gram.shift[..., order]) * norms[..., :1]) & (norms**2 < _LARGEST_SQUARE)
    is_safe = varies.all(axis=-1) & (inflation < (_SAFE_INFLATION if len(order) < _WIDE else _SAFE_INFLATION_IF_WIDE))
    root, effects = inverse[..., :-1, :-1].mT / norms[..., :-1, None], factor[..., -1, :] * norms[..., -1:]
    slopes = np.vecdot(root, effects[..., None, :-1])
    return _solution(order[:-1], gram.shift, slopes, root, effects[..., :-1] ** 2, effects[..., -1] ** 2), is_safe


def _solution(kept: Integers, shift: Floats, slopes: Floats, root: Floats, explained: Floats, rss: Any) -> Solution:
    """Spread the kept columns' results over all columns, and move the response's shift into the intercept."""
    shift, response_shift = shift[..., :-1], shift[..., -1:]
    centred, full_root, full_explained = (
        np.zeros(shift.shape),
        np.zeros((*shift.shape, len(kept))),
        np.zeros(shift.shape),
    )
    centred[..., kept], full_root[..., kept, :], full_explained[..., kept] = slopes, root, explained
    centred[..., :1] += response_shift
    coefficients = np.full(shift.shape, np.nan)
    coefficients[..., kept] = centred[..., kept]
    coefficients[..., :1] -= np.vecdot(shift, centred)[..., None]
    rss = rss if np.ndim(rss) else float(rss)
    return Solution(coefficients, Linear(shift, centred), Covariance(shift, full_root), full_explained, rss)
