"""What some columns add to a least squares fit when they go in last, found from the whole fit's own solution.

The rows of the covariance root that belong to some columns span what those columns add to all the others. A term's
sum of squares is then a problem only as large as the term and the columns that its test leaves aside.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regcli.numeric.arrays import EPSILON, Floats
from regcli.numeric.leastsquares import ALIASED_BELOW, LeastSquares, Solution

_WORST_CONDITION = 1e3
# A column whose standard error is inflated so much may count as aliased once it goes in last.
_MOST_INFLATED = 0.1 / ALIASED_BELOW
# Between these shares of a column, rounding cannot be told from a real dependence.
_SURELY_NONE, _SURELY_SOME = 1e-10, 1e-4


def _basis(vectors: Floats) -> Floats | None:
    """An orthonormal one for these columns, or None if their rank is in doubt."""
    directions, sizes, _ = np.linalg.svd(vectors, full_matrices=False)
    if ((sizes > _SURELY_NONE) & (sizes < _SURELY_SOME)).any():
        return None
    return directions[:, sizes >= _SURELY_SOME]


def whitened(values: Floats, root: Floats, worst_condition: float) -> tuple[Floats, Floats] | None:
    """Each value less what those before it predict, in standard errors; and an orthonormal basis for `root`'s rows.

    The values' covariance is root @ root.T. None if that is singular, or worse conditioned than is allowed.
    """
    scales = np.linalg.norm(root, axis=1)
    if not 0 < len(values) <= root.shape[1] or not (scales > 0).all():
        return None
    space, triangle = np.linalg.qr(root.T / scales)
    if not np.linalg.cond(triangle) <= worst_condition:
        return None
    return np.linalg.solve(triangle.T, values / scales), space


class AddedLast:
    def __init__(self, problem: LeastSquares, solution: Solution) -> None:
        products, shift = problem.gram.products[:-1, :-1], problem.gram.shift[:-1]
        self._coefficients, self._is_kept = solution.coefficients, ~np.isnan(solution.coefficients)
        self._root = solution.unscaled.about(shift).root
        squares = spreads = products.diagonal()
        if problem.centred:
            spreads = squares - products[0] ** 2 / squares[0]
        raw_squares = squares + shift**2 * squares[:1]
        varies = spreads > (2 * EPSILON) ** 2 * raw_squares
        self._norms = np.sqrt(squares)
        self._offset = float(np.sqrt(raw_squares[varies] / spreads[varies]).max(initial=1))
        # An aliased column takes the place of one that it depends on, when that is left out.
        self._spares = np.flatnonzero(varies & ~self._is_kept)
        self._spare_vectors = self._root.T @ products[:, self._spares] / np.sqrt(spreads[self._spares])

    def gain(self, added: Sequence[int], aside: Sequence[int]) -> tuple[float, int] | None:
        """The sum of squares and the rank that `added` bring to all columns but `aside`.

        None where float64 would lose digits, so that the smaller model must be solved for itself.
        """
        kept = [column for column in (*aside, *added) if self._is_kept[column]]
        if not kept:
            return 0.0, 0
        root = self._root[kept]
        found = whitened(self._coefficients[kept], root, _WORST_CONDITION)
        if found is None or (np.linalg.norm(root, axis=1) * self._norms[kept]).max() > _MOST_INFLATED:
            return None
        response, space = found
        own = np.eye(len(kept))[:, np.isin(kept, added)]
        tested = self._beyond_spares(space, own, added, aside) if len(self._spares) else own
        if tested is None:
            return None
        return float(np.sum((response @ tested) ** 2)), tested.shape[1]

    def _beyond_spares(self, space: Floats, own: Floats, added: Sequence[int], aside: Sequence[int]) -> Floats | None:
        """A basis, within `space`, for what the added columns span and the other columns' spares do not."""
        magnified = (self._norms @ np.abs(self._root @ space)).max()
        if EPSILON * (self._offset + magnified) > _SURELY_NONE:
            return None
        spares, is_added = space.T @ self._spare_vectors, np.isin(self._spares, added)
        before = _basis(spares[:, ~is_added & ~np.isin(self._spares, aside)])
        if before is None:
            return None
        brought = np.hstack([own, spares[:, is_added]])
        return _basis(brought - before @ (before.T @ brought))
