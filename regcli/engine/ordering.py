"""Sorting a dataset in bounded memory, and showing each sorted chunk the rows just before it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from regcli.data.chunk import AnyChunk, Chunk, concatenate
from regcli.engine.dataset import Dataset, OtherChunk, Part
from regcli.engine.partition import in_runs
from regcli.numeric.arrays import Floats, Integers, evenly_spread

T = TypeVar("T")
_BATCH_CELLS, _BUCKET_CELLS = 1 << 21, 1 << 20
_SAMPLES_A_BUCKET = 100


class _Run(NamedTuple):
    first: float
    last: float
    is_sorted: bool


def _run(key: str, chunk: Chunk) -> _Run:
    keys = chunk.numbers(key)
    return _Run(keys[0], keys[-1], bool((keys[1:] >= keys[:-1]).all()))


def _is_sorted(data: Dataset[AnyChunk], key: str) -> bool:
    runs = list(data.map(partial(_run, key)))
    return all(run.is_sorted for run in runs) and all(a.last <= b.first for a, b in pairwise(runs))


def _sample(key: str, share: float, chunk: Chunk) -> Floats:
    return chunk.numbers(key)[evenly_spread(len(chunk), max(share, 1 / len(chunk)))]


def _by_bucket(key: str, splits: Floats, chunks: list[AnyChunk]) -> tuple[AnyChunk, list[Integers]]:
    """With where each bucket's rows begin."""
    chunk = concatenate(chunks)
    buckets = splits.searchsorted(chunk.numbers(key)).astype(np.min_scalar_type(len(splits)))
    starts = np.append(0, np.cumsum(np.bincount(buckets, minlength=len(splits) + 1)))
    return chunk.take(np.argsort(buckets, kind="stable")), [starts]


def _in_order(key: str, chunks: list[AnyChunk]) -> tuple[AnyChunk, int]:
    chunk = concatenate(chunks)
    return chunk.take(np.argsort(chunk.numbers(key))), 0


def sorted_by(data: Dataset[AnyChunk], key: str) -> Dataset[AnyChunk]:
    """By a column of numbers with none missing. Rows with equal keys come in any order."""
    if not data.rows or _is_sorted(data, key):
        return data
    width = len(data.template().columns) + 1
    buckets = math.ceil(data.rows * width / _BUCKET_CELLS)
    if buckets == 1:
        return data.join(partial(_in_order, key), [data.parts])[0]
    sample = np.concatenate(list(data.map(partial(_sample, key, _SAMPLES_A_BUCKET * buckets / data.rows))))
    splits = np.unique(np.quantile(sample, np.arange(1, buckets) / buckets))
    # Parts are first joined into batches, so that a bucket is made of few slices.
    runs = in_runs(data.parts, _BATCH_CELLS // width)
    batches, starts = data.join(partial(_by_bucket, key, splits), runs)
    slices = [
        [part.between(*span) for span in pairwise(each.tolist())]
        for part, each in zip(batches.parts, starts, strict=True)
    ]
    groups = [[part for part in bucket if part.rows] for bucket in zip(*slices, strict=True)]
    return batches.join(partial(_in_order, key), [group for group in groups if group])[0]


class _Tail(NamedTuple):
    first: float
    last: float
    rows: int
    """Those within reach of the last key."""


def _tail(key: str, reach: float, chunk: Chunk) -> _Tail:
    keys = chunk.numbers(key)
    return _Tail(keys[0], keys[-1], len(keys) - int(keys.searchsorted(keys[-1] - reach)))


def _after_earlier(
    work: Callable[[list[AnyChunk], AnyChunk], tuple[OtherChunk, T]], chunks: list[AnyChunk]
) -> tuple[OtherChunk, T]:
    return work(chunks[:-1], chunks[-1])


def with_earlier_rows(
    data: Dataset[AnyChunk],
    key: str,
    reach: float,
    work: Callable[[list[AnyChunk], AnyChunk], tuple[OtherChunk, T]],
    merge: Callable[[T, T], T] = operator.add,
) -> tuple[Dataset[OtherChunk], T]:
    """As `transform`, for rows sorted by `key`. Before each chunk, `work` gets all the rows within reach of it."""
    groups: list[list[Part]] = [[part] for part in data.parts]
    tails = list(data.map(partial(_tail, key, reach))) if len(groups) > 1 else []
    for index, tail in enumerate(tails):
        earlier = index - 1
        while earlier >= 0 and tails[earlier].last >= tail.first - reach:
            part = data.parts[earlier]
            groups[index].insert(0, part.between(part.rows - tails[earlier].rows, part.rows))
            earlier -= 1
    return data.join(partial(_after_earlier, work), groups, merge)
