"""Unpacking a compressed file, whole or not at all."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from regcli.data.content import Content, drain, keep
from regcli.data.scratch import Scratch
from regcli.errors import DataError

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_BLOCK = 1 << 20


def _streams(content: Content, unpacker: Any) -> Iterator[bytes]:
    """One after another, with any zeros between. The standard library's files end in silence at a damaged one."""
    current = None
    for block in content.blocks():
        while block or (current and not current.needs_input):
            if current is None and not (block := block.lstrip(b"\0")):
                break
            current = current or unpacker()
            yield current.decompress(block, _BLOCK)
            block, current = (current.unused_data, None) if current.eof else (b"", current)
    if current:
        raise EOFError


def _unpacked(content: Content, method: str) -> Iterator[bytes]:
    import bz2
    import gzip
    import lzma

    if method in ("xz", "bzip2"):
        yield from _streams(content, lzma.LZMADecompressor if method == "xz" else bz2.BZ2Decompressor)
        return
    with (
        content.open() as file,
        gzip.open(file) if method == "gzip" else pa.CompressedInputStream(file, method) as stream,
    ):
        yield from drain(stream)


def decompressed(content: Content, scratch: Scratch) -> Content:
    head = content.read(0, 16)
    method = next((method for method, signature in _SIGNATURES.items() if re.match(signature, head)), None)
    if method is None:
        return content
    import lzma
    import zlib

    try:
        return keep(content.label, _unpacked(content, method), scratch)
    except (OSError, EOFError, lzma.LZMAError, zlib.error):
        if method == "zstd" and content.read(content.size - 8, 8) == bytes(8):
            raise DataError(
                f"{content.label} ends in padding, which zstd does not allow", "Unpack it with zstd -d."
            ) from None
        raise DataError(
            f"{content.label} is a truncated or damaged {method} file", "Copy or download it again."
        ) from None
