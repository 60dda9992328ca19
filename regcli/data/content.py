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

from regcli.data.scratch import Scratch
from regcli.errors import DataError, EncodingError

STANDARD_INPUT = "-"
_BLOCK = 1 << 20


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
    """It is the same on every machine that mounts the file, and differs for another that was put in its place."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def keep(label: str, blocks: Iterable[bytes], scratch: Scratch) -> Content:
    start = scratch.size
    for block in blocks:
        scratch.append([block])
    return Content(label, scratch.size - start, scratch, start)


def drain(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK), b"")


def open_content(path: str, scratch: Scratch) -> Content:
    if path == STANDARD_INPUT:
        return keep("standard input", drain(sys.stdin.buffer), scratch)
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return keep(path, drain(file), scratch)
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    return Content(path, status.st_size, path, stamp=_stamp(status))


def encoding_of(sample: bytes) -> str | None:
    """UTF-8, Windows-1252 or UTF-16; None if the bytes are none of them."""
    is_wide = b"\0" in sample and sample.count(0) > len(sample) // 8
    # Read in another encoding, text that is partly UTF-8 would be garbled in silence.
    if not is_wide and (sample.isascii() or not sample.decode(errors="ignore").isascii()):
        return "utf_8"
    from charset_normalizer import from_bytes

    names = ["utf_16", "utf_16_le", "utf_16_be"] if is_wide else ["cp1252"]
    # A table is not prose, so no reading is turned down for looking odd.
    found = from_bytes(sample, cp_isolation=names, threshold=100, preemptive_behaviour=False)
    return next((match.encoding for match in found), None)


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


def undecodable(place: str, encoding: str) -> EncodingError:
    return EncodingError(
        f"{place}: the text is not valid {encoding.replace('_', '-')}",
        "Name the file's encoding, as in --encoding cp1252 or --encoding shift_jis.",
    )
