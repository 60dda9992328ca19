"""The text of effects and means."""

from typing import NamedTuple

from regcli.analysis.margins.answers import Answers
from regcli.analysis.margins.averages import Averaging
from regcli.render.text.lines import lines_to_text, vcov_lines, wrapped
from regcli.render.text.statistics import interval_lines

_ADJUSTMENTS = {
    "tukey": "P-values and intervals are adjusted by Tukey's method.",
    "holm": "P-values are adjusted by Holm's method, and intervals by Bonferroni's.",
    "none": "P-values and intervals are not adjusted for the number of pairs.",
}


class MeansShown(NamedTuple):
    averaging: Averaging
    means: Answers
    is_balanced: bool
    level: float
    pairs: Answers | None = None
    adjustment: str = ""


def _lines(answers: Answers, level: float, digits: int | None) -> list[str]:
    table = answers.table()
    labels = [(heading, table.column(name)) for heading, name in zip(answers.headings, table.columns, strict=False)]
    return interval_lines(labels, table, level, answers.estimates.parameters.df, digits or 4)


def effects_text(averaging: Averaging, effects: Answers, level: float, digits: int | None) -> str:
    fit = averaging.fitted.fit
    heading = [*wrapped(f"Average effects on {averaging.subject}"), *wrapped(f"Model: {fit.formula.text}", "", "    ")]
    return lines_to_text([*heading, "", *_lines(effects, level, digits), *vcov_lines(fit)])


def means_text(shown: MeansShown, digits: int | None) -> str:
    fit, where = shown.averaging.fitted.fit, "a balanced grid" if shown.is_balanced else "the rows"
    lines = wrapped(f"Adjusted means of {shown.averaging.subject}, over {where}")
    lines += [*wrapped(f"Model: {fit.formula.text}", "", "    "), "", *_lines(shown.means, shown.level, digits)]
    if shown.pairs:
        lines += ["", *_lines(shown.pairs, shown.level, digits), _ADJUSTMENTS[shown.adjustment]]
    return lines_to_text([*lines, *vcov_lines(fit)])
