"""The t test for a difference in two means, or for one mean."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from regcli.analysis.table import ResultTable
from regcli.engine.dataset import add_each
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.formula.parser import fail
from regcli.formula.parts import expand
from regcli.formula.syntax import Call, Chain
from regcli.formula.terms import DOT
from regcli.model.fitting import frame_of
from regcli.model.rows import ModelRows
from regcli.model.spec import Spec
from regcli.notes import Notes, listed, quoted
from regcli.numeric.distributions import t_critical, t_p_value
from regcli.numeric.moments import Moments


class Question(NamedTuple):
    mu: float
    """The mean, or the first mean less the second, under the null hypothesis."""
    alternative: str
    equal_variance: bool
    level: float


@dataclass
class TTest:
    response: str
    group: str | None
    levels: tuple[str, ...]
    question: Question
    table: ResultTable


def as_two_groups(spec: Spec) -> Spec:
    """With the right side made a factor, so that a column of 0 and 1 is two groups."""
    formula = spec.formula
    if not formula.is_plain:
        fail(formula.tree, "a t test has no absorbed effects or instruments", "regcli fit takes them.")
    if len(formula.variables) > 1 or formula.main.offsets or not formula.main.intercept or DOT in formula.tree.names:
        fail(formula.main.node, "a t test has one grouping column, as in 'y ~ g', or none, as in 'y ~ 1'")
    for node in formula.variables.values():
        group = Call("factor", ((None, node),), source=node.source, offset=node.offset)
        return replace(spec, formula=expand(Chain(formula.response, (("~", group),))))
    return spec


def _test(estimate: float, error: float, df: float, question: Question) -> dict[str, float]:
    statistic = (estimate - question.mu) / error
    side = {"less": -1, "greater": 1}.get(question.alternative)
    p_value = float(t_p_value(statistic, df))
    if side:
        p_value = p_value / 2 if side * statistic > 0 else 1 - p_value / 2
    margin = t_critical(2 * question.level - 1 if side else question.level, df) * error
    return {
        "statistic": statistic,
        "df": df,
        "p_value": p_value,
        "conf_low": -math.inf if side == -1 else estimate - margin,
        "conf_high": math.inf if side == 1 else estimate + margin,
    }


def t_test(spec: Spec, table: Table, question: Question, notes: Notes) -> TTest:
    frame = frame_of(spec, table, notes)
    label = next(iter(spec.formula.variables), None)
    group = label and spec.formula.variables[label].children()[0].text
    levels = frame.design.codings[label].labels if label else ()
    if len(levels) > 2:
        raise DataError(
            f"{group} has {len(levels)} levels ({listed(map(quoted, levels))}), and a t test compares two",
            "Choose two with --subset, or compare them all with regcli anova.",
        )

    def summarise(chunk: ModelRows) -> list[Moments]:
        y = chunk.response
        if label is None:
            return [Moments.of(y)]
        return [Moments.of(y[chunk.factor(label).recode({level: 0}) == 0]) for level in levels]

    samples = frame.data.fold(summarise, add_each)
    df: float = sum(sample.count - 1 for sample in samples)
    is_pooled = question.equal_variance or label is None
    if not df or (not is_pooled and min(sample.count for sample in samples) < 2):
        raise DataError("there are too few rows for a t test: each group needs two")
    pooled = sum(sample.squares for sample in samples) / df
    variances = [(pooled if is_pooled else sample.variance) / sample.count for sample in samples]
    error = math.sqrt(sum(variances))
    if error <= 1e-15 * max(abs(sample.mean) for sample in samples):
        raise DataError(
            f"{spec.formula.response.text} does not vary within the groups, so there is nothing to test against"
        )
    if not is_pooled:
        df = 1 / sum((v / error**2) ** 2 / (sample.count - 1) for v, sample in zip(variances, samples, strict=True))
    difference = samples[0].mean - sum(sample.mean for sample in samples[1:])
    row = {
        "estimate1": samples[0].mean,
        "estimate2": samples[1].mean if label else None,
        **_test(difference, error, df, question),
    }
    return TTest(spec.formula.response.text, group, levels, question, ResultTable.of_row(row))
