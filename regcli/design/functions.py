"""The functions of the formula language. Parameters have R's names, with _ for a dot.

A function whose first parameter is `call` is handed its `Context`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from regcli.data import calendar
from regcli.data.chunk import Factor, is_missing
from regcli.design import factor_functions, transforms
from regcli.design.context import Context, Survey
from regcli.design.date_functions import as_date, named_part_of_date, part_of_date, today
from regcli.design.values import (
    Basis,
    Misuse,
    Value,
    as_logical,
    elementwise,
    factor_of,
    is_logical,
    is_per_row,
    is_text,
    label,
    numeric,
    vector,
)
from regcli.formula.syntax import Call, Node
from regcli.numeric.rounding import round_decimals


def _of_one_number(function: Callable[[Any], Any]) -> Callable[[Value], Value]:
    return lambda x: elementwise(function, x)


def _log(x: Value, base: Value = None) -> Value:
    if base is None or (isinstance(base, float) and base in (2, 10)):
        return elementwise({None: np.log, 2.0: np.log2, 10.0: np.log10}[base], x)
    return elementwise(lambda x, base: np.log(x) / np.log(base), x, base)


def _round(x: Value, digits: Value = 0.0) -> Value:
    return elementwise(round_decimals, x, digits)


def _parallel(keeping_na: Any, dropping_na: Any) -> Callable[..., Value]:
    def extreme(x: Value, *others: Value, na_rm: Value = False) -> Value:
        return elementwise(lambda *arrays: reduce(dropping_na if na_rm is True else keeping_na, arrays), x, *others)

    return extreme


def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    def choose(test: Any, yes: Any, no: Any) -> Any:
        return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))

    if not (is_text(yes) or is_text(no)):
        chosen = elementwise(choose, test, yes, no)
        return as_logical(chosen) if is_logical(yes) and is_logical(no) else chosen
    if not isinstance(test, np.ndarray | Factor):
        raise Misuse("the test of ifelse() must use a column")
    labels: list[str | None] = []
    codes: list[Value] = []
    for branch in (yes, no):
        if is_per_row(branch):
            factor = factor_of(branch)
            codes.append(np.where(factor.codes < 0, np.nan, factor.codes + len(labels)))
            labels += factor.levels
        else:
            codes.append(float(len(labels)))
            labels += [label(item) for item in vector(branch, "")[:1]] or [None]
    return Factor.merging(np.nan_to_num(numeric(elementwise(choose, test, *codes)), nan=-1).astype(np.int32), labels)


def _is_na(x: Value) -> Value:
    return Factor.logical(is_missing(x)) if isinstance(x, np.ndarray | Factor) else x is None


def _lag(x: Callable[[float], Value], k: float = 1.0) -> Value:
    return x(k)


def _diff(x: Callable[[float], Value], lag: float = 1.0) -> Value:
    return elementwise(np.subtract, x(0), x(lag))


def _combine(*values: Value) -> Value:
    return tuple(item for value in values for item in vector(value, "the items of c()"))


def _cbind(successes: Value, failures: Value) -> Value:
    if not (is_per_row(successes) or is_per_row(failures)):
        raise Misuse("cbind() needs columns of the data")
    return Basis(np.array(np.broadcast_arrays(numeric(successes), numeric(failures))), ["1", "2"])


def _sd_of_constants(values: Any) -> float:
    return float(np.std(values, ddof=1)) if values.size > 1 else math.nan


def _statistic(of_column: Callable[[Survey], float], of_constants: Callable[[Any], Any]) -> Callable[..., Value]:
    def statistic(call: Context, x: Value, *, na_rm: Value = False) -> Value:
        values = numeric(x)
        if is_per_row(x):
            return float(call.learnt(of_column))
        return float(of_constants(values)) if values.size else math.nan

    return statistic


@dataclass(frozen=True)
class Function:
    """What a function computes, and all that other code may need to know about it."""

    compute: Callable[..., Value]
    takes_labels: bool = False
    """Its arguments may be text, even text that is mostly numbers."""
    makes_levels: bool = False
    """Each distinct value of its arguments becomes a level."""
    keeps_values: bool = False
    """The result means what the first argument does, and can go by its name."""
    sets_baseline: bool = False
    keeps_dates: bool = False
    """Of a date, it gives a date."""
    gives_date: bool = False
    looks_back: bool = False
    """Its first argument comes as a function of the number of steps back."""
    subtracts_earlier: bool = False
    may_give_na: bool = False
    """An NA from a known argument is a missing value, not a fault."""
    is_step: bool = False
    """It moves in jumps, and so has no slope to speak of."""
    domain: str = ""
    """The condition under which its first argument gives a finite result."""
    log_base: float | None = None
    log_added: float = 0.0
    """A logarithm's base, and what it adds to its argument first."""
    ignores_names: bool = False
    """Any argument may be given any name, which means nothing."""


