"""DATA on the command line: one file or many, of any kind, as one table."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from regcli.data.cells.column_type import ColumnType, Mark, Use
from regcli.data.cells.numbers import marks_for
from regcli.data.cells.reading import DURATION, Stored
from regcli.data.content import STANDARD_INPUT, Content, keep, open_content
from regcli.data.file import File
from regcli.data.opening import open_file, uncompressed_name
from regcli.data.options import InputOptions
from regcli.data.scratch import Scratch
from regcli.errors import DataError, EmptyError
from regcli.formula.syntax import LINE
from regcli.notes import Notes, counted, listed


class Input(NamedTuple):
    """One of the user's files."""

    path: str
    content: Content
    partition: Mapping[str, str]
    """The columns that the names of its folders give."""


def open_input(
    given: Input, options: InputOptions, wanted: Collection[str], notes: Notes, scratch: Scratch, earlier: File | None
) -> File:
    file = open_file(given.content, options, wanted, notes, scratch, earlier and earlier.as_stored)
    if not given.partition:
        return file
    from regcli.data.folders import PartFile

    return PartFile(file, given.partition)


class Source:
    """`wanted` are the columns that the command names."""

    def __init__(
        self, path: str, options: InputOptions, wanted: Collection[str], notes: Notes, text: bytes | None = None
    ) -> None:
        self.path, self.options, self.wanted = path, options, tuple(name for name in wanted if name != LINE)
        self._notes = notes
        self.inputs: list[Input] = []
        self.files: list[File] = []
        """Each stands for one of the inputs, or for several small ones in a row."""
        scratch = Scratch()
        if text is not None:
            self.files.append(open_file(keep(path, [text], scratch), options, (), notes, scratch))
        elif os.path.isdir(path) or (not os.path.exists(path) and re.search(r"[*?[]", path)):
            from regcli.data.folders import files_of, partition_of

            paths = files_of(path, notes)
            self._open_all((Input(each, open_content(each, scratch), partition_of(each)) for each in paths), scratch)
        else:
            self.inputs = [Input(path, open_content(path, scratch), {})]
            self.files = [open_input(self.inputs[0], options, self.wanted, notes, scratch, None)]
        self.first = self.files[0]
        self.label = self.first.label if len(self.files) == 1 else path
        if len(self.inputs) > 1:
            notes.note(f"read {counted(len(self.inputs), 'file')} from {path} as one table")
        if not all(file.names.candidates(name) for file in self.files for name in self.wanted):
            self.find_all_columns()

    @property
    def paths(self) -> list[str]:
        return [each.path for each in self.inputs]

    def _open_all(self, inputs: Iterable[Input], scratch: Scratch) -> None:
        from regcli.data.text.joining import joined

        filled, empty = [], []

        def opened() -> Iterator[File]:
            file = None
            for each in inputs:
                try:
                    file = open_input(each, self.options, self.wanted, self._notes, scratch, file)
                except EmptyError:
                    empty.append(each.path)
                else:
                    filled.append(each)
                    yield file

        self.files, self.inputs = list(joined(opened(), scratch)), filled
        if not self.files:
            raise EmptyError(f"every file of {self.path} is empty")
        if empty:
            self._notes.note(f"passed over {counted(len(empty), 'empty file')}: {listed(empty, 3)}")

    def find_encodings(self) -> bool:
        """Open the files anew, each by its first bytes that are not ASCII. False if that has been done."""
        if self.options.encoding or self.options.has_late_accents:
            return False
        self.options = replace(self.options, has_late_accents=True)
        self._open_all(self.inputs, Scratch())
        self.first = self.files[0]
        return True

    def find_all_columns(self) -> None:
        for file in self.files:
            file.find_all_columns()

    @classmethod
    def of_rows(cls, label: str, rows: Iterable[Sequence[str]], options: InputOptions, notes: Notes) -> Source:
        """A table that is in no file. Its first row is the header."""
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        bare = InputOptions(",", ".", "utf-8", comment="", date_format=options.date_format, na=options.na, is_bare=True)
        return cls(label, bare, (), notes, text.getvalue().encode(errors="replace"))

    @property
    def stem(self) -> str:
        """What R would call the data frame."""
        if self.path == STANDARD_INPUT:
            return "stdin"
        if self.paths == [self.path]:
            whole = self.path
        elif os.path.isdir(self.path):
            whole = os.path.abspath(self.path)
        else:
            whole = os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in self.paths])
        return uncompressed_name(whole).stem or "data"

    def has(self, name: str) -> bool:
        return name == LINE or bool(self.first.names.candidates(name))

    def counts_lines_for(self, name: str) -> bool:
        """Whether the name asks for the rows' lines. The rows of --at give theirs as a column."""
        return name == LINE and LINE not in self.first.names.names

    def require(self, name: str) -> None:
        if not self.counts_lines_for(name):
            self.indexes(name)

    def indexes(self, name: str) -> list[int]:
        """The column's place in each file."""
        if len(self.files) > 1 and any(file.names.candidates(name) for file in self.files):
            for file in self.files:
                if not file.names.candidates(name):
                    raise DataError(f"{file.label} lacks the column {name}, which other files have")
        return [file.names.index(name) for file in self.files]

    def data_columns(self) -> list[str]:
        """The columns that `.` can stand for: all but row names, unnamed empty ones, and those that hold no cells."""
        self.find_all_columns()
        names, found = self.first.names, []
        for index, name in enumerate(names.distinct):
            sample = self.first.sample(index)
            if isinstance(sample, Stored) and sample.kind is None:
                self._notes.note(f"passed over {name}, which holds {sample.style}")
            elif index not in names.unnamed or (index and isinstance(sample, list) and any(sample)):
                found.append(name)
        return found

    def column_type(self, name: str, indexes: Sequence[int], use: Use) -> ColumnType:
        samples = [file.sample(index) for file, index in zip(self.files, indexes, strict=True)]
        for file, sample in zip(self.files, samples, strict=True):
            if name and isinstance(sample, Stored) and sample.kind is None:
                raise DataError(
                    f"{file.label}: column {name} holds {sample.style}, where one value for each row is needed"
                )
        return ColumnType(name, use, self.options, samples, [file.mark for file in self.files])

    def date_columns(self) -> list[str]:
        """Those whose first cells are all dates."""
        file, found = self.first, []
        for index, name in enumerate(file.names.distinct):
            sample = file.sample(index)
            # Looking at a few cells first spares a wide file the guessing of every type.
            if isinstance(sample, list) and not self.options.date_format and any(map(marks_for, sample[:3])):
                continue
            is_duration = isinstance(sample, Stored) and sample.style == DURATION
            if not is_duration and ColumnType(name, "label", self.options, [sample], [Mark()]).reading.kind == "date":
                found.append(name)
        return found
