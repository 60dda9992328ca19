"""Models that are ready for new rows, whether just fitted or read from a file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from regcli.data.cells import Reading
from regcli.data.chunk import Chunk, Column, Factor
from regcli.data.source import Source
from regcli.engine.groups import Key
from regcli.errors import DataError, UsageError
from regcli.model.baseline import Baseline
from regcli.model.fit import Fit
from regcli.model.spec import Spec


@dataclass(frozen=True)
class Model:
    fit: Fit
    baseline: Baseline
    warnings: tuple[str, ...] = ()
    """Those that the fit gave."""


@dataclass
class ModelSet:
    """A model for each group, or one under the empty key."""

    spec: Spec
    readings: Mapping[str, Reading]
    by: tuple[str, ...]
    groups: dict[Key, Model]

    def columns(self, names: Iterable[str]) -> dict[str, Reading]:
        """How to read these columns in new data. Constants such as pi are not columns."""
        return {name: self.readings[name] for name in names if name in self.readings}

    def inputs(self) -> dict[str, Reading]:
        return self.columns([*self.by, *self.spec.formula.predictor_columns])

    def weight_columns(self) -> dict[str, Reading]:
        return self.columns(self.spec.weights.names if self.spec.weights else ())


def made_up_rows(readings: Mapping[str, Reading]) -> Chunk:
    """Rows of the right types, on which to see whether a saved expression can be evaluated."""
    labels: dict[str, Column] = {"text": Factor(np.full(3, -1), []), "logical": Factor.logical(np.ones(3, bool))}
    return Chunk({name: labels.get(reading.kind, np.ones(3)) for name, reading in readings.items()}, range(3))


def require_inputs(names: Iterable[str], source: Source) -> None:
    """New data that lacks a column is at fault itself, unlike a formula that names a wrong one."""
    try:
        for name in names:
            source.require(name)
    except UsageError as error:
        raise DataError(f"{error.message}, which the model needs", error.hint) from None
