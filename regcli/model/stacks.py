"""Many small groups fitted at once, where each one's own design would be the same as that of them all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regcli.engine.load import Table
from regcli.engine.partition import KEY
from regcli.errors import RegcliError
from regcli.model.estimators.estimator import Ability, Stack
from regcli.model.fitting import frame_of
from regcli.model.frame import Frame
from regcli.model.spec import Spec
from regcli.notes import Notes
from regcli.numeric.arrays import Integers

_MOST_CELLS = 1 << 22


class Stacked(NamedTuple):
    names: list[str]
    places: list[int]
    """Those of the groups that the stack has."""
    stack: Stack


def _shared_frame(spec: Spec, table: Table, notes: Notes) -> Frame | None:
    """None if it learns anything from the rows but their levels. A group that lacks one of those loses rank."""
    if Ability.STACKS not in spec.estimator.abilities or spec.vcov.is_robust or spec.center or spec.time:
        return None
    try:
        frame = frame_of(replace(spec, carried=(KEY,)), table, notes)
    except RegcliError:
        return None
    has_references = any(coding.references for coding in frame.design.codings.values())
    return None if has_references or any(scope.constants for scope in frame.evaluator.scopes) else frame


def fit_as_stack(spec: Spec, table: Table, starts: Integers, notes: Notes) -> Stacked | None:
    """`table` has the groups in order, and `starts` says where each begins. One with anything to tell is left out."""
    frame = _shared_frame(spec, table, notes)
    if frame is None or not frame.design.width:
        return None
    width, sizes = frame.design.width, np.diff(starts)
    if max(frame.data.rows * width, len(sizes) * width**2) > _MOST_CELLS:
        return None
    rows, first = frame.weighted_data().collect(), table.data.first_row().numbers(KEY)[0]
    places = (np.asarray(rows.key(KEY)) - first).astype(np.intp)
    is_whole = (np.bincount(places, minlength=len(sizes)) == sizes) & (sizes > width)
    if not is_whole.any():
        return None
    stack = spec.estimator.fit_stack(
        frame.design, rows.where(is_whole[places]), np.append(0, np.cumsum(sizes[is_whole]))
    )
    # The rows that were left out are those of other groups.
    left_out = Notes()
    frame.account.tell(frame.data.rows - frame.observations, left_out)
    notes.items = {note: None for note in notes.items if note not in left_out.items}
    plain = Stack._make(each[stack.is_plain] for each in stack)
    return Stacked(frame.design.names, np.flatnonzero(is_whole)[stack.is_plain].tolist(), plain)
