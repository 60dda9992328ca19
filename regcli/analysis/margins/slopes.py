"""How fast each variable of a model moves with one number that it is worked out from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from regcli.analysis.margins.focals import Focal
from regcli.analysis.margins.parts import Inputs, SetRows, Settable
from regcli.data.chunk import Column
from regcli.design.values import numeric
from regcli.errors import RowError
from regcli.numeric.arrays import EPSILON, Floats

_FIRST_STEP, _SHRINKING, _MOST_SHRINKINGS = 2.0**-6, 16, 13
# What is then left, once the error of the second order is taken away, is about a hundredth of its square.
_AGREEMENT = 1e-4


def _derivative(
    evaluate: Callable[[Inputs], Column], inputs: Inputs, part: Settable, x: Floats, scale: float
) -> Floats:
    """By central differences, at steps that shrink until two agree. A row near a pole or a kink needs small ones."""

    def difference(inputs: Inputs, x: Floats, step: float) -> tuple[Floats, Floats]:
        """With its rounding error."""
        above, below = x + step, x - step
        high, low = (np.asarray(evaluate(inputs.setting({part: values}))) for values in (above, below))
        return (high - low) / (above - below), EPSILON * np.abs(high) / step

    step = _FIRST_STEP * scale
    coarse, _ = difference(inputs, x, step)
    best, rows, is_open = coarse.copy(), np.arange(len(x)), ~np.isnan(x)
    for _ in range(_MOST_SHRINKINGS):
        step /= _SHRINKING
        fine, rounding = difference(inputs, x, step)
        gap = fine - coarse
        best[..., rows] = np.where(is_open & np.isfinite(gap), fine + gap / (_SHRINKING**2 - 1), best[..., rows])
        is_open = is_open & ~(np.abs(gap) <= _AGREEMENT * np.abs(fine) + 10 * rounding)
        left = np.flatnonzero(np.atleast_2d(is_open).any(axis=0))
        if not len(left):
            break
        inputs, x, rows, coarse, is_open = inputs.take(left), x[left], rows[left], fine[..., left], is_open[..., left]
    return best


def rates(state: SetRows, focal: Focal, steps: Sequence[Settable]) -> Iterator[tuple[str | None, Floats]]:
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
        if label and part.is_spelled(label):
            yield label, np.ones(len(x))
            continue
        held = state.inputs.setting({step: state.inputs.value(step, fit) for step in steps})
        rate = np.where(np.isnan(x), 0.0, _derivative(evaluate, held, part, x, scale))
        if not np.isfinite(rate).all():
            row = int(np.atleast_2d(np.isfinite(rate)).all(axis=0).argmin())
            message = f"{label or 'the offset'} has no finite slope where {part.name} is {x[row]:g}"
            raise RowError(message, f"Give other values with --at {part.name}=A,B.", int(state.rows.positions()[row]))
        yield label, rate
