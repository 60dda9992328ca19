"""The text of anova and ttest."""

from regcli.analysis.anova import Anova
from regcli.analysis.table import ResultTable
from regcli.analysis.ttest import TTest
from regcli.render.escape import visible
from regcli.render.grid import named_vector_lines
from regcli.render.numbers import format_column, format_one, format_p_values
from regcli.render.text.layouts import LAYOUTS, Headings
from regcli.render.text.lines import lines_to_text, vcov_lines
from regcli.render.text.statistics import statistics_lines


def _table_lines(table: ResultTable, names: list[str], layout: Headings, digits: int | None) -> list[str]:
    return statistics_lines(
        names, [(heading, role, table.column(key)) for heading, role, key in layout], digits or 5, ""
    )


def anova_text(anova: Anova, digits: int | None) -> str:
    fit, table = anova.fit, anova.table
    title, layout, before, after = LAYOUTS[fit.estimator.name].anova(fit, anova.kind)
    if anova.kind is None:
        names = [str(number + 1) for number in range(len(table.rows))]
        heading = [f"Model {name}: {formula}" for name, formula in zip(names, table.column("model"), strict=True)]
    else:
        names, heading = table.column("term"), [*before, f"Response: {fit.formula.response.text}", *after]
    wald = [f"Wald tests. {line}" for line in vcov_lines(fit)]
    return lines_to_text([title, "", *map(visible, heading), *_table_lines(table, names, layout, digits), *wald])


def ttest_text(test: TTest, digits: int | None) -> str:
    (row,), question, digits = test.table.records(), test.question, digits or 7
    t, df = (format_one(row[key], max(digits - 2, 1)) for key in ("statistic", "df"))
    p_value = format_p_values([row["p_value"]], max(digits - 3, 1))[0]
    if test.group:
        title = "Two Sample t-test" if question.equal_variance else "Welch Two Sample t-test"
        data = f"{test.response} by {test.group}"
        subject = "difference in means between group {} and group {}".format(*test.levels)
        names = [f"mean in group {level}" for level in test.levels]
    else:
        title, data, subject, names = "One Sample t-test", test.response, "mean", ["mean of x"]
    relation = {"less": "less than", "greater": "greater than"}.get(question.alternative, "not equal to")
    return lines_to_text(
        [
            "",
            f"\t{title}",
            "",
            f"data:  {visible(data)}",
            f"t = {t}, df = {df}, p-value {p_value if p_value.startswith('<') else f'= {p_value}'}",
            f"alternative hypothesis: true {visible(subject)} is {relation} {format_one(question.mu, 7)}",
            f"{format_one(100 * question.level, 7)} percent confidence interval:",
            " " + " ".join(format_column([row["conf_low"], row["conf_high"]], digits)),
            "sample estimates:",
            *named_vector_lines(names, format_column([row["estimate1"], row["estimate2"]][: len(names)], digits)),
            "",
        ]
    )
