"""The text of anova, hypothesis and ttest."""

import math
from collections.abc import Mapping

from regcli.analysis.anova import Anova
from regcli.analysis.table import ResultTable
from regcli.analysis.ttest import TTest
from regcli.model.fit import Fit
from regcli.render.escape import visible
from regcli.render.grid import named_vector_lines
from regcli.render.numbers import format_column, format_one, format_p_values
from regcli.render.text.statistics import Role, statistics_lines
from regcli.render.text.summary import lines_to_text, vcov_lines

_Layout = list[tuple[str, Role, str]]
"""Each column's heading, its role in rounding, and its name in the table."""


def _table_lines(table: ResultTable, names: list[str], layout: _Layout, digits: int | None) -> list[str]:
    return statistics_lines(
        names, [(heading, role, table.column(key)) for heading, role, key in layout], digits or 5, ""
    )


def _anova_layout(anova: Anova, fit: Fit) -> tuple[str, _Layout]:
    df: _Layout = [("Df", "count", "df")]
    f_test: _Layout = [
        ("F value" if anova.kind and not fit.family else "F", "test", "statistic"),
        ("Pr(>F)", "p", "p_value"),
    ]
    if not fit.family:
        if anova.kind == 2:
            return "Anova Table (Type II tests)", [("Sum Sq", "size", "sum_sq"), *df, *f_test]
        layout: _Layout = [*df, ("Sum Sq", "size", "sum_sq"), ("Mean Sq", "size", "mean_sq")]
        if anova.kind is None:
            layout = [("Res.Df", "count", "df_residual"), ("RSS", "size", "rss"), *df, ("Sum of Sq", "size", "sum_sq")]
        return "Analysis of Variance Table", layout + f_test
    if anova.kind == 2:
        test: _Layout = [
            ("Chisq" if fit.vcov_label else "LR Chisq", "size", "statistic"),
            *df,
            ("Pr(>Chisq)", "p", "p_value"),
        ]
        return "Analysis of Deviance Table (Type II tests)", test
    fall: _Layout = [*df, ("Deviance", "size", "deviance")]
    left: _Layout = [("Resid. Df", "count", "df_residual"), ("Resid. Dev", "size", "residual_deviance")]
    wald: _Layout = [("Chisq", "test", "statistic")] if fit.vcov_label else []
    test = [*wald, ("Pr(>Chi)", "p", "p_value")] if math.isinf(fit.df_test) else f_test
    return "Analysis of Deviance Table", (fall + left if anova.kind else left + fall) + test


def anova_text(anova: Anova, digits: int | None) -> str:
    fit, table = anova.models[0].fit, anova.table
    title, layout = _anova_layout(anova, fit)
    heading = [f"Response: {fit.design.formula.response.text}"]
    names = [str(number + 1) for number in range(len(table.rows))] if anova.kind is None else table.column("term")
    if anova.kind is None:
        heading = [f"Model {name}: {formula}" for name, formula in zip(names, table.column("model"), strict=True)]
    elif fit.family and anova.kind == 1:
        model = f"Model: {fit.family.r_name}, link: {fit.family.link.name}"
        heading = [model, "", *heading, "", "Terms added sequentially (first to last)", "", ""]
    wald = [f"Wald tests. {line}" for line in vcov_lines(fit)]
    return lines_to_text([title, "", *map(visible, heading), *_table_lines(table, names, layout, digits), *wald])


def hypothesis_text(fit: Fit, tables: Mapping[str, ResultTable], digits: int | None) -> str:
    each, (joint,) = tables["restrictions"], tables["hypothesis"].records()
    letter, digits = "z" if math.isinf(fit.df_test) else "t", digits or 4
    layout: _Layout = [("Estimate", "estimate", "estimate"), ("Std. Error", "estimate", "std_error")]
    layout += [(f"{letter} value", "test", "statistic"), (f"Pr(>|{letter}|)", "p", "p_value")]
    df = f"{joint['df']}" + f" and {joint['df_residual']:.0f}" * (joint["test"] == "F")
    p_value = format_p_values([joint["p_value"]], digits)[0]
    return lines_to_text(
        [
            "Linear hypothesis test:",
            f"Model: {visible(fit.design.formula.text)}",
            "",
            *_table_lines(each, each.column("restriction"), layout, digits),
            *vcov_lines(fit),
            "",
            f"{joint['test']}: {format_one(joint['statistic'], digits + 1)} on {df} DF,  p-value: {p_value}",
        ]
    )


def ttest_text(test: TTest, digits: int | None) -> str:
    (row,), digits = test.table.records(), digits or 7
    t, df = (format_one(row[key], max(digits - 2, 1)) for key in ("statistic", "df"))
    p_value = format_p_values([row["p_value"]], max(digits - 3, 1))[0]
    if test.group:
        title, data = f"{'' if test.equal_variance else 'Welch'} Two Sample t-test", f"{test.response} by {test.group}"
        subject = "difference in means between group {} and group {}".format(*test.levels)
        names = [f"mean in group {level}" for level in test.levels]
    else:
        title, data, subject, names = "One Sample t-test", test.response, "mean", ["mean of x"]
    return lines_to_text(
        [
            "",
            f"\t{title.strip()}",
            "",
            f"data:  {visible(data)}",
            f"t = {t}, df = {df}, p-value {p_value if p_value.startswith('<') else f'= {p_value}'}",
            f"alternative hypothesis: true {visible(subject)} is not equal to 0",
            f"{format_one(100 * test.level, 7)} percent confidence interval:",
            " " + " ".join(format_column([row["conf_low"], row["conf_high"]], digits)),
            "sample estimates:",
            *named_vector_lines(names, format_column([row["estimate1"], row["estimate2"]][: len(names)], digits)),
            "",
        ]
    )
