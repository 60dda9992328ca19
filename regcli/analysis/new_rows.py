"""Encoding rows that a model was not fitted on."""

from dataclasses import dataclass

import numpy as np

from regcli.data.chunk import Chunk, Factor
from regcli.design.design import OFFSET, Design, evaluate_variables
from regcli.model.fit import Fit
from regcli.model.selection import Gaps
from regcli.numeric.arrays import Floats, Integers, Mask


@dataclass
class NewRows:
    variables: Chunk
    gaps: Gaps
    unseen: dict[str, Mask]
    """By variable, the rows with a level that the fit never met."""

    def has_gap(self) -> Mask:
        masks = [*self.gaps.missing.values(), *(rows for _, rows in self.gaps.invalid)]
        return np.logical_or.reduce([np.zeros(len(self.variables), bool), *masks])

    def has_unseen(self) -> Mask:
        return np.logical_or.reduce([np.zeros(len(self.variables), bool), *self.unseen.values()])

    def usable(self) -> Integers | slice:
        is_complete = not (self.gaps.missing or self.gaps.invalid or self.unseen)
        return slice(None) if is_complete else np.flatnonzero(~(self.has_gap() | self.has_unseen()))


def evaluate_new(design: Design, chunk: Chunk) -> NewRows:
    formula = design.formula
    columns, _ = evaluate_variables(formula, design.scope, chunk)
    gaps, unseen = Gaps(), {}
    for label, node in formula.variables.items():
        column = columns[label]
        gaps.examine(node, column, chunk)
        if isinstance(column, Factor):
            is_new = [level not in design.codings[label].index for level in column.levels]
            if any(is_new) and (rows := column.lookup(is_new, False)).any():
                unseen[label] = rows
    for node in formula.main.offsets:
        gaps.examine(node, design.scope.per_row(node, chunk), chunk)
    return NewRows(Chunk(columns, chunk.rows), gaps, unseen)


def linear_predictor(fit: Fit, variables: Chunk, with_variance: bool) -> tuple[Floats, Floats]:
    """The predictor of usable rows, and its variance or zeros."""
    matrix, offset = fit.design.matrix(variables), variables.optional(OFFSET)
    eta = matrix.times(fit.linear) + (0 if offset is None else offset)
    return eta, matrix.variances(fit.covariance) if with_variance else np.zeros(len(eta))


def spread_over(values: Floats, rows: Integers | slice, count: int) -> Floats:
    """With NaN for the other rows."""
    if isinstance(rows, slice):
        return values
    result = np.full(count, np.nan)
    result[rows] = values
    return result
