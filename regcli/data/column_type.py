"""What type a column has: guessed from the first rows, then judged on the tally of all of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import pyarrow as pa

from regcli.data import dates, numbers
from regcli.data.cells import (
    NUMERIC_KINDS,
    STORED,
    STORED_ORDERED,
    Kind,
    Reading,
    Tally,
    Tokens,
    is_date_type,
    is_number_type,
    kind_of,
)
from regcli.data.names import clean
from regcli.data.options import InputOptions
from regcli.data.source import Source
from regcli.errors import DataError
from regcli.formula.syntax import spell_name
from regcli.notes import Notes, counted, listed, quoted

Use = Literal["value", "label", "key"] | Reading
"""How a column is used.

A *value* that is mostly numbers must be all numbers. A *label* is text unless it is all numbers.
A *key* is a label whose leading zeros matter. A Reading is the type that a fitted model expects.
"""

_OTHER_STYLE = numbers.OTHER_MARK | dates.OTHER_ORDER
_DATE_NAME, _SERIAL_DATE = re.compile(r"(?i)(?<![a-z])dat(e|um)|(?-i:Date)"), re.compile(r"[2-5][0-9]{4}(\.[0-9]+)?")
_GUESSED_FROM = 100
# As labels, digits that a float would round and times of day stay as they are written.
_CODE, _LEADING_ZERO = re.compile(r"[0-9]{16,}|[0-9]{1,2}:[0-9]{2}.*"), re.compile(r"0[0-9]+")


@dataclass
class ColumnType:
    name: str
    use: Use
    options: InputOptions
    mark: str
    """The file's decimal mark."""
    mark_is_known: bool
    reading: Reading = Reading("number")  # noqa: RUF009
    is_fixed: bool = False
    """Whether the kind is past judging."""
    _has_serial_dates: bool = False

    def guess(self, sample: Any) -> ColumnType:
        """From the first cells as a list of text, or from an Arrow type."""
        counts: Counter[str] = Counter()
        cells: list[str] = []
        stored: Reading | None = None
        if isinstance(sample, list):
            tokens = Tokens(self.options.na)
            cells = [cell for cell in map(clean, sample[:_GUESSED_FROM]) if not tokens.among_numbers(cell)]
            date_style = self.options.date_format or dates.DAY_FIRST
            counts.update(kind_of(cell, date_style) for cell in cells)
            counts["filled"] = counts.total()
            counts["token"] = sum(cell not in tokens.everywhere for cell in sample) if not cells else 0
        elif pa.types.is_dictionary(sample):
            stored = Reading("text", STORED_ORDERED if sample.ordered else STORED)
        elif is_date_type(sample) or is_number_type(sample):
            stored = self._styled("date" if is_date_type(sample) else "number", [])
        is_code = (self.use != "value" and any(map(_CODE.fullmatch, cells))) or (
            self.use == "key" and any(map(_LEADING_ZERO.fullmatch, cells))
        )
        self.is_fixed = bool(stored and stored.kind == "text") or is_code or isinstance(self.use, Reading)
        if isinstance(self.use, Reading):
            self.reading = self._styled(self.use.kind, cells)
        else:
            self.reading = stored or self._styled("text" if is_code else self._kind(counts), cells)
        if self.reading.kind == "number" and _DATE_NAME.search(self.name):
            self._has_serial_dates = bool(cells) and all(map(_SERIAL_DATE.fullmatch, cells))
        return self

    def _kind(self, counts: Counter[str]) -> Kind:
        filled = counts["filled"]
        if not filled:
            # With no number beside it, "None" is a level.
            return "text" if counts["token"] else "number"
        if counts["logical"] == filled:
            return "logical"
        for kind in NUMERIC_KINDS:
            if counts[kind] == filled or (self.use == "value" and 2 * counts[kind] > filled):
                return kind
        return "text"

    def _styled(self, kind: Kind, cells: list[str]) -> Reading:
        if kind == "date":
            expected = self.use.style if isinstance(self.use, Reading) else ""
            order = expected if expected in dates.OTHER_ORDER else dates.DAY_FIRST
            return Reading(kind, self.options.date_format or order, settled=bool(self.options.date_format))
        if kind != "number":
            return Reading(kind)
        evidence = Counter(map(numbers.marks_for, cells))
        settled = bool(self.options.decimal or evidence["."] or evidence[","])
        other = numbers.OTHER_MARK[self.mark]
        mark = other if not self.options.decimal and evidence[other] > evidence[self.mark] else self.mark
        return Reading(kind, mark, plain=all(numbers.is_plain(cell, mark) for cell in cells), settled=settled)

    def reconsider(self, tally: Tally) -> bool:
        """Change the reading if all the rows tell against it, and say whether they must be read again."""
        reading, counts = self.reading, tally.counts
        counts["token"] = len(tally.tokens.keys() - set(Tokens(self.options.na).everywhere))
        kind = reading.kind if self.is_fixed or not counts["filled"] + counts["token"] else self._kind(counts)
        if kind != reading.kind:
            self.reading = replace(self._styled(kind, []), plain=False)
            # Text's tally covers every kind, so a judgement made from it is the last.
            self.is_fixed = reading.kind == "text"
            return True
        other = _OTHER_STYLE.get(reading.style, "")
        if other and not reading.settled and counts[other] > counts[reading.style]:
            self.reading = replace(reading, style=other, settled=True)
            return True
        return False

    def conclude(self, tally: Tally, locate: Callable[[int], str], notes: Notes) -> None:
        """Refuse what does not fit the final reading, and tell what the reading did."""
        reading, name = self.reading, self.name
        if "misfit" in tally.first:
            position, cell = tally.first["misfit"]
            raise self._misfit(f"{locate(position)}: {quoted(cell)} in column {name}", cell)
        if "ambiguous" in tally.first and not reading.settled and not tally.counts[reading.style]:
            position, cell = tally.first["ambiguous"]
            self._ambiguous(f"{locate(position)}: {quoted(cell)} in column {name}", cell, notes)
        if reading.kind == "text":
            if (count := tally.tokens["NA"]) and not self.options.na and not reading.style:
                notes.note(
                    f"{name} has 'NA' in {counted(count, 'cell')}, read as missing; if it is a level, add --na ''"
                )
            return
        if tokens := [token for token in tally.tokens if token not in Tokens(self.options.na).everywhere]:
            cells = counted(sum(tally.tokens[token] for token in tokens), "cell")
            notes.note(f"{name} has {listed(map(quoted, tokens))} in {cells}, read as missing")
        if self._has_serial_dates:
            notes.warn(f"{name} looks like a spreadsheet's dates, in days since 1900; R counts I({name} - 25569)")
        if tally.counts["percent"]:
            notes.note(f"{name} holds percentages, read as fractions: 12% is 0.12")
            if tally.counts["percent"] < tally.counts["number"]:
                notes.warn(f"only some numbers in {name} have a % sign; those without one were not divided by 100")
        if len(currencies := sorted(tally.symbols - {"%"})) > 1:
            raise DataError(f"column {name} mixes amounts in {listed(currencies)}", "Convert them to one currency.")

    def _misfit(self, subject: str, cell: str) -> DataError:
        kind, style = self.reading.kind, self.reading.style
        if kind == "number" and numbers.marks_for(cell):
            return DataError(
                f"{subject} does not fit the decimal mark {quoted(style)} of the other numbers",
                "Correct the cell, or name the mark with --decimal.",
            )
        if kind == "date" and kind_of(cell, dates.DAY_FIRST) == "date":
            return DataError(f"{subject} does not fit the other dates ({style})", "Correct the cell.")
        noun = {"number": "a number", "date": "a date"}.get(kind, "TRUE or FALSE")
        hint = f"Correct it, or call it missing with --na {quoted(cell)}"
        if isinstance(self.use, Reading):
            return DataError(f"{subject} is not {noun}, which the model needs", f"{hint}.")
        return DataError(
            f"{subject} is not {noun}, though most of the column is",
            f"{hint}. If the column holds categories, write factor({spell_name(self.name)}).",
        )

    def _ambiguous(self, subject: str, cell: str, notes: Notes) -> None:
        if self.reading.kind == "date":
            if not (isinstance(self.use, Reading) and self.use.settled):
                raise DataError(
                    f"{subject} could have the day or the month first, and no other cell settles it",
                    "Say which with --date-format, as in --date-format %d/%m/%Y or --date-format %m/%d/%Y.",
                )
        elif self.mark_is_known or numbers.marks_for(cell) == self.reading.style:
            other = numbers.OTHER_MARK[self.reading.style]
            notes.note(
                f"in {self.name}, {quoted(other)} is read as separating thousands; if not, add --decimal {other}"
            )
        else:
            raise DataError(
                f"{subject} could hold a decimal mark or a thousands separator, and no other cell settles it",
                "Name the decimal mark with --decimal . or --decimal ,",
            )


def date_columns(source: Source) -> list[str]:
    """Those whose first cells are all dates."""
    file, found = source.first, []
    for index, name in enumerate(file.names.names):
        sample, style = file.sample(index), source.options.date_format or dates.DAY_FIRST
        # Looking at a few cells first spares a wide file the guessing of every type.
        if isinstance(sample, list) and any(kind_of(clean(cell), style) == "number" for cell in sample[:3]):
            continue
        if ColumnType(name, "label", source.options, ".", True).guess(sample).reading.kind == "date":
            found.append(name)
    return found
