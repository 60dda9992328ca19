"""Models side by side, as in a paper."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from regcli.analysis.changes import changes
from regcli.analysis.comparison import Choices, Comparison
from regcli.analysis.labels import Labels
from regcli.analysis.table import ResultTable
from regcli.model.fit import Fit
from regcli.notes import listed
from regcli.render.numbers import format_one, significant
from regcli.render.tables import DEFAULT_DIGITS, MARKUPS, Display

_STATISTICS = {
    "nobs": ("n", 0),
    "r_squared": ("R-squared", 3),
    "adj_r_squared": ("Adj. R-squared", 3),
    "within_r_squared": ("Within R-squared", 3),
    "tau": ("Quantile", None),
    "pseudo_r_squared": ("Pseudo R-squared", 3),
    "theta": ("Theta", 3),
    "deviance": ("Deviance", 1),
    "aic": ("AIC", 1),
    "bic": ("BIC", 1),
}
"""With each one's label and decimals."""
_Record = dict[str, Any]


def _figure(value: float | None, digits: int) -> str:
    """With its trailing zeros, so that every figure shows the same precision."""
    if not value or not 1e-4 <= abs(value) < 1e9:
        return format_one(value, digits)
    power = math.floor(math.log10(abs(significant(value, digits))))
    return f"{value:.{max(digits - 1 - power, 0)}f}"


def _statistic(value: float | None, decimals: int | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return f"{value:.{decimals}f}" if decimals is not None and abs(value) < 1e15 else format_one(value, DEFAULT_DIGITS)


def _by_term(table: ResultTable) -> dict[tuple[str, int], _Record]:
    """Numbered, since a level of one column can have the name of another column."""
    seen, records = Counter[str](), {}
    for record in table.records():
        seen[record["term"]] += 1
        records[record["term"], seen[record["term"]]] = record
    return records


def _cells(row: _Record | None, choices: Choices, gap: str, digits: int) -> tuple[str, str]:
    """An estimate, and what goes under it."""
    if row is None:
        return "", ""
    if row["estimate"] is None:
        return f"aliased{gap}", ""
    if choices.level is None:
        below = f"({_figure(row['std_error'], digits)})"
    else:
        below = f"[{_figure(row['conf_low'], digits)}, {_figure(row['conf_high'], digits)}]"
    return _figure(row["estimate"], digits) + choices.stars_for(row["p_value"]).ljust(len(gap)), below + gap[1:]


def _kind_of_errors(fit: Fit, labels: Labels) -> str:
    vcov = fit.spec.vcov
    if vcov.columns:
        return f"by {listed(map(labels, vcov.columns))}"
    return vcov.text.partition(":")[0].upper() if vcov.is_robust else "classical"


def _about_the_models(fits: Sequence[Fit], labels: Labels) -> Iterator[list[str]]:
    """A row that would say only the usual of every model is left out."""
    yield ["Response", *(labels(fit.formula.response.text) for fit in fits)]
    if any(not fit.family.is_plain for fit in fits):
        yield ["Family", *(fit.family.name for fit in fits)]
        yield ["Link", *(fit.family.link.name for fit in fits)]
    absorbed = [[labels(effect.label) for effect in fit.formula.absorbed] for fit in fits]
    for name in dict.fromkeys(name for names in absorbed for name in names):
        yield [f"{name} effects", *("yes" if name in names else "no" for names in absorbed)]
    if any(endogenous := [fit.formula.endogenous for fit in fits]):
        yield ["Instrumented", *(", ".join(map(labels, terms.labels)) if terms else "" for terms in endogenous)]
    if any(fit.spec.vcov.is_robust for fit in fits):
        yield ["Std. errors", *(_kind_of_errors(fit, labels) for fit in fits)]


def _measures(fits: Sequence[Fit]) -> Iterator[list[str]]:
    """Those that any of the models has."""
    for key, (label, decimals) in _STATISTICS.items():
        if any(cells := [_statistic(fit.statistics.row().get(key), decimals) for fit in fits]):
            yield [label, *cells]
    strengths = [[test.statistic for test in fit.tests if test.test == "weak_instruments"] for fit in fits]
    if any(strengths):
        yield ["First-stage F", *(", ".join(_statistic(value, 1) or "NA" for value in each) for each in strengths)]


def _errors_in_full(fit: Fit, labels: Labels) -> str:
    columns = fit.spec.vcov.columns
    return fit.vcov_label.replace(f"by {listed(columns)}", _kind_of_errors(fit, labels)) if columns else fit.vcov_label


def _caption(comparison: Comparison, names: Sequence[str]) -> str:
    choices = comparison.choices
    errors = [_errors_in_full(fit, comparison.labels) for fit in comparison.fits]
    shared = errors[0] if len(set(errors)) == 1 else ""
    sentences = ["Exponentiated coefficients."] if choices.exponentiate else []
    if choices.level is None:
        sentences.append(f"Standard errors{f', {shared},' if shared else ''} in parentheses.")
    else:
        basis = f", from standard errors that are {shared}" if shared else ""
        sentences.append(f"{format_one(100 * choices.level, 7)}% confidence intervals in brackets{basis}.")
    if not shared:
        for kind in dict.fromkeys(filter(None, errors)):
            owners = [name for name, own in zip(names, errors, strict=True) if own == kind]
            sentences.append(f"Errors of {listed(owners, len(owners))}: {kind}.")
    legend = ", ".join(f"{'*' * count} p < {below:g}" for count, below in enumerate(choices.thresholds, 1))
    return " ".join([*sentences, legend]).rstrip()


def _side_by_side(comparison: Comparison, names: Sequence[str], form: str, digits: int) -> Display:
    choices, fits = comparison.choices, comparison.fits
    # In plain text, stars hang to the right of the aligned figures.
    gap = " " * max(len(choices.thresholds), 1) if form == "text" else ""
    tables = [_by_term(comparison.coefficients_of(entry)) for entry in comparison.entries]
    rows = []
    for key in dict.fromkeys(key for table in tables for key in table):
        estimates, below = zip(*(_cells(table.get(key), choices, gap, digits) for table in tables), strict=True)
        rows += [[key[0], *estimates], ["", *below]]
    header, *footer = (
        [label, *(cell + gap for cell in cells)]
        for label, *cells in (["", *names], *_about_the_models(fits, comparison.labels), *_measures(fits))
    )
    return Display(header, rows, [True] + [False] * len(fits), footer, _caption(comparison, names))


def paper_table(comparison: Comparison, form: str, digits: int | None) -> str:
    names = [f"({number + 1})" for number in range(len(comparison.entries))]
    return MARKUPS[form].whole(_side_by_side(comparison, names, form, digits or DEFAULT_DIGITS))


def movement(comparison: Comparison, form: str, digits: int | None) -> str:
    """The old model and the new, with each estimate's change."""
    digits = digits or DEFAULT_DIGITS
    table = _side_by_side(comparison, ["Old", "New"], form, digits)
    moved = {
        change["term"]: [_figure(change["change"], digits), f"{change['std_errors']:+.1f}"]
        for change in changes(comparison).records()
        if change["change"] is not None
    }
    return MARKUPS[form].whole(
        Display(
            [*table.header, "Change", "In old SEs"],
            [[*row, *moved.pop(row[0], ["", ""])] for row in table.rows],
            [*table.is_text, False, False],
            [[*row, "", ""] for row in table.footer],
            table.caption,
        )
    )
