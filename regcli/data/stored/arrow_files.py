"""Parquet and Arrow files, as batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from regcli.data.content import Content, drain
from regcli.data.options import InputOptions
from regcli.errors import DataError


def _of_columns(batch: Any, columns: Sequence[int] | None) -> dict[int, tuple[Any, Any]]:
    return {at: (batch.schema.field(at), batch.column(at)) for at in columns or range(batch.num_columns)}


def parquet(content: Content, columns: Sequence[int] | None, options: InputOptions) -> Iterator[dict[int, Any]]:
    from pyarrow.parquet import ParquetFile

    with content.open() as file:
        # In nanoseconds, an old timestamp past the year 2262 would wrap round.
        table = ParquetFile(
            getattr(file, "name", file), buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        names = table.schema_arrow.names
        if not table.metadata.num_rows:
            yield _of_columns(table.schema_arrow.empty_table(), columns)
        # Names select by prefix, and cannot tell apart those that occur twice.
        is_named = columns is not None and len(set(names)) == len(names) and not any("." in names[at] for at in columns)
        for batch in table.iter_batches(
            options.piece_rows, columns=[names[at] for at in columns or ()] if is_named else None
        ):
            found = _of_columns(batch, None if is_named else columns)
            yield {names.index(field.name): (field, cells) for field, cells in found.values()} if is_named else found


def _stored_batches(content: Content) -> Iterator[Any]:
    with content.open() as file:
        if content.read(0, 4) == b"FEA1":
            from pyarrow.feather import read_table

            yield read_table(file)
            return
        if content.read(0, 6) == b"ARROW1":
            reader = pa.ipc.open_file(file)
            yield from (
                map(reader.get_batch, range(reader.num_record_batches))
                if reader.num_record_batches
                else [reader.read_all()]
            )
            return
        schema = None
        # One stream may follow another, and zeros may follow the last.
        while content.read(file.tell(), 8).strip(b"\0"):
            stream = pa.ipc.open_stream(file)
            if schema is not None and stream.schema.names != schema.names:
                raise DataError(f"{content.label} holds several tables, with different columns")
            schema = stream.schema
            yield from stream
        if any(block.strip(b"\0") for block in drain(file)):
            raise DataError(f"{content.label} has padding between its streams", "Write them to a file each.")
        if schema is not None:
            yield schema.empty_table()


def arrow(content: Content, columns: Sequence[int] | None, options: InputOptions) -> Iterator[dict[int, Any]]:
    for batch in _stored_batches(content):
        for start in range(0, max(batch.num_rows, 1), options.piece_rows):
            yield _of_columns(batch.slice(start, options.piece_rows), columns)
