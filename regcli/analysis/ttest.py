"""The t test for a difference in two means, or for one mean."""

import math
from dataclasses import dataclass, replace

from regcli.analysis.table import ResultTable
from regcli.engine.dataset import add_each
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.formula.parser import fail
from regcli.formula.parts import expand
from regcli.formula.syntax import Call, Chain
from regcli.formula.terms import DOT
from regcli.model.evaluator import learn_evaluator
from regcli.model.frame import build_frame
from regcli.model.rows import ModelRows
from regcli.model.spec import Spec
from regcli.model.time.table import with_lags
from regcli.notes import Notes, listed, quoted
from regcli.numeric.distributions import t_critical, t_p_value
from regcli.numeric.moments import Moments


@dataclass
class TTest:
    response: str
    group: str | None
    levels: tuple[str, ...]
    equal_variance: bool
    level: float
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


def t_test(spec: Spec, table: Table, equal_variance: bool, level: float, notes: Notes) -> TTest:
    table = with_lags(spec, table, notes)
    frame = build_frame(learn_evaluator(spec, table, notes), table, notes)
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
    is_pooled = equal_variance or label is None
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
    margin = t_critical(level, df) * error
    row = {
        "estimate1": samples[0].mean,
        "estimate2": samples[1].mean if label else None,
        "statistic": difference / error,
        "df": df,
        "p_value": float(t_p_value(difference / error, df)),
        "conf_low": difference - margin,
        "conf_high": difference + margin,
    }
    return TTest(spec.formula.response.text, group, levels, equal_variance, level, ResultTable.of_row(row))
