"""Row output for commands that work something out from the rows themselves."""

from collections.abc import Callable, Sequence

import numpy as np

from regcli.cli.session import GroupLog, Session
from regcli.data.chunk import Chunk, Column
from regcli.engine.groups import Key
from regcli.engine.load import Table
from regcli.engine.rows import Annotate, Rows, annotate, annotate_groups, on_this_machine
from regcli.notes import Notes


def annotated(
    session: Session, table: Table, names: Sequence[str], prepare: Callable[[Table, Notes], Annotate]
) -> Rows:
    """Rows of a group without a result, or of no group, get empty cells."""
    if not session.by:
        new_columns = prepare(table, session.notes)
        return annotate(on_this_machine(table, session.workers), session.workers, new_columns)
    log = GroupLog(session)

    def empty(chunk: Chunk) -> dict[str, Column]:
        return dict.fromkeys(names, np.full(len(chunk), np.nan))

    def for_group(key: Key | None, rows: Table) -> Annotate:
        return empty if key is None else next(iter(log.attempt(key, prepare, rows)), empty)

    rows = annotate_groups(session.groups(on_this_machine(table, session.workers)), session.workers, for_group)
    log.close()
    return rows
