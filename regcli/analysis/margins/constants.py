"""Which quantities of a linear predictor are the same in every row, so that one row can stand for them all."""

from collections.abc import Collection

from regcli.analysis.margins.parts import Settable
from regcli.design.lags import inputs_of
from regcli.formula.parts import Formula
from regcli.formula.syntax import Node


def _is_fixed(node: Node, set_parts: Collection[Settable]) -> bool:
    if any(part.step and part.name == node.text for part in set_parts):
        return True
    columns = {part.name for part in set_parts if not part.step}
    return all(each.name in columns for each in inputs_of(node))


def _products_with(formula: Formula, parts: Collection[Settable]) -> list[list[Node]]:
    """The terms and offsets that any of these parts is in."""
    main = formula.main
    products = [*([main.variables[label] for label in term] for term in main.terms), *([node] for node in main.offsets)]
    return [nodes for nodes in products if any(part.is_in(node) for part in parts for node in nodes)]


def has_constant_differences(formula: Formula, set_parts: Collection[Settable]) -> bool:
    """Whether other values of these parts move every row's predictor by the same amount."""
    return all(_is_fixed(node, set_parts) for nodes in _products_with(formula, set_parts) for node in nodes)


def has_constant_slope(formula: Formula, set_parts: Collection[Settable], number: Settable) -> bool:
    """It has, if each of its terms is fixed but for the number itself."""
    for nodes in _products_with(formula, [number]):
        varying = [node for node in nodes if not _is_fixed(node, set_parts)]
        if len(varying) > 1 or (varying and not number.is_spelled(varying[0].text)):
            return False
    return True
