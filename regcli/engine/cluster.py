"""The same passes on a Dask cluster. Workers read the files and keep the chunks; summaries come back."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from operator import getitem
from typing import Any, NamedTuple, TypeVar

import numpy as np

import regcli
from regcli.data.chunk import Chunk, Factor, concatenate
from regcli.data.content import STANDARD_INPUT, open_content
from regcli.data.file import File, Share
from regcli.data.scratch import Scratch
from regcli.data.source import Input, Source, open_input
from regcli.data.text.joining import JoinedFile
from regcli.engine.dataset import Executor, Part
from regcli.engine.load import PieceReport, ReadPlan
from regcli.engine.workers import Workers
from regcli.errors import MachineError, UsageError
from regcli.notes import Notes

try:
    import distributed
    from dask.sizeof import sizeof
except ImportError:
    hint = "Install regcli with its dask extra, here and on the workers: pip install '.[dask]' in its folder."
    raise UsageError("--scheduler needs Dask, which is not installed", hint) from None

T = TypeVar("T")
_CONNECT_SECONDS, _WORKERLESS_SECONDS = 5, 30
_SUMMARIES_AT_ONCE = 64


def _chunk_bytes(chunk: Chunk) -> int:
    """Lets a worker know when to spill to its disk."""
    return sum((c.codes if isinstance(c, Factor) else c).nbytes for c in chunk.columns.values())


sizeof.register(Chunk, _chunk_bytes)


class _Shared(NamedTuple):
    """One of the user's files, as a worker must find it."""

    path: str
    stamp: tuple[int, ...]
    partition: Mapping[str, str]

    def found(self, scratch: Scratch) -> Input:
        content = open_content(self.path, scratch) if os.path.isfile(self.path) else None
        if content is None or content.stamp != self.stamp:
            hint = "Workers must reach the very file, under the same path."
            raise MachineError(f"a worker does not see the same {self.path}", hint)
        return Input(self.path, content, self.partition)


def _read_share(
    lender: _Shared | None, inputs: Sequence[_Shared], wanted: Sequence[str], plan: ReadPlan, share: Share
) -> tuple[list[Chunk], list[PieceReport]]:
    """`lender` is the earlier file whose layout the inputs have. With another, their pieces could be cut elsewhere."""
    scratch = Scratch()

    def opened(shared: _Shared, earlier: File | None) -> File:
        return open_input(shared.found(scratch), plan.options, wanted, Notes(), scratch, earlier)

    with np.errstate(all="ignore"):
        earlier = opened(lender, None) if lender else None
        files = [opened(each, earlier) for each in inputs]
        file = JoinedFile.of(files, scratch) if len(files) > 1 else files[0]
        answers = [plan.read(piece) for piece in plan.pieces(file, share)]
    return [chunk for chunk, _ in answers], [report for _, report in answers]


def _chunk_of(answer: tuple[list[Chunk], Any], index: int) -> Chunk:
    return answer[0][index]


def _size_and_summary(answer: tuple[Chunk, T]) -> tuple[int, T]:
    return len(answer[0]), answer[1]


