"""Sorting rows into a dataset for each key, in bounded memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from regcli.data.chunk import Chunk, concatenate, private_name
from regcli.engine.dataset import Dataset, Part, Threads
from regcli.engine.store import Store
from regcli.numeric.arrays import Integers

_KEY = private_name("key")
_BATCH_CELLS = 1 << 21
_PARTS_PER_BATCH = 3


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
    keys = (chunk.numbers(_KEY) - span.start).astype(np.min_scalar_type(len(span)))
    return chunk.take(np.argsort(keys, kind="stable")), np.append(0, np.cumsum(np.bincount(keys, minlength=len(span))))


def partition(
    data: Dataset[Chunk], keys: Callable[[Chunk], Integers], sizes: Sequence[int], dropped: Collection[str] = ()
) -> Iterator[Dataset[Chunk]]:
    """A dataset for each key from 0 upwards, with its rows in their first order.

    `sizes` counts each key's rows, and `dropped` are columns that the datasets can do without.
    """
    executor = data.executor
    if not isinstance(executor, Threads):
        for key in range(len(sizes)):
            yield data.derive(lambda chunk, key=key: chunk.take(np.flatnonzero(keys(chunk) == key)))  # type: ignore[misc]
        return
    batch_rows = _BATCH_CELLS // (len(data.template().columns) + 2)
    part_rows = max(batch_rows // _PARTS_PER_BATCH, 1)
    # Small keys travel together in a bucket, so that the slices are few however many keys there are.
    buckets = runs_of(sizes, part_rows)
    bucket_starts = [bucket.start for bucket in buckets] + [len(sizes)]

    def keyed(chunk: Chunk) -> Chunk:
        kept = {name: column for name, column in chunk.columns.items() if name not in dropped}
        return Chunk(kept | {_KEY: keys(chunk).astype(np.float64)}, chunk.rows)

    def sort_batch(run: range) -> tuple[Part, Integers]:
        chunk, starts = _sorted(
            concatenate([keyed(executor.get(data.parts[index])) for index in run]), range(len(sizes))
        )
        return executor.put(chunk), starts[bucket_starts]

    runs = runs_of([part.rows for part in data.parts], batch_rows)
    batches = list(executor.workers.map(sort_batch, runs, "Grouping", len(runs)))
    for number, bucket in enumerate(buckets):
        spans = [(part, starts[number : number + 2].tolist()) for part, starts in batches]
        slices = [Part(part.handle, stop - start, slice(start, stop)) for part, (start, stop) in spans]
        yield from _unpack(replace(data, parts=[s for s in slices if s.rows] or slices[:1]), bucket, part_rows)


def _unpack(bucket: Dataset[Chunk], keys: range, part_rows: int) -> Iterator[Dataset[Chunk]]:
    source = bucket.executor
    assert isinstance(source, Threads)
    # What is worked out for these keys goes when they do.
    own = Threads(source.workers, Store())

    def joined(run: range) -> Chunk:
        # Copied one by one, so that only one batch at a time is mapped into memory.
        return concatenate([source.get(bucket.parts[index]).copy() for index in run])

    if len(keys) == 1:
        runs = runs_of([part.rows for part in bucket.parts], part_rows)
        parts = source.workers.map(lambda run: own.put(joined(run)), runs, "Grouping", len(runs))
        yield Dataset(own, list(parts), bucket.origin)
        return
    chunk, starts = _sorted(joined(range(len(bucket.parts))), keys)
    for start, stop in pairwise(starts.tolist()):
        yield Dataset(own, [Part(chunk.take(slice(start, stop)), stop - start)], bucket.origin)
