"""From a value of the response back to its column, so that a forecast can be fed forward."""

import numpy as np

from regcli.data.chunk import Chunk
from regcli.design.functions import traits
from regcli.design.lags import Input, inputs_of, lag_arguments
from regcli.design.scope import Scope
from regcli.design.values import numeric
from regcli.errors import UsageError
from regcli.formula.syntax import Call, Chain, Literal, Name, Node, Parenthesised, is_chain_of
from regcli.model.logarithm import logarithm
from regcli.numeric.arrays import Floats


def _undo_chain(node: Chain, column: str, values: Floats, scope: Scope, chunk: Chunk) -> tuple[Node, Floats] | None:
    is_sum = is_chain_of(node, "+", "-")
    steps = [("+" if is_sum else "*", node.first), *node.rest]
    unknown = [(operator, part) for operator, part in steps if Input(column) in inputs_of(part)]
    if len(unknown) > 1:
        return None
    undoing = {"+": np.subtract, "-": np.add, "*": np.divide, "/": np.multiply}
    for operator, part in steps:
        if part is not unknown[0][1]:
            values = undoing[operator](values, numeric(scope.evaluate(part, chunk)))
    operator, part = unknown[0]
    return part, -values if operator == "-" else 1 / values if operator == "/" else values


def _undo(node: Node, column: str, values: Floats, scope: Scope, chunk: Chunk) -> tuple[Node, Floats] | None:
    """The part of the expression that holds the column, and its values."""
    if isinstance(node, Parenthesised) or (isinstance(node, Call) and node.function == "I"):
        return node.children()[0], values
    if logged := logarithm(node):
        return logged.of.quantity, logged.of.undo(np.exp(values * logged.log_of_base))
    if isinstance(node, Call) and node.function == "sqrt":
        return node.children()[0], values**2
    if isinstance(node, Call) and traits(node).subtracts_earlier:
        inner, steps = lag_arguments(node)
        earlier = Call("lag", ((None, inner), (None, Literal(float(steps), str(steps)))))
        return inner, values + scope.numbers(earlier, chunk)
    return _undo_chain(node, column, values, scope, chunk) if is_chain_of(node, "+", "-", "*", "/") else None


def solved_for(column: str, response: Node, values: Floats, scope: Scope, chunk: Chunk) -> Floats:
    """What the column must be for the response to have these values."""
    node = response
    while not isinstance(node, Name):
        undone = _undo(node, column, values, scope, chunk)
        if undone is None:
            message = f"a forecast of {response.text} does not say what {column} will be, which its lags need"
            raise UsageError(message, "Forecast no further ahead than the shortest lag.")
        node, values = undone
    return values
