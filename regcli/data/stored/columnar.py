"""Files that store typed columns: Parquet, Arrow, Stata, SAS and SPSS."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from regcli.data import arrow
from regcli.data.cells.reading import LABELLED, Reading, Stored
from regcli.data.content import Content
from regcli.data.file import Batch, File, Piece, Share
from regcli.data.names import Names
from regcli.data.options import InputOptions
from regcli.data.stored import arrow_files
from regcli.data.stored.column_types import plain, stored_type
from regcli.errors import DataError, EmptyError, RegcliError
from regcli.numeric.arrays import Integers

_Columns = dict[int, tuple[Any, Any]]
"""By index, a column's field and some of its cells."""
_SAMPLE_ROWS = 300


def _reader(form: str) -> Any:
    if form in ("Parquet", "Arrow"):
        return arrow_files.parquet if form == "Parquet" else arrow_files.arrow
    from regcli.data.stored import statistical

    return partial(statistical.batches, form)


class ColumnarFile(File):
    def __init__(self, content: Content, form: str, options: InputOptions) -> None:
        self.label, self._content, self._form, self._options = content.label, content, form, options
        self._first = next(self._batches(None, replace(options, piece_rows=_SAMPLE_ROWS)), {})
        if not self._first:
            raise EmptyError(f"{self.label} is empty")
        self._types: dict[int, Stored] = {}
        # pandas stores its index as a column, which is R's row names under another name.
        self.header = ["" if field.name == "__index_level_0__" else field.name for field, _ in self._first.values()]
        self.names = Names(self.header, self.label)

    def _batches(self, columns: Sequence[int] | None, options: InputOptions) -> Iterator[_Columns]:
        try:
            for batch in _reader(self._form)(self._content, columns, options):
                yield {at: (field, plain(field, cells)) for at, (field, cells) in batch.items()}
            self._content.read(0, 0)
        except (RegcliError, MemoryError):
            raise
        except Exception as error:
            # These libraries report a file that they cannot read with whatever exception they happen to meet.
            reason = " ".join(str(error).split())[:120]
            hint = "It may be truncated, or use a feature that the reader lacks. Copy or export it again."
            if isinstance(error, UnicodeError) or "encoding" in reason.lower():
                hint = "Name the encoding of its text, as in --encoding cp1252."
            raise DataError(f"{self.label} cannot be read as a {self._form} file ({reason})", hint) from None

    def sample(self, column: int) -> Stored:
        if column not in self._types:
            self._types[column] = stored_type(*self._first[column])
        return self._types[column]

    def pieces(self, columns: Sequence[int] | None, share: Share) -> Iterator[Piece]:
        rows_before = 0
        for number, batch in enumerate(self._batches(columns, self._options)):
            piece = _ColumnarPiece(self, {at: cells for at, (_, cells) in batch.items()}, number, rows_before)
            rows_before += piece.rows
            yield piece

    def line_numbers(self, piece: int, extent: range) -> Integers:
        return np.arange(extent.start, extent.stop) + 1


@dataclass
class _ColumnarPiece(Piece):
    file: ColumnarFile
    columns: dict[int, Any]
    number: int
    rows_before: int

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    def line_numbers(self, rows: int) -> Integers:
        return self.file.line_numbers(self.number, range(self.rows_before, self.rows_before + rows))

    def read(self, readings: Mapping[int, Reading]) -> Batch:
        return Batch({index: self.columns[index] for index in readings}, self.rows)

    def cells(self, was_tidied: bool) -> list[Any]:
        return [self._as_text(self.file.sample(at), cells) for at, cells in self.columns.items()]

    @staticmethod
    def _as_text(stored: Stored, cells: Any) -> Any:
        text = arrow.as_text(cells)
        if stored.style != LABELLED:
            return text
        labels = dict(stored.labels)
        return arrow.from_strings([labels.get(*pair) for pair in zip(cells.to_pylist(), text.to_pylist(), strict=True)])
