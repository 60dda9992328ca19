"""--by: a table for each group, so that a group's result is that of its rows alone."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from regcli.data.chunk import Chunk, private_name
from regcli.data.factors import Levels, as_factor, crossed
from regcli.engine.load import Table
from regcli.engine.partition import Bucket, buckets
from regcli.errors import DataError
from regcli.notes import listed
from regcli.numeric.arrays import Integers

Key = tuple[str, ...]
_GROUP = private_name("group")
_SEPARATOR = "\0"


def group_name(by: Sequence[str], key: Key) -> str:
    return ", ".join(f"{column} = {level}" for column, level in zip(by, key, strict=True))


def _numbers(index: Mapping[str, int], chunk: Chunk) -> Integers:
    return chunk.factor(_GROUP).recode(index, missing=len(index))


@dataclass
class Groups:
    keys: list[Key]
    """In the order of their levels."""
    sizes: list[int]
    rows_without_group: int
    table: Table

    def buckets(self) -> Iterable[Bucket]:
        """The key after the last is that of the rows with no group."""
        index = {_SEPARATOR.join(key): number for number, key in enumerate(self.keys)}
        sizes = [*self.sizes, self.rows_without_group] if self.rows_without_group else self.sizes
        return buckets(self.table.data, partial(_numbers, index), sizes, [_GROUP]) if sizes else []

    def key(self, number: int) -> Key | None:
        return self.keys[number] if number < len(self.keys) else None

    def __iter__(self) -> Iterator[tuple[Key | None, Table]]:
        """Rows with no group come last, under the key None."""
        for bucket in self.buckets():
            for number, data in zip(bucket.keys, bucket.datasets(), strict=True):
                yield self.key(number), Table(data, self.table.readings)


def find_groups(table: Table, by: Sequence[str], used: Collection[str]) -> Groups:
    """Of the columns in `by`, the groups keep only those that are `used` for something else."""
    dates = table.dates

    def label(chunk: Chunk) -> tuple[Chunk, Levels]:
        groups = crossed([as_factor(chunk.columns[name], name in dates) for name in by], _SEPARATOR, False)
        kept = {name: column for name, column in chunk.columns.items() if name in used or name not in by}
        return Chunk(kept | {_GROUP: groups}, chunk.rows), Levels.of(groups)

    data, levels = table.data.transform(label)
    if levels.overflows:
        raise DataError(
            f"{listed(by)} makes {levels.how_many()} groups, which is the limit", "Group by a coarser column."
        )
    labels = levels.ordered()
    sizes = [levels.counts[label] for label in labels]
    keys = [tuple(label.split(_SEPARATOR, len(by) - 1)) for label in labels]
    return Groups(keys, sizes, data.rows - sum(sizes), replace(table, data=data))
