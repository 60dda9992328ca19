"""Files that store typed columns: Parquet, Arrow, Stata and SAS."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from regcli.data import arrow
from regcli.data.cells import Reading, is_date_type, is_number_type
from regcli.data.content import Content
from regcli.data.file import Batch, File, Piece, Share
from regcli.data.names import Names
from regcli.data.options import InputOptions
from regcli.errors import DataError, RegcliError
from regcli.numeric.arrays import Integers

_Batches = Callable[[IO[bytes], list[str] | None, InputOptions], Iterator[Any]]
_SAMPLE_ROWS = 300


def _parquet(file: IO[bytes], names: list[str] | None, options: InputOptions) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(getattr(file, "name", file), buffer_size=1 << 20, pre_buffer=False)
    if not parquet.metadata.num_rows:
        yield parquet.schema_arrow.empty_table()
    yield from parquet.iter_batches(options.piece_rows, columns=names)


def _arrow(file: IO[bytes], names: list[str] | None, options: InputOptions) -> Iterator[Any]:
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
    for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
        for start in range(0, max(batch.num_rows, 1), options.piece_rows):
            yield batch.slice(start, options.piece_rows)


def _from_pandas(frames: Iterator[Any]) -> Iterator[Any]:
    while True:
        with warnings.catch_warnings(action="ignore"):
            frame = next(frames, None)
        if frame is None:
            return
        for name in frame.select_dtypes("category"):
            # A column of numbers with a label or two, such as 99 for "refused", is not a factor.
            is_labelled = all(isinstance(level, str) for level in frame[name].cat.categories)
            frame[name] = frame[name].cat.as_unordered() if is_labelled else frame[name].astype("string")
        yield pa.Table.from_pandas(frame, preserve_index=False)


def _stata(file: IO[bytes], names: list[str] | None, options: InputOptions) -> Iterator[Any]:
    import pandas as pd

    with pd.read_stata(file, chunksize=options.piece_rows) as reader:
        yield from _from_pandas(reader)


def _sas(form: str) -> _Batches:
    def batches(file: IO[bytes], names: list[str] | None, options: InputOptions) -> Iterator[Any]:
        import pandas as pd

        encoding = options.encoding or ("cp1252" if form == "xport" else "infer")
        with pd.read_sas(file, format=form, chunksize=options.piece_rows, encoding=encoding) as reader:
            # pandas reads the transport format's zero as its smallest number.
            yield from _from_pandas(frame.replace(16.0**-65, 0.0) for frame in reader)

    return batches


READERS: dict[str, _Batches] = {
    "Parquet": _parquet,
    "Arrow": _arrow,
    "Stata": _stata,
    "SAS": _sas("sas7bdat"),
    "SAS transport": _sas("xport"),
}


class ColumnarFile(File):
    def __init__(self, content: Content, form: str, options: InputOptions) -> None:
        self.label, self._content, self._form, self._options = content.label, content, form, options
        first = next(self._batches(None, _SAMPLE_ROWS), None)
        if first is None:
            raise DataError(f"{self.label} has no rows")
        self._first = first
        # pandas stores its index as a column, which is R's row names under another name.
        self.header = ["" if name == "__index_level_0__" else name for name in first.schema.names]
        self.names = Names(self.header, self.label)

    def _batches(self, names: list[str] | None, rows: int) -> Iterator[Any]:
        options = InputOptions(encoding=self._options.encoding, piece_rows=rows)
        try:
            with self._content.open() as file:
                yield from READERS[self._form](file, names, options)
            self._content.read(0, 0)
        except (RegcliError, MemoryError):
            raise
        except Exception as error:
            # These libraries report a damaged file with whatever exception they happen to meet.
            message = f"{self.label} is a truncated or damaged {self._form} file ({str(error).strip()[:120]})"
            raise DataError(message, "Copy or export it again.") from None

    def sample(self, column: int) -> Any:
        cells = arrow.whole(self._first.column(column))
        if cells.type in (pa.int64(), pa.uint64()) and any(abs(n or 0) > 2**53 for n in cells.to_pylist()):
            # Such identifiers would run together as floats.
            return arrow.as_text(cells).to_pylist()
        if is_number_type(cells.type) or is_date_type(cells.type) or pa.types.is_dictionary(cells.type):
            return cells.type
        return arrow.as_text(cells).to_pylist()

    def pieces(self, columns: Sequence[int] | None, share: Share) -> Iterator[Piece]:
        stored = self._first.schema.names
        names = None if columns is None else [stored[index] for index in columns]
        rows_before = 0
        for number, batch in enumerate(self._batches(names, self._options.piece_rows)):
            yield _ColumnarPiece(self, batch, stored, number, rows_before)
            rows_before += len(batch)

    def line_numbers(self, piece: int, extent: range) -> Integers:
        return np.arange(extent.start, extent.stop) + 1


@dataclass
class _ColumnarPiece(Piece):
    file: ColumnarFile
    batch: Any
    names: list[str]
    number: int
    rows_before: int

    def line_numbers(self, rows: int) -> Integers:
        return self.file.line_numbers(self.number, range(self.rows_before, self.rows_before + rows))

    def read(self, readings: Mapping[int, Reading]) -> Batch:
        return Batch({index: arrow.whole(self.batch.column(self.names[index])) for index in readings}, len(self.batch))

    def cells(self, was_tidied: bool) -> list[Any]:
        return [arrow.as_text(column) for column in self.batch.columns]
