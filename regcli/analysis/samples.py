"""Random samples of a model's rows or clusters, each as a dataset."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from regcli.data.chunk import Chunk
from regcli.engine.dataset import Dataset, Executor, Part, Threads
from regcli.engine.store import Store
from regcli.engine.workers import Workers
from regcli.model.key_groups import KeyGroups
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Integers

T = TypeVar("T")
Samples = Iterator[Dataset[ModelRows]]
_GATHERED_CELLS = 1 << 22
_LARGEST_GATHERED_SAMPLE = 1 << 16
_BLOCK_ROWS = 1 << 14
_DRAWS = "draws"
_CLUSTER_NUMBER = "cluster number"


@dataclass(frozen=True)
class Sampling:
    times: int
    size: int | None
    with_replacement: bool
    seed: int
    level: float


def _pick(before: dict[int, int], wanted: Integers, chunk: ModelRows) -> ModelRows:
    start = before[int(chunk.rows[0])]
    return chunk.take(wanted[slice(*wanted.searchsorted([start, start + len(chunk)]))] - start)


def _small_samples(data: Dataset[ModelRows], plan: Sampling, size: int, cells: int, workers: Workers) -> Samples:
    """One pass gathers the rows of many samples into memory."""
    random, before = np.random.default_rng(plan.seed), data.rows_before()
    at_once, memory = max(_GATHERED_CELLS // (size * cells), 1), Threads(workers, Store())
    for done in range(0, plan.times, at_once):
        drawn = np.array(
            [random.choice(data.rows, size, plan.with_replacement) for _ in range(min(at_once, plan.times - done))]
        )
        wanted = np.unique(drawn)
        gathered = data.collect(partial(_pick, before, wanted))
        for rows in wanted.searchsorted(drawn):
            yield Dataset(memory, [Part(gathered.take(rows), size)], data.origin)


@dataclass(frozen=True)
class _Reweighting:
    """Shows each chunk of a dataset with its weights multiplied by how often each row was drawn."""

    executor: Executor
    draws: Callable[[ModelRows], Integers]

    def run(self, summarise: Callable[[ModelRows], T], parts: Sequence[Part]) -> Iterator[T]:
        return self.executor.run(partial(_on_drawn, summarise, self.draws), parts)

    def derive(self, work: Callable[[ModelRows], tuple[Chunk, T]], parts: Sequence[Part]) -> Iterator[tuple[Part, T]]:
        return self.executor.derive(partial(_on_drawn, work, self.draws), parts)

    def join(
        self, work: Callable[[list[ModelRows]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> Iterator[tuple[Part, T]]:
        raise NotImplementedError("the rows of a sample have no order")

    def fetch(self, parts: Sequence[Part]) -> Chunk:
        raise NotImplementedError("a sample is not split into groups")

    def apart(
        self, work: Callable[[list[ModelRows]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> tuple[Executor, Iterator[tuple[Part, T]]]:
        raise NotImplementedError("a sample is not split into groups")


def _on_drawn(work: Callable[[ModelRows], T], draws: Callable[[ModelRows], Integers], rows: ModelRows) -> T:
    """Rows that were derived from a sample have its weights already."""
    if not rows.has_derived(_DRAWS):
        counts = draws(rows)
        rows = rows.having(weights=counts * rows.weights_or_ones, codes={_DRAWS: counts})
    return work(rows)


@dataclass(frozen=True)
class _RowDraws:
    """Rows are drawn within blocks of a fixed size, so that a seed gives one sample however they were read."""

    before: dict[int, int]
    sizes: Integers
    counts: Integers
    """Of each block, the rows and the draws."""
    seed: tuple[int, int]
    with_replacement: bool

    def _of_block(self, block: int) -> Integers:
        random, size = np.random.default_rng([*self.seed, block]), self.sizes[block]
        return np.bincount(
            random.choice(size, self.counts[block], self.with_replacement, shuffle=False), minlength=size
        )

    def __call__(self, rows: ModelRows) -> Integers:
        first, skipped = divmod(self.before[int(rows.rows[0])], _BLOCK_ROWS)
        blocks = range(first, first + math.ceil((skipped + len(rows)) / _BLOCK_ROWS))
        return np.concatenate(list(map(self._of_block, blocks)))[skipped : skipped + len(rows)]


def _large_samples(data: Dataset[ModelRows], plan: Sampling, size: int) -> Samples:
    """Each sample is a pass over the data, with no copy of its rows."""
    random, before = np.random.default_rng(plan.seed), data.rows_before()
    sizes = np.diff([*range(0, data.rows, _BLOCK_ROWS), data.rows])
    for number in range(plan.times):
        if plan.with_replacement:
            counts = random.multinomial(size, sizes / data.rows)
        else:
            counts = random.multivariate_hypergeometric(sizes, size)
        draws = _RowDraws(before, sizes, counts, (plan.seed, number), plan.with_replacement)
        yield replace(data, executor=_Reweighting(data.executor, draws))


def samples_of_rows(data: Dataset[ModelRows], plan: Sampling, size: int, cells: int, workers: Workers) -> Samples:
    """`cells` is about how many numbers a row takes."""
    if size <= min(_LARGEST_GATHERED_SAMPLE, _GATHERED_CELLS // cells):
        return _small_samples(data, plan, size, cells, workers)
    return _large_samples(data, plan, size)


def numbered_clusters(data: Dataset[ModelRows], column: str) -> tuple[Dataset[ModelRows], int]:
    """The rows, ready for `samples_of_clusters`, and the number of clusters."""
    clusters = KeyGroups.of(data, [column])
    numbered = data.derive(lambda rows: rows.having(codes={_CLUSTER_NUMBER: clusters.codes(rows)}))
    return numbered, len(clusters)


def _cluster_draws(counts: Integers, rows: ModelRows) -> Integers:
    return counts[rows.codes(_CLUSTER_NUMBER)]


def samples_of_clusters(data: Dataset[ModelRows], plan: Sampling, clusters: int, size: int) -> Samples:
    random = np.random.default_rng(plan.seed)
    for _ in range(plan.times):
        counts = np.bincount(random.choice(clusters, size, plan.with_replacement), minlength=clusters)
        yield replace(data, executor=_Reweighting(data.executor, partial(_cluster_draws, counts)))
