"""Numbers as people write them: 1,234.5 and 1.234,5, $12, (300), 12%."""

import math
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from regcli.data import arrow
from regcli.numeric.arrays import Floats

OTHER_MARK = {".": ",", ",": "."}
CURRENCIES = "$€£¥₹₩₽₺₪"
_CODES = ("US$", "R$", "CHF", "EUR", "USD", "GBP", "kr", "zł")
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}
_EXACT_DIGITS = 15
_GAPS = " \xa0\u202f\u2009"
_MINUSES = "-−–"
_AROUND = "".join({*"".join(_CODES), *CURRENCIES, *_GAPS, *_MINUSES, *"+()%\t"})
_AS_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_AS_ZERO_OR_ONE = str.maketrans("23456789", "1" * 8)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def in_half_width(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_FULL_WIDTH)


def shape_of(text: str) -> str:
    """With 1 for each digit. A number or a date stays one, and a column has few shapes."""
    return text.encode(errors="surrogateescape").translate(_AS_ONES).decode(errors="surrogateescape")


@cache
def pattern(mark: str) -> str:
    """Matches a number whose decimal mark is `mark`, both in Python and in Arrow."""
    point, comma = re.escape(mark), re.escape(OTHER_MARK[mark])
    gap, sign = f"[{_GAPS}]?", f"[{_MINUSES}+]?"
    currency = f"(?:[{CURRENCIES}]|{'|'.join(map(re.escape, _CODES))})"
    before, after = f"(?:{currency}[{_GAPS}]*)?", f"(?:{gap}(?:{currency}|%))?"
    thousands = f"[1-9][0-9]{{0,2}}(?:[{comma}'’{_GAPS}][0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:{comma}[0-9]{{2}})+{comma}[0-9]{{3}}"
    body = f"(?:(?:{thousands}|{lakhs}|[0-9]+)(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    signed, bracketed = f"(?:{sign}{before}|{before}{sign}){body}{after}", rf"{before}\({before}{body}{after}\){after}"
    return f"^[ \t]*(?:{signed}|{bracketed}|{before}{body}-)[ \t]*$"


@cache
def _plain(mark: str) -> re.Pattern[str]:
    return re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?".replace(r"\.", re.escape(mark)))


def is_plain(cell: str, mark: str) -> bool:
    """Whether Arrow's CSV reader takes the cell as it is."""
    return bool(_plain(mark).fullmatch(cell))


def are_plain(cells: Iterable[str], mark: str) -> bool:
    return all(map(_plain(mark).fullmatch, cells))


def is_infinite(cell: str) -> bool:
    return cell.lower().lstrip("+-−") in ("inf", "infinity", "∞")


_USUAL_WITH_EITHER = re.compile("[0-9]+|-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_DIGIT = re.compile("[0-9]")
_LETTERS = re.compile(f"[^\\W0-9eE{''.join(_CODES)}]")


def marks_for(cell: str) -> str:
    """The decimal marks under which the cell is a number: '', '.', ',' or '.,'."""
    if _USUAL_WITH_EITHER.fullmatch(cell):
        return ".,"
    for mark in ".,":
        # Only a number with three digits after its one mark can be read in two ways.
        if is_plain(cell, mark) and (cell[-4:-3] != mark or cell.lstrip("+-")[0] in f"0{mark}"):
            return mark if mark in cell else ".,"
    return _marks_for_shape(cell.translate(_AS_ZERO_OR_ONE))


@lru_cache(maxsize=1 << 12)
def _marks_for_shape(cell: str) -> str:
    if _LETTERS.search(cell) or not _DIGIT.search(cell):
        return ".," if is_infinite(cell) else ""
    marks = "".join(mark for mark in ".," if re.match(pattern(mark), cell))
    return "." if marks == ".," and re.match(r"\W*[$£].*[.,]", cell) else marks


def value_of(cell: str, mark: str) -> float:
    """Of one cell that is a number under the mark, without the vectorised reader."""
    if is_plain(cell, mark):
        return float(cell.replace(",", "."))
    return math.nan if is_infinite(cell) else float(read_formatted(arrow.from_strings([cell]), mark)[0])


def currencies_in(text: bytes) -> set[str]:
    """Those that are written in the text."""
    text = text.replace(b"US$", b"USD").replace(b"R$", b"BRL")
    return {symbol for symbol in (*CURRENCIES, *_CODES, "BRL") if symbol.encode() in text}


def are_mixed(currencies: set[str]) -> bool:
    return len({_SYMBOLS.get(currency, currency) for currency in currencies}) > 1


def read_whole(cells: Any) -> Floats | None:
    """The values if every cell is a whole number as a computer would write it, else None."""
    array = arrow.whole(cells)
    text = np.frombuffer(arrow.joined(array), np.uint8) - np.uint8(ord("0"))
    if not len(array) or array.null_count or text.max(initial=0) > 9:
        return None
    bounds = arrow.bounds(array)
    starts, lengths = bounds[:-1], np.diff(bounds)
    if not 0 < lengths.min() <= lengths.max() <= _EXACT_DIGITS or ((text[starts] == 0) & (lengths > 1)).any():
        return None
    values = np.zeros(len(array))
    for place in range(lengths.max()):
        values = np.where(place < lengths, values * 10 + text.take(starts + place, mode="clip"), values)
    return values


def read_plain(cells: Any, mark: str) -> Floats | None:
    """The values if every cell is null or a plain number, else None."""
    import pyarrow.compute as pc

    if mark == ",":
        if b"." in arrow.joined_bytes(cells):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    values = arrow.cast_or_none(cells, pa.float64())
    return None if values is None else arrow.to_numpy(values, np.float64, np.nan)


def read_formatted(cells: Any, mark: str) -> Floats:
    """The values, with NaN for cells that are not numbers under `mark`."""
    import pyarrow.compute as pc

    fits = arrow.matches(cells, pattern(mark))
    cells = cells if fits.all() else cells.filter(arrow.from_numpy(fits))
    text = arrow.joined_bytes(cells)
    digits = pc.utf8_trim(cells, _AROUND)
    for separator in f"{OTHER_MARK[mark]}'’{_GAPS}":
        if separator.encode() in text:
            digits = pc.replace_substring(digits, separator, "")
    numbers = read_plain(digits, mark)
    assert numbers is not None
    if any(sign.encode() in text for sign in f"{_MINUSES}("):
        numbers = np.where(arrow.matches(cells, f"^[^0-9]*[{_MINUSES}(]|-[ \t]*$"), -numbers, numbers)
    if b"%" in text:
        numbers = np.where(arrow.matches(cells, "%"), numbers / 100, numbers)
    values = np.full(len(fits), np.nan)
    values[fits] = numbers
    return values
