"""From a file's bytes to the reader for its kind, which is told from the content."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import PurePath

from regcli.data.compression import decompressed
from regcli.data.content import Content, drain, encoding_of, keep, transcoded
from regcli.data.file import File
from regcli.data.options import InputOptions
from regcli.data.scratch import Scratch
from regcli.data.text.delimited import DelimitedFile
from regcli.errors import DataError, UsageError
from regcli.notes import Notes, listed

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".jsonl", ".ndjson", ".parquet", ".pq", ".arrow", ".feather"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".dta", ".sas7bdat", ".xpt", ".sav", ".zsav"),
)
_SIGNATURES = {
    "Parquet": rb"PAR1[\x00-\x1f]",
    "Arrow": rb"ARROW1\0|\xff\xff\xff\xff|FEA1[\x00-\x1f]",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SPSS": rb"\$FL[23]@",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}
_CONTROL = bytes([*range(0x01, 0x09), *range(0x0E, 0x1A)])
_SNIFFED_BYTES = 1 << 16


def uncompressed_name(path: str) -> PurePath:
    name = PurePath(path)
    return name.with_suffix("") if name.suffix.lower() in _COMPRESSED else name


def open_file(
    content: Content,
    options: InputOptions,
    wanted: Collection[str],
    notes: Notes,
    scratch: Scratch,
    earlier: File | None = None,
) -> File:
    """`wanted` are the columns that the command names, which show the sheet that is meant.

    `earlier` is the file before this one in a folder, which may spare finding the layout.
    """
    content = _out_of_archive(decompressed(content, scratch), scratch)
    head = content.read(0, _SNIFFED_BYTES)
    form = next((form for form, signature in _SIGNATURES.items() if re.match(signature, head)), None)
    if form == "workbook":
        from regcli.data.stored.workbook import open_workbook

        return open_workbook(content, options, wanted, notes, scratch)
    if options.sheet is not None:
        raise UsageError(f"--sheet is for workbooks, and {content.label} is not one")
    if form:
        from regcli.data.stored.columnar import ColumnarFile

        return ColumnarFile(content, form, options)
    content, head = _as_utf8(content, head, options, notes, scratch)
    if re.match(rb'(?:\xef\xbb\xbf)?\s*(?:(?:\[\s*)?\{\s*"|\[\s*\]\s*$)', head):
        from regcli.data.text.jsonlines import JsonLinesFile

        return JsonLinesFile(content, options, scratch)
    if options.quotes == "backslash":
        content = keep(content.label, _without_backslashes(content), scratch)
    return DelimitedFile(content, options, notes, earlier)


def _out_of_archive(content: Content, scratch: Scratch) -> Content:
    """The one table in a ZIP archive that is no workbook."""
    if content.read(0, 4) != b"PK\x03\x04":
        return content
    import zipfile
    import zlib

    try:
        with content.open() as file, zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
            if any(name in ("[content_types].xml", "content.xml") for name in map(str.lower, names)):
                return content
            tables = [name for name in names if PurePath(name).suffix.lower() in TABLE_SUFFIXES]
            if len(tables) != 1:
                raise DataError(
                    f"{content.label} is an archive of {listed(names)}",
                    "Unpack the one to read, or pipe it from unzip -p.",
                )
            with archive.open(tables[0]) as member:
                return keep(content.label, drain(member), scratch)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        # The reader of workbooks has the words for it.
        return content


def _without_backslashes(content: Content) -> Iterator[bytes]:
    """With each quote that follows one written twice."""
    held = b""
    for block in content.blocks():
        block, held = held + block, b""
        if (len(block) - len(block.rstrip(b"\\"))) % 2:
            block, held = block[:-1], b"\\"
        yield re.sub(rb'\\(["\\])', lambda match: b'""' if match[1] == b'"' else b"\\", block)
    yield held


def _as_utf8(
    content: Content, head: bytes, options: InputOptions, notes: Notes, scratch: Scratch
) -> tuple[Content, bytes]:
    """With its first bytes."""
    sample = (
        next((block for block in content.blocks() if not block.isascii()), head) if options.has_late_accents else head
    )
    # The sample must not end inside a character.
    is_whole = len(sample) < _SNIFFED_BYTES or b"\0" in sample
    encoding = options.encoding or encoding_of(sample if is_whole else sample.rstrip(bytes(range(128, 256))))
    is_other = encoding is not None and encoding.lower().replace("-", "_") not in ("utf_8", "utf8")
    if encoding and is_other:
        content = transcoded(content, encoding, scratch)
        head = content.read(0, _SNIFFED_BYTES)
    controls = len(head) - len(head.translate(None, _CONTROL))
    if controls > len(head) // 50 or (b"\0" in head and head.count(0) > len(head) // 3):
        raise DataError(
            f"{content.label} is binary data, not a table that regcli can read", "Export it as CSV or Parquet."
        )
    if encoding and is_other and not options.encoding:
        name = "Windows-1252" if encoding == "cp1252" else "UTF-16"
        notes.note(f"{content.label} is not UTF-8, and is read as {name}; --encoding names another")
    return content, head
