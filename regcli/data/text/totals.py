"""A total is a row whose figures are the sums or means of other rows. Telling takes a pass over all the numbers."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regcli.data import arrow
from regcli.data.cells.column_type import ColumnType
from regcli.data.cells.convert import convert
from regcli.data.cells.dates import DAY_FIRST
from regcli.data.cells.reading import Reading, Tokens
from regcli.data.file import Share
from regcli.data.names import clean
from regcli.data.text.suspects import JUST_MEAN, JUST_SUM, NAMED_SUM, is_closing_name, names_a_total
from regcli.errors import DataError
from regcli.notes import Notes, quoted
from regcli.numeric.arrays import Floats

if TYPE_CHECKING:
    from regcli.data.text.delimited import DelimitedFile

_MOST_JUDGED, _MOST_STARTS = 2000, 50
_FEWEST_UNNAMED, _NEARLY, _CLOSE = 4, 0.9, 1e-4
_HINT = "To leave out totals, add --totals drop; to fit such rows, add --totals keep."


@dataclass
class _Suspect:
    piece: int
    line: int
    """Within the piece."""
    name: str
    is_closing: bool
    cells: Sequence[str] = ()
    figures: Floats | None = None
    """None for those that come after so many that only their names count."""
    before: Floats | None = None
    """The sum and the count of each column, over the other rows since the last suspect."""
    is_total: bool = False
    is_doubtful: bool = False

    def sums(self) -> Floats:
        assert self.figures is not None
        return _sums(self.figures[:, None])


def _sums(values: Floats) -> Floats:
    is_known = np.isfinite(values)
    return np.array([np.where(is_known, values, 0).sum(axis=1), is_known.sum(axis=1)])


def _names(cells: Sequence[Any], at_ends: range) -> dict[int, str]:
    """By row, the cell that makes it a suspect. Those at the ends of the table are suspects without one."""
    names = dict.fromkeys(at_ends, "")
    for column in reversed(cells):
        rows = np.flatnonzero(arrow.matches(column, NAMED_SUM))
        names |= dict(zip(rows.tolist(), map(clean, column.take(arrow.from_numpy(rows)).to_pylist()), strict=True))
        names |= {row: clean(column[row].as_py()) for row in at_ends if is_closing_name(column[row].as_py())}
    return dict(sorted(names.items()))


def _suspects(file: DelimitedFile, readings: Mapping[int, Reading]) -> tuple[list[_Suspect], Floats]:
    """With the sums of the rows after the last."""
    found, pending, tokens = list[_Suspect](), np.zeros((2, len(readings))), Tokens(file.options.na)
    for piece in file.pieces(None, Share()):
        batch, is_closing = piece.read(readings), file.has_closing_piece and piece.number + 1 == file.piece_count
        values = np.array([convert(batch.columns[at], each, tokens, DAY_FIRST)[0] for at, each in readings.items()])
        is_leading = file.has_leading_suspect and not found
        start, at_ends = 0, range(batch.rows if is_closing else min(batch.rows, is_leading))
        if at_ends or names_a_total(file.data(piece.number), file.delimiter):
            cells, lines = piece.cells(batch.was_tidied), piece.lines_before_rows(batch.rows)
            for row, name in _names(cells, at_ends).items():
                suspect = _Suspect(piece.number, int(lines[row]), name, is_closing)
                if is_closing or len(found) < _MOST_JUDGED:
                    suspect.cells, suspect.figures = [clean(column[row].as_py()) for column in cells], values[:, row]
                    suspect.before, pending, start = pending + _sums(values[:, start:row]), 0 * pending, row + 1
                elif file.options.totals != "drop":
                    continue
                found.append(suspect)
        pending += _sums(values[:, start:])
    return found, pending


class _Match(NamedTuple):
    """Of a row's figures other than zero, those that are the sum, the mean, all but the sum, or about that or more."""

    figures: int
    sums: int
    means: int
    close: int
    large: int
    rows: float


def _match(suspect: _Suspect, columns: Sequence[int], others: Floats) -> _Match:
    assert suspect.figures is not None
    (sums, counts), figures = others, suspect.figures
    counted = np.isfinite(figures) & (figures != 0) & (counts > 1)
    decimals = np.array(
        [len(match[1]) if (match := re.search(r"[.,](\d+)\D*$", suspect.cells[at])) else 0 for at in columns]
    )
    last_digit = 10.0 ** -(decimals + 2 * np.array(["%" in suspect.cells[at] for at in columns])) / 2
    # The rows of a named total may have been rounded after it was made.
    slack = (
        np.minimum(last_digit * (1 + np.sqrt(counts)), 0.01 * np.abs(sums))
        if suspect.name
        else last_digit * (decimals > 0)
    )
    is_sum = counted & (np.abs(figures - sums) <= slack + 1e-9 * np.abs(sums))
    is_mean = counted & ~is_sum & (np.abs(figures - sums / counts) <= last_digit * 1.01)
    is_close, is_large = counted & (np.abs(figures / sums - 1) < _CLOSE), counted & (figures / sums > _NEARLY)
    found = (int(each.sum()) for each in (counted, is_sum, is_mean, is_close, is_large))
    return _Match._make([*found, counts.max()])


