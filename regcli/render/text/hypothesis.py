"""The text of hypothesis."""

from collections.abc import Mapping

from regcli.analysis.table import ResultTable
from regcli.model.fit import Fit
from regcli.render.escape import visible
from regcli.render.numbers import format_one, format_p_values
from regcli.render.text.lines import lines_to_text, vcov_lines
from regcli.render.text.statistics import interval_lines


def hypothesis_text(fit: Fit, tables: Mapping[str, ResultTable], level: float, digits: int | None) -> str:
    each, (joint,), digits = tables["restrictions"], tables["hypothesis"].records(), digits or 4
    df = f"{joint['df']} and {joint['df_residual']:.0f}" if joint["test"] == "F" else joint["df"]
    p_value = format_p_values([joint["p_value"]], digits)[0]
    return lines_to_text(
        [
            "Hypothesis test:",
            f"Model: {visible(fit.formula.text)}",
            "",
            *interval_lines([("", each.column("restriction"))], each, level, fit.df_test, digits),
            *vcov_lines(fit),
            "",
            f"{joint['test']}: {format_one(joint['statistic'], digits + 1)} on {df} DF,  p-value: {p_value}",
        ]
    )
