"""Sorting rows into a dataset for each key, in bounded memory."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from regcli.data.chunk import Chunk, concatenate, private_name
from regcli.engine.dataset import Dataset, Part, Threads
from regcli.engine.store import Store
from regcli.engine.workers import Workers
from regcli.numeric.arrays import Integers

KEY = private_name("key")
_BATCH_CELLS = 1 << 21
_PARTS_PER_BATCH = 3
# Fetching so many slices of a batch costs more than sorting it twice.
_MOST_SLICES = 128


def runs_of(sizes: Sequence[int], most: int) -> list[range]:
    """Neighbours that add up to at most `most`, or one alone that is larger."""
    bounds, total = [0], 0
    for index, size in enumerate(sizes):
        if total and total + size > most:
            bounds.append(index)
            total = 0
        total += size
    return [range(*pair) for pair in pairwise([*bounds, len(sizes)])]


def _sorted(chunk: Chunk, span: range) -> tuple[Chunk, Integers]:
    """The rows in order of key, and where the rows of each key in the span begin."""
    keys = (chunk.numbers(KEY) - span.start).astype(np.min_scalar_type(len(span)))
    return chunk.take(np.argsort(keys, kind="stable")), np.append(0, np.cumsum(np.bincount(keys, minlength=len(span))))


def _keyed(keys: Callable[[Chunk], Integers], dropped: Collection[str], chunk: Chunk) -> Chunk:
    kept = {name: column for name, column in chunk.columns.items() if name not in dropped}
    return Chunk(kept | {KEY: keys(chunk).astype(np.float64)}, chunk.rows)


def _sorted_batch(
    keyed: Callable[[Chunk], Chunk] | None, firsts: Sequence[int], chunks: list[Chunk]
) -> tuple[Chunk, list[list[int]]]:
    """With where the rows of each of the `firsts` keys begin. The last of them is past all the keys."""
    chunk, starts = _sorted(concatenate(list(map(keyed, chunks)) if keyed else chunks), range(firsts[0], firsts[-1]))
    return chunk, [starts[np.subtract(firsts, firsts[0])].tolist()]


def in_runs(parts: Sequence[Part], most_rows: int) -> list[Sequence[Part]]:
    return [parts[run.start : run.stop] for run in runs_of([part.rows for part in parts], most_rows)]


@dataclass(frozen=True)
class Bucket:
    """The rows of one large key, or of some small ones that travel together so that the slices are few."""

    keys: range
    slices: Dataset[Chunk]
    part_rows: int

    def together(self) -> tuple[Dataset[Chunk], Integers]:
        """Small keys' rows as one chunk on this machine, in order of KEY, and where each key's rows begin."""
        chunk, starts = _sorted(self.slices.executor.fetch(self.slices.parts), self.keys)
        # What is worked out for these keys goes when they do.
        return Dataset(Threads(Workers(1), Store()), [Part(chunk, len(chunk))], self.slices.origin), starts

    def datasets(self) -> Iterator[Dataset[Chunk]]:
        if len(self.keys) > 1:
            data, starts = self.together()
            yield from (rows_between(data, *span) for span in pairwise(starts.tolist()))
            return
        runs = in_runs(self.slices.parts, self.part_rows)
        yield self.slices.join_apart(lambda chunks: (concatenate(chunks), 0), runs)[0]


def rows_between(together: Dataset[Chunk], start: int, stop: int) -> Dataset[Chunk]:
    part = Part(together.parts[0].handle.take(slice(start, stop)), stop - start)
    return Dataset(together.executor, [part], together.origin)


def _split(
    data: Dataset[Chunk], keyed: Callable[[Chunk], Chunk] | None, spans: Sequence[range], batch_rows: int
) -> Iterator[Dataset[Chunk]]:
    """The rows of each span of keys, as slices of sorted batches. Without `keyed`, the rows have their KEY.

    Many spans are first split into branches, or the slices would grow with the square of the rows.
    """
    step = 1 if len(spans) <= _MOST_SLICES else math.isqrt(len(spans))
    branches = [spans[start : start + step] for start in range(0, len(spans), step)]
    sort = partial(_sorted_batch, keyed, [*(branch[0].start for branch in branches), spans[-1].stop])
    # A branch's rows are freed when it is done.
    join = data.join if keyed else data.join_apart
    batches, starts = join(sort, in_runs(data.parts, batch_rows))
    starts = [each for each in starts if each[-1]] or starts[:1]
    for number, branch in enumerate(branches):
        slices = [part.between(*each[number : number + 2]) for part, each in zip(batches.parts, starts, strict=True)]
        own = replace(batches, parts=[part for part in slices if part.rows] or slices[:1])
        yield from [own] if len(branch) == 1 else _split(own, None, branch, batch_rows)


def buckets(
    data: Dataset[Chunk], keys: Callable[[Chunk], Integers], sizes: Sequence[int], dropped: Collection[str] = ()
) -> Iterator[Bucket]:
    """Of the keys from 0 upwards, each with its rows in their first order.

    `sizes` counts each key's rows, and `dropped` are columns that they can do without.
    """
    batch_rows = _BATCH_CELLS // (len(data.template().columns) + 2)
    part_rows = max(batch_rows // _PARTS_PER_BATCH, 1)
    spans = runs_of(sizes, part_rows)
    found = _split(data, partial(_keyed, keys, dropped), spans, batch_rows)
    return (Bucket(span, slices, part_rows) for span, slices in zip(spans, found, strict=True))


def partition(
    data: Dataset[Chunk], keys: Callable[[Chunk], Integers], sizes: Sequence[int]
) -> Iterator[Dataset[Chunk]]:
    """A dataset for each key."""
    return (each for bucket in buckets(data, keys, sizes) for each in bucket.datasets())
