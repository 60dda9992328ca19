"""The response and the weights, as numbers that the family accepts."""

from collections.abc import Sequence

import numpy as np

from regcli.data.chunk import Chunk, Column, Factor
from regcli.errors import DataError, RowError
from regcli.formula.parser import fail
from regcli.formula.syntax import Node
from regcli.notes import quoted
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.families import Family

RESPONSE, WEIGHTS, TRIALS = "(response)", "(weights)", "(trials)"


def _refuse(chunk: Chunk, is_bad: Mask, values: Floats, message: str, hint: str = "") -> None:
    if is_bad.any():
        row = int(np.argmax(is_bad))
        raise RowError(message.replace("{}", f"{values[row]:g}", 1), hint, int(chunk.positions()[row]))


def check_response_type(node: Node, column: Column, family: Family | None) -> None:
    is_binomial = family is not None and family.is_binomial
    if isinstance(column, Factor) and column.kind != "logical" and not is_binomial:
        example = quoted(next(iter(column.levels), ""))
        raise DataError(
            f"the response {node.text} is text, such as {example}, where numbers are needed",
            "For a response with two levels, add --family binomial.",
        )
    if not isinstance(column, Factor) and column.ndim > 1 and not (is_binomial and node.text.startswith("cbind(")):
        fail(node, "the response must be one column", "cbind(successes, failures) goes with --family binomial.")


def as_numbers(chunk: Chunk, text: str, family: Family | None, outcomes: Sequence[str]) -> Chunk:
    """Rows with nothing missing, in which the response becomes one number and trials join the weights."""
    columns, y, weights = dict(chunk.columns), chunk.columns[RESPONSE], chunk.optional(WEIGHTS)
    if weights is not None:
        _refuse(chunk, weights < 0, weights, "the weight {} is negative")
    if isinstance(y, Factor):
        y = (y.codes if y.kind == "logical" else y.recode({level: n for n, level in enumerate(outcomes)})).astype(float)
    elif y.ndim > 1:
        _refuse(chunk, y.min(axis=0) < 0, y.min(axis=0), f"the count {{}} in {text} is negative")
        trials = columns[TRIALS] = y.sum(axis=0)
        columns[WEIGHTS] = trials if weights is None else weights * trials
        y = y[0] / np.where(trials > 0, trials, 1)
    if family:
        needs = "from 0 to 1" if family.is_binomial else "0 or more" if family.is_discrete else "above 0"
        hint = "For counts out of a total, write cbind(successes, failures) ~ ..." if family.is_binomial else ""
        _refuse(chunk, family.rejects(y), y, f"the value {{}} of {text} is not {needs}, as {family.name} needs", hint)
    return Chunk(columns | {RESPONSE: y}, chunk.rows)
