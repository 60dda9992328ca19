"""Models side by side, as in a paper."""

import math
from collections.abc import Sequence

from regcli.analysis.summary import coefficients
from regcli.analysis.table import ResultTable
from regcli.model.fit import Fit
from regcli.render.numbers import format_one, stars
from regcli.render.tables import MARKUPS, Display

_FOOTER = {
    "nobs": "n",
    "r_squared": "R-squared",
    "adj_r_squared": "Adj. R-squared",
    "deviance": "Deviance",
    "aic": "AIC",
    "bic": "BIC",
}


def _figure(value: float, digits: int) -> str:
    """With its trailing zeros, so that every figure shows the same precision."""
    if not value or not 1e-4 <= abs(value) < 1e9:
        return format_one(value, digits)
    return f"{value:.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def _statistic(key: str, value: float | None) -> str:
    decimals = 0 if key == "nobs" else 3 if key.endswith("squared") else 1
    return "" if value is None or math.isnan(value) else f"{value:.{decimals}f}"


def _side_by_side(fits: Sequence[Fit], form: str, digits: int | None) -> Display:
    # In plain text, stars hang to the right of the aligned figures.
    gap = "   " if form == "text" else ""
    tables = [{row["term"]: row for row in coefficients(fit).records()} for fit in fits]
    rows = []
    for term in dict.fromkeys(term for table in tables for term in table):
        cells = [("", "")] * len(fits)
        for index, row in enumerate(table.get(term) for table in tables):
            if row and row["estimate"] is None:
                cells[index] = (f"aliased{gap}", "")
            elif row:
                estimate, error = (_figure(row[key], digits or 4) for key in ("estimate", "std_error"))
                cells[index] = (estimate + stars(row["p_value"]).strip(".").ljust(len(gap)), f"({error}){gap[1:]}")
        rows += [[term, *(cell[0] for cell in cells)], ["", *(cell[1] for cell in cells)]]
    responses = [fit.formula.response.text for fit in fits]
    footer = [["Response", *(response + gap for response in responses)]]
    footer += [
        [label, *(_statistic(key, fit.statistics.row()[key]) + gap for fit in fits)]
        for key, label in _FOOTER.items()
        if key in fits[0].statistics.row()
    ]
    errors = f"Standard errors{f', {fits[0].vcov_label},' if fits[0].vcov_label else ''} in parentheses."
    header = ["", *(f"({number + 1}){gap}" for number in range(len(fits)))]
    caption = f"{errors} * p < 0.05, ** p < 0.01, *** p < 0.001"
    return Display(header, rows, [True] + [False] * len(fits), footer, caption)


def comparison(fits: Sequence[Fit], form: str, digits: int | None) -> str:
    return MARKUPS[form].whole(_side_by_side(fits, form, digits))


def movement(fits: Sequence[Fit], changes: ResultTable, form: str, digits: int | None) -> str:
    """The old model and the new, with each estimate's change."""
    table, moved = _side_by_side(fits, form, digits), []
    for change in changes.records():
        is_known = change["change"] is not None
        cells = [_figure(change["change"], digits or 4), f"{change['std_errors']:+.1f}"] if is_known else ["", ""]
        moved += [cells, ["", ""]]
    gap = "   " if form == "text" else ""
    return MARKUPS[form].whole(
        Display(
            ["", f"Old{gap}", f"New{gap}", "Change", "In old SEs"],
            [[*row, *cells] for row, cells in zip(table.rows, moved, strict=True)],
            [*table.is_text, False, False],
            [[*row, "", ""] for row in table.footer],
            table.caption,
        )
    )
