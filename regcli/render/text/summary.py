"""R's summary of lm and glm, and its confint."""

import math

from regcli.analysis.summary import Summary
from regcli.analysis.table import ResultTable
from regcli.model.fit import Fit, ResidualSummary
from regcli.notes import counted
from regcli.render.escape import visible
from regcli.render.grid import matrix_lines, named_vector_lines
from regcli.render.numbers import format_column, zapped
from regcli.render.text.layouts import LAYOUTS
from regcli.render.text.lines import lines_to_text, vcov_lines, wrapped
from regcli.render.text.statistics import Columns, interval_lines, statistics_lines, tail_headings


def _residual_lines(fit: Fit, residuals: ResidualSummary, digits: int) -> list[str]:
    heading = "Weighted Residuals:" if residuals.are_weighted else "Residuals:"
    if not fit.statistics.df_residual:
        return [heading, f"ALL {fit.is_estimated.sum()} residuals are 0: no residual degrees of freedom!"]
    names, values = list(residuals.each), list[float | None](residuals.each.values())
    if not residuals.each:
        names, values = ["Min", "1Q", "Median", "3Q", "Max"], zapped(residuals.quartiles, digits + 1)
    return [heading, *named_vector_lines(names, format_column(values, digits))]


def _coefficient_lines(summary: Summary, digits: int) -> list[str]:
    fit, table = summary.fit, summary.coefficients
    if not fit.design.width:
        return ["No Coefficients"]
    letter, aliased = "z" if math.isinf(fit.df_test) else "t", int((~fit.is_estimated).sum())
    if summary.level:
        labels = [("", fit.design.names)]
        lines = interval_lines(labels, table, summary.level, fit.df_test, digits, summary.is_exponentiated)
    else:
        columns: Columns = [
            ("exp(Est.)" if summary.is_exponentiated else "Estimate", "estimate", table.column("estimate")),
            ("Std. Error", "estimate", table.column("std_error")),
            (f"{letter} value", "test", table.column("statistic")),
            (f"Pr(>|{letter}|)", "p", table.column("p_value")),
        ]
        lines = statistics_lines(fit.design.names, columns, digits, "NA")
    heading = f"Coefficients: ({aliased} not defined because of singularities)" if aliased else "Coefficients:"
    return [heading, *lines, *vcov_lines(fit)]


def summary_text(summary: Summary, digits: int | None) -> str:
    fit, digits = summary.fit, digits or 4
    lines = ["", "Call:", *map(visible, fit.spec.call(fit.estimator).split("\n")), ""]
    if summary.residuals:
        lines += [*_residual_lines(fit, summary.residuals, digits), ""]
    lines += [*_coefficient_lines(summary, digits), ""]
    if fit.effects:
        counts = (f"{levels.effect.label} ({counted(len(levels), 'level')})" for levels in fit.effects.absorbed)
        lines.append(visible(f"Absorbed effects: {', '.join(counts)}"))
    lines += [*LAYOUTS[fit.estimator.name].footer(fit, digits), ""]
    if summary.reading:
        lines += ["In words:", *(line for sentence in summary.reading for line in wrapped(sentence, "- ", "  ")), ""]
    return lines_to_text(lines)


def confint_text(fit: Fit, table: ResultTable, level: float, digits: int | None) -> str:
    bounds = (format_column(table.column(name), digits or 7) for name in ("conf_low", "conf_high"))
    columns = list(zip(tail_headings(level), bounds, strict=True))
    return lines_to_text(matrix_lines(table.column("term"), columns) + vcov_lines(fit))
