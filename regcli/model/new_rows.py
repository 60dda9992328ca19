"""Rows that a model was not fitted on, some of which it may be unable to use."""

from dataclasses import dataclass

import numpy as np

from regcli.data.chunk import Chunk, Factor
from regcli.model.evaluator import Role
from regcli.model.fit import Fit
from regcli.model.rows import ModelRows
from regcli.model.selection import Gaps
from regcli.numeric.arrays import Floats, Integers, Mask


@dataclass
class NewRows:
    rows: ModelRows
    gaps: Gaps
    unseen: dict[str, Factor]
    """By variable, the levels that the fit never met. The other rows are missing."""

    def has_gap(self) -> Mask:
        masks = [*self.gaps.missing.values(), *(invalid.rows for invalid in self.gaps.invalid)]
        return np.logical_or.reduce([np.zeros(len(self.rows), bool), *masks])

    def has_unseen(self) -> Mask:
        masks = [levels.codes >= 0 for levels in self.unseen.values()]
        return np.logical_or.reduce([np.zeros(len(self.rows), bool), *masks])

    def usable(self) -> Integers | slice:
        is_complete = not (self.gaps.missing or self.gaps.invalid or self.unseen)
        return slice(None) if is_complete else np.flatnonzero(~(self.has_gap() | self.has_unseen()))


def evaluate_new(fit: Fit, chunk: Chunk, roles: Role = Role.NONE) -> NewRows:
    rows, gaps, _ = fit.evaluator.evaluate(chunk, roles)
    seen = [(label, rows.columns[label], set(coding.labels)) for label, coding in fit.design.codings.items()]
    if Role.RESPONSE in roles and fit.design.outcomes:
        seen.append((fit.formula.response.text, rows.outcome, set(fit.design.outcomes)))
    unseen = {}
    for label, column, known in seen:
        if isinstance(column, Factor) and not known.issuperset(column.levels):
            levels = Factor.merging(column.codes, [None if level in known else level for level in column.levels])
            if (levels.codes >= 0).any():
                unseen[label] = levels
    if fit.effects:
        unseen.update(fit.effects.unseen(rows))
    return NewRows(rows, gaps, unseen)


def spread_over(values: Floats, rows: Integers | slice, count: int) -> Floats:
    """With NaN for the other rows."""
    if isinstance(rows, slice):
        return values
    result = np.full(count, np.nan)
    result[rows] = values
    return result
