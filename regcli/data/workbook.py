"""Excel and ODS sheets, which are written out as delimited text so that one reader finds the table in both."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime, time
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from regcli import limits
from regcli.data.content import Content, keep
from regcli.data.delimited import DelimitedFile
from regcli.data.options import InputOptions
from regcli.data.records import count_lines
from regcli.data.scratch import Scratch
from regcli.errors import DataError, UsageError
from regcli.notes import Notes, listed, quoted
from regcli.numeric.arrays import Integers

_TOO_LARGE_HINT = "Save the sheet as CSV, which may be of any size."


def _check_size(content: Content) -> None:
    """A sheet is unpacked whole, with a cell for every place in its rectangle."""
    unpacked, cells = content.size, 0
    with content.open() as file:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
                for name in archive.namelist():
                    with archive.open(name) as member:
                        if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096)):
                            columns = sum((letter - 64) * 26**power for power, letter in enumerate(corner[1][::-1]))
                            cells = max(cells, columns * int(corner[2]))
    if unpacked > limits.WORKBOOK_BYTES:
        message = f"{content.label} unpacks to {unpacked >> 20:,} MB; the limit is {limits.WORKBOOK_BYTES >> 20} MB"
        raise DataError(message, _TOO_LARGE_HINT)
    if cells > limits.WORKBOOK_CELLS:
        message = f"a sheet of {content.label} spans {cells:,} cells; the limit is {limits.WORKBOOK_CELLS:,}"
        raise DataError(message, _TOO_LARGE_HINT)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _sheet_rows(content: Content, sheet: str | None, notes: Notes) -> list[list[Any]]:
    try:
        _check_size(content)
        with content.open() as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        choices = {str(number): name for number, name in enumerate(names, 1)} | {n.casefold(): n for n in names}
        if sheet is not None and sheet.casefold() not in choices:
            raise UsageError(
                f"{content.label} has no sheet {quoted(sheet)}", f"It has {listed(map(quoted, names), 12)}."
            )
        for name in names if sheet is None else [choices[sheet.casefold()]]:
            if rows := book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False):
                if sheet is None and len(names) > 1:
                    others = listed(quoted(other) for other in names if other != name)
                    notes.note(f"{content.label}: read sheet {quoted(name)}; --sheet chooses among {others}")
                return rows
    except (CalamineError, zipfile.BadZipFile, RuntimeError, EOFError) as error:
        raise DataError(
            f"{content.label} is not a workbook that can be read ({str(error)[:120]})",
            "It may be truncated, too large, protected by a password, or a ZIP archive that needs unpacking.",
        ) from None
    return []


class WorkbookFile(DelimitedFile):
    def __init__(
        self, content: Content, options: InputOptions, wanted: Collection[str], notes: Notes, scratch: Scratch
    ) -> None:
        self._first_lines = [1]
        text = keep(content.label, self._as_text(_sheet_rows(content, options.sheet, notes)), scratch)
        super().__init__(text, replace(options, delimiter=","), wanted, notes)

    def _as_text(self, rows: list[list[Any]]) -> Iterator[bytes]:
        for start in range(0, len(rows), 1000):
            lines = []
            for row in rows[start : start + 1000]:
                output = io.StringIO()
                csv.writer(output).writerow(map(_cell, row))
                lines.append(output.getvalue().encode(errors="replace"))
                self._first_lines.append(self._first_lines[-1] + count_lines(lines[-1]))
            yield b"".join(lines)

    def line_numbers(self, piece: int, extent: range) -> Integers:
        return np.searchsorted(self._first_lines, super().line_numbers(piece, extent), "right")

    def place(self, line: int) -> str:
        return f"{self.label}, row {line:,}"
