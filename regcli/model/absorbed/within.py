"""What the absorbed effects leave of some columns, and least squares on that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from regcli.engine.dataset import Dataset
from regcli.model.absorbed.estimates import Effects
from regcli.model.absorbed.levels import Absorbed, counted_as_fixest, total_of
from regcli.model.absorbed.sums import Columns, level_sums
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.crossproducts import Gram
from regcli.numeric.effects import EffectsSystem
from regcli.numeric.leastsquares import LeastSquares, Solution, too_large
from regcli.numeric.matrix import Matrix

_EXPLAINED_BELOW = 1e-13
_SAFE_SHARE = 1e-3
EXACT_BELOW = 1e-26
"""A smaller share of a sum of squares is rounding error."""

Block = Callable[[ModelRows], tuple[Floats, Floats | None]]
Mix = Callable[[Floats], Matrix]
"""The columns of a problem, as combinations of all the model's columns."""


@dataclass(frozen=True)
class Within:
    """The effects in each column. It holds no rows, so it can travel to a cluster."""

    absorbed: Absorbed
    columns: Columns
    effects: list[Floats]
    shift: Floats

    def __call__(self, rows: ModelRows) -> tuple[Floats, Floats | None]:
        """The columns less their effects, and the weights."""
        block, weights, _ = self.columns(rows)
        block -= self.shift[:, None]
        block -= total_of(self.absorbed, self.effects, rows).T
        return block, weights

    def explained(self, rows: ModelRows) -> Floats:
        """The effects in each column, for these rows."""
        return np.asarray(total_of(self.absorbed, self.effects, rows).T + self.shift[:, None])

    def combined(self, factors: Floats) -> list[Floats]:
        """The effects in a combination of the columns."""
        values = [each @ factors for each in self.effects]
        values[0][:: self.absorbed[0].width] += self.shift @ factors
        return values


@dataclass
class WithinProblem(LeastSquares):
    """What the effects explain is left as the solver's noise, and so is judged against the column's size before."""

    squares: Floats

    def solve(self, columns: Integers | None = None) -> Solution:
        columns = np.arange(len(self.squares) - 1) if columns is None else columns
        columns = columns[self.gram.products.diagonal()[columns] > _EXPLAINED_BELOW * self.squares[columns]]
        while True:
            solution = super().solve(columns)
            kept = columns[~np.isnan(solution.coefficients[columns])]
            remainders = solution.unscaled.root[kept].diagonal() ** -2.0
            explained = kept[remainders <= _EXPLAINED_BELOW * self.squares[kept]]
            if not len(explained):
                if solution.rss <= EXACT_BELOW * self.squares[-1]:
                    solution.rss = 0.0
                return solution
            columns = columns[columns != explained[0]]


def mixed(block: Block, mix: Mix, rows: ModelRows) -> tuple[Matrix, Floats | None]:
    values, weights = block(rows)
    return mix(values), weights


class Absorption:
    """The effects, fitted to each of some columns. The solving waits until it is needed."""

    def __init__(self, data: Dataset[ModelRows], absorbed: Absorbed, columns: Columns) -> None:
        self._data, self._absorbed, self._columns = data, absorbed, columns
        self._order = sorted(range(len(absorbed)), key=lambda index: -len(absorbed[index]) * absorbed[index].width)
        self._sums = level_sums(data, tuple(absorbed[index] for index in self._order), columns)
        self.loss, self.squares = self._sums.loss, self._sums.products.diagonal()

    def _as_listed(self, values: list[Floats]) -> list[Floats]:
        return [values[self._order.index(index)] for index in range(len(values))]

    @cached_property
    def _system(self) -> EffectsSystem:
        if not np.isfinite(self.squares).all():
            raise too_large()
        return EffectsSystem(self._sums.blocks, self._sums.pairs)

    @cached_property
    def _solved(self) -> tuple[list[Floats], bool]:
        return self._system.solve(self._sums.sums, np.sqrt(self.squares))

    @property
    def converged(self) -> bool:
        return self._solved[1]

    @cached_property
    def within(self) -> Within:
        return Within(self._absorbed, self._columns, self._as_listed(self._solved[0]), self._sums.shift)

    @cached_property
    def problem(self) -> WithinProblem:
        """That of the last column on the others."""
        return self.problem_of(Matrix.of, np.arange(len(self.squares)))

    def problem_of(self, mix: Mix, origins: Integers) -> WithinProblem:
        """`origins` are the columns that those of the mix were made from."""
        # A root of the cross-products has the same ones as the rows, and spares a pass.
        gram = None if self._safe_root is None else Gram.of(mix(self._safe_root), None, False)
        problem = least_squares(self._data, partial(mixed, self.within, mix), False, gram)
        return WithinProblem(problem.gram, problem.exact, False, self.squares[origins])

    @cached_property
    def _safe_root(self) -> Floats | None:
        """A root of the cross-products within the levels, by subtraction, where that keeps the digits."""
        if not (self._system.is_direct and self.squares.all()):
            return None
        explained = sum(sums.T @ effects for sums, effects in zip(self._sums.sums, self._solved[0], strict=True))
        products, norms = self._sums.products - explained, np.sqrt(self.squares)
        is_safe = np.linalg.eigvalsh(products / norms / norms[:, None])[0] > _SAFE_SHARE
        return np.linalg.cholesky(products).astype(np.float64) if is_safe else None

    def estimates(self, values: list[Floats]) -> Effects:
        weights = self._as_listed([blocks[:, 0, 0] for blocks in self._sums.blocks])
        rank = self._system.rank()
        is_determined = self._system.has_exact_rank and rank == counted_as_fixest(self._absorbed)
        free = None if is_determined else self._as_listed(self._system.free_direction())
        return Effects.of(self._absorbed, values, weights, free, rank)
