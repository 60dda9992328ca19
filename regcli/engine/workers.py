"""Threads that work through a list and give their answers in its order."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
U = TypeVar("U")
Progress = Callable[[str, int, int | None], None]
"""Told the activity, the steps done and the steps in all."""

# Each thread holds a few chunks, and past this many the interpreter's lock is the limit.
_MOST_THREADS_BY_DEFAULT = 8


def _default_threads() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MOST_THREADS_BY_DEFAULT)


def allow_nan() -> None:
    """R's arithmetic gives Inf and NaN without a word, and regcli checks for them where they matter."""
    np.seterr(all="ignore")


class Workers:
    def __init__(self, threads: int | None = None, progress: Progress | None = None) -> None:
        self.threads = threads or _default_threads()
        self._progress = progress
        self._pool: Any = None
        allow_nan()

    def map(self, work: Callable[[T], U], items: Iterable[T], activity: str, total: int | None) -> Iterator[U]:
        return self.tracked(self._answers(work, iter(items)), activity, total)

    def tracked(self, items: Iterable[T], activity: str, total: int | None) -> Iterator[T]:
        """Report progress through `items`. Work that is done inside the loop reports none of its own."""
        progress, self._progress = self._progress, None
        try:
            for done, item in enumerate(items, 1):
                yield item
                if progress:
                    progress(activity, done, total)
        finally:
            self._progress = progress

    def _answers(self, work: Callable[[T], U], items: Iterator[T]) -> Iterator[U]:
        first = list(islice(items, 2))
        if len(first) < 2 or self.threads == 1:
            yield from map(work, chain(first, items))
            return
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.threads, initializer=allow_nan)
        pending: deque[Any] = deque()
        for item in chain(first, items):
            pending.append(self._pool.submit(work, item))
            if len(pending) > 2 * self.threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
