"""Row output for commands that work something out from the rows themselves."""

from collections.abc import Callable, Sequence

import numpy as np

from regcli.cli.session import GroupLog, Session
from regcli.data.chunk import Chunk, Column
from regcli.engine.groups import Key
from regcli.engine.load import Table
from regcli.engine.rows import UNANSWERED, Annotate, RowOutput, annotate, annotate_groups, on_this_machine
from regcli.notes import Notes


def annotated(
    session: Session,
    table: Table,
    names: Sequence[str],
    prepare: Callable[[Table, Notes], Annotate],
    is_replacing: bool = False,
) -> RowOutput:
    """Rows of a group without a result, or of no group, get empty cells."""
    if not session.by:
        new_columns = prepare(table, session.notes)
        return annotate(on_this_machine(table, session.workers), session.workers, new_columns)
    log = GroupLog(session)

    def empty(chunk: Chunk) -> dict[str, Column]:
        return {**dict.fromkeys(names, np.full(len(chunk), np.nan)), UNANSWERED: np.ones(len(chunk))}

    def for_group(key: Key | None, rows: Table) -> Annotate:
        answers = [] if key is None else log.attempt(key, prepare, rows)
        if answers:
            return lambda chunk: {**answers[0](chunk), UNANSWERED: np.zeros(len(chunk))}
        if is_replacing:
            session.output.targets.refuse_to_lose(table.source, ["the values in rows that have no group or no result"])
        return empty

    rows = annotate_groups(session.groups(on_this_machine(table, session.workers)), session.workers, for_group)
    log.close()
    return rows
