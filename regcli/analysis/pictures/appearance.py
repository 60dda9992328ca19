"""How the user wants a plot to look. A field has the name of its option."""

from collections.abc import Sequence
from typing import NamedTuple


class Appearance(NamedTuple):
    title: str | None = None
    xlabel: Sequence[str] = ()
    ylabel: Sequence[str] = ()
    xlim: Sequence[tuple[str, str]] = ()
    ylim: Sequence[tuple[str, str]] = ()
    log: str | None = None

    def given(self) -> list[str]:
        """The options that were typed."""
        return [f"--{name}" for name, value in self._asdict().items() if value not in (None, ())]