def _numpy(name: str, **traits: Any) -> Function:
    return Function(_of_one_number(getattr(np, name)), **traits)


def _factor(compute: Callable[..., Value], **traits: Any) -> Function:
    return Function(compute, takes_labels=True, makes_levels=True, is_step=True, **traits)


def _calendar(compute: Callable[..., Value]) -> Function:
    return Function(compute, is_step=True)


FUNCTIONS: dict[str, Function] = {
    "I": Function(lambda x: x, keeps_values=True, keeps_dates=True),
    "offset": _numpy("positive"),
    "c": Function(_combine, ignores_names=True),
    "cbind": Function(_cbind, ignores_names=True),
    "log": Function(_log, domain="> 0", log_base=math.e),
    "log2": _numpy("log2", domain="> 0", log_base=2.0),
    "log10": _numpy("log10", domain="> 0", log_base=10.0),
    "log1p": _numpy("log1p", domain="> -1", log_base=math.e, log_added=1.0),
    "sqrt": _numpy("sqrt", domain=">= 0"),
    **{name: _numpy(name) for name in ("exp", "expm1", "abs", "sin", "cos", "tan")},
    "asinh": _numpy("arcsinh"),
    "sign": _numpy("sign", is_step=True),
    "floor": _numpy("floor", keeps_dates=True, is_step=True),
    "ceiling": _numpy("ceil", keeps_dates=True, is_step=True),
    "round": Function(_round, keeps_dates=True, is_step=True),
    "pmin": Function(_parallel(np.minimum, np.fmin), keeps_dates=True),
    "pmax": Function(_parallel(np.maximum, np.fmax), keeps_dates=True),
    "ifelse": Function(_ifelse),
    "is.na": Function(_is_na, takes_labels=True, is_step=True),
    "mean": Function(_statistic(lambda x: x.moments().mean, np.mean), keeps_dates=True),
    "sd": Function(_statistic(lambda x: x.moments().sd, _sd_of_constants)),
    "median": Function(_statistic(lambda x: x.quantiles([0.5])[0], np.median), keeps_dates=True),
    "min": Function(_statistic(lambda x: x.moments().low, np.min), keeps_dates=True),
    "max": Function(_statistic(lambda x: x.moments().high, np.max), keeps_dates=True),
    "quantile": Function(transforms.quantile, keeps_dates=True),
    "scale": Function(transforms.scale),
    "poly": Function(transforms.poly),
    "ns": Function(transforms.natural_spline),
    "bs": Function(transforms.b_spline),
    "splines::ns": Function(transforms.natural_spline),
    "splines::bs": Function(transforms.b_spline),
    "cut": Function(factor_functions.cut, may_give_na=True, is_step=True),
    "factor": _factor(factor_functions.factor, keeps_values=True, may_give_na=True),
    "as.factor": _factor(factor_functions.as_factor, keeps_values=True),
    "ordered": _factor(factor_functions.ordered, may_give_na=True),
    "relevel": _factor(factor_functions.relevel, keeps_values=True, sets_baseline=True),
    "i": _factor(factor_functions.indicators),
    "interaction": _factor(factor_functions.interaction),
    "as.numeric": Function(factor_functions.as_numeric, takes_labels=True, may_give_na=True),
    "lag": Function(_lag, looks_back=True, keeps_dates=True),
    "diff": Function(_diff, looks_back=True, subtracts_earlier=True),
    "year": _calendar(part_of_date(calendar.year)),
    "quarter": _calendar(part_of_date(lambda dates: calendar.month_numbers(dates) % 12 // 3 + 1)),
    "month": _calendar(part_of_date(lambda dates: calendar.month_numbers(dates) % 12 + 1)),
    "mday": _calendar(part_of_date(calendar.day_of_month)),
    "yday": _calendar(part_of_date(calendar.day_of_year)),
    "wday": _calendar(part_of_date(lambda dates: (calendar.weekday(dates) + 1) % 7 + 1)),
    "hour": _calendar(part_of_date(calendar.hour)),
    "weekdays": _calendar(named_part_of_date(calendar.weekday, calendar.WEEKDAYS)),
    "months": _calendar(named_part_of_date(lambda dates: calendar.month_numbers(dates) % 12, calendar.MONTHS)),
    "as.Date": Function(as_date, gives_date=True, is_step=True),
    "Sys.Date": Function(today, gives_date=True),
}
_NOT_A_CALL = Function(lambda x: x)


def traits(node: Node) -> Function:
    """Those of the function that the node calls. Any other node has none."""
    return FUNCTIONS.get(node.function, _NOT_A_CALL) if isinstance(node, Call) else _NOT_A_CALL
