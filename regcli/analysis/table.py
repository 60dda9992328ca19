"""The form in which every analysis gives its results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regcli.numeric.arrays import Floats

Cell = str | float | None
"""None is a value that does not exist; NaN is one that could not be computed."""


@dataclass
class ResultTable:
    columns: Sequence[str]
    rows: list[Sequence[Any]]

    @classmethod
    def of(cls, columns: Mapping[str, Iterable[Any]]) -> ResultTable:
        values = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values()]
        return cls(list(columns), list(zip(*values, strict=True)))

    @classmethod
    def of_row(cls, row: Mapping[str, Cell]) -> ResultTable:
        return cls(list(row), [list(row.values())])

    @classmethod
    def of_square(cls, heading: str, names: Sequence[str], matrix: Floats) -> ResultTable:
        rows = zip(names, matrix.tolist(), strict=True)
        return cls([free_name(heading, names), *names], [(name, *row) for name, row in rows])

    def column(self, name: str) -> list[Any]:
        index = self.columns.index(name)
        return [row[index] for row in self.rows]

    def only(self, *names: str) -> ResultTable:
        return ResultTable.of({name: self.column(name) for name in names})

    def beside(self, other: ResultTable) -> ResultTable:
        rows = zip(self.rows, other.rows, strict=True)
        return ResultTable([*self.columns, *other.columns], [(*mine, *theirs) for mine, theirs in rows])

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def free_name(name: str, taken: Sequence[str]) -> str:
    """The name, with a suffix if it is taken."""
    candidates = (f"{name}_{count}" if count else name for count in range(len(taken) + 1))
    return next(candidate for candidate in candidates if candidate not in taken)


def stacked(labels: Sequence[str], tables: Iterable[tuple[Sequence[Cell], ResultTable]]) -> ResultTable:
    """Tables one under another, each row led by its table's values of `labels`."""
    parts = list(tables)
    columns = list(dict.fromkeys(column for _, table in parts for column in table.columns))
    rows: list[Sequence[Any]] = []
    for key, table in parts:
        if list(table.columns) == columns:
            rows += [(*key, *row) for row in table.rows]
        else:
            rows += [(*key, *map(record.get, columns)) for record in table.records()]
    return ResultTable([*(free_name(label, columns) for label in labels), *columns], rows)
