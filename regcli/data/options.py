"""What the user said about how to read the input."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InputOptions:
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None
    last_line: int | None = None
    comment: str | None = None
    quotes: str | None = None
    totals: str | None = None
    no_header: bool = False
    sheet: str | None = None
    date_format: str | None = None
    na: tuple[str, ...] = ()
    is_bare: bool = False
    """Whether the table is known to have no title, units or totals row."""
    has_late_accents: bool = False
    """Whether the first bytes that show the encoding are worth searching the whole file for."""
    piece_bytes: int = 4 << 20
    piece_rows: int = 1 << 16
    """A piece of input is cut to about the smaller of these two sizes."""

    @property
    def comment_mark(self) -> str:
        """Empty if no line is a comment."""
        return "#" if self.comment is None else self.comment
