"""Row output for commands that work something out from the rows themselves."""

from collections.abc import Callable, Sequence

import numpy as np

from regcli.cli.session import GroupLog, Session
from regcli.data.chunk import Chunk, Column
from regcli.engine.groups import Key
from regcli.engine.load import Table
from regcli.engine.rows import UNANSWERED, Annotation, RowOutput, annotate, annotate_groups, on_this_machine
from regcli.notes import Notes


def annotated(
    session: Session,
    table: Table,
    names: Sequence[str],
    prepare: Callable[[Table, Notes], Annotation],
    is_replacing: bool = False,
) -> RowOutput:
    """Rows of a group without a result, or of no group, get empty cells."""
    if not session.by:
        return annotate(table, session.workers, prepare(table, session.notes))
    log = GroupLog(session)

    def empty(chunk: Chunk) -> dict[str, Column]:
        return {**dict.fromkeys(names, np.full(len(chunk), np.nan)), UNANSWERED: np.ones(len(chunk))}

    def for_group(key: Key | None, rows: Table) -> Annotation:
        answers = [] if key is None else log.attempt(key, prepare, rows)
        if answers:
            new_columns, data = answers[0]
            return Annotation(lambda chunk: {**new_columns(chunk), UNANSWERED: np.zeros(len(chunk))}, data)
        if is_replacing:
            session.output.targets.refuse_to_lose(table.source, ["the values in rows that have no group or no result"])
        return Annotation(empty)

    rows = annotate_groups(session.groups(on_this_machine(table, session.workers)), session.workers, for_group)
    log.close()
    return rows
