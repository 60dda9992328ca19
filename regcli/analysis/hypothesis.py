"""Tests of linear restrictions on the coefficients."""

import math
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from regcli.analysis.table import ResultTable
from regcli.errors import DataError, FormulaError, UsageError
from regcli.formula.parser import parse
from regcli.formula.syntax import Chain, Literal, Name, Node, Parenthesised, Unary
from regcli.model.fit import Fit
from regcli.notes import listed, quoted
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import f_p_value, t_p_value

_EXAMPLE = "Write a sum of coefficients on each side, as in -t 'x = 1' or -t 'a - 2 * b = 0'."


class _NotLinear(Exception):
    pass


def _with_placeholders(text: str, names: Sequence[str]) -> str:
    """Coefficient names are not expressions (poly(x, 2)1, groupA-B), so they are found before parsing."""
    bare = partial(re.sub, r"[\s`]", "")
    spellings = {bare(name): index for index, name in enumerate(names)}
    longest_first = sorted(spellings, key=len, reverse=True)
    pattern = "|".join(r"[\s`]*".join(map(re.escape, spelling)) for spelling in longest_first if spelling) or "(?!)"
    return re.sub(rf"(?<![\w.])`?(?:{pattern})`?(?![\w.])", lambda match: f" .b{spellings[bare(match[0])]} ", text)


def _combination(node: Node, names: Sequence[str], text: str) -> Floats:
    """A weight for each coefficient, and last the constant."""
    weights = np.zeros(len(names) + 1)
    match node:
        case Literal(value=float(value)):
            weights[-1] = value
        case Name() if re.fullmatch(r"\.b\d+", node.name) and int(node.name[2:]) < len(names):
            weights[int(node.name[2:])] = 1
        case Name():
            hint = f"The coefficients are {listed(map(quoted, names), 12)}."
            raise UsageError(f"{quoted(node.name)} in {quoted(text)} is not a coefficient of the model", hint)
        case Parenthesised():
            return _combination(node.inner, names, text)
        case Unary(operator="-" | "+"):
            return _combination(node.operand, names, text) * (-1 if node.operator == "-" else 1)
        case Chain():
            weights = _combination(node.first, names, text)
            for operator, operand in node.rest:
                weights = _combined(weights, operator, _combination(operand, names, text))
        case _:
            raise _NotLinear
    return weights


def _combined(left: Floats, operator: str, right: Floats) -> Floats:
    if operator in ("+", "-"):
        return left + right if operator == "+" else left - right
    if operator == "*" and not left[:-1].any():
        return left[-1] * right
    if operator in ("*", "/") and not right[:-1].any():
        return left * right[-1] if operator == "*" else left / right[-1]
    raise _NotLinear


def _restriction(text: str, names: Sequence[str]) -> Floats:
    # As in car, 2 a means 2 * a, and no right side means = 0.
    marked = re.sub(r"(?<![\w.])([\d.]+)\s+(?=\.b\d)", r"\1 * ", _with_placeholders(text, names))
    sides = re.split("==?", marked)
    try:
        left, right = (_combination(parse(side), names, text) for side in (sides if len(sides) > 1 else [marked, "0"]))
    except (FormulaError, ValueError, _NotLinear):
        hint = f"{_EXAMPLE} The coefficients are {listed(map(quoted, names), 12)}."
        raise UsageError(f"{quoted(text)} is not a linear restriction on the coefficients", hint) from None
    if not (left - right)[:-1].any() or not np.isfinite(left - right).all():
        raise UsageError(f"{quoted(text)} does not restrict any coefficient", _EXAMPLE)
    return left - right


def test_restrictions(fit: Fit, texts: Sequence[str]) -> dict[str, ResultTable]:
    names = fit.design.names
    restrictions = np.array([_restriction(text, names) for text in texts])
    weights, values = restrictions[:, :-1], -restrictions[:, -1]
    if aliased := [name for name, is_bad in zip(names, weights.any(axis=0) & ~fit.is_estimated, strict=True) if is_bad]:
        raise DataError(f"{listed(aliased)} is aliased and has no estimate to test")
    if np.linalg.matrix_rank(weights / np.abs(weights).max(axis=1, keepdims=True)) < len(texts):
        raise UsageError("one of the restrictions follows from the others, or contradicts them", "Leave it out.")
    statistic, count = fit.wald(weights, values), len(texts)
    if math.isnan(statistic):
        raise DataError("the test cannot be computed: the fit is exact, or has fewer clusters than restrictions")
    is_chi_squared = math.isinf(fit.df_test)
    joint = {
        "statistic": statistic * count if is_chi_squared else statistic,
        "df": count,
        "df_residual": fit.statistics.df_residual if is_chi_squared else fit.df_test,
        "p_value": f_p_value(statistic, count, fit.df_test),
        "test": "Chisq" if is_chi_squared else "F",
    }
    estimates = weights @ np.nan_to_num(fit.coefficients)
    errors = np.linalg.norm(weights @ fit.covariance_root, axis=1)
    statistics = (estimates - values) / errors
    each = {"restriction": texts, "estimate": estimates, "std_error": errors, "statistic": statistics}
    return {
        "hypothesis": ResultTable.of_row(joint),
        "restrictions": ResultTable.of(
            each | {"p_value": t_p_value(statistics, fit.df_test), "null_value": values + 0.0}
        ),
    }
