"""A workbook's sheets, as rows of text in which nothing that the sheet has settled is in doubt."""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections import Counter
from datetime import date, datetime, time, timedelta
from typing import Any
from xml.etree import ElementTree

from python_calamine import CellError, MergedCellsNotSupported

from regcli import limits
from regcli.data.calendar import spell_duration
from regcli.data.cells import numbers
from regcli.data.content import Content
from regcli.errors import DataError
from regcli.notes import Notes, counted, quoted

TOO_LARGE_HINT = "Save the sheet as CSV, which may be of any size."
_DAY_ZERO, _FIRST_REAL_DAY = datetime(1899, 12, 31), datetime(1900, 3, 1)
_SWAP_MARKS = str.maketrans(".,", ",.")


def _cells_spanned(archive: zipfile.ZipFile, member: str) -> int:
    with archive.open(member) as sheet:
        corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
    return (
        sum((letter - 64) * 26**power for power, letter in enumerate(corner[1][::-1])) * int(corner[2]) if corner else 0
    )


def spans_of_sheets(content: Content) -> dict[str, int]:
    """A sheet is unpacked whole, with a cell for every place in its rectangle. Only .xlsx says how many beforehand."""
    unpacked, spans = content.size, {}
    with content.open() as file:
        if content.read(0, 2) == b"PK":
            with zipfile.ZipFile(file) as archive:
                unpacked, members = sum(member.file_size for member in archive.infolist()), set(archive.namelist())
                if unpacked <= limits.WORKBOOK_BYTES and {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
                    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
                    paths = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
                    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet"):
                        path = next((paths.get(value) for key, value in sheet.items() if key.endswith("}id")), None)
                        spans[sheet.get("name", "")] = _cells_spanned(archive, path) if path and path in members else 0
    if unpacked > limits.WORKBOOK_BYTES:
        message = f"{content.label} unpacks to {unpacked >> 20:,} MB; the limit is {limits.WORKBOOK_BYTES >> 20} MB"
        raise DataError(message, TOO_LARGE_HINT)
    return spans


def _moment(value: date) -> datetime:
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def _text(value: Any, has_hours: bool, has_commas: bool) -> str:
    if isinstance(value, str):
        return value.translate(_SWAP_MARKS) if has_commas and "," in numbers.marks_for(value.strip()) else value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date):
        moment = _moment(value)
        if not has_hours or moment >= _FIRST_REAL_DAY:
            return str(moment.date() if moment.time() == time() else moment)
        # A cell shown as hours is stored as a date once it passes 24.
        value = moment - _DAY_ZERO
    if isinstance(value, timedelta):
        return spell_duration(value.total_seconds())
    return "" if isinstance(value, CellError) else str(value).removesuffix(".0")


def _column_text(column: tuple[Any, ...], decimal: str | None) -> list[str]:
    """Numbers that were typed as text get the decimal point of those that are stored as numbers."""
    marks = Counter(numbers.marks_for(value.strip()) for value in column if isinstance(value, str) and value)
    has_stored = any(isinstance(value, float | int) for value in column)
    has_commas = decimal == "," or (decimal is None and has_stored and marks[","] > marks["."])
    has_hours = any(isinstance(value, time | timedelta) for value in column)
    return [_text(value, has_hours, has_commas) for value in column]


def sheet_rows(book: Any, name: str, decimal: str | None, label: str, notes: Notes) -> list[tuple[str, ...]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A cell that is merged downwards belongs to each of its rows. One that is merged across is a title.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    if errors := [value.value for row in rows for value in row if isinstance(value, CellError)]:
        notes.note(f"{label} has errors such as {quoted(errors[0])} in {counted(len(errors), 'cell')}, read as missing")
    return list(zip(*(_column_text(column, decimal) for column in zip(*rows, strict=True)), strict=True))
