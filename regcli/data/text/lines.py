"""A file of UTF-8 lines, any piece of which can be found without parsing those before it."""

import math

from regcli import limits
from regcli.data import arrow
from regcli.data.content import Content, undecodable
from regcli.data.file import File, Share
from regcli.data.text import records

_PIECES_PER_SHARE = 8


class LineFile(File):
    def __init__(
        self, content: Content, span: range, piece_bytes: int, quoting: str | None, last_cut: int | None = None
    ) -> None:
        """`quoting` is the separator of a file whose cells may be quoted. From `last_cut` on is a piece of its own."""
        self.content, self.label = content, content.label
        self._start, self._piece_bytes, self._quoting = span.start, piece_bytes, quoting
        self._stop = span.stop if last_cut is None else last_cut
        count = max(math.ceil((self._stop - span.start) / piece_bytes), 1)
        self._cuts = {0: span.start, count: self._stop, count + 1: span.stop}
        self.piece_count = count + (last_cut is not None)
        # What had to be unpacked first would be unpacked again for every share.
        self.shares = math.ceil(count / _PIECES_PER_SHARE) if isinstance(content.place, str) else 1
        self._lines_before = {0: 0}

    def _find_cut(self, piece: int, floor: int, reach_back: int) -> bool:
        offset = max(self._start + piece * self._piece_bytes, floor)
        found = records.next_record(self.content, offset, floor, self._quoting, reach_back)
        if found is not None:
            self._cuts[piece] = min(found, self._stop)
        return found is not None

    def cut(self, piece: int) -> int:
        if piece not in self._cuts and not self._find_cut(piece, self._start, limits.RECORD_BYTES):
            # Where each quote could as well open a cell as close one, only the cuts before can tell.
            known = max(earlier for earlier in list(self._cuts) if earlier < piece)
            for number in range(known + 1, piece + 1):
                if self._cuts[number - 1] > self._start + number * self._piece_bytes:
                    self._cuts[number] = self._cuts[number - 1]
                else:
                    self._find_cut(number, self._cuts[number - 1], self.content.size)
        return self._cuts[piece]

    def data(self, piece: int) -> bytes:
        start = self.cut(piece)
        data = self.content.read(start, self.cut(piece + 1) - start)
        for offset in range(0, len(data) - limits.RECORD_BYTES, limits.RECORD_BYTES // 2):
            if not records.LINE_END.search(data, offset, offset + limits.RECORD_BYTES):
                raise records.too_long(self.content, start + offset)
        if not data.isascii() and not arrow.is_utf8(data):
            try:
                data.decode()
            except UnicodeDecodeError as error:
                line = self.first_line(piece) + records.count_lines(data[: error.start])
                raise undecodable(self.place(line), "utf_8") from None
        return data if not data or data.endswith((b"\n", b"\r")) else data + b"\n"

    def first_line(self, piece: int) -> int:
        offset = self.cut(piece)
        known = max(earlier for earlier in list(self._lines_before) if earlier <= offset)
        self._lines_before[offset] = self._lines_before[known] + records.lines_before(self.content, known, offset)
        return self._lines_before[offset] + 1

    def numbers(self, share: Share) -> range:
        return share.slice(self.piece_count or 1)

    def place(self, line: int) -> str:
        return "{}, line {:,}".format(*self.label_and_line(line))
