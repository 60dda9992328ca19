"""Does a saved model still hold on new rows?

A check fails only if its effect matters and its p-value survives a Bonferroni adjustment
over every test of every group.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from regcli.analysis.drift import mean_shift_p_value, share_rise_p_value
from regcli.analysis.scoring import Scored
from regcli.analysis.table import ResultTable, stacked
from regcli.data.chunk import Chunk
from regcli.design.scope import BUILT_IN, Scope, check_calls
from regcli.engine.groups import Key, group_name
from regcli.formula.parser import fail, parse
from regcli.formula.syntax import Name, Node
from regcli.model.baseline import COVERAGE_LEVEL, Score
from regcli.model.estimators.estimator import Ability
from regcli.model.model_set import Model, ModelSet
from regcli.model.selection import condition
from regcli.notes import counted, figure, listed
from regcli.numeric.distributions import ratio

PASS, FAIL, NOTED = "pass", "fail", "noted"
FAMILY_ALPHA = 0.003
MEASURES = (
    *("rows", "scored", "lost_share", "unseen_share", "extrapolated_share", "predictor_shift", "bias", "bias_sd"),
    *("rmse", "rmse_ratio", "coverage", "deviance_ratio", "calibration_ratio", "failed"),
)
_BIAS_SD, _SIZE_RATIO, _MEAN_RATIO, _SHIFT_SD = 0.25, 1.25, 1.1, 0.5
_COVERAGE_FALL, _LOST_RISE, _UNSEEN_SHARE, _LEVEL_SHIFT = 0.10, 0.10, 0.01, 0.20


@dataclass
class Finding:
    check: str
    value: float | None
    threshold: float | None
    detail: str
    matters: bool = False
    p_value: float | None = None
    """None where no chance is involved."""
    verdict: str = PASS


def parse_rule(text: str) -> Node:
    rule = parse(text)
    check_calls(rule)
    for node in rule.walk():
        if isinstance(node, Name) and node.name not in (*MEASURES, *BUILT_IN):
            fail(node, f"there is no measure {node.name}", f"The measures are {listed(MEASURES, 20)}.")
    _broken(rule, dict.fromkeys(MEASURES, 0.0))
    return rule


def _broken(rule: Node, measures: Mapping[str, float]) -> float:
    """1, 0, or NaN if a measure is missing."""
    row = Chunk({name: np.array([value], float) for name, value in measures.items()}, range(1))
    return float(condition(rule, Scope(), row, "--fail-if")[0])


class GroupCheck:
    def __init__(self, model: Model, scored: Scored) -> None:
        self.fit, self.baseline, self.scored = model.fit, model.baseline, scored
        self.rows_then = self.fit.statistics.nobs
        counts = scored.counts
        self.measures = dict.fromkeys(MEASURES, math.nan) | {"rows": counts["rows"], "scored": counts["scored"]}
        self.findings = list(self._of_inputs()) if counts["rows"] else []
        if counts["scored"] and scored.error_scores and scored.error_scores["bias"][0] and self.baseline.error_scores:
            self.findings[:0] = self._of_errors()

    def _shift(self, name: str, extra_variance: float = 0.0) -> tuple[Score, Score, float]:
        then, now = self.baseline.error_scores[name], Score.from_sums(self.scored.error_scores[name])
        return then, now, mean_shift_p_value(then, now, extra_variance)

    def _of_errors(self) -> Iterator[Finding]:
        fit, sums, measures = self.fit, self.scored.error_sums, self.measures
        weight, observed, predicted, squares = sums["totals"].tolist()
        count = float(self.scored.error_scores["bias"][0])
        # The fit's own error moves all new rows together, so it does not average out.
        shared = float(np.sum((sums["direction"] / count @ fit.covariance.root) ** 2))
        then, now, p_value = self._shift("bias", max(shared - 1 / self.rows_then, 0))
        measures |= {"bias": (observed - predicted) / weight, "rmse": math.sqrt(squares / count)}
        detail = f"The mean outcome is {figure(observed / weight)} against a predicted {figure(predicted / weight)}."
        if not fit.has(Ability.PREDICTION_INTERVAL):
            yield from self._of_glm(ratio(observed, predicted), p_value, detail, count)
            return
        sigma = math.sqrt(fit.dispersion)
        measures |= {
            "bias_sd": ratio(measures["bias"] * math.sqrt(weight / count), sigma),
            "rmse_ratio": ratio(measures["rmse"], sigma),
        }
        yield Finding("bias", measures["bias_sd"], _BIAS_SD, detail, abs(measures["bias_sd"]) > _BIAS_SD, p_value)
        then, now, p_value = self._shift("size")
        detail = f"The typical error (RMSE) is {figure(measures['rmse'])} against {figure(sigma)} at the fit."
        matters = measures["rmse_ratio"] > _SIZE_RATIO and now.mean > then.mean
        yield Finding("error_size", measures["rmse_ratio"], _SIZE_RATIO, detail, matters, p_value / 2)
        then, now, _ = self._shift("outside")
        expected = max(then.mean, 1 - COVERAGE_LEVEL)
        measures["coverage"], least = 1 - now.mean, 1 - expected - _COVERAGE_FALL
        p_value = share_rise_p_value(expected * then.rows, then.rows, round(now.mean * now.rows), now.rows)
        detail = f"{1 - now.mean:.0%} of the outcomes lie inside their {COVERAGE_LEVEL:.0%} prediction intervals."
        yield Finding("coverage", 1 - now.mean, least, detail, 1 - now.mean < least, p_value)

    def _of_glm(self, mean_ratio: float, p_value: float, detail: str, count: float) -> Iterator[Finding]:
        statistics = self.fit.statistics
        deviance_ratio = ratio(
            float(self.scored.error_sums["deviance"]) / count * statistics.df_residual, statistics.loss
        )
        self.measures |= {"calibration_ratio": mean_ratio, "deviance_ratio": deviance_ratio}
        yield Finding(
            "calibration", mean_ratio, _MEAN_RATIO, detail, not 1 / _MEAN_RATIO <= mean_ratio <= _MEAN_RATIO, p_value
        )
        then, now, p_value = self._shift("slope")
        gap = now.mean - then.mean
        detail = f"High and low predictions are {abs(gap):.2f} sd too {'close together' if gap > 0 else 'far apart'}."
        yield Finding("calibration_slope", gap, _BIAS_SD / 2, detail, abs(gap) > _BIAS_SD / 2, p_value)
        then, now, p_value = self._shift("size")
        detail = f"The deviance per row is {deviance_ratio:.2f} times that of the fit."
        yield Finding(
            "deviance",
            deviance_ratio,
            _SIZE_RATIO,
            detail,
            deviance_ratio > _SIZE_RATIO and now.mean > then.mean,
            p_value / 2,
        )

    def _of_inputs(self) -> Iterator[Finding]:
        scored, counts, dropped = self.scored, self.scored.counts, self.fit.statistics.n_dropped
        rows, rows_then = counts["rows"], self.rows_then
        lost, unseen = counts["lost"] / rows, counts["unseen"] / rows
        self.measures |= {"lost_share": lost, "unseen_share": unseen, "extrapolated_share": counts["outside"] / rows}
        most = dropped / (dropped + rows_then) + _LOST_RISE
        columns = f" ({listed(f'{name}: {n:,}' for name, n in scored.lost_by_column.most_common())})" if lost else ""
        detail = f"{counts['lost']:,} of {counted(rows, 'row')} lack a usable value{columns}."
        p_value = share_rise_p_value(dropped, dropped + rows_then, counts["lost"], rows)
        yield Finding("lost_rows", lost, most, detail, lost > most, p_value)
        if self.baseline.level_counts or unseen:
            detail = f"{counts['unseen']:,} of {counted(rows, 'row')} have a level that the model has not seen"
            detail += f": {listed(level for level, _ in scored.unseen.most_common())}." if unseen else "."
            p_value = share_rise_p_value(self.baseline.lone_levels, rows_then, counts["unseen"], rows)
            yield Finding("unseen_levels", unseen, _UNSEEN_SHARE, detail, unseen > _UNSEEN_SHARE, p_value)
        if counts["scored"]:
            yield from self._of_numbers()
            yield from self._of_levels()

    def _of_numbers(self) -> Iterator[Finding]:
        for name, then in self.baseline.predictor_scores.items():
            span, sums = self.baseline.ranges[name], self.scored.predictor_scores[name]
            # New rows are expected to have later dates.
            if not sums[0] or name in self.fit.evaluator.scopes.terms.dates:
                continue
            mean = float(self.scored.predictor_sums[name][0] / sums[0])
            shift = ratio(mean - span.mean, span.sd)
            self.measures["predictor_shift"] = float(np.fmax(abs(shift), self.measures["predictor_shift"]))
            detail = f"The mean of {name} is {figure(mean)} against {figure(span.mean)} at the fit."
            p_value = mean_shift_p_value(then, Score.from_sums(sums))
            yield Finding(f"shift:{name}", shift, _SHIFT_SD, detail, abs(shift) > _SHIFT_SD, p_value)

    def _of_levels(self) -> Iterator[Finding]:
        rows, rows_then = self.scored.counts["scored"], self.rows_then
        for name, then in self.baseline.level_counts.items():
            now = self.scored.levels[name].counts
            gaps = {level: now[level] / rows - count / rows_then for level, count in then.items()}
            if not gaps:
                continue
            level = max(gaps, key=lambda level: abs(gaps[level]))
            hits = (then[level], now[level]) if gaps[level] > 0 else (rows_then - then[level], rows - now[level])
            p_value = min(2 * len(then) * share_rise_p_value(hits[0], rows_then, hits[1], rows), 1)
            shares = f"{now[level] / rows:.0%} of the rows against {then[level] / rows_then:.0%} at the fit"
            detail = f"{name} is {level} in {shares}."
            yield Finding(f"shift:{name}", gaps[level], _LEVEL_SHIFT, detail, abs(gaps[level]) > _LEVEL_SHIFT, p_value)


def _of_groups(models: ModelSet, sizes: Mapping[Key | None, int]) -> Iterator[Finding]:
    rows, then = sum(sizes.values()), {key: model.fit.statistics.nobs for key, model in models.groups.items()}
    rows_then = sum(then.values())
    absent = sorted((key for key in then if key not in sizes), key=then.__getitem__, reverse=True)
    p_value = (
        min(len(then) * share_rise_p_value(rows_then - then[absent[0]], rows_then, rows, rows), 1) if absent else 1
    )
    detail = (
        f"No rows for {listed((group_name(models.by, key) for key in absent), 10)}."
        if absent
        else "Every group has rows."
    )
    yield Finding("missing_groups", len(absent), 0, detail, bool(absent), p_value)
    new = {key: size for key, size in sizes.items() if key is not None and key not in then}
    detail = (
        f"No model for {listed((group_name(models.by, key) for key in new), 10)}."
        if new
        else "Every group has a model."
    )
    share = sum(new.values()) / rows
    yield Finding(
        "new_groups",
        share,
        _UNSEEN_SHARE,
        detail,
        share > _UNSEEN_SHARE,
        share_rise_p_value(0, rows_then, sum(new.values()), rows),
    )
    if lost := sizes.get(None, 0):
        detail = f"{lost:,} of {counted(rows, 'row')} have no {listed(models.by, joiner='or')}."
        yield Finding(
            "rows_without_group",
            lost / rows,
            _LOST_RISE,
            detail,
            lost / rows > _LOST_RISE,
            share_rise_p_value(0, rows_then, lost, rows),
        )


@dataclass
class Verdict:
    by: Sequence[str]
    findings: dict[Key | None, list[Finding]]
    """Under None, those about the whole file."""
    measures: dict[Key, dict[str, float]]
    has_response: bool
    unseen_rows: int

    def failures(self) -> list[tuple[Key | None, Finding]]:
        return [
            (key, finding) for key, findings in self.findings.items() for finding in findings if finding.verdict == FAIL
        ]

    def checks(self) -> ResultTable:
        def table(findings: list[Finding]) -> ResultTable:
            rows = [(f.check, f.value, f.threshold, f.verdict, f.detail, f.p_value) for f in findings]
            return ResultTable(("check", "value", "threshold", "verdict", "detail", "p_value"), list(rows))

        blank = (None,) * len(self.by)
        return stacked(self.by, ((key or blank, table(findings)) for key, findings in self.findings.items()))

    def measures_table(self) -> ResultTable:
        return stacked(self.by, ((key, ResultTable.of_row(row)) for key, row in self.measures.items()))


def judge(
    models: ModelSet,
    groups: Mapping[Key, GroupCheck],
    sizes: Mapping[Key | None, int],
    rules: Sequence[Node],
    ignored: Sequence[str],
    has_response: bool,
) -> Verdict:
    rows, scored = sum(sizes.values()), sum(group.measures["scored"] for group in groups.values())
    detail = f"{scored:,} of {counted(rows, 'row')} could be scored." if rows else "The file has no rows."
    emptiness = Finding("rows", scored, 1, detail, not scored)
    findings: dict[Key | None, list[Finding]] = {
        None: [emptiness, *(_of_groups(models, sizes) if models.by and rows else ())]
    }
    findings |= {key: group.findings for key, group in groups.items()}
    tested = [finding for each in findings.values() for finding in each if finding.p_value is not None]
    for finding in tested:
        finding.p_value = min((finding.p_value or 0) * len(tested), 1.0)
        if finding.matters:
            finding.verdict = FAIL if finding.p_value < FAMILY_ALPHA else NOTED
    shared = sum(finding.verdict == FAIL for finding in findings[None])
    for group in groups.values():
        group.measures["failed"] = shared + sum(finding.verdict == FAIL for finding in group.findings)
    for finding in tested:
        if finding.verdict == FAIL and {"all", finding.check, finding.check.partition(":")[0]} & set(ignored):
            finding.verdict = NOTED
    emptiness.verdict = FAIL if emptiness.matters else PASS
    for group in groups.values():
        group.findings[:0] = (_of_rule(rule, group.measures) for rule in rules)
    unseen = sum(group.scored.counts["unseen"] for group in groups.values())
    unseen += sum(size for key, size in sizes.items() if key is not None and key not in models.groups)
    return Verdict(models.by, findings, {key: group.measures for key, group in groups.items()}, has_response, unseen)


def _of_rule(rule: Node, measures: Mapping[str, float]) -> Finding:
    names = [name for name in rule.names if name in measures]
    broken = _broken(rule, measures)
    detail = listed(
        f"{name} is {'not known' if math.isnan(measures[name]) else figure(measures[name])}" for name in names
    )
    # A rule that cannot be judged must not pass in silence.
    return Finding(rule.text, measures[names[0]], None, f"{detail}.", verdict=FAIL if broken else PASS)
