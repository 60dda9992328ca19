"""The normal equations of several sets of effects, solved from their sums with no sweep over the rows.

Each level's own block is scaled to the identity. The largest set is then eliminated, and the rest are solved
directly if they are few, and otherwise by conjugate gradients.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from regcli.numeric import semidefinite
from regcli.numeric.arrays import Floats
from regcli.numeric.semidefinite import NEGLIGIBLE, Factorised, by_band, by_diagonal, conjugate_gradients

MOST_SOLVED_DIRECTLY = 2_500
_TOLERANCE = 1e-11
_ITERATIONS_BEFORE_BAND = 60
_MOST_FILL = 60
_ENTRIES_AT_ONCE = 1 << 21


def _block_diagonal(blocks: Floats) -> Any:
    levels, width, _ = blocks.shape
    places = np.arange(levels + 1, dtype=np.int32)
    return sparse.bsr_array((blocks, places[:-1], places), shape=(levels * width,) * 2)


def _inverse_root(blocks: Floats) -> tuple[Any, int]:
    """A block-diagonal T for which T' B T is the identity, but for the directions that B lacks; and the rank."""
    squares = np.einsum("ijj->ij", blocks)
    roots = np.where(squares > 0, 1 / np.sqrt(squares), 0)[:, :, None]
    rank = np.count_nonzero(roots)
    if blocks.shape[1] > 1:
        values, vectors = np.linalg.eigh(blocks * roots * roots.transpose(0, 2, 1))
        is_kept = values > NEGLIGIBLE
        roots, rank = roots * vectors * np.where(is_kept, 1 / np.sqrt(np.abs(values)), 0)[:, None, :], is_kept.sum()
    return _block_diagonal(roots).tocsr(), int(rank)


def _entries(pairs: Any) -> Any:
    """In each row."""
    return np.count_nonzero(pairs, axis=1) if isinstance(pairs, np.ndarray) else np.diff(pairs.indptr)


def _connected_sets(pairs: Any) -> int:
    from scipy.sparse.csgraph import connected_components

    rows, columns = pairs.shape
    if _entries(pairs).max() == columns:
        return 1
    pairs = sparse.csr_array(pairs)
    starts = np.pad(pairs.indptr, (0, columns), "edge")
    graph = sparse.csr_array((pairs.data, pairs.indices + rows, starts), shape=(rows + columns,) * 2)
    return int(connected_components(graph, connection="weak", return_labels=False))


