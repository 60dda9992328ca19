"""Numbers as R prints them: a column shares one notation and one number of decimals."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from regcli.numeric.arrays import EPSILON, Floats
from regcli.numeric.rounding import round_decimals

Numbers = Sequence[float | None]


def _special(value: float | None) -> str:
    return "NA" if value is None else "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def _exponent_and_digits(value: float, digits: int) -> tuple[int, int]:
    """The power of ten, and how many of at most `digits` significant digits are needed."""
    if not value:
        return 0, 1
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    return int(exponent), max(len(mantissa.rstrip("0")) - 1, 1)


def column_style(finite: Floats, digits: int) -> str:
    """The format that gives every value at least `digits` significant digits where it has them."""
    sizes = np.sort(np.abs(finite[finite != 0])).tolist()
    if not sizes:
        return ".0f"
    decimals = significant = 0
    for size, _ in groupby(sizes):
        exponent, needed = _exponent_and_digits(size, digits)
        decimals, significant = max(decimals, needed - exponent - 1), max(significant, needed)
        # No larger value can need more of either.
        if significant == digits and decimals >= digits - exponent - 1:
            break
    low, high = float(finite.min()), float(finite.max())
    whole = max(max(_exponent_and_digits(value, digits)[0], 0) + 1 + (value < 0) for value in (low, high))
    long_exponent = any(abs(_exponent_and_digits(size, digits)[0]) >= 100 for size in (sizes[0], sizes[-1]))
    scientific_width = (low < 0) + significant + (significant > 1) + 4 + long_exponent
    return f".{decimals}f" if whole + decimals + (decimals > 0) <= scientific_width else f".{significant - 1}e"


def format_column(values: Numbers, digits: int) -> list[str]:
    """All of one style and one width."""
    style = column_style(np.array([value for value in values if value is not None and math.isfinite(value)]), digits)
    texts = [
        format(value + 0.0, style) if value is not None and math.isfinite(value) else _special(value)
        for value in values
    ]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def format_one(value: float | None, digits: int) -> str:
    return format_column([value], digits)[0]


def format_general(value: float, digits: int) -> str:
    """R's formatC."""
    return (f"{value:.{digits}g}" if math.isfinite(value) else _special(value)).rjust(digits + 1)


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def rounded(values: Numbers, decimals: float) -> list[float | None]:
    results = round_decimals(np.array(values, float), decimals).tolist()
    return [None if value is None else result for value, result in zip(values, results, strict=True)]


def zapped(values: Numbers, digits: int) -> list[float | None]:
    """Rounded so that the largest keeps about `digits` digits, which turns noise into zero."""
    largest = max((abs(value) for value in values if value is not None and not math.isnan(value)), default=0)
    return rounded(values, max(digits - math.log10(largest), 0) if largest else digits)


def format_p_values(values: Numbers, digits: int) -> list[str]:
    texts = ["NA" if value is None else "NaN" for value in values]
    known = {index: value for index, value in enumerate(values) if value is not None and not math.isnan(value)}
    smallest_fixed = 1e-4 if digits > 1 else 1e-3
    widest = 0
    for low, high in ((smallest_fixed, math.inf), (EPSILON, smallest_fixed)):
        group = {index: value for index, value in known.items() if low <= value < high}
        for index, text in zip(group, format_column(list(group.values()), digits), strict=True):
            texts[index], widest = text, max(widest, len(text))
    shown = max(digits - 2, 1)
    if widest and shown > 1 and shown + 6 > widest:
        shown = max(widest - 7, 1)
    floor = ("<" if shown == 1 and widest <= 6 else "< ") + format_one(EPSILON, shown)
    return [floor if known.get(index, 1) < EPSILON else text for index, text in enumerate(texts)]


def stars(p_value: float | None) -> str:
    marks = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
    return next((mark for cutoff, mark in marks if p_value is not None and p_value <= cutoff), "")
