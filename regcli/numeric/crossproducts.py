"""Mergeable cross-products of a matrix: a quick kind, and an exact kind for when digits are at risk."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from regcli.errors import DataError
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.extended import Extended
from regcli.numeric.matrix import Indicators, Matrix

_SLICES = 3


@dataclass
class Gram:
    """Weighted cross-products of the columns less `shift`. A shift implies a column of ones in column 0."""

    products: Floats
    shift: Floats

    @classmethod
    def of(cls, matrix: Matrix, weights: Floats | None, centre: bool) -> Gram:
        shift = np.zeros(matrix.width)
        block = matrix.block()
        total = matrix.rows if weights is None else weights.sum()
        if centre and total:
            means = (block.sum(axis=1) if weights is None else block @ weights) / total
            means[0] = 0.0
            block -= means[:, None]
            shift[matrix.dense_at] = means
        centred = Matrix(matrix.rows, matrix.width, block, matrix.dense_at, matrix.indicators)  # type: ignore[arg-type]
        products = (centred if weights is None else centred.scale(np.sqrt(weights))).gram()
        if not products.diagonal().all() and block[products.diagonal()[matrix.dense_at] == 0].any():
            raise DataError("the model holds numbers too small to square", "Multiply the column by a power of ten.")
        return cls(products, shift)

    @classmethod
    def of_runs(cls, matrix: Matrix, weights: Floats | None, centre: bool, starts: Integers) -> Gram:
        """A stack, with one for the rows from each start to the next. None of those may be empty."""
        block, shifts = matrix.to_array(), np.zeros((len(starts) - 1, matrix.width))
        if centre:
            sums = np.add.reduceat(block if weights is None else block * weights, starts[:-1], axis=1)
            shifts[:, 1:] = (sums[1:] / sums[0]).T
            block -= np.repeat(shifts.T, np.diff(starts), axis=1)
        if weights is not None:
            block *= np.sqrt(weights)
        runs = (block[:, start:stop] for start, stop in pairwise(starts.tolist()))
        return cls(np.array([run @ run.T for run in runs]), shifts)

    def __add__(self, other: Gram) -> Gram:
        # The heavier side keeps its centre, which is then never far from the common one.
        keeps, moves = (self, other) if self.products[0, 0] >= other.products[0, 0] else (other, self)
        step = moves.shift - keeps.shift
        moved = np.flatnonzero(step)
        correction = np.outer(step[moved], moves.products[0] + moves.products[0, 0] / 2 * step)
        products = keeps.products + moves.products
        products[moved] += correction
        products[:, moved] += correction.T
        return Gram(products, keeps.shift)


def exact_gram(matrix: Matrix, weights: Floats | None, shift: Floats) -> Extended:
    """Cross-products to about 28 digits.

    Each column is cut into slices so short that products of the leading ones add up without rounding.
    """
    matrix = matrix.shifted(shift)
    if weights is not None:
        matrix = matrix.scale(np.sqrt(weights))
    bits, width = (52 - matrix.rows.bit_length()) // 2, matrix.width
    indicators = [
        Indicators(part.at + index * width, part.codes, values)
        for part in matrix.indicators
        for index, values in enumerate([None] if part.values is None else _slices(part.values, bits))
    ]
    dense = _slices(np.asarray(matrix.dense), bits).reshape(_SLICES * len(matrix.dense), matrix.rows)
    at = np.concatenate([matrix.dense_at + index * width for index in range(_SLICES)])
    sliced = Matrix(matrix.rows, _SLICES * width, dense, at, indicators)  # type: ignore[arg-type]
    blocks = sliced.gram().reshape(_SLICES, width, _SLICES, width)
    total = Extended.of(np.zeros((width, width)))
    for i, j in product(range(_SLICES), repeat=2):
        total += Extended.of(blocks[i, :, j])
    return total


def _slices(values: Floats, bits: int) -> Floats:
    """Arrays that add up to `values`. In each but the last, a row is `bits`-bit multiples of one power of two."""
    slices = np.empty((_SLICES, *values.shape))
    largest = np.abs(values, out=slices[0]).max(axis=-1, keepdims=True, initial=0.0)
    exponent = np.frexp(largest)[1]
    rest = values
    for index in range(_SLICES - 1):
        rounder = np.ldexp(1.5, exponent + 52 - bits * (index + 1))
        np.add(rest, rounder, out=slices[index])
        slices[index] -= rounder
        rest = np.subtract(rest, slices[index], out=slices[-1])
    return slices
