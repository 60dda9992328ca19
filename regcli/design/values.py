"""What an expression can evaluate to, and R's operators on those values."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from regcli.data.cells import dates
from regcli.data.cells.numbers import is_plain
from regcli.data.chunk import Column, Factor, is_missing
from regcli.data.collation import collation_key
from regcli.data.factors import as_factor, number_label
from regcli.data.names import clean
from regcli.limits import VECTOR_LENGTH
from regcli.notes import quoted
from regcli.numeric.arrays import Floats

Scalar = float | str | bool | None


@dataclass
class Basis:
    """Several columns, one to a row of `columns`, and what each adds to the name of its coefficient."""

    columns: Floats
    suffixes: list[str]


Value = Scalar | tuple[Scalar, ...] | Floats | Factor | Basis
"""A tuple is a constant vector such as c(1, 2); arrays, factors and bases have an entry for each row."""


class Misuse(Exception):
    """A value of the wrong sort. The evaluator adds the place in the formula."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)


def as_column(value: Column | Basis) -> Column:
    return value.columns if isinstance(value, Basis) else value


def is_per_row(value: Value) -> bool:
    return isinstance(value, np.ndarray | Factor | Basis)


def is_text(value: Value) -> bool:
    if isinstance(value, tuple):
        return any(map(is_text, value))
    return isinstance(value, str) or (isinstance(value, Factor) and value.kind != "logical")


def is_labelled(value: Value) -> TypeGuard[Factor]:
    return isinstance(value, Factor) and value.kind == "labelled"


def is_logical(value: Value) -> bool:
    return value is None or isinstance(value, bool) or (isinstance(value, Factor) and value.kind == "logical")


def numeric(value: Value) -> Any:
    """An array or a numpy scalar. TRUE is 1."""
    if isinstance(value, np.ndarray):
        return value
    if is_labelled(value):
        return value.lookup(value.ranks or [], math.nan)
    if is_text(value):
        example = next(iter(value.levels), "") if isinstance(value, Factor) else str(value)
        raise Misuse(f"this needs numbers, but is given text such as {quoted(example)}")
    if isinstance(value, Factor):
        return value.lookup([0.0, 1.0], math.nan)
    if isinstance(value, Basis):
        raise Misuse("this needs one column, but is given several")
    return np.array(value, dtype=np.float64)[()]


def elementwise(function: Callable[..., Any], *values: Value) -> Value:
    vectors = [value for value in values if isinstance(value, tuple) and len(value) != 1]
    if vectors and (any(map(is_per_row, values)) or len(set(map(len, vectors))) > 1):
        raise Misuse(
            "a list of constants cannot be paired with the rows", "To test for one of several values, use %in%."
        )
    result = function(*map(numeric, values))
    if any(map(is_per_row, values)):
        return result
    return tuple(result.tolist()) if np.ndim(result) else float(result)


def as_logical(value: Value) -> Value:
    """From numbers, with NaN for NA."""
    if isinstance(value, np.ndarray):
        return Factor.logical(value != 0, np.isnan(value))
    if isinstance(value, tuple):
        return tuple(as_logical(item) for item in value)  # type: ignore[misc]
    return None if math.isnan(number := numeric(value)) else bool(number)


def vector(value: Value, what: str) -> tuple[Scalar, ...]:
    if is_per_row(value):
        raise Misuse(f"{what} must be given as constants, not as a column")
    return value if isinstance(value, tuple) else (value,)  # type: ignore[return-value]


def label(value: Scalar) -> str | None:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return clean(value)
    return None if value is None or math.isnan(value) else number_label(value)


def factor_of(value: Value, is_date: bool = False) -> Factor:
    if not isinstance(value, np.ndarray | Factor):
        raise Misuse("this needs one column of the data")
    return as_factor(value, is_date)


def _spelled_number(value: Value) -> Value:
    """A string that is compared with numbers may spell a number or a date."""
    if isinstance(value, tuple):
        return tuple(_spelled_number(item) for item in value)  # type: ignore[misc]
    if not isinstance(value, str):
        return value
    if is_plain(value, "."):
        return float(value)
    return spelled_date(value, "numbers cannot be compared with {}")


def spelled_date(text: str, complaint: str = "{} is not a date that can be read in one way only") -> float:
    day = dates.days(text, dates.DAY_FIRST)
    if day is None or day != (dates.days(text, dates.MONTH_FIRST) or day):
        raise Misuse(complaint.format(quoted(text)), 'A date is written as "2024-03-31".')
    return day


