"""Temporary storage: one unnamed file, private to the user, that the system removes however the process ends."""

import mmap
import os
import threading
from collections.abc import Iterable
from typing import IO, Any

from regcli.errors import MachineError


class Scratch:
    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def append(self, buffers: Iterable[Any]) -> int:
        """Write the buffers end to end, and return where they begin."""
        import tempfile

        folder = os.environ.get("TMPDIR") or None
        with self._lock:
            start = self.size
            try:
                # Given no folder, tempfile would pass over an unusable TMPDIR in silence.
                self._file = self._file or tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
                for buffer in buffers:
                    view = memoryview(buffer)
                    while view.nbytes:
                        written = self._file.write(view)
                        self.size += written
                        view = view.cast("B")[written:]
            except OSError as error:
                raise MachineError(
                    f"cannot write temporary data in {folder or tempfile.tempdir or 'any folder'}: {error.strerror}",
                    "Set TMPDIR to a folder with about twice the input's size free.",
                ) from None
            return start

    def view(self, start: int, length: int) -> memoryview:
        """Stored bytes, which take up memory only while the view lives."""
        if not length or self._file is None:
            return memoryview(b"")
        lead = start % mmap.ALLOCATIONGRANULARITY
        mapped = mmap.mmap(self._file.fileno(), lead + length, access=mmap.ACCESS_READ, offset=start - lead)
        return memoryview(mapped)[lead:]
