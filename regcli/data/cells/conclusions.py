"""Once a column is read: refusing what does not fit its type, and telling what the reading did."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from regcli.data.cells import dates, numbers
from regcli.data.cells.column_type import ColumnType, Mark
from regcli.data.cells.reading import NUMERIC_KINDS, Reading, Tokens, kind_of
from regcli.data.cells.stand_ins import spell_stand_in
from regcli.data.cells.tally import AMBIGUOUS, FILLED, FLAGGED, MISFIT, MOST_FLAGGED_LEVELS, Tally
from regcli.errors import DataError
from regcli.formula.syntax import spell_name
from regcli.notes import Notes, counted, listed, quoted

_DATE_NAME, _SERIAL_DATE = re.compile(r"(?i)(?<![a-z])dat(e|um)|(?-i:Date)"), re.compile(r"[2-5][0-9]{4}(\.[0-9]+)?")
_FEWEST_FLAGGED_LEVELS = 5


@dataclass
class Conclusion:
    column: ColumnType
    locate: Callable[[int], str]
    notes: Notes

    def draw(self, whole: Tally, by_file: Sequence[Tally]) -> None:
        column = self.column
        for reading, tally, mark in zip(column.readings, by_file, column.marks, strict=True):
            if MISFIT in tally.first:
                raise self._misfit(reading, mark, *tally.first[MISFIT])
            if AMBIGUOUS in tally.first and not reading.settled and not tally.counts[reading.style]:
                self._of_doubtful_mark(reading, mark, *tally.first[AMBIGUOUS])
        if column.reading.kind == "text":
            self._of_text(whole)
            return
        if tokens := [token for token in whole.tokens if token not in Tokens(column.options.na).everywhere]:
            cells = counted(sum(whole.tokens[token] for token in tokens), "cell")
            self.notes.note(f"{column.name} has {listed(map(quoted, tokens))} in {cells}, read as missing")
        if column.reading.kind == "date":
            self._of_dates(whole)
        elif column.reading.kind == "number":
            self._of_numbers(whole)

    def _subject(self, position: int, cell: str) -> str:
        return f"{self.locate(position)}: {quoted(cell)} in column {self.column.name}"

    def _refuse(self, message: str, hint: str) -> None:
        """A survey of all columns goes on, since it gives no number that is wrong."""
        if self.column.use != "survey":
            raise DataError(message, hint)
        self.notes.warn(f"{message}. {hint}".rstrip("."))

    def _misfit(self, reading: Reading, mark: Mark, position: int, cell: str) -> DataError:
        subject, as_factor = self._subject(position, cell), f"factor({spell_name(self.column.name)})"
        if reading.kind == "number" and numbers.marks_for(cell):
            hint = "Correct the cell, or name the mark with --decimal."
            if mark.rules_out_comma:
                hint = f"Correct the cell. If the column holds lists or categories, write {as_factor}."
            return DataError(
                f"{subject} does not fit the decimal mark {quoted(reading.style)} of the other numbers", hint
            )
        if reading.kind == "date" and kind_of(cell) == "date":
            return DataError(f"{subject} does not fit the other dates ({reading.style})", "Correct the cell.")
        noun = {"number": "a number", "date": "a date"}.get(reading.kind, "TRUE or FALSE")
        hint = f"Correct it, or call it missing with --na {quoted(cell)}."
        if re.fullmatch(r"\d+:[0-5]\d", cell):
            hint = "Write hours past 24 with seconds, as in 25:30:00. For minutes and seconds, add --date-format %M:%S."
        if isinstance(self.column.use, Reading):
            return DataError(f"{subject} is not {noun}, which the model needs", hint)
        return DataError(
            f"{subject} is not {noun}, though most of the column is",
            f"{hint} If the column holds categories, write {as_factor}; if the table ends above, add --last-line.",
        )

    def _of_doubtful_mark(self, reading: Reading, mark: Mark, position: int, cell: str) -> None:
        if not mark.is_known and numbers.marks_for(cell) != reading.style:
            raise DataError(
                f"{self._subject(position, cell)} could hold a decimal mark or a thousands separator, "
                "and no other cell of its file settles it",
                "Name the decimal mark with --decimal . or --decimal ,",
            )
        other = numbers.OTHER_MARK[reading.style]
        self.notes.note(
            f"in {self.column.name}, {quoted(other)} is read as separating thousands; if not, add --decimal {other}"
        )

    def _of_text(self, whole: Tally) -> None:
        column, counts, name = self.column, whole.counts, spell_name(self.column.name)
        if (count := whole.tokens["NA"]) and not column.options.na and not column.reading.style:
            self.notes.note(
                f"{column.name} has 'NA' in {counted(count, 'cell')}, read as missing; if it is a level, add --na ''"
            )
        levels = len(whole.figures)
        are_many = levels > MOST_FLAGGED_LEVELS or (
            levels >= _FEWEST_FLAGGED_LEVELS and 4 * levels > 3 * counts[FLAGGED]
        )
        if FLAGGED in whole.first and are_many and 2 * counts[FLAGGED] > counts[FILLED]:
            what = "is stored as text" if column.reading.style else "is not quite a number"
            mending = (
                f"For numbers, write as.numeric({name})" if column.reading.style else "Take the flags or units off"
            )
            self._refuse(
                f"{self._subject(*whole.first[FLAGGED])} {what}, so each value would be a level",
                f"{mending}; for categories, write factor({name}).",
            )
        elif column.use == "survey" and not column.reading.style:
            for kind in NUMERIC_KINDS:
                if 2 * counts[kind] > counts[FILLED]:
                    others = counted(counts[FILLED] - counts[kind], "cell")
                    self.notes.warn(f"{name} is taken as text for {others} among its {kind}s")

    def _of_dates(self, whole: Tally) -> None:
        column = self.column
        is_known = isinstance(column.use, Reading) and dates.order_of(column.use.style) == column.reading.style
        for order in () if is_known else dates.ORDERS:
            if order in whole.first and not whole.counts[f"not {order}"]:
                is_year = dates.YEAR_FIRST in (order, column.reading.style)
                raise DataError(
                    f"{self._subject(*whole.first[order])} could have the day or the "
                    f"{'year' if is_year else 'month'} first, and no other cell settles it",
                    "Say which with --date-format, as in --date-format "
                    + ("%y-%m-%d or --date-format %d-%m-%y." if is_year else "%d/%m/%Y or --date-format %m/%d/%Y."),
                )
        if years := whole.short_years:
            span = f"{min(years)} to {max(years)}" if len(years) > 1 else f"{min(years)}"
            self.notes.note(f"{column.name} has years of two digits, read as {span}")

    def _of_numbers(self, whole: Tally) -> None:
        column, name = self.column, self.column.name
        if _DATE_NAME.search(name) and (cells := column.cells(0)) and all(map(_SERIAL_DATE.fullmatch, cells)):
            self.notes.warn(f"{name} looks like a spreadsheet's dates, in days since 1900; R counts I({name} - 25569)")
        if whole.counts["percent"]:
            self.notes.note(f"{name} holds percentages, read as fractions: 12% is 0.12")
            if whole.counts["percent"] < whole.counts["number"]:
                self.notes.warn(f"only some numbers in {name} have a % sign; those without one were not divided by 100")
        if numbers.are_mixed(whole.symbols):
            raise DataError(
                f"column {name} mixes amounts in {listed(sorted(whole.symbols))}", "Convert them to one currency."
            )
        for value, rows, is_nines in whole.ends.stand_ins() if whole.ends and not column.options.na else ():
            spelled = spell_stand_in(value)
            message = f"{name} is {spelled} in {counted(rows, 'row')}, far from all its other values"
            if is_nines:
                self._refuse(
                    message, f"If that stands for missing, add --na {spelled} --na NA; if it is real, add --na NA."
                )
            else:
                self.notes.warn(f"{message}; if that stands for missing, add --na {spelled} --na NA")