def _compare(test: Callable[[Any, Any], Any]) -> Callable[[Value, Value], Value]:
    def on_numbers(a: Any, b: Any) -> Any:
        return np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))

    def compare(left: Value, right: Value) -> Value:
        if all(is_labelled(side) or not is_text(side) for side in (left, right)):
            left, right = (numeric(side) if is_labelled(side) else side for side in (left, right))
        if any(isinstance(side, Factor) and (is_text(left) or is_text(right)) for side in (left, right)) or (
            is_text(left) and is_text(right)
        ):
            left, right = _places_in_order(left, right)
        return as_logical(elementwise(on_numbers, _spelled_number(left), _spelled_number(right)))

    return compare


def _places_in_order(*sides: Value) -> list[Value]:
    """Text as numbers that compare as the text does."""
    factors = [factor_of(side) if is_per_row(side) else None for side in sides]
    labels = [
        list(map(label, vector(side, ""))) if f is None else f.levels for f, side in zip(factors, sides, strict=True)
    ]
    known = {level for levels in labels for level in levels if level is not None}
    order = sorted(known, key=collation_key)
    for factor in factors:
        if factor is not None and factor.kind == "ordered" and factor.ranks:
            ranks = dict(zip(factor.levels, factor.sort_keys(), strict=True))
            if all(is_plain(level, ".") for level in known) and all(ranks[k] == float(k) for k in ranks):
                order.sort(key=float)
            else:
                order = sorted(ranks, key=ranks.__getitem__) + sorted(known - ranks.keys())
    place: dict[str | None, float] = {level: float(index) for index, level in enumerate(order)} | {None: math.nan}
    places = [[place[level] for level in levels] for levels in labels]
    return [
        factor.lookup(found, math.nan) if factor is not None else tuple(found) if len(found) != 1 else found[0]
        for factor, found in zip(factors, places, strict=True)
    ]


def _is_in(left: Value, right: Value) -> Value:
    choices = vector(right, "the right side of %in%")
    if is_labelled(left) and not is_text(choices):
        left = numeric(left)
    if isinstance(left, Factor):
        wanted = set(map(label, choices))
        return Factor.logical(left.lookup([level in wanted for level in left.levels], None in wanted))
    if not isinstance(left, np.ndarray):
        if not (items := vector(left, "the left side of %in%")):
            raise Misuse("the left side of %in% is empty")
        return label(items[0]) in map(label, choices)
    return Factor.logical(np.isin(left, numeric(_spelled_number(choices))) | (is_missing(left) & (None in choices)))


def _sequence(left: Value, right: Value) -> Value:
    if is_per_row(left) or is_per_row(right) or isinstance(left, tuple) or isinstance(right, tuple):
        raise Misuse("inside a call, a:b counts from one number to another", "A product is a * b.")
    first, last = float(numeric(left)), float(numeric(right))
    if not abs(last - first) < VECTOR_LENGTH:
        raise Misuse(f"a:b may hold at most {VECTOR_LENGTH:,} numbers", "Compare with the two ends instead.")
    return tuple(first + math.copysign(step, last - first) for step in range(int(abs(last - first) + 1e-10) + 1))


def _connective(decisive: bool) -> Callable[[Value, Value], Value]:
    """& or |: one decisive side settles the answer even if the other is NA."""

    def on_numbers(a: Any, b: Any) -> Any:
        is_settled = (((a != 0) == decisive) & ~np.isnan(a)) | (((b != 0) == decisive) & ~np.isnan(b))
        return np.where(is_settled, float(decisive), np.where(np.isnan(a) | np.isnan(b), np.nan, float(not decisive)))

    return lambda left, right: as_logical(elementwise(on_numbers, left, right))


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda *operands: elementwise(function, *operands)


BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(operator.truediv),
    "^": _arithmetic(lambda base, power: base * base if np.ndim(power) == 0 and power == 2 else base**power),
    "%%": _arithmetic(np.mod),
    "%/%": _arithmetic(np.floor_divide),
    "==": _compare(operator.eq),
    "!=": _compare(operator.ne),
    "<": _compare(operator.lt),
    ">": _compare(operator.gt),
    "<=": _compare(operator.le),
    ">=": _compare(operator.ge),
    "&": _connective(False),
    "|": _connective(True),
    "%in%": _is_in,
    ":": _sequence,
}
UNARY: dict[str, Callable[[Value], Value]] = {
    "+": _arithmetic(operator.pos),
    "-": _arithmetic(operator.neg),
    "!": lambda value: as_logical(elementwise(lambda x: 1 - np.abs(np.sign(x)), value)),
}
