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
    notes: list[Notes]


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


def _own_notes(frame: Frame, shared: Notes, starts: Integers, used: Integers) -> list[Notes]:
    """For each group the shared notes, with its own account of the rows left out in place of the frame's."""
    of_all = Notes()
    frame.account.tell(frame.data.rows - frame.observations, of_all)
    if not of_all.items:
        return [shared] * len(used)
    accounts = frame.evaluator.select(frame.table.data.collect()).sifted.accounts(starts.tolist())
    every = []
    for account, count in zip(accounts, used.tolist(), strict=True):
        own = Notes()
        for note in shared.items:
            if note in of_all.items:
                account.tell(account.read - account.outside - account.missing - count, own)
            else:
                own.items[note] = None
        every.append(own)
    return every


def fit_as_stack(spec: Spec, table: Table, starts: Integers) -> Stacked | None:
    """`table` has the groups in order, and `starts` says where each begins. One whose fit is not plain is left out."""
    notes = Notes()
    frame = _shared_frame(spec, table, notes)
    if frame is None or not frame.design.width:
        return None
    width, count = frame.design.width, len(starts) - 1
    if max(frame.data.rows * width, count * width**2) > _MOST_CELLS:
        return None
    rows, first = frame.weighted_data().collect(), table.data.first_row().numbers(KEY)[0]
    places = (np.asarray(rows.key(KEY)) - first).astype(np.intp)
    used = np.bincount(places, minlength=count)
    has_enough = used > width
    if not has_enough.any():
        return None
    stack = spec.estimator.fit_stack(
        frame.design, rows.where(has_enough[places]), np.append(0, np.cumsum(used[has_enough]))
    )
    plain, own_notes = np.flatnonzero(has_enough)[stack.is_plain].tolist(), _own_notes(frame, notes, starts, used)
    return Stacked(
        frame.design.names,
        plain,
        Stack._make(each[stack.is_plain] for each in stack),
        [own_notes[place] for place in plain],
    )
