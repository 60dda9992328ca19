"""The response and the weights, as numbers that the family accepts."""

from collections.abc import Sequence

import numpy as np

from regcli.data.chunk import Chunk, Column, Factor
from regcli.errors import DataError, RowError
from regcli.formula.parser import fail
from regcli.formula.syntax import Node
from regcli.model.rows import ModelRows
from regcli.notes import quoted
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.families import Family


def _refuse(chunk: Chunk, is_bad: Mask, values: Floats, message: str, hint: str = "") -> None:
    if is_bad.any():
        row = int(np.argmax(is_bad))
        raise RowError(message.replace("{}", f"{values[row]:g}", 1), hint, int(chunk.positions()[row]))


def check_response_type(node: Node, column: Column, family: Family) -> None:
    is_binomial = family.is_binomial
    if isinstance(column, Factor) and column.kind != "logical" and not is_binomial:
        example = quoted(next(iter(column.levels), ""))
        raise DataError(
            f"the response {node.text} is text, such as {example}, where numbers are needed",
            "For a response with two levels, add --family binomial.",
        )
    if not isinstance(column, Factor) and column.ndim > 1 and not (is_binomial and node.text.startswith("cbind(")):
        fail(node, "the response must be one column", "cbind(successes, failures) goes with --family binomial.")


def is_refused(rows: ModelRows, family: Family) -> Mask:
    """The rows that `as_numbers` would refuse."""
    y, has_bad_weight = rows.outcome, rows.weights_or_ones < 0
    if isinstance(y, Factor):
        return has_bad_weight
    return has_bad_weight | (y.min(axis=0) < 0 if y.ndim > 1 else family.rejects(y))


def as_numbers(rows: ModelRows, text: str, family: Family, outcomes: Sequence[str]) -> ModelRows:
    """Rows with nothing missing, in which the response becomes one number and trials join the weights."""
    y, weights, trials = rows.outcome, rows.weights, None
    if weights is not None:
        _refuse(rows, weights < 0, weights, "the weight {} is negative")
    if isinstance(y, Factor):
        y = (y.codes if y.kind == "logical" else y.recode({level: n for n, level in enumerate(outcomes)})).astype(float)
    elif y.ndim > 1:
        _refuse(rows, y.min(axis=0) < 0, y.min(axis=0), f"the count {{}} in {text} is negative")
        trials = y.sum(axis=0)
        weights = trials if weights is None else weights * trials
        y = y[0] / np.where(trials > 0, trials, 1)
    needs = "from 0 to 1" if family.is_binomial else "0 or more" if family.reaches_bounds else "above 0"
    hint = "For counts out of a total, write cbind(successes, failures) ~ ..." if family.is_binomial else ""
    if not family.reaches_bounds and family.is_bounded and y.min(initial=1) == 0:
        hint = "For amounts with exact zeros, try --family tweedie:1.5."
    _refuse(rows, family.rejects(y), y, f"the value {{}} of {text} is not {needs}, as {family.name} needs", hint)
    return rows.having(response=y, weights=weights, trials=trials)
