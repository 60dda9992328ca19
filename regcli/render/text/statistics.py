"""Tables of estimates and tests, with R's rounding and significance stars."""

import math
from collections.abc import Sequence
from typing import Literal

from regcli.analysis.table import ResultTable
from regcli.render.grid import LINE_WIDTH, matrix_lines, padded, side_by_side
from regcli.render.numbers import Numbers, format_column, format_p_values, rounded, stars, zapped

Role = Literal["estimate", "test", "size", "count", "p"]
Columns = Sequence[tuple[str, Role, Numbers]]
_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


def _estimates(values: Numbers, digits: int) -> list[str]:
    """Estimates and standard errors share their decimals, which the smallest of them sets."""
    smallest = min((abs(value) for value in values if value and math.isfinite(value)), default=1)
    return format_column(rounded(values, max(1, digits - 1 - math.floor(math.log10(smallest)))), digits)


def _cells(columns: Columns, digits: int, missing: str) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """Each column's heading and cells, with any stars; and the lines that explain those."""
    test_digits = min(max(digits - 1, 1), 5)
    shared = iter(_estimates([value for _, role, values in columns if role == "estimate" for value in values], digits))
    cells: list[list[str]] = []
    hidden: dict[tuple[int, int], float] = {}
    for index, (_, role, values) in enumerate(columns):
        values = zapped(values, digits) if role == "size" else values
        if role == "estimate":
            texts = [next(shared) for _ in values]
        elif role == "p":
            texts = format_p_values(values, test_digits)
        else:
            texts = format_column(rounded(values, test_digits) if role == "test" else values, digits)
        cells.append([missing if value is None else text for value, text in zip(values, texts, strict=True)])
        if role not in ("p", "test"):
            hidden |= {(index, row): v for row, v in enumerate(values) if v and not float(texts[row])}
    # A value that is not zero is never shown as zero.
    for (index, row), text in zip(hidden, format_column(list(hidden.values()), max(digits - 1, 1)), strict=True):
        cells[index][row] = text
    table = [(heading, texts) for (heading, _, _), texts in zip(columns, cells, strict=True)]
    p_values = columns[-1][2] if columns[-1][1] == "p" else []
    if not any(p is not None and p < 0.1 for p in p_values):
        return table, []
    marks = list(map(stars, p_values))
    return [*table, ("", [mark.ljust(max(map(len, marks))) for mark in marks])], ["---", _LEGEND]


def statistics_lines(names: Sequence[str], columns: Columns, digits: int, missing: str) -> list[str]:
    table, legend = _cells(columns, digits, missing)
    return [*matrix_lines(names, table), *legend]


def tail_headings(level: float) -> list[str]:
    """As R heads the ends of an interval."""
    tails = format_column([50 * (1 - level), 50 * (1 + level)], 3)
    shares = tails if "e" not in tails[0] else [f"{50 * (1 + side * level):.10g}" for side in (-1, 1)]
    return [f"{share.strip()} %" for share in shares]


def _joined(columns: Sequence[Sequence[str]]) -> list[str]:
    return [" ".join(cells) for cells in zip(*columns, strict=True)]


def interval_lines(
    labels: Sequence[tuple[str, Sequence[str]]],
    table: ResultTable,
    level: float,
    df: float,
    digits: int,
    is_exponentiated: bool = False,
) -> list[str]:
    """Estimates with their intervals and any p-values. The test statistic gives way to them."""
    headings = {"estimate": "exp(Est.)"} if is_exponentiated else {"estimate": "Estimate", "std_error": "Std. Error"}
    headings |= dict(zip(("conf_low", "conf_high"), tail_headings(level), strict=True))
    columns: list[tuple[str, Role, Numbers]] = [(text, "estimate", table.column(key)) for key, text in headings.items()]
    if "p_value" in table.columns:
        columns.append((f"Pr(>|{'z' if math.isinf(df) else 't'}|)", "p", table.column("p_value")))
    figures, legend = _cells(columns, digits, "NA")
    names = _joined([padded([heading, *cells], left=True) for heading, cells in labels])
    blocks = [padded([heading, *cells]) for heading, cells in figures]
    if legend:
        # Stars stay beside their p-values.
        blocks[-2:] = [_joined(blocks[-2:])]
    lines = side_by_side(names, blocks, LINE_WIDTH) if labels else _joined(blocks)
    return [*map(str.rstrip, lines), *legend]
