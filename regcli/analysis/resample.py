"""The spread of the coefficients over samples of the rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from regcli import limits
from regcli.analysis.table import ResultTable, free_name
from regcli.data.chunk import Chunk
from regcli.engine.dataset import Dataset, Executor, Part, Threads
from regcli.engine.store import Store
from regcli.engine.workers import Workers
from regcli.errors import DataError, UsageError
from regcli.model.fit import FitWithRows
from regcli.model.rows import ModelRows
from regcli.notes import Notes, counted
from regcli.numeric.arrays import Floats, Integers

T = TypeVar("T")
_GATHERED_CELLS = 1 << 22
_LARGEST_GATHERED_SAMPLE = 1 << 16


@dataclass(frozen=True)
class Sampling:
    times: int
    size: int | None
    with_replacement: bool
    seed: int
    level: float


@dataclass
class Resampled:
    fitted: FitWithRows
    plan: Sampling
    size: int
    draws: Floats
    """A row of coefficients for each sample that kept the model's rank."""

    def table(self) -> ResultTable:
        fit, tail = self.fitted.fit, (1 - self.plan.level) / 2
        low, high = np.quantile(self.draws, [tail, 1 - tail], axis=0)
        errors = fit.std_errors * math.sqrt(self.fitted.frame.observations / self.size)
        spreads = self.draws.std(axis=0, ddof=1)
        columns = {"estimate": fit.coefficients, "std_error": errors, "resample_sd": spreads}
        return ResultTable.of({"term": fit.design.names, **columns, "conf_low": low, "conf_high": high})

    def rows(self) -> ResultTable:
        names = self.fitted.fit.design.names
        return ResultTable(
            [free_name("sample", names), *names], [(n, *row) for n, row in enumerate(self.draws.tolist(), 1)]
        )


def _first_rows(data: Dataset[ModelRows]) -> dict[int, int]:
    """For each part, by the position of its first row, the number of rows before it."""
    firsts = data.map(lambda chunk: int(chunk.rows[0]))
    return dict(zip(firsts, np.cumsum([0, *(part.rows for part in data.parts)]).tolist(), strict=False))


def _pick(before: dict[int, int], wanted: Integers, chunk: ModelRows) -> ModelRows:
    start = before[int(chunk.rows[0])]
    return chunk.take(wanted[slice(*wanted.searchsorted([start, start + len(chunk)]))] - start)


def _small_samples(
    data: Dataset[ModelRows], plan: Sampling, size: int, cells: int, workers: Workers
) -> Iterator[Dataset[ModelRows]]:
    """One pass gathers the rows of many samples into memory."""
    random, before = np.random.default_rng(plan.seed), _first_rows(data)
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
    counts: dict[int, int]
    """The draws from each part, by the position of its first row."""
    seed: tuple[int, int]
    with_replacement: bool

    def run(self, summarise: Callable[[ModelRows], T], parts: Sequence[Part]) -> Iterator[T]:
        return self.executor.run(partial(_on_drawn, summarise, self.counts, self.seed, self.with_replacement), parts)

    def derive(self, work: Callable[[ModelRows], tuple[Chunk, T]], parts: Sequence[Part]) -> Iterator[tuple[Part, T]]:
        return self.executor.derive(partial(_on_drawn, work, self.counts, self.seed, self.with_replacement), parts)


def _on_drawn(
    work: Callable[[ModelRows], T], counts: dict[int, int], seed: tuple[int, int], replacing: bool, chunk: ModelRows
) -> T:
    first = int(chunk.rows[0])
    drawn = np.random.default_rng([*seed, first]).choice(len(chunk), counts[first], replacing, shuffle=False)
    weights = np.bincount(drawn, minlength=len(chunk)) * chunk.weights_or_ones
    return work(chunk.having(weights=weights))


def _large_samples(data: Dataset[ModelRows], plan: Sampling, size: int) -> Iterator[Dataset[ModelRows]]:
    """Each sample is a pass over the data, with no copy of its rows."""
    random, firsts = np.random.default_rng(plan.seed), list(_first_rows(data))
    sizes = np.array([part.rows for part in data.parts])
    for number in range(plan.times):
        if plan.with_replacement:
            counts = random.multinomial(size, sizes / data.rows)
        else:
            counts = random.multivariate_hypergeometric(sizes, size)
        by_part = dict(zip(firsts, counts.tolist(), strict=True))
        yield replace(data, executor=_Reweighting(data.executor, by_part, (plan.seed, number), plan.with_replacement))


def _refit(fitted: FitWithRows, sample: Dataset[ModelRows]) -> Floats | None:
    """None if the sample lost rank or has no estimate."""
    columns = np.flatnonzero(fitted.fit.is_estimated)
    try:
        refit = fitted.refit(sample, columns)
    except DataError:
        return None
    return refit.solution.coefficients if refit.converged and refit.solution.rank == len(columns) else None


def resample(fitted: FitWithRows, plan: Sampling, workers: Workers, notes: Notes) -> Resampled:
    data, count = fitted.frame.weighted_data(), fitted.frame.observations
    size = plan.size or count
    if not plan.with_replacement and size >= count:
        raise UsageError(f"--no-replace needs a --size below the {counted(count, 'row')} of the fit")
    if size < fitted.solution.rank:
        raise UsageError(f"--size {size} is too small for {counted(fitted.solution.rank, 'coefficient')}")
    if plan.times * fitted.fit.design.width > limits.RESAMPLED_COEFFICIENTS or size > 1000 * max(count, 1000):
        message = f"the limits are {limits.RESAMPLED_COEFFICIENTS:,} resampled coefficients and 1,000 times the rows"
        raise UsageError(message, "Lower --times or --size.")
    cells = fitted.fit.design.dense_width + len(fitted.fit.design.codings) + 4
    is_small = size <= min(_LARGEST_GATHERED_SAMPLE, _GATHERED_CELLS // cells)
    samples = _small_samples(data, plan, size, cells, workers) if is_small else _large_samples(data, plan, size)
    refits = (_refit(fitted, sample) for sample in workers.tracked(samples, "Resampling", plan.times))
    draws = [coefficients for coefficients in refits if coefficients is not None]
    trouble = "lost rank or did not converge"
    if len(draws) < 2:
        raise DataError(f"{'all' if not draws else 'all but one'} of the samples {trouble}", "Try a larger --size.")
    if len(draws) < plan.times:
        notes.warn(f"{plan.times - len(draws):,} of {counted(plan.times, 'sample')} {trouble} and are left out")
    if not plan.with_replacement:
        notes.note(
            f"without replacement, expect resample_sd to be about {math.sqrt(1 - size / count):.2f} of std_error"
        )
    return Resampled(fitted, plan, size, np.array(draws))