class Cluster:
    def __init__(self, address: str, workers: Workers) -> None:
        self._address, self._workers = address, workers
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            with warnings.catch_warnings(action="ignore"):
                self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            message = f"no Dask scheduler answers at {address}"
            raise MachineError(message, "Give the address that `dask scheduler` printed, as tcp://HOST:8786.") from None
        try:
            self._check_versions()
        except MachineError:
            self.close()
            raise

    def _check_versions(self) -> None:
        # A nested function travels whole, so a worker can answer without regcli.
        def version() -> str:
            try:
                return f"regcli {__import__('regcli').__version__}"
            except ImportError:
                return "no regcli"

        self._wait_for_a_worker()
        for worker, found in self._client.run(version, on_error="ignore").items():
            if found != f"regcli {regcli.__version__}":
                message = f"the worker at {worker} has {found}, and this is regcli {regcli.__version__}"
                raise MachineError(message, "Install the same version on every worker.")

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKERLESS_SECONDS)
        except TimeoutError:
            raise MachineError(
                f"the scheduler at {self._address} has no workers", "Start one with `dask worker`."
            ) from None

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=_CONNECT_SECONDS)
            except TimeoutError:
                self._wait_for_a_worker()
            except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
                message = f"the cluster at {self._address} could not finish the work ({type(error).__name__})"
                raise MachineError(message, "The logs of the scheduler and the workers will say why.") from None

    def _apply(self, work: Callable[[Chunk], Any], parts: Sequence[Part]) -> list[Any]:
        def task(chunk: Chunk, part: Part) -> Any:
            with np.errstate(all="ignore"):
                return work(part.cut(chunk))

        bare = [part._replace(handle=None) for part in parts]
        return self._client.map(task, [part.handle for part in parts], bare, pure=False)

    def run(self, summarise: Callable[[Chunk], T], parts: Sequence[Part]) -> Iterator[T]:
        def answers() -> Iterator[T]:
            remaining = iter(parts)
            while batch := list(islice(remaining, _SUMMARIES_AT_ONCE)):
                yield from map(self._result, self._apply(summarise, batch))

        return self._workers.tracked(answers(), "Computing", len(parts))

    def derive(self, work: Callable[[Chunk], tuple[Chunk, T]], parts: Sequence[Part]) -> Iterator[tuple[Part, T]]:
        return self._kept(self._apply(work, parts))

    def join(
        self, work: Callable[[list[Chunk]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> Iterator[tuple[Part, T]]:
        def task(*chunks: Chunk) -> tuple[Chunk, T]:
            with np.errstate(all="ignore"):
                return work(list(chunks))

        def cut(group: Sequence[Part]) -> list[Any]:
            """Each slice is taken where its chunk is, so that only the slice travels."""
            slices = iter(self._apply(Chunk.copy, [part for part in group if part.within]))
            return [next(slices) if part.within else part.handle for part in group]

        return self._kept([self._client.submit(task, *cut(group), pure=False) for group in groups])

    def apart(
        self, work: Callable[[list[Chunk]], tuple[Chunk, T]], groups: Sequence[Sequence[Part]]
    ) -> tuple[Executor, Iterator[tuple[Part, T]]]:
        return self, self.join(work, groups)

    def fetch(self, parts: Sequence[Part]) -> Chunk:
        chunk: Chunk = self._result(self._client.submit(concatenate, self._apply(Chunk.copy, parts), pure=False))
        return chunk

    def _kept(self, answers: list[Any]) -> Iterator[tuple[Part, Any]]:
        chunks = self._client.map(getitem, answers, [0] * len(answers), pure=False)
        summaries = map(self._result, self._client.map(_size_and_summary, answers, pure=False))
        for chunk, (rows, summary) in zip(chunks, summaries, strict=True):
            yield Part(chunk, rows), summary

    def read(self, source: Source, plans: Sequence[ReadPlan]) -> tuple[Executor, Iterator[tuple[Part, PieceReport]]]:
        if source.path == STANDARD_INPUT:
            raise UsageError("workers cannot read standard input", "Give a file, folder or glob that they can reach.")
        submit, shares = self._client.submit, []
        inputs = (
            _Shared(os.path.abspath(path), content.stamp, partition) for path, content, partition in source.inputs
        )
        laid_out = None
        for plan, file in zip(plans, source.files, strict=True):
            own, is_sequel = list(islice(inputs, file.inputs)), file.as_stored.is_sequel
            if not is_sequel:
                laid_out = own[0]
            for index in range(file.shares):
                arguments = (laid_out if is_sequel else None, own, source.wanted, plan, Share(index, file.shares))
                answer = submit(lambda arguments=arguments: _read_share(*arguments), pure=False)
                shares.append((answer, submit(getitem, answer, 1, pure=False)))

        def answers() -> Iterator[tuple[Part, PieceReport]]:
            for answer, reports in self._workers.tracked(shares, "Reading", len(shares)):
                for index, report in enumerate(self._result(reports)):
                    yield Part(submit(_chunk_of, answer, index, pure=False), report.rows), report

        return self, answers()

    def close(self) -> None:
        self._client.close()
