"""Models that are ready for new rows, whether just fitted or read from a file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from regcli.data.cells.reading import LABELLED, Reading
from regcli.data.chunk import Chunk, Column, Factor
from regcli.data.source import Source
from regcli.engine.groups import Key
from regcli.engine.load import Table
from regcli.errors import DataError, UsageError
from regcli.model.baseline import Baseline
from regcli.model.fit import Fit, ResidualSummary
from regcli.model.spec import Spec

if TYPE_CHECKING:
    from regcli.model.history.records import GroupHistory, History


@dataclass(frozen=True)
class Model:
    fit: Fit
    baseline: Baseline
    warnings: tuple[str, ...] = ()
    """Those that the fit gave."""
    residuals: ResidualSummary | None = None
    history: GroupHistory | None = None

    def ready(self, table: Table) -> Table:
        """New rows with the lags that the model needs, which come from the rows themselves."""
        evaluator = self.fit.evaluator
        if evaluator.step is None:
            return table
        from regcli.model.time.lagging import add_lags

        return add_lags(evaluator.spec, table, evaluator.scopes.subset, evaluator.step)


@dataclass
class ModelSet:
    """A model for each group, or one under the empty key."""

    spec: Spec
    readings: Mapping[str, Reading]
    by: tuple[str, ...]
    groups: dict[Key, Model]
    fitted_at: str | None = None
    """In ISO 8601, with the zone."""
    warnings: tuple[str, ...] = ()
    """Those about the data as a whole."""
    history: History | None = None

    def columns(self, names: Iterable[str]) -> dict[str, Reading]:
        """How to read these columns in new data. Constants such as pi are not columns."""
        return {name: self.readings[name] for name in names if name in self.readings}

    def inputs(self) -> dict[str, Reading]:
        """The columns that new data needs for predictions."""
        inputs = self.columns([*self.by, *self.spec.formula.predictor_columns])
        return inputs | self.ordering() if self.spec.lagged_inputs else inputs

    def ordering(self) -> dict[str, Reading]:
        """The columns that say when each row is, and whose."""
        return self.columns([*self.spec.time.names, *self.spec.panel]) if self.spec.time else {}

    def with_lags(self) -> dict[str, Reading]:
        """The readings of all columns and of their lags."""
        lags = (each for each in self.spec.lagged_inputs if each.column in self.readings)
        return {**self.readings, **{each.name: self.readings[each.column] for each in lags}}

    def weight_columns(self) -> dict[str, Reading]:
        return self.columns(self.spec.weights.names if self.spec.weights else ())


def made_up_rows(readings: Mapping[str, Reading]) -> Chunk:
    """Rows of the right types, on which to see whether a saved expression can be evaluated."""
    labels: dict[str, Column] = {"text": Factor(np.full(3, -1), []), "logical": Factor.logical(np.ones(3, bool))}
    labels[LABELLED] = Factor(np.full(3, -1), [], "labelled", [])
    return Chunk(
        {name: labels.get(reading.style, labels.get(reading.kind, np.ones(3))) for name, reading in readings.items()},
        range(3),
    )


def require_inputs(names: Iterable[str], source: Source) -> None:
    """New data that lacks a column is at fault itself, unlike a formula that names a wrong one."""
    try:
        for name in names:
            source.require(name)
    except UsageError as error:
        raise DataError(f"{error.message}, which the model needs", error.hint) from None