class EffectsSystem:
    """The sets come with the largest first.

    `blocks` has each level's cross-products of its constant and slopes, and `pairs[a, b]` those of set a with a later
    set b, with the columns of a level next to each other. Those tables may be sparse or full.
    """

    def __init__(self, blocks: Sequence[Floats], pairs: Mapping[tuple[int, int], Any]) -> None:
        self._blocks, self._pairs = blocks, pairs
        self._roots, self._ranks = zip(*map(_inverse_root, blocks), strict=True)
        self._inverse = self._roots[0] @ self._roots[0].T
        self._others = range(1, len(blocks))
        self._size = sum(root.shape[0] for root in self._roots[1:])

    @property
    def is_direct(self) -> bool:
        return self._size <= MOST_SOLVED_DIRECTLY

    def _through_largest(self, levels: slice) -> Any:
        """What some of the largest set explain of the cross-products of all the others."""
        tables, cells = {other: self._pairs[0, other][levels] for other in self._others}, {}
        for b in self._others:
            solved = self._inverse[levels, levels] @ tables[b]
            for a in range(1, b + 1):
                cells[a, b] = sparse.csr_array(tables[a].T @ solved)
        return self._joined(lambda a, b: cells[a, b])

    def _joined(self, cell: Callable[[int, int], Any]) -> Any:
        """A symmetric matrix over the others, from its blocks on and above the diagonal."""
        rows = [[cell(a, b) if a <= b else cell(b, a).T for b in self._others] for a in self._others]
        return sparse.block_array([[sparse.csr_array(block) for block in row] for row in rows], format="csr")

    @cached_property
    def _root(self) -> Any:
        return sparse.block_diag(self._roots[1:], format="csr")

    @cached_property
    def _among_others(self) -> Any:
        return self._joined(lambda a, b: _block_diagonal(self._blocks[a]) if a == b else self._pairs[a, b])

    @cached_property
    def _reduced(self) -> Any:
        """The scaled system of the others once the largest is eliminated. None if it might be far larger than they."""
        tables = [self._pairs[0, other] for other in self._others]
        if not self.is_direct:
            entries = np.sum([_entries(table) for table in tables], axis=0, dtype=float)
            if entries @ entries > _MOST_FILL * entries.sum():
                return None
        levels, width, _ = self._blocks[0].shape
        step = width * max(levels * _ENTRIES_AT_ONCE // sum(table.size for table in tables), 1)
        reduced = self._among_others
        for start in range(0, levels * width, step):
            reduced = reduced - self._through_largest(slice(start, start + step))
        return sparse.csr_array(self._root.T @ reduced @ self._root)

    @cached_property
    def _factorised(self) -> Factorised | None:
        return Factorised(self._reduced.toarray()) if self.is_direct else None

    def _split(self, joined: Floats) -> list[Floats]:
        return np.split(joined, np.cumsum([root.shape[0] for root in self._roots[1:-1]], dtype=int))

    def _for_largest(self, sums: Floats) -> Floats:
        return np.asarray(self._inverse @ sums)

    def _to_largest(self, others: Sequence[Floats]) -> Floats:
        total = self._pairs[0, 1] @ others[0]
        for other in self._others[1:]:
            total += self._pairs[0, other] @ others[other - 1]
        return np.asarray(total)

    def _to_others(self, largest: Floats) -> Floats:
        return np.vstack([self._pairs[0, other].T @ largest for other in self._others])

    def _times(self, scaled: Floats) -> Floats:
        if self._reduced is not None:
            return np.asarray(self._reduced @ scaled)
        others = self._root @ scaled
        through_largest = self._to_others(self._for_largest(self._to_largest(self._split(others))))
        return np.asarray(self._root.T @ (self._among_others @ others - through_largest))

    @cached_property
    def _band(self) -> semidefinite.Operator | None:
        return None if self._reduced is None else by_band(self._reduced)

    def _solve_others(self, right: Floats, tolerances: Floats) -> tuple[Floats, bool]:
        if self._factorised:
            return self._factorised.solve(right), True
        plain = by_diagonal(np.ones(self._size) if self._reduced is None else self._reduced.diagonal())
        most = semidefinite.MOST_ITERATIONS
        found = conjugate_gradients(self._times, plain, right, tolerances, min(_ITERATIONS_BEFORE_BAND, most))
        return found if found[1] else conjugate_gradients(self._times, self._band or plain, right, tolerances, most)

    def solve(self, sums: Sequence[Floats], norms: Floats) -> tuple[list[Floats], bool]:
        """The effects in each of some columns, from their sums by level and their sizes; and whether they converged."""
        largest = self._for_largest(sums[0])
        if not self._others:
            return [largest], True
        right = self._root.T @ (np.vstack(sums[1:]) - self._to_others(largest))
        scaled, converged = self._solve_others(right, _TOLERANCE * norms)
        others = self._split(self._root @ scaled)
        largest -= self._for_largest(self._to_largest(others))
        return [largest, *others], converged

    @property
    def has_exact_rank(self) -> bool:
        return self.is_direct or [block.shape[1] for block in self._blocks] == [1, 1]

    def rank(self) -> int:
        """Never too small."""
        if not self._others:
            return int(self._ranks[0])
        if self._factorised:
            return int(self._ranks[0]) + self._factorised.rank
        widths = [block.shape[1] for block in self._blocks]

        def constants(a: int, b: int) -> Any:
            pairs = self._pairs[a, b]
            return pairs if widths[a] == widths[b] == 1 else pairs[:: widths[a], :: widths[b]]

        return int(sum(self._ranks)) - sum(
            max(_connected_sets(constants(a, b)) for a in range(b)) for b in self._others
        )

    def free_direction(self) -> list[Floats]:
        """Effects of about size 1 that add up to zero in every row, and in no other row unless they must."""
        generator = np.random.default_rng(0)
        drawn, sums = [], []
        for blocks in self._blocks:
            squares = np.einsum("ijj->j", blocks)
            values = generator.normal(size=blocks.shape[:2]) * np.sqrt(squares[0] / np.where(squares > 0, squares, 1))
            drawn.append(values.reshape(-1, 1))
            sums.append(np.einsum("ijk,ik->ij", blocks, values).reshape(-1, 1))
        for (a, b), pairs in self._pairs.items():
            sums[a] += pairs @ drawn[b]
            sums[b] += pairs.T @ drawn[a]
        solved, _ = self.solve(sums, np.sqrt([self._blocks[0][:, 0, 0].sum()]))
        return [(own - found)[:, 0] for own, found in zip(drawn, solved, strict=True)]
