"""Finding the rows whose prediction a fit's rows do not determine, because they break a tie that those all keep.

In the fit's rows each aliased column is a combination of the others, and so is a random mix of them all. A new row can
be predicted if that combination gives its mix too. A level that the fit lacks is one such case.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from regcli.design.design import Design
from regcli.model.frame import Frame
from regcli.model.regression import least_squares
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.crossproducts import Gram
from regcli.numeric.matrix import Linear, Matrix

if TYPE_CHECKING:
    from regcli.model.absorbed.within import Within

Undetermined = Callable[[ModelRows], Mask]
_BROKEN_ABOVE = 1e-6
"""In standard deviations of the columns."""


def _gram(design: Design, rows: ModelRows) -> Gram:
    return Gram.of(design.matrix(rows), None, design.intercept)


def column_mix(frame: Frame) -> Linear:
    """A random share of each column, such that all count about as much."""
    gram = frame.data.fold(partial(_gram, frame.design))
    spreads = np.sqrt(gram.products.diagonal() / frame.data.rows)
    # A constant column keeps a spread of rounding errors, which must not be magnified.
    spreads = np.maximum(spreads, _BROKEN_ABOVE * np.abs(gram.shift))
    shares = np.random.default_rng(0).uniform(1, 2, len(spreads))
    return Linear(gram.shift, shares / np.where(spreads > 0, spreads, 1))


def _beside_mix(design: Design, mix: Linear, rows: ModelRows) -> tuple[Matrix, None]:
    matrix = design.matrix(rows)
    return matrix.beside(matrix.times(mix)), None


def _breaks_tie(design: Design, mix: Linear, combination: Linear, rows: ModelRows) -> Mask:
    matrix = design.matrix(rows)
    return np.abs(matrix.times(mix) - matrix.times(combination)) > _BROKEN_ABOVE


def _breaks_tie_within(within: Within, factors: Floats, rows: ModelRows) -> Mask:
    return np.asarray(np.abs(factors @ within(rows)[0]) > _BROKEN_ABOVE)


def undetermined_by(training: Frame, is_estimated: Mask, mix: Linear) -> Undetermined:
    design, kept = training.design, np.flatnonzero(is_estimated)
    mix = mix._replace(coefficients=np.where(is_estimated, 0.0, mix.coefficients))
    columns = partial(_beside_mix, design, mix)
    if not training.absorbed:
        combination = least_squares(training.data, columns, design.intercept).solve(kept).linear
        return partial(_breaks_tie, design, mix, combination)
    from regcli.model.absorbed.sums import Weighted
    from regcli.model.absorbed.within import Absorption
    from regcli.model.estimators.absorbing import residual_factors

    absorption = Absorption(training.data, training.absorbed, lambda rows: Weighted(columns(rows)[0].to_array(), None))
    return partial(_breaks_tie_within, absorption.within, residual_factors(absorption.problem.solve(kept)))
