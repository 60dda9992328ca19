"""R's summary of lm and glm, and its confint."""

import math
import textwrap
from collections.abc import Sequence

from regcli.analysis import summary
from regcli.analysis.table import ResultTable
from regcli.model.fit import Fit, Fitted
from regcli.notes import counted
from regcli.render.escape import visible
from regcli.render.grid import LINE_WIDTH, matrix_lines, named_vector_lines, padded
from regcli.render.numbers import format_column, format_general, format_one, format_p_values, significant, zapped
from regcli.render.text.statistics import Columns, statistics_lines


def lines_to_text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def wrapped(text: str, indent: str = "", hanging: str = "") -> list[str]:
    return textwrap.wrap(
        visible(text),
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent=hanging or indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def vcov_lines(fit: Fit) -> list[str]:
    return [f"Standard errors: {visible(fit.vcov_label)}"] * bool(fit.vcov_label)


def _residual_lines(fitted: Fitted, digits: int) -> list[str]:
    df, frame = fitted.fit.statistics["df_residual"], fitted.frame
    is_weighted = frame.spec.weights and summary.weights_vary(fitted)
    lines = ["Weighted Residuals:" if is_weighted else "Residuals:"]
    if not df:
        return [*lines, f"ALL {fitted.solution.rank} residuals are 0: no residual degrees of freedom!"]
    if df > 5 or frame.data.rows > 5000:
        quartiles = zapped(summary.residual_quartiles(fitted).rows[0], digits + 1)
        return lines + named_vector_lines(["Min", "1Q", "Median", "3Q", "Max"], format_column(quartiles, digits))
    each = summary.each_residual(fitted)
    return lines + named_vector_lines(list(each), format_column(list(each.values()), digits))


def _coefficient_lines(fit: Fit, digits: int, exponentiate: bool) -> list[str]:
    if not fit.design.width:
        return ["No Coefficients"]
    table, letter = summary.coefficients(fit, exponentiate), "z" if math.isinf(fit.df_test) else "t"
    aliased = int((~fit.is_estimated).sum())
    columns: Columns = [
        ("exp(Est.)" if exponentiate else "Estimate", "estimate", table.column("estimate")),
        ("Std. Error", "estimate", table.column("std_error")),
        (f"{letter} value", "test", table.column("statistic")),
        (f"Pr(>|{letter}|)", "p", table.column("p_value")),
    ]
    heading = "Coefficients:" + f" ({aliased} not defined because of singularities)" * bool(aliased)
    return [heading, *statistics_lines(fit.design.names, columns, digits, "NA"), *vcov_lines(fit)]


def _dropped_lines(fit: Fit) -> list[str]:
    dropped = int(fit.statistics["n_dropped"])
    return [f"  ({counted(dropped, 'observation').replace(',', '')} deleted due to missingness)"] * bool(dropped)


def _lm_footer(fit: Fit, digits: int) -> list[str]:
    statistics = fit.statistics
    sigma = format_one(significant(statistics["sigma"], digits), 7)
    lines = [
        f"Residual standard error: {sigma} on {statistics['df_residual']:.0f} degrees of freedom",
        *_dropped_lines(fit),
    ]
    if statistics["df"] > 0:
        r_squared, adjusted, f = (
            format_general(statistics[key], digits) for key in ("r_squared", "adj_r_squared", "statistic")
        )
        p_value = format_p_values([statistics["p_value"]], digits)[0].replace("NaN", "NA")
        lines += [
            f"Multiple R-squared:  {r_squared},\tAdjusted R-squared:  {adjusted} ",
            f"F-statistic: {f} on {statistics['df']:.0f} and {fit.df_test:.0f} DF,  p-value: {p_value}",
        ]
    return lines


def _glm_footer(fit: Fit, digits: int) -> list[str]:
    assert fit.family
    statistics = fit.statistics
    deviances = format_column([statistics["null_deviance"], statistics["deviance"]], max(5, digits + 1))
    dfs = padded([f"{statistics[key]:.0f}" for key in ("df_null", "df_residual")])
    aic = statistics["aic"] if fit.family.log_density else None
    return [
        f"(Dispersion parameter for {fit.family.r_name} family taken to be {format_one(fit.dispersion, 7)})",
        "",
        f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
        f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
        *_dropped_lines(fit),
        f"AIC: {format_one(aic, max(4, digits + 1))}",
        "",
        f"Number of Fisher Scoring iterations: {statistics['iterations']:.0f}",
    ]


def summary_text(fitted: Fitted, exponentiate: bool, reading: Sequence[str], digits: int | None) -> str:
    fit, digits = fitted.fit, digits or 4
    lines = ["", "Call:", *map(visible, fitted.frame.spec.call.split("\n")), ""]
    if not fit.family:
        lines += [*_residual_lines(fitted, digits), ""]
    lines += [*_coefficient_lines(fit, digits, exponentiate), ""]
    lines += [*(_glm_footer if fit.family else _lm_footer)(fit, digits), ""]
    if reading:
        lines += ["In words:", *(line for sentence in reading for line in wrapped(sentence, "- ", "  ")), ""]
    return lines_to_text(lines)


def confint_text(fit: Fit, table: ResultTable, level: float, digits: int | None) -> str:
    tails = format_column([50 * (1 - level), 50 * (1 + level)], 3)
    headings = tails if "e" not in tails[0] else [f"{50 * (1 + side * level):.10g}" for side in (-1, 1)]
    bounds = (format_column(table.column(name), digits or 7) for name in ("conf_low", "conf_high"))
    columns = [(f"{heading.strip()} %", cells) for heading, cells in zip(headings, bounds, strict=True)]
    return lines_to_text(matrix_lines(table.column("term"), columns) + vcov_lines(fit))
