"""What a model without lags must know of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from regcli.data.chunk import private_name
from regcli.engine.load import Table

if TYPE_CHECKING:
    from regcli.model.spec import Spec
    from regcli.model.time.step import Step
    from regcli.notes import Notes

TIME = private_name("time")


@dataclass(frozen=True, eq=False, repr=False)
class LaggedTable(Table):
    """Its rows are in order of unit and time, and those that have no time or unit come last."""

    step: Step


def with_lags(spec: Spec, table: Table, notes: Notes) -> Table:
    """The table as it is, if the model has no lags or the table has them."""
    if spec.time is None or not spec.lagged_inputs or isinstance(table, LaggedTable):
        return table
    from regcli.model.time.lagging import add_lags, describe_step, time_scope

    table = add_lags(spec, table, time_scope(spec, table))
    notes.note(describe_step(spec.time, table.step))
    return table
