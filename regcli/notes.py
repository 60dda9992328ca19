"""What a run has to tell beside its result, and the wording that messages share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


class Note(NamedTuple):
    text: str
    is_warning: bool
    is_shortfall: bool = False
    """Whether it tells of a result that is missing or cannot be relied on, which the exit code shows too."""


@dataclass
class Notes:
    """Notes and warnings in the order they arose, each once."""

    items: dict[Note, None] = field(default_factory=dict)

    def note(self, text: str) -> None:
        self.items[Note(text, False)] = None

    def warn(self, text: str) -> None:
        self.items[Note(text, True)] = None

    def fall_short(self, text: str) -> None:
        self.items[Note(text, True, True)] = None

    def warnings(self) -> tuple[str, ...]:
        return tuple(item.text for item in self.items if item.is_warning)

    def texts(self) -> list[str]:
        return [item.text for item in self.items]


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def listed(items: Iterable[str], most: int = 6, joiner: str = "and") -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def quoted(cell: str, most: int = 60) -> str:
    return f"'{cell if len(cell) <= most else cell[:most] + '...'}'"
