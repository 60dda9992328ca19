"""The user's own say: the measures and rules of --fail-if, and the tests that --ignore takes away."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from regcli.analysis.check.errors import TESTS
from regcli.analysis.check.findings import FEED, MODEL, Finding, verdict
from regcli.analysis.check.sums import BatchSums
from regcli.data.chunk import Chunk
from regcli.design.scope import BUILT_IN, Scope, check_calls
from regcli.errors import UsageError
from regcli.formula.parser import fail, parse
from regcli.formula.syntax import Name, Node
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit
from regcli.model.history.records import OUTSIDE, Score
from regcli.model.selection import condition
from regcli.notes import figure, listed, quoted
from regcli.numeric.distributions import ratio

_OF_FEED = ("rows", "scored", "lost_share", "unseen_share", "extrapolated_share", "predictor_shift", "age")
MEASURES = (
    *_OF_FEED[:-1],
    *("bias", "bias_sd", "rmse", "rmse_ratio", "coverage", "deviance_ratio", "calibration_ratio", "failed"),
    *("calibration_slope", "age"),
)
CHECKS = (
    *("rows", "response", "few_rows", "many_rows", "gap", "repeated_rows", "missing_groups", "new_groups"),
    *("rows_without_group", "lost_rows", "unseen_levels", "impossible_values", "wild_error", "large_errors"),
    *TESTS,
)
OF_COLUMNS = ("shift", "wild_value")
_ALL = "all"


def parse_rule(text: str) -> Node:
    rule = parse(text)
    check_calls(rule)
    for node in rule.walk():
        if isinstance(node, Name) and node.name not in (*MEASURES, *BUILT_IN):
            fail(node, f"there is no measure {node.name}", f"The measures are {listed(MEASURES, 20)}.")
    if not set(rule.names) & set(MEASURES):
        fail(rule, "the rule names no measure", f"The measures are {listed(MEASURES, 20)}.")
    _broken(rule, dict.fromkeys(MEASURES, 0.0))
    return rule


def _broken(rule: Node, measures: Mapping[str, float]) -> float:
    """1, 0, or NaN if a measure is missing."""
    row = Chunk({name: np.array([value], float) for name, value in measures.items()}, range(1))
    return float(condition(rule, Scope(), row, "--fail-if")[0])


def by_rule(rule: Node, measures: Mapping[str, float]) -> Finding:
    names = [name for name in rule.names if name in measures]
    detail = listed(
        f"{name} is {'not known' if math.isnan(measures[name]) else figure(measures[name])}" for name in names
    )
    # A rule that cannot be judged must not pass in silence.
    found = verdict(_broken(rule, measures) != 0)
    is_of_feed = set(names) <= set(_OF_FEED)
    return Finding(rule.text, "feed" if is_of_feed else "model", measures[names[0]], None, found, f"{detail}.")


def measures_of(fit: Fit, sums: BatchSums) -> dict[str, float]:
    """Those that the sums alone give. The others are NaN."""
    counts, measures = sums.feed.counts, dict.fromkeys(MEASURES, math.nan)
    measures |= {"rows": counts["rows"], "scored": counts["scored"]}
    shares = {"lost_share": counts["lost"] + counts["invalid"], "unseen_share": counts["unseen"]}
    measures |= {name: ratio(count, counts["rows"]) for name, count in shares.items()}
    measures["extrapolated_share"] = ratio(counts["outside"], counts["rows"])
    if not sums.errors:
        return measures
    totals, rows = sums.errors.totals, sums.errors.rows
    measures |= {"bias": (totals.observed - totals.predicted) / totals.weight, "rmse": math.sqrt(totals.squares / rows)}
    if not fit.has(Ability.PREDICTION_INTERVAL):
        return measures | {
            "calibration_ratio": ratio(totals.observed, totals.predicted),
            "deviance_ratio": ratio(totals.deviance / rows * fit.statistics.df_residual, fit.statistics.loss),
        }
    sigma = math.sqrt(fit.dispersion)
    return measures | {
        "bias_sd": ratio(measures["bias"] * math.sqrt(totals.weight / rows), sigma),
        "rmse_ratio": ratio(measures["rmse"], sigma),
        "coverage": 1 - Score.from_sums(sums.errors.scores[OUTSIDE]).mean,
    }


def check_ignorable(names: Sequence[str], inputs: Collection[str]) -> None:
    for name in names:
        test, colon, column = name.partition(":")
        if colon and test in OF_COLUMNS and column not in inputs:
            raise UsageError(
                f"--ignore {name}: the model has no input {quoted(column)}", f"It has {listed(inputs, 20)}."
            )
        if test not in OF_COLUMNS and name not in (*CHECKS, FEED, MODEL, _ALL):
            known = listed([*CHECKS, *OF_COLUMNS, "shift:COLUMN", FEED, MODEL, _ALL], 30)
            raise UsageError(f"--ignore {name}: there is no such test", f"The names are {known}.")


def is_ignored(finding: Finding, names: Collection[str]) -> bool:
    """That there are no rows is ignored only by its own name, since no rule could tell of it."""
    wider = () if finding.check == "rows" else (_ALL, finding.part, finding.check.partition(":")[0])
    return any(name in names for name in (finding.check, *wider))
