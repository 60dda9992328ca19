"""The text of diagnostics, describe, likelihood and resample, which have no layout in R to follow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from regcli.analysis.diagnostics.verdicts import PROBLEM
from regcli.analysis.likelihood import Likelihood
from regcli.analysis.resample import Resampled
from regcli.analysis.table import ResultTable
from regcli.data.calendar import SECONDS, spell_duration
from regcli.data.cells.dates import spell_date
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit
from regcli.notes import listed
from regcli.render.escape import visible
from regcli.render.grid import matrix_lines
from regcli.render.numbers import format_column, format_one, rounded
from regcli.render.tables import MARKUPS, as_text, display
from regcli.render.text.lines import lines_to_text, vcov_lines, wrapped

_LEVELS_SHOWN, _DAYS_WITH_TIMES = 8, 10


def diagnostics_text(fit: Fit, tables: Mapping[str, ResultTable], names_files: bool, digits: int | None) -> str:
    shown = tables["checks"].only("assumption", "check", "statistic", "p_value", "verdict")
    shown = replace(shown, columns=["assumption", "test", *shown.columns[2:]])
    lines = [
        f"Checks of {visible(fit.formula.text)}",
        *vcov_lines(fit),
        "",
        MARKUPS["text"].whole(display(shown, digits, are_alike=False)),
        "Findings:",
    ]
    said = {""}
    for check in tables["checks"].records():
        lines += wrapped(f"{check['assumption'].capitalize()}: {check['finding']}", "- ", "  ")
        if check["advice"] not in (*said, check["finding"]):
            lines += wrapped(f"Remedy: {check['advice']}" if check["verdict"] == PROBLEM else check["advice"], "  ")
            said.add(check["advice"])
    if len(tables["vif"].rows) > 1:
        lines += ["", "Variance inflation:", as_text(tables["vif"], digits).rstrip()]
    columns = ["line", "fitted", "residual", "stud_residual", "hat", "cooks_d"]
    worst = tables["influential"].only(*(["file", *columns] if names_files else columns))
    return lines_to_text([*lines, "", "Most influential rows:", as_text(worst, digits).rstrip()])


def _dates_text(figures: Sequence[float]) -> list[str]:
    """Days, unless they are all within a few."""
    if figures[-1] - figures[0] > _DAYS_WITH_TIMES or (figures[0].is_integer() and figures[-1].is_integer()):
        return [spell_date(math.floor(value + 1e-9)) for value in figures]
    if abs(figures[-1]) < _DAYS_WITH_TIMES:
        return [spell_duration(round(value * SECONDS)) for value in figures]
    return [spell_date(round(value * 1440) / 1440).removesuffix(":00") for value in figures]


def _numeric_text(table: ResultTable, dates: frozenset[str], digits: int) -> str:
    """Each column's figures are rounded together, as in R's summary."""
    shown, rows = display(table), []
    for name, count, missing, *figures, sd in table.rows:
        texts = _dates_text(figures) if name in dates and count else format_column(figures, digits)
        rows.append([name, str(count), str(missing), *map(str.strip, texts), format_one(sd, digits)])
    return MARKUPS["text"].whole(replace(shown, rows=rows))


def describe_text(tables: Mapping[str, ResultTable], dates: frozenset[str], digits: int | None) -> str:
    sections = [_numeric_text(tables["numeric"], dates, digits or 4)] if tables["numeric"].rows else []
    by_column: dict[str, list[tuple[str | None, int]]] = {}
    for name, level, count in tables["levels"].rows:
        by_column.setdefault(name, []).append((level, count))
    lines = []
    for name, levels in by_column.items():
        known = [pair for pair in levels if pair[0] is not None]
        ranked = known if len(known) <= _LEVELS_SHOWN else sorted(known, key=lambda pair: -pair[1])
        counts = listed((f"{level}\xa0({count:,})" for level, count in ranked), _LEVELS_SHOWN)
        missing = "".join(f"; {count:,} missing" for level, count in levels if level is None)
        lines += [line.replace("\xa0", " ") for line in wrapped(f"{name}: {counts}{missing}", "", "  ")]
    if lines:
        sections.append(lines_to_text(["Levels:", *lines]))
    if table := tables.get("correlations"):
        columns = [
            (name, format_column(rounded([row[n] for row in table.rows], digits or 3), 15))
            for n, name in enumerate(table.columns)
            if n
        ]
        sections.append(lines_to_text(["Correlations:", *matrix_lines([row[0] for row in table.rows], columns)]))
    return "\n".join(sections)


def likelihood_text(result: Likelihood, digits: int | None) -> str:
    fit, digits = result.fitted.fit, digits or 6
    lines = [f"Likelihood of {visible(fit.formula.text)}", ""]
    lines += [as_text(result.parameters(), digits), as_text(result.table(), digits)]
    if "given" in result.points:
        gap = result.points["mle"].log_lik - result.points["given"].log_lik
        lines += wrapped(f"The log-likelihood of the guess is {format_one(max(gap, 0), 4)} below the maximum.")
    if fit.has(Ability.ADDITIVE_ERRORS):
        lines += wrapped(
            "The coefficients that maximise the likelihood are those of least squares. Its sigma divides the "
            "residual sum of squares (rss) by the number of rows, so it is a little below the residual standard error."
        )
    return lines_to_text(lines)


def resample_text(resampled: Resampled, digits: int | None) -> str:
    plan, fit = resampled.plan, resampled.fitted.fit
    heading = f"{resampled.description}, with{'' if plan.with_replacement else 'out'} replacement (seed {plan.seed})"
    footer = wrapped(
        "std_error is what the model expects for samples of this size, and resample_sd is what they showed. "
        f"The interval holds the middle {plan.level * 100:g}% of them."
    )
    return lines_to_text([heading, "", as_text(resampled.table(), digits), *footer, *vcov_lines(fit)])
