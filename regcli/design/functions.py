"""The functions of the formula language. Parameters have R's names, with _ for a dot.

A function whose first parameter is `call` is handed its `Context`.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from regcli.data.chunk import Factor, is_missing
from regcli.design import factor_functions, transforms
from regcli.design.context import Context, Survey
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


def _combine(*values: Value) -> Value:
    return tuple(item for value in values for item in vector(value, "the items of c()"))


def _cbind(successes: Value, failures: Value) -> Value:
    if not (is_per_row(successes) or is_per_row(failures)):
        raise Misuse("cbind() needs columns of the data")
    return Basis(np.array(np.broadcast_arrays(numeric(successes), numeric(failures))), ["1", "2"])


def _statistic(of_column: Callable[[Survey], float], of_constants: Callable[[Any], Any]) -> Callable[..., Value]:
    def statistic(call: Context, x: Value, *, na_rm: Value = False) -> Value:
        values = numeric(x)
        if is_per_row(x):
            return float(call.learnt(of_column))
        return float(of_constants(values)) if values.size else math.nan

    return statistic


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "I": lambda x: x,
    "offset": _of_one_number(np.positive),
    "c": _combine,
    "cbind": _cbind,
    "log": _log,
    **{name: _of_one_number(getattr(np, name)) for name in ("log2", "log10", "log1p", "exp", "expm1", "sqrt")},
    **{name: _of_one_number(getattr(np, name)) for name in ("abs", "sign", "sin", "cos", "tan", "floor")},
    "ceiling": _of_one_number(np.ceil),
    "round": _round,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "ifelse": _ifelse,
    "is.na": _is_na,
    "mean": _statistic(lambda x: x.moments().mean, np.mean),
    "sd": _statistic(lambda x: x.moments().sd, lambda x: np.std(x, ddof=1) if x.size > 1 else math.nan),
    "median": _statistic(lambda x: x.quantiles([0.5])[0], np.median),
    "min": _statistic(lambda x: x.moments().low, np.min),
    "max": _statistic(lambda x: x.moments().high, np.max),
    "scale": transforms.scale,
    "poly": transforms.poly,
    "ns": transforms.natural_spline,
    "bs": transforms.b_spline,
    "splines::ns": transforms.natural_spline,
    "splines::bs": transforms.b_spline,
    "cut": factor_functions.cut,
    "factor": factor_functions.factor,
    "as.factor": factor_functions.as_factor,
    "ordered": factor_functions.ordered,
    "relevel": factor_functions.relevel,
    "interaction": factor_functions.interaction,
    "as.numeric": factor_functions.as_numeric,
}
