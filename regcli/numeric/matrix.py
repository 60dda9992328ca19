"""Rows of a design matrix, in which a factor is its codes and never a block of dummies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from regcli.numeric.arrays import Floats, Integers


class Indicators(NamedTuple):
    """Columns `at`, of which each row fills at most one: the one that `codes` picks, with its `values` or with 1.

    The code `len(at)` picks none.
    """

    at: Integers
    codes: Integers
    values: Floats | None

    def sums(self, factor: Floats | None) -> Floats:
        """Each column's product with `factor`, summed over the rows."""
        sums = np.bincount(self.codes, _product(self.values, factor), minlength=len(self.at) + 1)
        return sums[:-1].astype(np.float64, copy=False)

    def pick(self, per_column: Floats) -> Floats:
        """For each row, its value times its column's entry in `per_column`."""
        picked = np.append(per_column[self.at], 0.0).take(self.codes)
        return picked if self.values is None else picked * self.values


class Linear(NamedTuple):
    """The function (x - shift) . coefficients. The shift keeps digits when a predictor has a large offset."""

    shift: Floats
    coefficients: Floats

    def about(self, shift: Floats) -> Linear:
        """The same function with another shift. A shift implies an intercept in column 0."""
        coefficients = self.coefficients.copy()
        coefficients[:1] += (shift - self.shift) @ self.coefficients
        return Linear(shift, coefficients)


@dataclass
class Covariance:
    """The covariance of a `Linear`'s coefficients, held as a root: covariance = root @ root.T."""

    shift: Floats
    root: Floats

    @cached_property
    def full(self) -> Floats:
        return self.root @ self.root.T

    def about(self, shift: Floats) -> Covariance:
        """That of the same function with another shift. A shift implies an intercept in column 0."""
        if np.array_equal(shift, self.shift):
            return self
        root = self.root.copy()
        root[..., :1, :] += (shift - self.shift)[..., None, :] @ self.root
        return Covariance(shift, root)

    def unshifted_root(self) -> Floats:
        """The root for the coefficients as they are reported."""
        return self.about(np.zeros(self.shift.shape)).root


