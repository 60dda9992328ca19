"""How fast each variable of a model moves with one number that it is worked out from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from regcli.analysis.margins.focals import Focal
from regcli.analysis.margins.parts import Inputs, Part, SetRows
from regcli.data.chunk import Column
from regcli.design.values import numeric
from regcli.errors import RowError
from regcli.formula.syntax import spell_name
from regcli.numeric.arrays import EPSILON, Floats

_FIRST_STEP, _SHRINKING, _MOST_SHRINKINGS = 2.0**-6, 16, 13
# What is then left, once the error of the second order is taken away, is about a hundredth of its square.
_AGREEMENT = 1e-4


def derivative(function: Callable[[Floats], Floats], x: Floats, scale: float) -> Floats:
    """By central differences, at steps that shrink until two agree. A row near a pole or a kink needs small ones."""

    def difference(step: float) -> tuple[Floats, Floats]:
        """With its rounding error."""
        above, below = x + step, x - step
        high, low = function(above), function(below)
        return (high - low) / (above - below), EPSILON * np.abs(high) / step

    step = _FIRST_STEP * scale
    coarse, _ = difference(step)
    best, is_open = coarse, ~np.isnan(x)
    for _ in range(_MOST_SHRINKINGS):
        step /= _SHRINKING
        fine, rounding = difference(step)
        gap = fine - coarse
        best = np.where(is_open & np.isfinite(gap), fine + gap / (_SHRINKING**2 - 1), best)
        is_open = is_open & ~(np.abs(gap) <= _AGREEMENT * np.abs(fine) + 10 * rounding)
        if not is_open.any():
            break
        coarse = fine
    return best


def _at(evaluate: Callable[[Inputs], Column], inputs: Inputs, part: Part, x: Floats) -> Floats:
    return np.asarray(evaluate(inputs.setting({part: x})))


def rates(state: SetRows, focal: Focal, steps: Sequence[Part]) -> Iterator[tuple[str | None, Floats]]:
    """The derivative of each variable that has one, and under None that of the offset. The `steps` do not move.

    It is zero where the number itself is missing.
    """
    fit, part = state.fit, focal.part
    assert focal.moments
    x = numeric(state.inputs.value(part, fit))
    scale = focal.moments.sd if focal.moments.low < focal.moments.high else abs(focal.moments.mean) or 1.0
    moved: dict[str | None, Callable[[Inputs], Column]] = {
        label: partial(Inputs.evaluate, node=node, scope=fit.evaluator.scopes.terms)
        for label, node in fit.formula.variables.items()
        if part.is_in(node) and not fit.design.codings[label].is_factor
    }
    if any(map(part.is_in, fit.formula.main.offsets)):
        moved[None] = partial(Inputs.offset, fit=fit)
    for label, evaluate in moved.items():
        if label in (part.name, spell_name(part.name)):
            yield label, np.ones(len(x))
            continue
        held = state.inputs.setting({step: state.inputs.value(step, fit) for step in steps})
        rate = np.where(np.isnan(x), 0.0, derivative(partial(_at, evaluate, held, part), x, scale))
        if not np.isfinite(rate).all():
            row = int(np.atleast_2d(np.isfinite(rate)).all(axis=0).argmin())
            message = f"{label or 'the offset'} has no finite slope where {part.name} is {x[row]:g}"
            raise RowError(message, f"Give other values with --at {part.name}=A,B.", int(state.rows.positions()[row]))
        yield label, rate
