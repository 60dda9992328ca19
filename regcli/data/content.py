"""A file's bytes, readable at any offset: pipes are kept, and compression and encodings undone, on the scratch disk."""

from __future__ import annotations

import codecs
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import pyarrow as pa

from regcli.data.scratch import Scratch
from regcli.errors import DataError

STANDARD_INPUT = "-"
_BLOCK = 1 << 20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ\0": "xz"} | {
    b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)
}


@dataclass(frozen=True)
class Content:
    label: str
    size: int
    place: str | Scratch
    """A path, or the scratch file in which the bytes begin at `start`."""
    start: int = 0
    stamp: tuple[int, ...] = ()

    def read(self, offset: int, length: int) -> bytes:
        length = max(min(length, self.size - offset), 0)
        if isinstance(self.place, Scratch):
            return bytes(self.place.view(self.start + offset, length))
        with open(self.place, "rb") as file:
            file.seek(offset)
            data = file.read(length)
            if _stamp(os.fstat(file.fileno())) != self.stamp:
                raise DataError(f"{self.label} changed while it was being read", "Run again once it is complete.")
        return data

    def blocks(self, stop: int | None = None) -> Iterator[bytes]:
        stop = self.size if stop is None else stop
        return (self.read(offset, min(_BLOCK, stop - offset)) for offset in range(0, stop, _BLOCK))

    def open(self) -> IO[bytes]:
        if isinstance(self.place, Scratch):
            return io.BufferedReader(_Reader(self))
        return open(self.place, "rb")


class _Reader(io.RawIOBase):
    """Kept content as a file, for libraries that want one."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._offset = max(offset + (0, self._offset, self._content.size)[whence], 0)
        return self._offset

    def readinto(self, buffer: Any) -> int:
        data = self._content.read(self._offset, len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def keep(label: str, blocks: Iterable[bytes], scratch: Scratch) -> Content:
    start = scratch.size
    for block in blocks:
        scratch.append([block])
    return Content(label, scratch.size - start, scratch, start)


def _drain(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK), b"")


def open_content(path: str, scratch: Scratch) -> Content:
    if path == STANDARD_INPUT:
        return keep("standard input", _drain(sys.stdin.buffer), scratch)
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return keep(path, _drain(file), scratch)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    return Content(path, status.st_size, path, stamp=_stamp(status))


def decompressed(content: Content, scratch: Scratch) -> Content:
    head = content.read(0, 16)
    method = next((method for magic, method in _COMPRESSIONS.items() if head.startswith(magic)), None)
    if method is None:
        return content
    import lzma

    try:
        unpack = lzma.LZMAFile if method == "xz" else partial(pa.CompressedInputStream, compression=method)
        with content.open() as file, unpack(file) as stream:
            return keep(content.label, _drain(stream), scratch)
    except (OSError, EOFError, lzma.LZMAError):
        message = f"{content.label} is a truncated or damaged {method} file"
        raise DataError(message, "Copy or download it again.") from None


def encoding_of(sample: bytes) -> str | None:
    """UTF-8, Windows-1252 or UTF-16; None if the bytes are none of them."""
    from charset_normalizer import from_bytes

    is_wide = sample.count(0) > len(sample) // 8
    names = ["utf_16", "utf_16_le", "utf_16_be"] if is_wide else ["utf_8", "cp1252"]
    # A table is not prose, so no reading is turned down for looking odd.
    found = from_bytes(sample, cp_isolation=names, threshold=100, preemptive_behaviour=False)
    fitting = [name for match in found for name in match.could_be_from_charset]
    return min(fitting, key=(fitting if is_wide else names).index, default=None)


def transcoded(content: Content, encoding: str, scratch: Scratch) -> Content:
    """The content as UTF-8."""

    def blocks() -> Iterator[bytes]:
        line = 1
        try:
            for text in codecs.iterdecode(content.blocks(), encoding):
                line += text.count("\n")
                yield text.encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            raise undecodable(f"{content.label}, line {line:,}", encoding) from None

    return keep(content.label, blocks(), scratch)


def undecodable(place: str, encoding: str) -> DataError:
    return DataError(
        f"{place}: the text is not valid {encoding.replace('_', '-')}",
        "Name the file's encoding with -e, as in -e cp1250 or -e shift_jis.",
    )
