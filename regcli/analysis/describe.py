"""A first look at a table's columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from regcli.analysis.center import column_moments
from regcli.analysis.table import ResultTable
from regcli.data.cells.reading import NUMERIC_KINDS
from regcli.data.chunk import Chunk
from regcli.data.factors import Levels
from regcli.engine.dataset import add_each
from regcli.engine.load import Table
from regcli.engine.quantiles import quantiles
from regcli.notes import Notes
from regcli.numeric.arrays import Floats
from regcli.numeric.moments import Moments

OTHER_LEVELS = "(other)"
_MOST_LEVELS_LISTED = 1000


def _pair_sums(moments: dict[str, Moments], chunk: Chunk) -> Floats:
    """For each pair of columns, over the rows where both are finite: count, sums, squares and products."""
    values = np.array([chunk.numbers(name) - column.mean for name, column in moments.items()])
    present = np.isfinite(values)
    if present.all():
        products = values @ values.T
        margins = (np.full(len(values), len(chunk)), values.sum(axis=1), products.diagonal())
        return np.array([*(np.broadcast_to(margin[:, None], products.shape) for margin in margins), products])
    values, counts = np.where(present, values, 0), present.astype(np.float64)
    return np.array([counts @ counts.T, values @ counts.T, values**2 @ counts.T, values @ values.T])


@dataclass
class Description:
    table: Table
    names: Sequence[str]
    notes: Notes

    def __post_init__(self) -> None:
        numeric = [name for name in self.names if self.table.readings[name].kind in NUMERIC_KINDS]
        # The many passes for quartiles need not load the levels of text.
        self.numbers = self.table.data.derive(lambda chunk: Chunk({n: chunk.columns[n] for n in numeric}, chunk.rows))
        self.moments = column_moments(self.numbers, numeric)

    def numeric(self) -> ResultTable:
        data, rows = self.numbers, []
        for name, m in self.moments.items():
            q1, median, q3 = quantiles(data, partial(Chunk.numbers, name=name), (0.25, 0.5, 0.75)).tolist()
            figures = (m.low, q1, median, m.mean, q3, m.high, m.sd) if m.count else (None,) * 7
            rows.append((name, m.count, data.rows - m.count, *figures))
            if m.count < data.rows and data.fold(lambda chunk, name=name: np.isinf(chunk.numbers(name)).sum()):  # type: ignore[misc]
                self.notes.warn(f"{name} has infinite values, which are counted as missing")
        return ResultTable(("column", "n", "missing", "min", "q1", "median", "mean", "q3", "max", "sd"), list(rows))

    def levels(self) -> ResultTable:
        """A missing level is null. Of a column with very many levels, the commonest are listed."""
        data, names = self.table.data, [name for name in self.names if name not in self.moments]
        table = ResultTable(("column", "level", "count"), [])

        def count(chunk: Chunk) -> list[Levels | int]:
            factors = [chunk.factor(name) for name in names]
            return [*map(Levels.of, factors), *(int((factor.codes < 0).sum()) for factor in factors)]

        counted = data.fold(count, add_each)
        for name, levels, missing in zip(names, counted, counted[len(names) :], strict=False):
            assert isinstance(levels, Levels) and isinstance(missing, int)
            listed = levels.ordered() if len(levels.counts) <= _MOST_LEVELS_LISTED else []
            if levels.counts and not listed:
                self.notes.note(f"{name} has {levels.how_many()} levels, too many to list")
                listed = [] if levels.overflows else [level for level, _ in levels.counts.most_common(10)]
            table.rows += [(name, level, levels.counts[level]) for level in listed]
            rest = data.rows - missing - sum(levels.counts[level] for level in listed)
            table.rows += [(name, level, n) for level, n in ((OTHER_LEVELS, rest), (None, missing)) if n]
        return table

    def correlation_matrix(self) -> Floats:
        if not self.moments:
            return np.zeros((0, 0))
        counts, sums, squares, products = self.numbers.fold(partial(_pair_sums, self.moments))
        if counts.min() < self.table.data.rows:
            self.notes.note("each correlation uses the rows where both of its columns have a value")
        spreads = squares - sums**2 / counts
        return np.clip((products - sums * sums.T / counts) / np.sqrt(spreads * spreads.T), -1, 1)

    def correlations(self) -> ResultTable:
        return ResultTable.of_square("column", list(self.moments), self.correlation_matrix())
