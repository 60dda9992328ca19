"""Between Arrow and numpy by way of buffers. Arrow's own conversions import pandas, which takes a quarter second."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from regcli.data.calendar import spell_duration
from regcli.numeric.arrays import Floats, Integers, Mask

_CELLS_TRIED = 100
_IS_ALPHANUMERIC = np.array([chr(code).isalnum() for code in range(256)])


def whole(column: Any) -> Any:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _bits(buffer: Any, array: Any) -> Mask:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(np.bool_)


def to_numpy(column: Any, dtype: Any, null: Any) -> np.ndarray[Any, Any]:
    """The values of a column that holds `dtype`, with `null` in place of its nulls."""
    array = whole(column)
    if not len(array):
        return np.empty(0, dtype)
    validity, data = array.buffers()
    if dtype is bool:
        values: np.ndarray[Any, Any] = _bits(data, array)
    else:
        values = np.frombuffer(data, dtype, len(array), array.offset * np.dtype(dtype).itemsize)
    return np.where(_bits(validity, array), values, null) if array.null_count else values


def from_numpy(values: np.ndarray[Any, Any], valid: Mask | None = None) -> Any:
    def packed(mask: Mask) -> Any:
        return pa.py_buffer(np.packbits(mask, bitorder="little"))

    data = packed(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if valid is None or valid.all() else packed(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def from_bytes(data: Any, offsets: Any) -> Any:
    """Strings that lie end to end in `data`."""
    starts = np.asarray(offsets, dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(data)])


def from_strings(texts: Sequence[str]) -> Any:
    together = "".join(texts)
    sizes = map(len, texts) if together.isascii() else (len(text.encode(errors="replace")) for text in texts)
    return from_bytes(together.encode(errors="replace"), np.cumsum([0, *sizes]))


def scalar(text: str) -> Any:
    return from_strings([text])[0]


def joined_bytes(column: Any) -> bytes:
    return bytes(joined(column))


def joined(column: Any) -> Any:
    """All of a column's strings, end to end, as a buffer."""
    array = whole(column)
    if not len(array):
        return b""
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int32)
    return data[starts[array.offset] : starts[array.offset + len(array)]]


def bounds(array: Any) -> Integers:
    """Where each string begins among the joined ones, and last their length."""
    offsets = np.frombuffer(array.buffers()[1], np.int32)[array.offset : array.offset + len(array) + 1]
    return offsets - offsets[0]


def with_odd_ends(array: Any) -> Integers:
    """The places of the strings that are not ASCII from a letter or digit to another, and so may need cleaning."""
    data = joined_bytes(array)
    if not data or array.null_count:
        return np.arange(len(array))
    edges, codes = bounds(array), np.frombuffer(data, np.uint8)
    firsts, lasts = (_IS_ALPHANUMERIC[codes.take(places, mode="clip")] for places in (edges[:-1], edges[1:] - 1))
    is_plain = firsts & lasts & (edges[:-1] < edges[1:])
    if not data.isascii():
        is_plain[edges.searchsorted(np.flatnonzero(codes > 127), "right") - 1] = False
    return np.flatnonzero(~is_plain)


def cast_or_none(column: Any, arrow_type: Any) -> Any:
    """None unless every cell can be cast."""
    try:
        # Arrow words an error for each cell that fails, which takes far longer than casting it.
        for cells in (column.slice(0, _CELLS_TRIED), column):
            cast = cells.cast(arrow_type, safe=False)
    except pa.ArrowInvalid:
        return None
    return cast


def literal(text: str) -> str:
    """The pattern that matches just this."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def matches(column: Any, pattern: str) -> Mask:
    import pyarrow.compute as pc

    return to_numpy(pc.match_substring_regex(column, pattern), bool, False)


def has_match(data: bytes, pattern: str) -> bool:
    return bool(matches(from_bytes(data, [0, len(data)]), pattern)[0])


def is_in(column: Any, choices: Sequence[str]) -> Mask:
    import pyarrow.compute as pc

    return to_numpy(pc.is_in(column, from_strings(choices)), bool, False)


def nulls(array: Any) -> Mask:
    return ~_bits(array.buffers()[0], array) if array.null_count else np.zeros(len(array), bool)


def as_text(column: Any) -> Any:
    """Any column as strings, with the empty string for null."""
    import pyarrow.compute as pc

    array = whole(column)
    if pa.types.is_duration(array.type):
        return from_strings(list(map(spell_duration, seconds(array).tolist())))
    try:
        return pc.coalesce(array.cast(pa.string()), scalar(""))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return from_strings([_spelled(cell) for cell in array])


def _spelled(cell: Any) -> str:
    """Bytes in hexadecimal, and lists and records in JSON."""
    try:
        value = cell.as_py()
    except (ValueError, OverflowError, ImportError):
        return "?"
    if value is None or isinstance(value, str | bytes):
        return value.hex() if isinstance(value, bytes) else value or ""
    return json.dumps(
        value, ensure_ascii=False, default=lambda part: part.hex() if isinstance(part, bytes) else str(part)
    )


def is_number(arrow_type: Any) -> bool:
    return bool(pa.types.is_floating(arrow_type) or pa.types.is_integer(arrow_type))


def is_date(arrow_type: Any) -> bool:
    return bool(pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type))


def seconds(durations: Any) -> Floats:
    ticks = to_numpy(durations.cast(pa.int64()).cast(pa.float64(), safe=False), np.float64, np.nan)
    return ticks / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[durations.type.unit]


def is_utf8(data: bytes) -> bool:
    try:
        from_bytes(data, [0, len(data)]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
