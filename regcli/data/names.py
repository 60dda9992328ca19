"""Matching the names that users type with those in a header."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from regcli.errors import DataError, UsageError
from regcli.notes import listed, quoted

_NUMBER_TAIL = r"[\s$€£¥]*[0-9.,'\s-]*(?:[eE][-+]?[0-9]+)?\s*[%$€£¥]?|[iI]nf(?:inity)?|-+"
FORMULA_START = r"^(?:[=@+\-][\s\S]|[\t\r]+[=@+\-])"
HARMLESS = rf"^[-+](?:{_NUMBER_TAIL})$"
_STATA_PREFIXES = {
    "i": "factor({0}), or absorb its effects with | {0}",
    "c": "just {}",
    **dict.fromkeys("Ll", "lag({}), with --time"),
    **dict.fromkeys("Dd", "diff({}), with --time"),
}


def would_run(cell: str) -> bool:
    """Whether a spreadsheet would take the cell for a formula."""
    return bool(re.match(FORMULA_START, cell)) and not re.match(HARMLESS, cell)


def clean(cell: str) -> str:
    """A name or level without padding, in one Unicode form, and without the apostrophe that guards a formula."""
    if cell[:1] == "'" and would_run(cell[1:]):
        cell = cell[1:]
    if cell.isascii():
        return cell.strip(" \t\r\n\0")
    return unicodedata.normalize("NFC", cell.strip().strip("\ufeff\u200b\0").strip())


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _dotted(name: str) -> str:
    """As R's read.csv spells a name."""
    dotted = re.sub(r"[^\w.]", ".", name)
    return dotted if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{dotted}"


def loose(name: str) -> str:
    """numpy and gnuplot write the header as a comment."""
    return folded(_dotted(re.sub(r"^#\s*(?=\w)", "", clean(name))))


class Names:
    """The columns of one file."""

    def __init__(self, header: Sequence[str], label: str) -> None:
        self.label = label
        self.unnamed = [index for index, cell in enumerate(header) if not clean(cell)]
        self.names = [clean(cell) for cell in header]
        spare = (name for count in range(2 * len(header)) if (name := f"X.{count}" if count else "X") not in self.names)
        for index in self.unnamed:
            self.names[index] = next(spare)
        counts = Counter(self.names)
        self.distinct = [name if counts[name] == 1 else f"{name} ({at + 1})" for at, name in enumerate(self.names)]
        """A name that occurs twice has its column's number here, and can be asked for with it."""
        self._indexes: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def candidates(self, name: str) -> list[int]:
        """The columns that match under the strictest rule by which any does."""
        for spelling in (clean, folded, loose):
            if spelling not in self._indexes:
                self._indexes[spelling] = defaultdict(list)
                for index, column in enumerate(self.names):
                    self._indexes[spelling][spelling(column)].append(index)
            if found := self._indexes[spelling].get(spelling(name)):
                return found
        return [self.distinct.index(name)] if name in self.distinct else []

    def index(self, name: str) -> int:
        found = self.candidates(name)
        if not found:
            raise UsageError(f"{self.label} has no column {quoted(name)}", self._suggestion(name))
        if len(found) > 1:
            columns = listed(f"{index + 1} ({quoted(self.names[index])})" for index in found)
            message = f"{self.label}: the name {quoted(name)} occurs twice in the header, as columns {columns}"
            raise DataError(message, "Rename all but one of them.")
        return found[0]

    def _suggestion(self, name: str) -> str:
        import difflib

        prefix, _, rest = name.partition(".")
        if prefix in _STATA_PREFIXES and self.candidates(rest):
            return f"For Stata's {name}, write {_STATA_PREFIXES[prefix].format(rest)}."
        columns = {folded(column): column for column in self.names}
        if near := difflib.get_close_matches(folded(name), columns, n=3, cutoff=0.6):
            return f"Did you mean {listed((quoted(columns[column]) for column in near), joiner='or')}?"
        return f"Its columns are {listed(map(quoted, self.names), most=12)}."
