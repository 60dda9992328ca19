"""Excel and ODS sheets, which are written out as delimited text so that one reader finds the table in both."""

from __future__ import annotations

import csv
import io
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from regcli import limits
from regcli.data.content import Content, keep
from regcli.data.options import InputOptions
from regcli.data.scratch import Scratch
from regcli.data.stored.sheets import TOO_LARGE_HINT, sheet_rows, spans_of_sheets
from regcli.data.text.delimited import DelimitedFile
from regcli.data.text.records import count_lines
from regcli.errors import DataError, EmptyError, UsageError
from regcli.notes import Notes, listed, quoted
from regcli.numeric.arrays import Integers


class SheetFile(DelimitedFile):
    def __init__(
        self, label: str, rows: Sequence[Sequence[str]], options: InputOptions, notes: Notes, scratch: Scratch
    ) -> None:
        self._first_lines = [1]
        text = keep(label, self._as_text(rows[: options.last_line]), scratch)
        skip = options.skip and self._first_lines[min(options.skip, len(self._first_lines) - 1)] - 1
        decimal, comment = options.decimal and ".", options.comment or ""
        settled = replace(
            options, delimiter=",", decimal=decimal, comment=comment, quotes=None, skip=skip, last_line=None
        )
        super().__init__(text, settled, notes)

    def _as_text(self, rows: Sequence[Sequence[str]]) -> Iterator[bytes]:
        for start in range(0, len(rows), 1000):
            lines = []
            for row in rows[start : start + 1000]:
                output = io.StringIO()
                csv.writer(output).writerow(row)
                lines.append(output.getvalue().encode(errors="replace"))
                self._first_lines.append(self._first_lines[-1] + count_lines(lines[-1]))
            yield b"".join(lines)

    def line_numbers(self, piece: int, extent: range) -> Integers:
        return np.searchsorted(self._first_lines, super().line_numbers(piece, extent), "right")

    def place(self, line: int) -> str:
        return f"{self.label}, row {line:,}"


def _candidates(book: Any, sheet: str | None, label: str) -> list[str]:
    names = book.sheet_names
    if sheet is None:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        return [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible] or [
            each.name for each in sheets
        ]
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
    if sheet.casefold() not in choices:
        raise UsageError(f"{label} has no sheet {quoted(sheet)}", f"It has {listed(map(quoted, names), 12)}.")
    return [choices[sheet.casefold()]]


def _merit(file: SheetFile, wanted: Collection[str]) -> float:
    """The share of the named columns that it holds. With none named, whether it is a table of figures."""
    if wanted:
        return sum(bool(file.names.candidates(name)) for name in wanted) / len(wanted)
    return float(bool(file.layout.body.kinds) and len(file.layout.sample) > 1)


def _best_sheet(
    content: Content, options: InputOptions, wanted: Collection[str], notes: Notes, scratch: Scratch
) -> SheetFile:
    spans, label = spans_of_sheets(content), content.label
    with content.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
    found: list[tuple[SheetFile, str, Notes]] = []
    faults: list[DataError] = []
    for name in _candidates(book, options.sheet, label):
        own = Notes()
        try:
            if spans.get(name, 0) > (most := limits.WORKBOOK_CELLS):
                message = f"sheet {quoted(name)} of {label} spans {spans[name]:,} cells; the limit is {most:,}"
                raise DataError(message, TOO_LARGE_HINT)
            rows = sheet_rows(book, name, options.decimal, label, own)
            found.append((SheetFile(label, rows, options, own, scratch), name, own))
        except EmptyError:
            continue
        except DataError as error:
            faults.append(error)
            continue
        if _merit(found[-1][0], wanted) == 1:
            break
    best = max(found, key=lambda each: _merit(each[0], wanted), default=None)
    if best is None or (faults and not _merit(best[0], wanted)):
        raise faults[0] if faults else EmptyError(f"{label} is empty")
    file, name, own = best
    if options.sheet is None and len(book.sheet_names) > 1:
        others = listed(quoted(other) for other in book.sheet_names if other != name)
        notes.note(f"{label}: read sheet {quoted(name)}; --sheet chooses among {others}")
    notes.items |= own.items
    return file


def open_workbook(
    content: Content, options: InputOptions, wanted: Collection[str], notes: Notes, scratch: Scratch
) -> SheetFile:
    try:
        return _best_sheet(content, options, wanted, notes, scratch)
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ParseError,
        RuntimeError,
        EOFError,
        OSError,
        ValueError,
        OverflowError,
    ) as error:
        raise DataError(
            f"{content.label} is not a workbook that can be read ({str(error)[:120]})",
            "It may be truncated, too large or protected by a password.",
        ) from None
