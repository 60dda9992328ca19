"""The response as a plot shows it: in its own units if it is logged, and as a rate if the model has an exposure."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regcli.formula.syntax import Call, Chain, Node
from regcli.model.fit import Fit
from regcli.model.logarithm import Logarithm, logarithm
from regcli.numeric.arrays import Floats


def response_name(fit: Fit) -> str:
    response = fit.formula.response
    if isinstance(response, Call) and response.function == "cbind":
        return f"Share of {response.children()[0].text}"
    return f"P({response.text} = {fit.design.outcomes[1]})" if fit.design.outcomes else response.text


def _plain_logarithm(node: Node) -> Logarithm | None:
    found = logarithm(node)
    return found if found and found.is_of_ratios and found.of.factor == 1 else None


def _exposure(offset: Node) -> str:
    inner = offset.children()[0]
    found = _plain_logarithm(inner)
    if not found or found.log_of_base != 1:
        return f"exp({inner.text})"
    return f"({found.subject})" if isinstance(found.of.quantity, Chain) else found.subject


@dataclass(frozen=True)
class ShownResponse:
    label: str
    log_of_base: float | None
    """That of the logarithm which is undone, if one is."""
    is_rate: bool

    @classmethod
    def of(cls, fit: Fit) -> ShownResponse:
        link, offsets = fit.family.link.name, fit.formula.main.offsets
        logged = _plain_logarithm(fit.formula.response) if link == "identity" else None
        is_rate = bool(offsets) and (link == "log" or (logged is not None and logged.log_of_base == 1))
        label = logged.subject if logged else response_name(fit)
        if is_rate:
            label = " / ".join([label, *map(_exposure, offsets)])
        return cls(label, logged.log_of_base if logged else None, is_rate)

    def values(self, response: Floats, offset: Floats | None) -> Floats:
        """From values of the response as it was fitted, and the offset of their rows."""
        unlogged = response if self.log_of_base is None else np.exp(response * self.log_of_base)
        return unlogged / np.exp(offset) if self.is_rate and offset is not None else unlogged
