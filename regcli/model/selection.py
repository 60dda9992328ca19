"""Which rows of a chunk a model can use, with an account of the others."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regcli.data.chunk import Chunk, Column, Factor, is_missing
from regcli.design.functions import traits
from regcli.design.lags import inputs_of, presence_name
from regcli.design.scope import Scope
from regcli.design.values import Basis, as_column, is_logical, is_text, numeric
from regcli.errors import RowError
from regcli.formula.parser import fail
from regcli.formula.syntax import Chain, Literal, Name, Node, all_of, spell_number
from regcli.notes import Notes, counted, listed
from regcli.numeric.arrays import Floats, Mask

WEIGHTLESS = "of weight zero"


@dataclass
class Account:
    """Rows read = rows kept + rows outside the subset + rows with a missing value."""

    read: int = 0
    outside: int = 0
    missing: int = 0
    missing_by_column: Counter[str] = field(default_factory=Counter)
    unhelpful: Counter[str] = field(default_factory=Counter)
    """By reason, the complete rows that a fit with absorbed effects then leaves out."""

    def __add__(self, other: Account) -> Account:
        by_column = self.missing_by_column + other.missing_by_column
        return Account(self.read + other.read, self.outside + other.outside, self.missing + other.missing, by_column)

    def reasons(self, weightless: int = 0) -> list[str]:
        columns = listed((f"{name}: {count:,}" for name, count in self.missing_by_column.most_common()), 10)
        reasons = ((self.outside, "outside --subset"), (self.missing, f"with a missing value ({columns})"))
        later = ((count, reason) for reason, count in self.unhelpful.items())
        return [f"{count:,} {reason}" for count, reason in (*reasons, (weightless, WEIGHTLESS), *later) if count]

    def tell(self, weightless: int, notes: Notes) -> None:
        if reasons := self.reasons(weightless):
            used = self.read - self.outside - self.missing - weightless - self.unhelpful.total()
            notes.note(f"used {used:,} of {counted(self.read, 'row')}; left out {listed(reasons)}")


def condition(node: Node, scope: Scope, chunk: Chunk, option: str = "--subset") -> Floats:
    """1 for a row that meets it, 0 for one that does not, NaN where that is unknown."""
    value = scope.per_row(node, chunk)
    if not is_logical(value):
        fail(node, f"{option} needs a condition that is true or false", f"For example: {option} 'x > 0'.")
    return numeric(value)


def _is_complete(column: Column) -> bool:
    return column.codes.min(initial=0) >= 0 if isinstance(column, Factor) else math.isfinite(column.sum())


def _may_give_na(node: Node) -> bool:
    return any(traits(part).may_give_na or (isinstance(part, Literal) and part.value is None) for part in node.walk())


class Invalid(NamedTuple):
    """Rows where an expression is infinite or undefined, though nothing is missing."""

    node: Node
    rows: Mask
    scope: Scope


@dataclass
class Gaps:
    """Rows where an expression has no usable value."""

    missing: dict[str, Mask] = field(default_factory=dict)
    """By the column that is missing, or by the expression where it makes its own NA."""
    invalid: list[Invalid] = field(default_factory=list)

    def examine(self, node: Node, value: Column | Basis, chunk: Chunk, scope: Scope) -> None:
        column = as_column(value)
        if _is_complete(column):
            return
        absent = is_missing(column)
        unexplained = absent
        for each in inputs_of(node):
            if each.name in chunk.columns:
                cause = absent if isinstance(node, Name) else absent & is_missing(chunk.columns[each.name])
                self._mark(each.name, cause)
                unexplained = unexplained & ~cause
        for steps in range(1, max((each.steps for each in inputs_of(node)), default=0)):
            if presence_name(steps) in chunk.columns:
                cause = unexplained & is_missing(chunk.columns[presence_name(steps)])
                self._mark(node.text, cause)
                unexplained = unexplained & ~cause
        if isinstance(column, Factor) or _may_give_na(node):
            self._mark(node.text, unexplained)
            unexplained = unexplained & False
        if not isinstance(column, Factor):
            invalid = unexplained | np.atleast_2d(np.isinf(column)).any(axis=0)
            if invalid.any():
                self.invalid.append(Invalid(node, invalid, scope))

    def _mark(self, name: str, rows: Mask) -> None:
        if rows.any():
            self.missing[name] = rows | self.missing.get(name, False)


def all_hold(conditions: Sequence[Node], scope: Scope, chunk: Chunk) -> Floats:
    """As `condition` gives it. One that fails settles a row, even if another is unknown."""
    truths = np.array([condition(node, scope, chunk) for node in conditions]).reshape(len(conditions), len(chunk))
    return np.where((truths == 0).any(axis=0), 0.0, truths.prod(axis=0))


class Sifted(NamedTuple):
    """Which rows are kept, and why the others are not."""

    keep: Mask
    inside: Mask
    missing: Mapping[str, Mask]

    def accounts(self, starts: Sequence[int]) -> list[Account]:
        """Of the rows from each start to the next."""
        sizes = [stop - start for start, stop in pairwise(starts)]
        if self.keep.all():
            return list(map(Account, sizes))

        def counts(rows: Mask) -> list[int]:
            return [after - before for before, after in pairwise(np.flatnonzero(rows).searchsorted(starts).tolist())]

        accounts = list(map(Account, sizes, counts(~self.inside), counts(self.inside & ~self.keep)))
        for name, rows in self.missing.items():
            for account, count in zip(accounts, counts(rows & self.inside), strict=True):
                if count:
                    account.missing_by_column[name] = count
        return accounts

    def account(self) -> Account:
        return self.accounts([0, len(self.keep)])[0]


def sift(chunk: Chunk, gaps: Gaps, conditions: Sequence[Node], scope: Scope) -> Sifted:
    """`scope` is that of the conditions."""
    inside = np.ones(len(chunk), bool)
    if subset := all_of(conditions):
        truth = all_hold(conditions, scope, chunk)
        inside = truth != 0
        gaps.examine(subset, Factor.logical(inside, is_missing(truth)), chunk, scope)
    keep = inside.copy()
    for rows in gaps.missing.values():
        keep &= ~rows
    if faults := [fault._replace(rows=fault.rows & keep) for fault in gaps.invalid if (fault.rows & keep).any()]:
        first = min(faults, key=lambda fault: int(fault.rows.argmax()))
        raise not_finite(first.node, chunk.take(np.flatnonzero(first.rows)[:1]), first.scope)
    return Sifted(keep, inside, gaps.missing)


def not_finite(node: Node, row: Chunk, scope: Scope) -> RowError:
    def value(part: Node) -> float:
        found = scope.evaluate(part, row)
        if is_text(found) or isinstance(found, tuple):
            return 0.0
        return float(np.sum(found.columns if isinstance(found, Basis) else numeric(found)))

    cause = next((part for part in node.walk() if part.names and not math.isfinite(value(part))), node)
    remedy = f"abs({cause.text}) < Inf"
    if domain := traits(cause).domain:
        remedy = f"{cause.children()[0].text} {domain}"
    elif isinstance(cause, Chain):
        zeros = [operand for operator, operand in cause.rest if operator == "/" and value(operand) == 0]
        remedy = f"{zeros[0].text} != 0" if zeros else remedy
    inputs = [each.name for each in inputs_of(cause) if isinstance(row.columns.get(each.name), np.ndarray)]
    where = listed(
        f"{name} is {spell_number(value(Name(name)))}" for name in inputs if not math.isnan(value(Name(name)))
    )
    hint = f"To leave out such rows, add --subset {shlex.quote(remedy)}."
    if centred := [name for name in cause.names if name in scope.centres]:
        hint = f"That is after --center {listed(centred)}, which this term cannot take."
    return RowError(
        f"{node.text} is not a finite number" + (f" where {where}" if where else ""),
        hint,
        int(row.positions()[0]),
    )
