"""One run of a command: its data, its groups, its notes and its exit code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, Self, TypeVar

from regcli.cli.messages import ProgressBar, say_notes
from regcli.cli.output import Output
from regcli.cli.settings import Settings
from regcli.data.cells.column_type import Use
from regcli.data.source import Source
from regcli.engine.dataset import Threads
from regcli.engine.groups import Groups, Key, find_groups, group_name
from regcli.engine.load import Reader, Table, load, reader_on
from regcli.engine.partition import Bucket, rows_between
from regcli.engine.store import Store
from regcli.engine.workers import Workers
from regcli.errors import DataError, RegcliError
from regcli.notes import Note, Notes, counted, listed
from regcli.numeric.arrays import Integers

T = TypeVar("T")
AtOnce = Callable[[Table, Integers], Mapping[int, tuple[T, Notes]]]
"""From the rows of some groups and where each begins: results and notes by the group's place."""
CHECK_FAILED, INCOMPLETE = 3, 4


class Session:
    def __init__(self, settings: Settings, command_line: str) -> None:
        self.settings, self.command_line = settings, command_line
        self.by = settings.model.by
        self.input_options = settings.input
        self.notes = Notes()
        self.has_failed_check = False
        self._progress = ProgressBar()
        self.workers = Workers(settings.running.threads, None if settings.output.quiet else self._progress)
        self.output = Output(settings, self.notes, self._progress.close)
        self._cluster: Any = None
        self._used: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._progress.close()
        self.workers.close()
        if self._cluster:
            self._cluster.close()
        if kind is None or issubclass(kind, RegcliError):
            say_notes(self.notes, self.settings.output.quiet)

    @property
    def exit_code(self) -> int:
        if self.has_failed_check:
            return CHECK_FAILED
        return INCOMPLETE if any(note.is_shortfall for note in self.notes.items) else 0

    def open(self, path: str, wanted: Sequence[str], is_copied: bool = False) -> Source:
        """`is_copied` says that the output holds all of this input, and so may take its place."""
        source = Source(path, self.input_options, [*wanted, *self.by], self.notes)
        if is_copied:
            self.output.targets.protect_unless_copied_whole(source)
        else:
            self.output.targets.protect(source.paths)
        return source

    def load(self, source: Source, uses: Mapping[str, Use], locally: bool = False, may_be_empty: bool = False) -> Table:
        """With the columns of --by."""
        self._used |= uses.keys()
        read: Reader = reader_on(lambda: Threads(self.workers, Store()))
        if (address := self.settings.running.scheduler) and not locally:
            from regcli.engine.cluster import Cluster

            self._cluster = self._cluster or Cluster(address, self.workers)
            read = self._cluster.read
        table = load(source, {**dict.fromkeys(self.by, "label"), **uses}, read, self.notes, may_be_empty)
        self.output.targets.refuse_to_lose(source, table.data.origin.left_out)
        return table

    def keep_group_columns(self) -> None:
        """The groups' tables do without the columns of --by, unless a model or this asks for them."""
        self._used |= set(self.by)

    def load_alone(self, source: Source, uses: Mapping[str, Use]) -> Table:
        """A small table beside the data: on this machine, and without the columns of --by."""
        return load(source, uses, reader_on(lambda: Threads(self.workers, Store())), self.notes)

    def load_columns(
        self, source: Source, columns: Sequence[str], use_of_all: Use = "value", further: Mapping[str, Use] = {}
    ) -> tuple[Table, list[str]]:
        """The columns that were named, or else all but those of --by. The table holds the `further` ones too."""
        chosen = list(columns)
        if not chosen:
            everything, names = source.data_columns(), source.first.names
            grouping = {names.index(name) for name in self.by}
            chosen = [name for name in everything if names.index(name) not in grouping]
        return self.load(source, {**dict.fromkeys(chosen, "value" if columns else use_of_all), **further}), chosen

    def groups(self, table: Table) -> Groups:
        groups = find_groups(table, self.by, self._used)
        if count := groups.rows_without_group:
            self.notes.note(f"no group for {counted(count, 'row')} with a missing {listed(self.by, joiner='or')}")
        return groups

    def each(
        self, table: Table, work: Callable[[Table, Notes], T], at_once: AtOnce[T] | None = None
    ) -> Iterator[tuple[Key, T]]:
        """The work's result for each group that has one. Without --by, the one group has the empty key.

        `at_once` is first given many small groups together, on another thread, and may answer for any of them.
        """
        if not self.by:
            yield (), work(table, self.notes)
            return
        groups, log = self.groups(table), GroupLog(self)
        found = _answered_or_not(groups, at_once, self.workers) if at_once else groups
        for key, rows in self.workers.tracked(found, "Groups", len(groups.keys)):
            if key is not None:
                results = log.attempt(key, work, rows) if isinstance(rows, Table) else log.accept(key, *rows)
                yield from ((key, result) for result in results)
        log.close()


def _answered_or_not(
    groups: Groups, at_once: AtOnce[T], workers: Workers
) -> Iterator[tuple[Key | None, Table | tuple[T, Notes]]]:
    """For each group, its result and notes, or else its rows."""
    readings = groups.table.readings

    def attempt(bucket: Bucket) -> Iterable[Table | tuple[T, Notes]]:
        if len(bucket.keys) == 1:
            return (Table(data, readings) for data in bucket.datasets())
        data, starts = bucket.together()
        answers = at_once(Table(data, readings), starts)
        return (
            answers.get(index) or Table(rows_between(data, *span), readings)
            for index, span in enumerate(pairwise(starts.tolist()))
        )

    for number, found in enumerate(chain.from_iterable(workers.map(attempt, groups.buckets(), "Groups", None))):
        yield groups.key(number), found


class GroupLog:
    """Gathers the groups' notes and failures, so that what many have in common is said once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._groups_by_note: dict[Note, list[str]] = defaultdict(list)
        self._failures: list[tuple[str, DataError]] = []
        self._successes = 0

    def attempt(self, key: Key, work: Callable[[Table, Notes], T], rows: Table) -> list[T]:
        """The result, or nothing if the group's rows are at fault."""
        notes = Notes()
        try:
            return self.accept(key, work(rows, notes), notes)
        except DataError as error:
            self._failures.append((group_name(self._session.by, key), error))
            return []

    def accept(self, key: Key, result: T, notes: Notes) -> list[T]:
        self._successes += 1
        for note in notes.items:
            self._groups_by_note[note].append(group_name(self._session.by, key))
        return [result]

    def close(self) -> None:
        session = self._session
        if not self._successes:
            if not self._failures:
                raise DataError(f"no row has a value of {listed(session.by)}")
            name, error = self._failures[0]
            raise DataError(f"no group has a result; for {name}: {error.message}", error.hint)
        for note, names in self._groups_by_note.items():
            some = "; ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
            prefix = "" if len(names) == self._successes > 1 else f"{some}: "
            session.notes.items[note._replace(text=prefix + note.text)] = None
        for name, error in self._failures:
            session.notes.fall_short(f"no result for {name}: {error.message}")
