"""Functions that make factors, reorder them or turn them into numbers."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from regcli import limits
from regcli.data.cells.numbers import is_plain
from regcli.data.chunk import Factor
from regcli.data.factors import crossed
from regcli.design.context import Context, Survey
from regcli.design.transforms import column, constants, flag, whole_number
from regcli.design.values import (
    Basis,
    Misuse,
    Value,
    elementwise,
    factor_of,
    is_labelled,
    is_per_row,
    is_text,
    label,
    vector,
)
from regcli.errors import DataError
from regcli.formula.parser import parse
from regcli.notes import listed, quoted
from regcli.numeric.arrays import Integers


def _in_given_order(codes: Integers, levels: list[str | None], labels: Value, is_ordered: bool) -> Factor:
    names = levels if labels is None else list(map(label, vector(labels, "labels")))
    if len(names) == 1 and len(levels) > 1:
        names = [f"{names[0]}{number + 1}" for number in range(len(levels))]
    if len(names) != len(levels):
        raise Misuse(f"there are {len(names)} labels for {len(levels)} levels")
    result = Factor.merging(codes, names, "ordered" if is_ordered else "factor")
    result.ranks = list(range(len(result.levels)))
    return result


def factor(call: Context, x: Value, levels: Value = None, labels: Value = None, *, ordered: Value = None) -> Value:
    source = factor_of(x, call.is_date())
    is_ordered = source.kind == "ordered" if ordered is None else flag(ordered, "ordered")
    if levels is None and labels is None:
        return replace(source, kind="ordered" if is_ordered else "factor")
    wanted = (
        call.learnt(lambda x: x.levels().ordered()) if levels is None else list(map(label, vector(levels, "levels")))
    )
    if len(set(wanted)) < len(wanted):
        raise Misuse("a level is listed twice")
    places = {level: code for code, level in enumerate(wanted) if level is not None}
    # Levels given as numbers also name codes such as 01, and the numbers behind labels.
    numbers = (
        source.ranks or []
        if is_labelled(x)
        else [float(each) if is_plain(each, ".") else None for each in source.levels]
    )
    spelled = {level: places.get(label(number) or "", -1) for level, number in zip(source.levels, numbers, strict=True)}
    codes = source.recode(spelled | places)
    return _in_given_order(codes, wanted, labels, is_ordered)


def as_factor(call: Context, x: Value) -> Value:
    return factor(call, x)


def ordered(call: Context, x: Value, levels: Value = None, labels: Value = None) -> Value:
    return factor(call, x, levels, labels, ordered=True)


def no_such_level(variable: str, level: str, levels: list[str]) -> DataError:
    return DataError(f"{variable} has no level {quoted(level)}", f"Its levels are {listed(map(quoted, levels), 12)}.")


def relevel(call: Context, x: Value, ref: Value) -> Value:
    source = factor_of(x, call.is_date())
    if source.kind == "ordered":
        raise Misuse("an ordered factor has no baseline to change")
    if not isinstance(ref, str | float | bool):
        raise Misuse("ref must be a level in quotes, or its number")

    def learn(survey: Survey) -> str:
        levels = survey.levels().ordered()
        if isinstance(ref, float):
            return levels[whole_number(ref, "the number of the level", len(levels)) - 1]
        if label(ref) not in levels:
            raise no_such_level(survey.text, str(ref), levels)
        return str(label(ref))

    baseline = call.learnt(learn)
    ranks = [[level != baseline, key] for level, key in zip(source.levels, source.sort_keys(), strict=True)]
    return Factor(source.codes, source.levels, "factor", ranks)


def indicators(call: Context, factor_var: Value, var: Value = None, ref: Value = None) -> Value:
    """The design applies the multiplier and the references."""
    if isinstance(var, Basis) or (isinstance(var, Factor) and is_text(var)):
        raise Misuse(
            "the second argument of i() must be numbers, or true and false", 'For example: group == "treated".'
        )
    if is_per_row(ref):
        raise Misuse("ref must be a level, or several in c()")
    return replace(factor_of(factor_var, call.is_date()), kind="factor")


def interaction(call: Context, x: Value, *others: Value, sep: Value = ".", drop: Value = False) -> Value:
    if not isinstance(sep, str):
        raise Misuse("sep must be a string")
    result = crossed([factor_of(value, call.is_date(n)) for n, value in enumerate((x, *others))], sep, True)
    if len(set(result.levels)) < len(result.levels):
        raise Misuse(f"different combinations get the same name when joined by {quoted(sep)}", 'Add sep = ":".')
    return replace(result, kind="factor")


def as_numeric(call: Context, x: Value) -> Value:
    """Text that spells numbers gives those numbers; any other factor gives the numbers of its levels."""
    if not (isinstance(x, Factor) and is_text(x)) or is_labelled(x):
        return elementwise(np.positive, x)

    def learn(survey: Survey) -> list[str] | None:
        levels = survey.levels()
        return (
            None if levels.kind == "text" and any(is_plain(level, ".") for level in levels.counts) else levels.ordered()
        )

    levels = call.learnt(learn)
    if levels is None:
        return x.lookup([float(level) if is_plain(level, ".") else math.nan for level in x.levels], math.nan)
    codes = x.recode({level: code for code, level in enumerate(levels)})
    return np.where(codes < 0, np.nan, codes + 1.0)


def _equal_intervals(count: int, survey: Survey) -> list[float]:
    moments = survey.moments()
    margin = (moments.high - moments.low or abs(moments.low) or 1) / 1000
    if moments.high == moments.low:
        return np.linspace(moments.low - margin, moments.high + margin, count + 1).tolist()
    return [
        moments.low - margin,
        *np.linspace(moments.low, moments.high, count + 1)[1:-1].tolist(),
        moments.high + margin,
    ]


def _interval_names(breaks: list[float], digits: int, right: bool, closed: bool) -> list[str | None]:
    infinity = " Inf" if breaks[0] == -math.inf else "Inf"
    for shown in range(digits, 18):
        ends = [infinity if end == math.inf else f"{end + 0:.{shown}g}".replace("inf", "Inf") for end in breaks]
        if len(set(ends)) == len(ends):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if closed and right:
        names[0] = f"[{names[0][1:]}"
    elif closed:
        names[-1] = f"{names[-1][:-1]}]"
    return list(names)


def _check_breaks(call: Context, ends: list[float]) -> None:
    tied = [low for low, high in pairwise(ends) if low == high]
    # Breaks that come from a column are the fault of the data, and with --by of one group only.
    if tied and sum(bool(argument.names) for argument in parse(call.text).children()) > 1:
        raise DataError(
            f"the breaks of {call.text} must differ, and {label(tied[0])} is among them more than once",
            "Where many rows have the same value, quantiles coincide: ask for fewer.",
        )
    if tied or len(ends) < 2:
        raise Misuse("breaks must be two or more different numbers")


def cut(
    call: Context,
    x: Value,
    breaks: Value,
    labels: Value = None,
    include_lowest: Value = False,
    right: Value = True,
    dig_lab: Value = 3.0,
    ordered_result: Value = False,
) -> Value:
    values, is_right, is_closed = column(x), flag(right, "right"), flag(include_lowest, "include.lowest")
    if isinstance(breaks, float):
        count = whole_number(breaks, "the number of intervals", limits.DESIGN_COLUMNS)
        ends = call.learnt(lambda survey: _equal_intervals(count, survey))
    else:
        ends = constants(breaks, "breaks", infinite=True)
    _check_breaks(call, ends)
    codes = np.searchsorted(ends, values, "left" if is_right else "right").astype(np.int32) - 1
    if is_closed:
        codes[values == ends[0 if is_right else -1]] = 0 if is_right else len(ends) - 2
    codes[codes == len(ends) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    names = _interval_names(ends, whole_number(dig_lab, "dig.lab", 15), is_right, is_closed)
    return _in_given_order(codes, names, labels, flag(ordered_result, "ordered_result"))
