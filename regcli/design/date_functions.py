"""Functions that give dates, and parts of them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from regcli.data import calendar
from regcli.data.chunk import Factor
from regcli.design.context import Context
from regcli.design.values import Misuse, Value, elementwise, is_per_row, numeric, spelled_date
from regcli.numeric.arrays import Floats

_Part = Callable[[Floats], Floats]


def part_of_date(part: _Part) -> Callable[[Context, Value], Value]:
    def of_date(call: Context, x: Value) -> Value:
        if not call.is_given_date():
            raise Misuse("this needs a date", "If the column holds dates, say how they are written with --date-format.")
        return elementwise(part, x)

    return of_date


def named_part_of_date(part: _Part, names: Sequence[str]) -> Callable[[Context, Value], Value]:
    def of_date(call: Context, x: Value) -> Value:
        numbers = part_of_date(part)(call, x)
        if not is_per_row(numbers):
            number = float(np.sum(numeric(numbers)))
            return names[int(number)] if isinstance(numbers, float) and not math.isnan(number) else None
        codes = np.nan_to_num(numeric(numbers), nan=-1).astype(np.int32)
        return Factor(codes, list(names), "factor", list(range(len(names))))

    return of_date


def as_date(x: Value) -> Value:
    if isinstance(x, tuple):
        return tuple(as_date(each) for each in x)  # type: ignore[misc]
    if isinstance(x, Factor):
        return x.lookup([calendar.whole_days(np.array(spelled_date(level))) for level in x.levels], math.nan)
    return elementwise(calendar.whole_days, spelled_date(x) if isinstance(x, str) else x)


def today(call: Context) -> Value:
    return float(call.frozen(lambda: math.floor(calendar.now())))
