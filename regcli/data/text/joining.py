"""Small files that differ only in their rows are read as one, so that a folder costs little more than its rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from regcli.data.cells import numbers
from regcli.data.content import keep
from regcli.data.file import File
from regcli.data.names import clean
from regcli.data.scratch import Scratch
from regcli.data.text import records, suspects
from regcli.data.text.delimited import DelimitedFile
from regcli.data.text.sequel import shapes_by_column
from regcli.numeric.arrays import Integers

_QUOTED_COMMA = re.compile(rb'"(?<=[,\r\n ]")[^",\r\n]*+,[0-9]')
"""Between commas, that is the only way for a number to hold one."""


class _Member(NamedTuple):
    label: str
    first_line: int
    data: bytes
    """Its rows, each with a line end."""

    @classmethod
    def of(cls, file: DelimitedFile) -> _Member:
        data = file.content.read(0, file.layout.span.stop)
        opening, rows = data[: file.layout.span.start], data[file.layout.span.start :]
        return cls(
            file.label, records.count_lines(opening) + 1, rows if rows.endswith((b"\n", b"\r")) else rows + b"\n"
        )


class JoinedFile(DelimitedFile):
    """The rows of the members end to end. It has the first one's name, header and samples."""

    is_sequel = True

    def __init__(self, first: DelimitedFile, members: Sequence[_Member], scratch: Scratch) -> None:
        self.inputs, self.mark = len(members), first.mark
        self._labels = [member.label for member in members]
        self._own_first_lines = np.array([member.first_line for member in members])
        lines = [records.count_lines(member.data) for member in members]
        self._first_lines = np.cumsum([1, *lines[:-1]])
        content = keep(first.label, [b"".join(member.data for member in members)], scratch)
        layout = replace(first.layout, span=range(content.size), row_bytes=content.size / sum(lines))
        self._lay_out(content, first.options, layout, looks_for_totals=False)

    @classmethod
    def of(cls, files: Sequence[File], scratch: Scratch) -> JoinedFile:
        """Again, from the files that `joined` has made into one."""
        delimited = [file for file in files if isinstance(file, DelimitedFile)]
        return cls(delimited[0], list(map(_Member.of, delimited)), scratch)

    def _members_of(self, lines: Integers) -> Integers:
        return self._first_lines.searchsorted(lines, "right") - 1

    def own_lines(self, lines: Integers) -> Integers:
        return lines + (self._own_first_lines - self._first_lines)[self._members_of(lines)]

    def label_and_line(self, line: int) -> tuple[str, int]:
        lines = np.array([line])
        return self._labels[self._members_of(lines)[0]], int(self.own_lines(lines)[0])


def _keeps_to_its_mark(file: DelimitedFile, data: bytes) -> bool:
    """Whether each column of numbers has the file's decimal mark, and needs no other file to settle that."""
    body, mark = file.layout.body, file.mark.mark
    other = numbers.OTHER_MARK[mark]
    if not (_QUOTED_COMMA.search(b"\n" + data) if other == file.delimiter else other.encode() in data):
        return True
    if (columns := shapes_by_column(data, body)) is None:
        return False
    for shapes in (columns[index] for index, kind in body.kinds.items() if kind == "number"):
        marks = {numbers.marks_for(clean(shape)) for shape in shapes}
        if any(other in shape for shape in shapes) and (other in marks or mark not in marks):
            return False
    return True


def _as_member(file: DelimitedFile) -> _Member | None:
    """None for one that has to be judged by its own rows."""
    if not file.is_sequel or file.may_have_totals:
        return None
    member = _Member.of(file)
    if file.looks_for_totals and suspects.names_a_total(member.data, file.delimiter):
        return None
    return member if _keeps_to_its_mark(file, member.data) else None


@dataclass
class _Run:
    first: DelimitedFile
    members: list[_Member] = field(default_factory=list)
    size: int = 0

    def can_take(self, file: DelimitedFile) -> bool:
        return file.mark.mark == self.first.mark.mark and self.size < file.options.piece_bytes

    def add(self, member: _Member) -> None:
        self.members.append(member)
        self.size += len(member.data)

    def as_file(self, scratch: Scratch) -> File:
        return JoinedFile(self.first, self.members, scratch) if len(self.members) > 1 else self.first


def joined(files: Iterable[File], scratch: Scratch) -> Iterator[File]:
    """In order, with each run of such files as one."""
    run: _Run | None = None
    for file in files:
        if isinstance(file, DelimitedFile) and (member := _as_member(file)):
            if run and not run.can_take(file):
                yield run.as_file(scratch)
                run = None
            run = run or _Run(file)
            run.add(member)
        else:
            yield from (run.as_file(scratch), file) if run else (file,)
            run = None
    if run:
        yield run.as_file(scratch)
