"""Rows that can be gone over again and again. Every computation is a pass: summarise each chunk, then merge."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from regcli.data.chunk import AnyChunk, Chunk, concatenate
from regcli.engine.store import Store
from regcli.engine.workers import Workers
from regcli.errors import DataError, RowError
from regcli.numeric.arrays import Floats

if TYPE_CHECKING:
    from regcli.engine.origin import Origin

T = TypeVar("T")
OtherChunk = TypeVar("OtherChunk", bound=Chunk)


class Part(NamedTuple):
    """A chunk that an executor holds, or the rows `within` it."""

    handle: Any
    rows: int
    within: slice | None = None

    def cut(self, chunk: Chunk) -> Chunk:
        return chunk if self.within is None else chunk.take(self.within)

    def between(self, start: int, stop: int) -> Part:
        first = self.within.start if self.within else 0
        return Part(self.handle, stop - start, slice(first + start, first + stop))


class Executor(Protocol):
    def run(self, summarise: Callable[[Any], T], parts: Sequence[Part]) -> Iterator[T]: ...

    def derive(self, work: Callable[[Any], tuple[Chunk, T]], parts: Sequence[Part]) -> Iterator[tuple[Part, T]]:
        """Keep the chunks that `work` makes, and give back only their summaries."""
        ...

    def join(
        self, work: Callable[[list[Any]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> Iterator[tuple[Part, T]]:
        """As `derive`, making one chunk from each group of chunks."""
        ...

    def fetch(self, parts: Sequence[Part]) -> Chunk:
        """As one chunk on this machine."""
        ...

    def apart(
        self, work: Callable[[list[Any]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> tuple[Executor, Iterator[tuple[Part, T]]]:
        """As `join`, with an executor whose chunks are freed when it is."""
        ...


@dataclass
class Threads:
    """Runs passes on this machine."""

    workers: Workers
    store: Store

    def get(self, part: Part) -> Chunk:
        return part.cut(self.store.get(part.handle))

    def _held(self, part: Part) -> Chunk:
        """To be held beside many others. A slice is copied, or it would keep much of its chunk mapped into memory."""
        return self.get(part).copy() if part.within else self.get(part)

    def put(self, chunk: Chunk) -> Part:
        return Part(self.store.put(chunk), len(chunk))

    def _each(self, work: Callable[[Any], T], parts: Sequence[Any]) -> Iterator[T]:
        return map(work, parts) if len(parts) == 1 else self.workers.map(work, parts, "Computing", len(parts))

    def run(self, summarise: Callable[[Any], T], parts: Sequence[Part]) -> Iterator[T]:
        return self._each(lambda part: summarise(self.get(part)), parts)

    def derive(self, work: Callable[[Any], tuple[Chunk, T]], parts: Sequence[Part]) -> Iterator[tuple[Part, T]]:
        return self.join(lambda chunks: work(chunks[0]), [[part] for part in parts])

    def join(
        self, work: Callable[[list[Any]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> Iterator[tuple[Part, T]]:
        def keep(group: Sequence[Part]) -> tuple[Part, T]:
            *others, last = group
            loaded = self.store.get(last.handle)
            chunk, summary = work([*map(self._held, others), last.cut(loaded)])
            return Part(self.store.put(chunk, (last.handle, loaded)), len(chunk)), summary

        return self._each(keep, groups)

    def fetch(self, parts: Sequence[Part]) -> Chunk:
        return concatenate(list(map(self._held, parts)))

    def apart(
        self, work: Callable[[list[Any]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> tuple[Executor, Iterator[tuple[Part, T]]]:
        own = Threads(self.workers, Store())

        def keep(group: Sequence[Part]) -> tuple[Part, T]:
            chunk, summary = work(list(map(self._held, group)))
            return own.put(chunk), summary

        return own, self._each(keep, groups)


def largest(first: Floats, second: Floats) -> Floats:
    """Merges arrays of maxima."""
    return np.maximum(first, second)


def add_each(first: Iterable[Any], second: Iterable[Any]) -> Any:
    """Merges summaries that are tuples or lists of summaries."""
    return [a + b for a, b in zip(first, second, strict=True)]


@dataclass(frozen=True)
class Dataset(Generic[AnyChunk]):
    """Summaries are merged in the order of the chunks, so results do not depend on who worked them out."""

    executor: Executor
    parts: Sequence[Part]
    """At least one, though it may have no rows."""
    origin: Origin

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    def map(self, summarise: Callable[[AnyChunk], T]) -> Iterator[T]:
        return self.located(self.executor.run(summarise, self.parts))

    def fold(self, summarise: Callable[[AnyChunk], T], merge: Callable[[T, T], T] = operator.add) -> T:
        return reduce(merge, self.map(summarise))

    def transform(
        self, work: Callable[[AnyChunk], tuple[OtherChunk, T]], merge: Callable[[T, T], T] = operator.add
    ) -> tuple[Dataset[OtherChunk], T]:
        """The chunks that `work` makes, and their merged summary."""
        return self._gathered(self.executor.derive(work, self.parts), merge)

    def join(
        self,
        work: Callable[[list[AnyChunk]], tuple[OtherChunk, T]],
        groups: Sequence[Sequence[Part]],
        merge: Callable[[T, T], T] = operator.add,
    ) -> tuple[Dataset[OtherChunk], T]:
        """As `transform`, making one chunk from each group of parts."""
        return self._gathered(self.executor.join(work, groups), merge)

    def join_apart(
        self, work: Callable[[list[AnyChunk]], tuple[OtherChunk, T]], groups: Sequence[Sequence[Part]]
    ) -> tuple[Dataset[OtherChunk], T]:
        """As `join`, but the new chunks are freed with their dataset. This one must not be a view."""
        executor, answers = self.executor.apart(work, groups)
        return replace(self, executor=executor)._gathered(answers, operator.add)

    def _gathered(self, answers: Iterator[tuple[Part, T]], merge: Callable[[T, T], T]) -> tuple[Dataset[Any], T]:
        parts = []

        def summaries() -> Iterator[T]:
            for part, summary in self.located(answers):
                parts.append(part)
                yield summary

        merged = reduce(merge, summaries())
        return Dataset(self.executor, [part for part in parts if part.rows] or parts[:1], self.origin), merged

    def derive(self, work: Callable[[AnyChunk], OtherChunk]) -> Dataset[OtherChunk]:
        return self.transform(lambda chunk: (work(chunk), 0))[0]

    def collect(self, choose: Callable[[AnyChunk], AnyChunk] = lambda chunk: chunk) -> AnyChunk:
        """The rows that `choose` gives, all in memory."""
        return concatenate(list(self.map(choose)))

    def template(self) -> AnyChunk:
        """The columns with no rows."""
        return replace(self, parts=self.parts[:1]).collect(lambda chunk: chunk.take(slice(0)))

    def first_row(self) -> AnyChunk:
        return replace(self, parts=self.parts[:1]).collect(lambda chunk: chunk.take(np.arange(min(len(chunk), 1))))

    def rows_before(self) -> dict[int, int]:
        """For each part, by the position of its first row, the number of rows before it."""
        firsts = self.map(lambda chunk: int(chunk.rows[0]) if len(chunk) else -1)
        return dict(zip(firsts, accumulate((part.rows for part in self.parts), initial=0), strict=False))

    def with_places(self, name: str) -> Dataset[AnyChunk]:
        """With a column that gives each row the number of rows before it."""
        before = self.rows_before()

        def placed(chunk: AnyChunk) -> AnyChunk:
            return chunk.adding({name: before[int(chunk.rows[0])] + np.arange(len(chunk), dtype=np.float64)})

        return self.derive(placed)

    def in_parts_of(self, most: int) -> Dataset[AnyChunk]:
        if all(part.rows <= most for part in self.parts):
            return self
        spans = (
            (part, start, min(start + most, part.rows)) for part in self.parts for start in range(0, part.rows, most)
        )
        return replace(self, parts=[part.between(start, stop) for part, start, stop in spans])

    def located(self, answers: Iterator[T]) -> Iterator[T]:
        try:
            yield from answers
        except RowError as error:
            raise DataError(f"{self.origin.locate(error.position)}: {error.message}", error.hint) from None
