"""A model's rows in groups, by some of their keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from regcli.engine.dataset import Dataset
from regcli.engine.numbering import Grouping, groupings
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Integers


@dataclass(frozen=True)
class KeyGroups:
    """It holds no rows, so it can travel to a cluster."""

    names: Sequence[str]
    grouping: Grouping

    @classmethod
    def of(cls, data: Dataset[ModelRows], names: Sequence[str]) -> KeyGroups:
        (grouping,) = groupings(data, [ModelRows.key_columns(names)])
        return cls(names, grouping)

    def __len__(self) -> int:
        return len(self.grouping)

    def codes(self, rows: ModelRows) -> Integers:
        """-1 for a group that the data did not have."""
        return self.grouping.codes([rows.key(name) for name in self.names])
