"""DATA on the command line: one file or many, of any kind, as one table."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePath

from regcli.data.content import STANDARD_INPUT, Content, decompressed, encoding_of, keep, open_content, transcoded
from regcli.data.delimited import DelimitedFile
from regcli.data.file import File
from regcli.data.options import InputOptions
from regcli.data.scratch import Scratch
from regcli.errors import DataError, UsageError
from regcli.formula.syntax import LINE
from regcli.notes import Notes, counted, listed

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")
_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".jsonl", ".ndjson", ".parquet", ".pq", ".arrow", ".feather"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".dta", ".sas7bdat", ".xpt"),
)
_SIGNATURES = {
    "Parquet": rb"PAR1[\x00-\x1f]",
    "Arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "Stata": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_SNIFFED_BYTES = 1 << 16


def _uncompressed_name(path: str) -> PurePath:
    name = PurePath(path)
    return name.with_suffix("") if name.suffix.lower() in _COMPRESSED else name


def _paths(path: str, notes: Notes) -> list[str]:
    if os.path.isdir(path):
        entries = [
            os.path.join(path, name) for name in sorted(os.listdir(path)) if not name.startswith((".", "_", "~$"))
        ]
        paths = [e for e in entries if os.path.isfile(e) and _uncompressed_name(e).suffix.lower() in _TABLE_SUFFIXES]
        if others := sorted(set(entries) - set(paths)):
            notes.note(f"{path}: passed over {listed(map(os.path.basename, others))}")
        if not paths:
            raise DataError(
                f"the folder {path} holds no data files", "Name the files with a quoted glob: 'data/*/*.csv'."
            )
        return paths
    if path == STANDARD_INPUT or os.path.exists(path) or not re.search(r"[*?[]", path):
        return [path]
    import glob

    if paths := sorted(filter(os.path.isfile, glob.glob(os.path.expanduser(path), recursive=True))):
        return paths
    raise DataError(f"no file matches {path}")


def open_file(content: Content, options: InputOptions, wanted: Collection[str], notes: Notes, scratch: Scratch) -> File:
    content = decompressed(content, scratch)
    head = content.read(0, _SNIFFED_BYTES)
    form = next((form for form, signature in _SIGNATURES.items() if re.match(signature, head)), None)
    if form == "workbook":
        from regcli.data.workbook import WorkbookFile

        return WorkbookFile(content, options, wanted, notes, scratch)
    if options.sheet is not None:
        raise UsageError(f"--sheet is for workbooks, and {content.label} is not one")
    if form:
        from regcli.data.columnar import ColumnarFile

        return ColumnarFile(content, form, options)
    content = _as_utf8(content, head, options, scratch)
    text = content.read(0, _SNIFFED_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    if re.match(rb'\[\s*\{\s*"', text):
        raise DataError(f"{content.label} is a JSON array", "jq -c '.[]' turns it into JSON Lines, which regcli reads.")
    if re.match(rb'\{\s*"', text):
        from regcli.data.jsonlines import JsonLinesFile

        return JsonLinesFile(content, options)
    return DelimitedFile(content, options, wanted, notes)


def _as_utf8(content: Content, head: bytes, options: InputOptions, scratch: Scratch) -> Content:
    encoding = options.encoding
    if not encoding and not (head.isascii() and b"\0" not in head):
        # The sample must not end inside a character.
        encoding = encoding_of(
            head if len(head) < _SNIFFED_BYTES or b"\0" in head else head.rstrip(bytes(range(128, 256)))
        )
    if encoding and encoding.lower().replace("-", "_") not in ("utf_8", "utf8"):
        content = transcoded(content, encoding, scratch)
    text = content.read(0, _SNIFFED_BYTES)
    if len(_CONTROL.findall(text)) > len(text) // 50 or text.count(0) > len(text) // 3:
        raise DataError(
            f"{content.label} is binary data, not a table that regcli can read", "Export it as CSV or Parquet."
        )
    return content


class Source:
    """`wanted` are the column names that the command uses, which show where a text file's header is."""

    def __init__(
        self, path: str, options: InputOptions, wanted: Collection[str], notes: Notes, text: bytes | None = None
    ) -> None:
        wanted = tuple(name for name in wanted if name != LINE)
        self.path, self.options, self.wanted = path, options, wanted
        scratch = Scratch()
        self.paths = _paths(path, notes) if text is None else []
        self.contents = [open_content(each, scratch) for each in self.paths]
        contents = self.contents if text is None else [keep(path, [text], scratch)]
        self.files = [open_file(content, options, wanted, notes, scratch) for content in contents]
        self.first = self.files[0]
        self.label = self.first.label if len(self.files) == 1 else path
        if len(self.files) > 1:
            notes.note(f"read {counted(len(self.files), 'file')} from {path} as one table")

    @classmethod
    def of_rows(cls, label: str, rows: Iterable[Sequence[str]], options: InputOptions, notes: Notes) -> Source:
        """A table that is in no file. Its first row is the header."""
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        bare = InputOptions(",", ".", "utf-8", date_format=options.date_format, na=options.na, is_bare=True)
        return cls(label, bare, (), notes, text.getvalue().encode(errors="replace"))

    @property
    def stem(self) -> str:
        """What R would call the data frame."""
        if self.path == STANDARD_INPUT:
            return "stdin"
        folder = os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in self.paths])
        whole = self.path if self.paths == [self.path] else folder
        return _uncompressed_name(whole).stem or "data"

    def decimal_marks(self) -> list[str]:
        """Each file's. One that gives no sign follows the first, if it has the same separator."""
        guesses = [file.decimal_mark() for file in self.files]
        return [
            mark if is_known or file.delimiter != self.first.delimiter else guesses[0][0]
            for file, (mark, is_known) in zip(self.files, guesses, strict=True)
        ]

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
        """The columns that `.` can stand for: all but row names and unnamed empty ones."""
        names = self.first.names
        idle = {
            i for i in names.unnamed if i == 0 or not isinstance(cells := self.first.sample(i), list) or not any(cells)
        }
        return [name for index, name in enumerate(names.names) if index not in idle]