def symmetric_root(matrix: Floats) -> Floats:
    """R with R @ R.T = matrix, in which directions that are only rounding error count for nothing."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.where(values > 1e-14 * values.max(initial=0), values, 0))


def _product(a: Floats | None, b: Floats | None) -> Floats | None:
    return b if a is None else a if b is None else a * b


@dataclass
class Matrix:
    """The same factor may be dense in a few rows and coded in many, so a shift found for one must serve both."""

    rows: int
    width: int
    dense: Sequence[Floats]
    dense_at: Integers
    indicators: Sequence[Indicators] = ()

    @classmethod
    def of(cls, block: Floats) -> Matrix:
        """From all columns, one to a row."""
        return cls(block.shape[1], len(block), block, np.arange(len(block)))  # type: ignore[arg-type]

    def beside(self, *columns: Floats) -> Matrix:
        """With more columns on the right."""
        width = self.width + len(columns)
        at = np.concatenate([self.dense_at, np.arange(self.width, width)])
        return Matrix(self.rows, width, [*self.dense, *columns], at, self.indicators)

    def block(self, shift: Floats | None = None) -> Floats:
        """A fresh copy of the dense columns less their shift, one to a row."""
        block = np.array(self.dense, dtype=np.float64).reshape(len(self.dense), self.rows)
        if shift is not None:
            block -= shift[self.dense_at, None]
        return block

    def to_array(self, shift: Floats | None = None) -> Floats:
        """A fresh copy of all columns, one to a row, with the dummies written out."""
        if len(self.dense_at) == self.width:
            return self.block(shift)
        array = np.zeros((self.width + 1, self.rows))
        array[self.dense_at] = self.block(shift)
        for at, codes, values in self.indicators:
            array[np.append(at, self.width)[codes], np.arange(self.rows)] = 1.0 if values is None else values
            if shift is not None and shift[at].any():
                array[at] -= shift[at, None]
        return array[:-1]

    def shifted(self, shift: Floats) -> Matrix:
        """Dummies that have a shift are written out."""
        moved = [part.at for part in self.indicators if shift[part.at].any()]
        if not moved:
            return replace(self, dense=self.block(shift))  # type: ignore[arg-type]
        dense_at = np.sort(np.concatenate([self.dense_at, *moved]))
        written = [part._replace(at=dense_at.searchsorted(part.at)) for part in self.indicators if shift[part.at].any()]
        narrow = Matrix(self.rows, len(dense_at), self.dense, dense_at.searchsorted(self.dense_at), written)
        kept = [part for part in self.indicators if not shift[part.at].any()]
        return Matrix(self.rows, self.width, narrow.to_array(shift[dense_at]), dense_at, kept)  # type: ignore[arg-type]

    def _of_dense(self, shift: Floats) -> Floats:
        """The shift without its part for the dummies, which the intercept can take in its place."""
        own = np.zeros(self.width)
        own[self.dense_at] = shift[self.dense_at]
        return own

    def times(self, linear: Linear) -> Floats:
        if self.indicators:
            linear = linear.about(self._of_dense(linear.shift))
        return (self.shifted(linear.shift) if linear.shift.any() else self).dot(linear.coefficients)

    def dot(self, coefficients: Floats) -> Floats:
        result = coefficients[self.dense_at] @ np.asarray(self.dense).reshape(len(self.dense), self.rows)
        for indicators in self.indicators:
            result += indicators.pick(coefficients)
        return result

    def sums(self, factors: Floats) -> Floats:
        """Each column's product with `factors`, summed over the rows."""
        sums = np.zeros(self.width)
        sums[self.dense_at] = np.asarray(self.dense).reshape(len(self.dense), self.rows) @ factors
        for part in self.indicators:
            sums[part.at] = part.sums(factors)
        return sums

    def scale(self, factors: Floats) -> Matrix:
        """Each row times its factor. The dense columns must be a block of our own, which is overwritten."""
        assert isinstance(self.dense, np.ndarray)
        self.dense *= factors
        scaled = [part._replace(values=_product(part.values, factors)) for part in self.indicators]
        return replace(self, indicators=scaled)

    def gram(self) -> Floats:
        """The cross-products of all columns."""
        block = np.asarray(self.dense).reshape(len(self.dense), self.rows)
        products = block @ block.T
        if not self.indicators:
            return products
        gram = np.zeros((self.width, self.width))
        for part in self.indicators:
            for at, column in zip(self.dense_at, block, strict=True):
                gram[at, part.at] = part.sums(column)
        for a, b in combinations(self.indicators, 2):
            shape = (len(a.at) + 1, len(b.at) + 1)
            cells = np.bincount(a.codes * shape[1] + b.codes, _product(a.values, b.values), shape[0] * shape[1])
            gram[np.ix_(a.at, b.at)] = cells.reshape(shape)[:-1, :-1]
        gram += gram.T.copy()
        gram[np.ix_(self.dense_at, self.dense_at)] = products
        for part in self.indicators:
            gram[part.at, part.at] = part.sums(part.values)
        return gram

    def group_sums(self, groups: Integers, count: int) -> Floats:
        """The sum of each column (across) over each group of rows (down)."""
        sums = np.zeros((count, self.width))
        for at, column in zip(self.dense_at, self.dense, strict=True):
            sums[:, at] = np.bincount(groups, column, count)
        for columns, codes, values in self.indicators:
            size = len(columns) + 1
            sums[:, columns] = np.bincount(groups * size + codes, values, count * size).reshape(count, size)[:, :-1]
        return sums

    def variances(self, covariance: Covariance) -> Floats:
        """x'Vx for each row x."""
        block = self.block(covariance.shift)
        if not self.indicators:
            whitened = covariance.root.T @ block
            return np.einsum("ij,ij->j", whitened, whitened)
        full = covariance.about(self._of_dense(covariance.shift)).full
        result = np.einsum("ij,ij->j", full[np.ix_(self.dense_at, self.dense_at)] @ block, block)
        for part in self.indicators:
            own = part.pick(np.diagonal(full))
            result += own if part.values is None else own * part.values
            for at, column in zip(self.dense_at, block, strict=True):
                result += 2 * column * part.pick(full[at])
        for a, b in combinations(self.indicators, 2):
            cells = np.pad(full[np.ix_(a.at, b.at)], (0, 1))[a.codes, b.codes]
            values = _product(a.values, b.values)
            result += 2 * (cells if values is None else cells * values)
        return np.maximum(result, 0.0)
