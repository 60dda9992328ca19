"""Tests of restrictions on the coefficients."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regcli.analysis.delta import Estimates, Parameters
from regcli.analysis.table import ResultTable
from regcli.data.chunk import Chunk
from regcli.design.functions import traits
from regcli.design.scope import Scope
from regcli.errors import DataError, FormulaError, UsageError
from regcli.formula.parser import parse
from regcli.formula.syntax import Call, Chain, Literal, Node, Parenthesised, Unary, unspaced
from regcli.model.fit import Fit, wald_statistic
from regcli.notes import Notes, counted, listed, quoted
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import f_p_value

_EXAMPLE = "Write an equation of coefficients, as in -t 'a - 2 * b = 0' or -t 'exp(a / b) = 1', or a term's name."
_FUNCTIONS = ("exp", "expm1", "log", "log2", "log10", "log1p", "sqrt", "sin", "cos", "tan", "asinh", "I")
_NUDGE = 2.0**-200
_DEPENDENT_BELOW = 1e-10


class _Restriction(NamedTuple):
    text: str
    estimate: float
    null_value: float
    gradient: Floats


def _with_placeholders(text: str, names: Sequence[str]) -> str:
    """Coefficient names are not expressions (poly(x, 2)1, groupA-B), so they are found before parsing."""
    spellings = {unspaced(name): index for index, name in enumerate(names)}
    longest_first = sorted(spellings, key=len, reverse=True)
    pattern = "|".join(r"[\s`]*".join(map(re.escape, spelling)) for spelling in longest_first if spelling) or "(?!)"
    return re.sub(rf"(?<![\w.])`?(?:{pattern})`?(?![\w.])", lambda match: f" .b{spellings[unspaced(match[0])]} ", text)


def _is_smooth(node: Node) -> bool:
    match node:
        case Literal():
            return isinstance(node.value, float)
        case Unary():
            return node.operator in "+-"
        case Chain():
            return all(operator in ("+", "-", "*", "/", "^") for operator, _ in node.rest)
    return not isinstance(node, Call) or node.function in _FUNCTIONS


def _is_linear(node: Node) -> bool:
    varying = [child for child in node.children() if child.names]
    if isinstance(node, Chain) and node.rest[0][0] in "*/":
        is_divisor = any(operator == "/" and operand.names for operator, operand in node.rest)
        return len(varying) < 2 and not is_divisor and all(map(_is_linear, varying))
    keeps_linear = isinstance(node, Unary | Parenthesised) or (isinstance(node, Chain) and node.rest[0][0] in "+-")
    return not varying or ((keeps_linear or traits(node).keeps_values) and all(map(_is_linear, varying)))


def _sides(text: str, names: Sequence[str]) -> tuple[Node, Node]:
    known = f"The coefficients are {listed(map(quoted, names), 12)}."
    unreadable = UsageError(f"{quoted(text)} is not a restriction on the coefficients", f"{_EXAMPLE} {known}")
    # As in car, 2 a means 2 * a, and no right side means = 0.
    marked = re.sub(r"(?<![\w.])([\d.]+)\s+(?=\.b\d)", r"\1 * ", _with_placeholders(text, names))
    sides = re.split("==?", marked)
    try:
        left, right = map(parse, sides if len(sides) > 1 else [marked, "0"])
    except (FormulaError, ValueError):
        raise unreadable from None
    for name in (*left.names, *right.names):
        if not (re.fullmatch(r"\.b\d+", name) and int(name[2:]) < len(names)):
            raise UsageError(f"{quoted(name)} in {quoted(text)} is not a coefficient of the model", known)
    if not all(map(_is_smooth, (*left.walk(), *right.walk()))):
        raise unreadable
    return left, right


def _at(node: Node, points: Floats, text: str) -> Floats:
    """The expression at each column of `points`, which has a row for each coefficient."""
    chunk = Chunk({name: points[int(name[2:])] for name in node.names}, range(points.shape[1]))
    try:
        return np.broadcast_to(Scope().evaluate(node, chunk), len(chunk))  # type: ignore[arg-type]
    except FormulaError as error:
        raise UsageError(f"{quoted(text)}: {error.message}") from None


def _equation(text: str, fit: Fit) -> _Restriction:
    names, coefficients = fit.design.names, fit.coefficients[:, None]
    left, right = _sides(text, names)
    gap = Chain(Parenthesised(left), (("-", Parenthesised(right)),))
    used = [int(name[2:]) for name in gap.names]
    if aliased := [names[column] for column in used if not fit.is_estimated[column]]:
        raise DataError(f"{listed(aliased)} is aliased and has no estimate to test")
    # A tiny imaginary step gives a derivative with no subtraction, and so with all its digits.
    gradient, steps = np.zeros(len(names)), np.arange(len(names))[:, None] == used
    gradient[used] = _at(gap, coefficients + 1j * _NUDGE * steps, text).imag / _NUDGE
    if _is_linear(gap):
        if not gradient.any() or not np.isfinite(gradient).all():
            raise UsageError(f"{quoted(text)} does not restrict any coefficient", _EXAMPLE)
        estimate, null_value = gradient @ np.nan_to_num(fit.coefficients), -_at(gap, 0 * coefficients, text)[0]
    elif right.names:
        estimate, null_value = _at(gap, coefficients, text)[0], 0.0
    else:
        estimate, null_value = _at(left, coefficients, text)[0], _at(right, coefficients, text)[0]
    if not (np.isfinite([estimate, null_value, *gradient]).all() and gradient.any()):
        raise DataError(f"{quoted(text)} has no finite value and slope at the estimates, so it cannot be tested")
    return _Restriction(text, float(estimate), null_value + 0.0, gradient)


def _term_columns(text: str, fit: Fit) -> list[int]:
    """Those of the term that is named, or failing that of the terms that use the column."""
    main, typed = fit.formula.main, unspaced(text)
    if typed in map(unspaced, fit.design.names):
        return []
    terms = list(zip(main.terms, fit.design.term_columns, strict=True))
    found = [own for term, own in terms if sorted(unspaced(":".join(term)).split(":")) == sorted(typed.split(":"))]
    found = found or [
        own for term, own in terms if any(typed in map(unspaced, main.variables[label].names) for label in term)
    ]
    return [column for own in found for column in own]


def _restrictions(text: str, fit: Fit) -> Iterator[_Restriction]:
    columns = _term_columns(text, fit)
    if not columns:
        yield _equation(text, fit)
    elif not fit.is_estimated[columns].any():
        raise DataError(f"{text} is aliased and has no estimate to test")
    for column in filter(fit.is_estimated.__getitem__, columns):
        gradient = (np.arange(fit.design.width) == column).astype(np.float64)
        yield _Restriction(f"{fit.design.names[column]} = 0", fit.coefficients[column], 0.0, gradient)


def _independent(gradients: Floats, gaps: Floats, sizes: Floats, texts: Sequence[str]) -> list[int]:
    """Those that do not follow from the ones before. `sizes` are those of what each gap was worked out from."""
    kept, basis, basis_gaps = list[int](), np.zeros(gradients.shape), np.zeros(len(gaps))
    for index, gradient in enumerate(gradients):
        shares = basis[: len(kept)] @ gradient
        rest, gap = gradient - shares @ basis[: len(kept)], gaps[index] - shares @ basis_gaps[: len(kept)]
        if (norm := np.linalg.norm(rest)) > _DEPENDENT_BELOW * np.linalg.norm(gradient):
            basis[len(kept)], basis_gaps[len(kept)] = rest / norm, gap / norm
            kept.append(index)
        elif abs(gap) > _DEPENDENT_BELOW * (sizes[index] + np.abs(shares) @ np.abs(basis_gaps[: len(kept)])):
            raise UsageError(f"{quoted(texts[index])} contradicts the restrictions before it", "Leave it out.")
    return kept


def test_restrictions(fit: Fit, texts: Sequence[str], level: float, notes: Notes) -> dict[str, ResultTable]:
    labels, *columns = zip(*(each for text in texts for each in _restrictions(text, fit)), strict=True)
    values, null_values, gradients = map(np.array, columns)
    estimates = Estimates(values, gradients, Parameters(fit.covariance_root, fit.df_test))
    sizes = np.abs(gradients) @ np.abs(np.nan_to_num(fit.coefficients)) + np.abs(null_values)
    kept = _independent(gradients, values - null_values, sizes, labels)
    statistic, count = wald_statistic((values - null_values)[kept], estimates.root[kept]), len(kept)
    if math.isnan(statistic):
        raise DataError("the test cannot be computed: the fit is exact, or has fewer clusters than restrictions")
    if count < len(labels):
        notes.note(f"the joint test is of {counted(count, 'restriction')}, from which the others follow")
    is_chi_squared = math.isinf(fit.df_test)
    joint = {
        "statistic": statistic * count if is_chi_squared else statistic,
        "df": count,
        "df_residual": fit.statistics.df_residual if is_chi_squared else fit.df_test,
        "p_value": f_p_value(statistic, count, fit.df_test),
        "test": "Chisq" if is_chi_squared else "F",
    }
    figures = estimates.columns(level, null_values)
    ends = {name: figures.pop(name) for name in ("conf_low", "conf_high")}
    return {
        "hypothesis": ResultTable.of_row(joint),
        "restrictions": ResultTable.of({"restriction": labels, **figures, "null_value": null_values, **ends}),
    }
