"""Datasets made from others: some rows without a copy of them, and several side by side or end to end."""

from __future__ import annotations

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from regcli.data.chunk import AnyChunk
from regcli.engine.dataset import Dataset, OtherChunk, Part

T = TypeVar("T")


def _after(first: Callable[[Any], Any], second: Callable[[Any], T], chunk: Any) -> T:
    return second(first(chunk))


def _after_each(first: Callable[[Any], Any], second: Callable[[list[Any]], T], chunks: list[Any]) -> T:
    return second([first(chunk) for chunk in chunks])


@dataclass(frozen=True)
class _View(Dataset[AnyChunk]):
    """Its parts count the rows that are shown and hold others too, so they must not be cut."""

    show: Callable[[Any], AnyChunk]

    def map(self, summarise: Callable[[AnyChunk], T]) -> Iterator[T]:
        return super().map(partial(_after, self.show, summarise))

    def transform(
        self, work: Callable[[AnyChunk], tuple[OtherChunk, T]], merge: Callable[[T, T], T] = operator.add
    ) -> tuple[Dataset[OtherChunk], T]:
        return super().transform(partial(_after, self.show, work), merge)

    def join(
        self,
        work: Callable[[list[AnyChunk]], tuple[OtherChunk, T]],
        groups: Sequence[Sequence[Part]],
        merge: Callable[[T, T], T] = operator.add,
    ) -> tuple[Dataset[OtherChunk], T]:
        return super().join(partial(_after_each, self.show, work), groups, merge)

    def derive(self, work: Callable[[AnyChunk], OtherChunk]) -> Dataset[OtherChunk]:
        return viewed(Dataset(self.executor, self.parts, self.origin), partial(_after, self.show, work))

    def in_parts_of(self, most: int) -> Dataset[AnyChunk]:
        if all(part.rows <= most for part in self.parts):
            return self
        return self.transform(lambda chunk: (chunk, 0))[0].in_parts_of(most)


def viewed(data: Dataset[AnyChunk], show: Callable[[AnyChunk], OtherChunk]) -> Dataset[OtherChunk]:
    """As `derive`, but nothing is kept: `show` runs again in each pass."""
    if isinstance(data, _View):
        return data.derive(show)
    sizes = data.map(partial(_after, show, len))
    parts = [part._replace(rows=size) for part, size in zip(data.parts, sizes, strict=True)]
    return _View(data.executor, [part for part in parts if part.rows] or parts[:1], data.origin, show)


def end_to_end(datasets: Sequence[Dataset[AnyChunk]]) -> Dataset[AnyChunk]:
    """They must have one executor, and none may be a view."""
    parts = [part for data in datasets for part in data.parts]
    return replace(datasets[0], parts=[part for part in parts if part.rows] or parts[:1])


def _ends(data: Dataset[AnyChunk]) -> list[int]:
    return list(accumulate((part.rows for part in data.parts), initial=0))


def _cut_at(data: Dataset[AnyChunk], cuts: Sequence[int]) -> Iterator[Part]:
    for part, (start, stop) in zip(data.parts, pairwise(_ends(data)), strict=True):
        inside = [cut - start for cut in cuts[bisect_left(cuts, start) : bisect_right(cuts, stop)]]
        yield from [part] if len(inside) == 2 else (part.between(*span) for span in pairwise(inside))


def side_by_side(
    datasets: Sequence[Dataset[AnyChunk]],
    work: Callable[[list[AnyChunk]], tuple[OtherChunk, T]],
    merge: Callable[[T, T], T] = operator.add,
) -> tuple[Dataset[OtherChunk], T]:
    """As `transform`, for datasets of the same rows in the same order: `work` gets the same rows of each."""
    cuts = sorted({end for data in datasets for end in _ends(data)})
    return datasets[0].join(work, list(zip(*(_cut_at(data, cuts) for data in datasets), strict=True)), merge)
