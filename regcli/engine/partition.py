"""Sorting rows into a dataset for each key, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from regcli.data.chunk import Chunk, concatenate
from regcli.engine.dataset import Dataset, Part, Threads
from regcli.engine.store import Store
from regcli.numeric.arrays import Integers

_KEY = "(key)"
_BATCH_CELLS = 1 << 21
_BATCHES_PER_PART = 4


def _runs(sizes: Sequence[int], most: int) -> list[range]:
    """Neighbours that add up to at most `most`, or one alone that is larger."""
    bounds, total = [0], 0
    for index, size in enumerate(sizes):
        if total and total + size > most:
            bounds.append(index)
            total = 0
        total += size
    return [range(*pair) for pair in pairwise([*bounds, len(sizes)])]


def _sorted_by(chunk: Chunk, keys: Integers, count: int) -> tuple[Chunk, Integers]:
    """The rows in order of key, and where each key's begin."""
    order = np.argsort(keys.astype(np.min_scalar_type(count)), kind="stable")
    return chunk.take(order), np.append(0, np.cumsum(np.bincount(keys, minlength=count)))


def partition(data: Dataset, keys: Callable[[Chunk], Integers], sizes: Sequence[int]) -> Iterator[Dataset]:
    """A dataset for each key from 0 upwards, with its rows in their first order. `sizes` counts each key's rows."""
    executor = data.executor
    if not isinstance(executor, Threads):
        for key in range(len(sizes)):
            yield data.derive(lambda chunk, key=key: chunk.take(np.flatnonzero(keys(chunk) == key)))  # type: ignore[misc]
        return
    batch_rows = _BATCH_CELLS // (len(data.template().columns) + 2)
    part_rows = max(batch_rows // _BATCHES_PER_PART, 1)
    # Small keys travel together in a bucket, so that the slices are few however many keys there are.
    buckets = _runs(sizes, part_rows)
    bucket_starts = [bucket.start for bucket in buckets] + [len(sizes)]

    def sort_batch(run: range) -> tuple[Part, Integers]:
        chunk = concatenate([executor.get(data.parts[index]) for index in run])
        row_keys = keys(chunk)
        chunk, starts = _sorted_by(Chunk({**chunk.columns, _KEY: row_keys}, chunk.rows), row_keys, len(sizes))  # type: ignore[dict-item]
        return executor.put(chunk), starts[bucket_starts]

    runs = _runs([part.rows for part in data.parts], batch_rows)
    batches = list(executor.workers.map(sort_batch, runs, "Grouping", len(runs)))
    for number, bucket in enumerate(buckets):
        spans = [(part, starts[number : number + 2].tolist()) for part, starts in batches]
        slices = [Part(part.handle, stop - start, slice(start, stop)) for part, (start, stop) in spans]
        yield from _unpack(replace(data, parts=[s for s in slices if s.rows] or slices[:1]), bucket, part_rows)


def _unpack(bucket: Dataset, keys: range, part_rows: int) -> Iterator[Dataset]:
    source = bucket.executor
    assert isinstance(source, Threads)
    # What is worked out for these keys goes when they do.
    own = Threads(source.workers, Store())

    def joined(run: range) -> Chunk:
        return concatenate([source.get(bucket.parts[index]) for index in run])

    if len(keys) == 1:
        runs = _runs([part.rows for part in bucket.parts], part_rows)
        parts = source.workers.map(lambda run: own.put(joined(run)), runs, "Grouping", len(runs))
        yield Dataset(own, list(parts), bucket.origin)
        return
    chunk = joined(range(len(bucket.parts)))
    chunk, starts = _sorted_by(chunk, chunk.columns[_KEY] - keys.start, len(keys))  # type: ignore[operator,arg-type]
    for start, stop in pairwise(starts.tolist()):
        yield Dataset(own, [Part(chunk.take(slice(start, stop)), stop - start)], bucket.origin)