def _judge(suspect: _Suspect, matches: Sequence[_Match], file: DelimitedFile) -> None:
    is_plain = bool(JUST_SUM.fullmatch(suspect.name))
    is_mean = bool(JUST_MEAN.fullmatch(suspect.name))
    # No company is called Total in a column of years.
    suspect.is_total = (is_plain or is_mean) and suspect.cells.index(suspect.name) in file.layout.body.kinds
    has_gap = not all(suspect.cells)
    for figures, sums, means, close, large, rows in matches:
        suspect.is_doubtful |= close > 1 and close == figures and rows > 2 * _FEWEST_UNNAMED
        if suspect.name:
            suspect.is_total |= sums > 1 or ((sums > 0 or (is_mean and means > 0)) and 2 * (sums + means) >= figures)
            suspect.is_doubtful |= is_plain and 2 * large > figures and rows > 2
        elif rows >= _FEWEST_UNNAMED and sums and sums + means == figures:
            suspect.is_total |= sums + has_gap > 1
            suspect.is_doubtful |= rows > 2 * _FEWEST_UNNAMED


def _judge_all(judged: Sequence[_Suspect], after: Floats, columns: Sequence[int], file: DelimitedFile) -> None:
    """A total sums the rows since an earlier one, or those that follow it."""
    befores = [each.before for each in judged if each.before is not None]
    so_far, starts = 0 * after, [0 * after]
    for at, suspect in enumerate(judged):
        so_far = so_far + befores[at]
        parts = [so_far - start for start in (starts[0], *starts[1:][-_MOST_STARTS:])]
        if not suspect.is_closing:
            parts.append(befores[at + 1] if at + 1 < len(befores) else after)
        if not suspect.is_closing and at == 0:
            below = sum(befores[1:], after)
            # The rows that are suspects only for being last belong to the sum of one that is first.
            last = (each.sums() for each in judged if each.is_closing and not each.name)
            parts += [below, sum(last, below)]
        _judge(suspect, [_match(suspect, columns, part) for part in parts], file)
        if suspect.is_total:
            starts.append(so_far)
        else:
            so_far = so_far + suspect.sums()


def _inner_totals(inner: Sequence[_Suspect]) -> Iterator[_Suspect]:
    """Among many rows of one name, a few may add up by chance."""
    judged = [each for each in inner if each.figures is not None]
    rows = Counter(each.name for each in judged)
    totals = Counter(each.name for each in judged if each.is_total or each.is_doubtful)
    is_usual = 2 * totals.total() >= len(judged)
    return (
        each for each in inner if (2 * totals[each.name] >= rows[each.name] > 0) or (is_usual and not rows[each.name])
    )


def find_totals(file: DelimitedFile, notes: Notes) -> dict[int, set[int]]:
    """By piece, their lines. One at the foot is left out; where it is anywhere else, the user must say."""
    columns = [at for at, kind in file.layout.body.kinds.items() if kind == "number" and at < len(file.header)]
    expected = Reading("number")
    readings = {at: ColumnType("", expected, file.options, [file.sample(at)], [file.mark]).reading for at in columns}
    found, after = _suspects(file, readings) if readings else ([], np.zeros(0))
    _judge_all([each for each in found if each.figures is not None], after, columns, file)

    def place(suspect: _Suspect) -> str:
        return file.place(file.first_line(suspect.piece) + suspect.line)

    closing = [each for each in found if each.is_closing]
    doubtful = [*_inner_totals([each for each in found if not each.is_closing])]
    doubtful += [each for each in closing if each.is_doubtful and not each.is_total]
    if doubtful and file.options.totals != "drop":
        first = next((each for each in doubtful if each.is_total), doubtful[0])
        name, verb = quoted(first.name) if first.name else "this row", "is" if first.is_total else "may be"
        raise DataError(f"{place(first)}: {name} {verb} a total of other rows", _HINT)
    for each in closing:
        if JUST_SUM.fullmatch(each.name) and not (each.is_total or each.is_doubtful):
            notes.warn(f"{place(each)}: {quoted(each.name)} is not the sum of the rows above, and is kept as data")
    lines = defaultdict(set)
    for each in [*doubtful, *(each for each in closing if each.is_total)]:
        lines[each.piece].add(each.line)
    return dict(lines)
