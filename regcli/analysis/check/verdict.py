"""All the tests of a batch, for its groups and for the whole."""

from __future__ import annotations

import math
import operator
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from regcli.analysis.check import values, volume
from regcli.analysis.check.errors import ErrorTests
from regcli.analysis.check.findings import ALPHA, FAIL, Finding, verdict
from regcli.analysis.check.inputs import InputTests
from regcli.analysis.check.rules import by_rule, is_ignored, measures_of
from regcli.analysis.check.sums import BatchSums, ErrorSums, FeedSums, Timing
from regcli.analysis.table import ResultTable, stacked
from regcli.data import calendar
from regcli.engine.groups import Key
from regcli.formula.syntax import Node
from regcli.model.history.records import GroupHistory, History
from regcli.model.history.scoring import scale_df
from regcli.model.model_set import Model, ModelSet
from regcli.notes import counted
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import t_critical

_OF_WHOLE = None


@dataclass
class ScoredGroup:
    model: Model
    sums: BatchSums
    slope: float

    @property
    def history(self) -> GroupHistory:
        assert self.model.history
        return self.model.history


@dataclass
class Batch:
    """All that is known of the rows once they are scored."""

    models: ModelSet
    by: Sequence[str]
    locate: values.Locate
    timing: Timing | None
    has_outcomes: bool
    rows_read: int
    chosen_by: Collection[str] | None
    """The columns of the check's own --subset, if it has one."""
    groups: dict[Key, ScoredGroup] = field(default_factory=dict)
    strangers: dict[Key | None, int] = field(default_factory=dict)
    """The rows of each group that has no model, and under None those of no group."""
    faults: list[Finding] = field(default_factory=list)
    """What was found before any row was scored."""
    slope: float = math.nan
    usual_repeats: int | None = None
    """Those of the history, in the columns in which this batch's are counted."""

    @property
    def history(self) -> History:
        assert self.models.history
        return self.models.history

    @property
    def shares_model(self) -> bool:
        return not self.models.by

    @cached_property
    def feed(self) -> FeedSums:
        return sum((group.sums.feed for group in self.groups.values()), FeedSums())

    @cached_property
    def errors(self) -> ErrorSums | None:
        parts = [group.sums.errors for group in self.groups.values() if group.sums.errors]
        return reduce(operator.add, parts) if parts else None

    @cached_property
    def periods(self) -> Floats:
        return self.feed.periods.merged()[0]

    @cached_property
    def wild_limit(self) -> float:
        tail, errors = self.history.tail, self.errors
        return values.wild_limit(tail, self.history.counts.rows, errors.rows) if tail and errors else math.inf


def _length(rows: float, rows_then: float, periods_then: int, periods: int) -> float:
    """How many of the history's periods so many rows amount to, and at most those that they have."""
    return max(min(rows * periods_then / rows_then, periods or math.inf), 1)


def _count_of_rows(batch: Batch) -> Finding:
    counts, strangers = batch.feed.counts, sum(batch.strangers.values())
    detail = f"{counts['scored']:,} of {counted(counts['rows'] + strangers, 'row')} could be scored."
    if not batch.rows_read:
        detail = "The file has no rows."
    elif not counts["rows"] + strangers and not batch.faults:
        whose = "the fit's subset, which --subset replaces" if batch.chosen_by is None else "--subset"
        detail = f"None of the {counted(batch.rows_read, 'row')} is inside {whose}."
    elif not counts["scored"] + counts["lost"] and batch.models.spec.lagged_inputs:
        detail += " The file must hold the earlier rows that the lags need."
    return Finding("rows", "feed", counts["scored"], 1, verdict(not counts["scored"]), detail)


def _of_volume(batch: Batch) -> Iterator[Finding]:
    history, rows = batch.history, batch.feed.counts["rows"]
    periods, (counts,) = batch.feed.periods.merged()
    if history.volume and len(periods) and not volume.is_sample(history.volume, periods):
        if batch.chosen_by is None:
            yield from volume.too_few_rows(history.clock, history.volume, periods, counts)
        yield volume.too_many_rows(history.clock, history.volume, periods, counts)
    if batch.usual_repeats is not None:
        repeats = sum(group.sums.distinct.repeats()[0] for group in batch.groups.values())
        yield volume.repeated_rows(history, batch.usual_repeats, repeats, rows, len(periods))
    if not batch.shares_model and batch.chosen_by is None:
        present = [key for key, group in batch.groups.items() if group.sums.feed.counts["rows"]]
        yield volume.missing_groups(batch.models, present, rows, periods)


def _of_values(batch: Batch) -> Iterator[Finding]:
    history, feed, errors = batch.history, batch.feed, batch.errors
    length = _length(feed.counts["rows"], history.counts.rows, history.counts.periods, len(batch.periods))
    yield values.lost_rows(history.counts, feed, length)
    baselines = [model.baseline for model in batch.models.groups.values()]
    if feed.counts["unseen"] or any(baseline.level_counts for baseline in baselines):
        yield values.unseen_levels(history.counts, sum(baseline.lone_levels for baseline in baselines), feed)
    yield from values.wild_values(history, feed, batch.locate)
    if errors and history.tail:
        # A sigma from few rows may be far too small.
        level = 1 - ALPHA / errors.rows
        worst, limit = max(
            (
                (group.sums.errors.worst[0], max(batch.wild_limit, t_critical(level, scale_df(group.model.fit))))
                for group in batch.groups.values()
                if group.sums.errors
            ),
            key=lambda pair: abs(pair[0].sds) / pair[1],
        )
        yield values.wild_error(worst, limit, history.tail, batch.locate)
        yield values.large_errors(history.tail, history.counts.rows, int(errors.totals.large), errors.rows, length)


def _of_all_errors(batch: Batch) -> Iterator[Finding]:
    errors, groups = batch.errors, list(batch.groups.values())
    then = batch.history.errors or groups[0].history.errors
    if not errors or not then.scores or (len(batch.models.groups) > 1 and not batch.history.errors):
        return
    parts = [group.sums.fit_error for group in groups]
    # The errors of one model's coefficients add up over its groups; those of several models are independent.
    fit_error = sum(parts) if batch.shares_model else np.concatenate(parts)
    length = _length(errors.rows, then.rows, then.periods, len(batch.periods))
    yield from ErrorTests(
        groups[0].model.fit,
        then,
        errors,
        length,
        fit_variance=float(np.sum(np.square(fit_error))) / errors.rows**2,
        slope=batch.slope,
        worst_row=batch.history.tail.worst if batch.history.tail else 0,
        dilution=1 if batch.chosen_by is None else _dilution(errors.rows, len(batch.periods), then.rows, then.periods),
    ).findings()


def _dilution(rows: int, periods: int, rows_then: float, periods_then: int) -> float:
    return max(rows_then / periods_then * periods / rows, 1) if periods and periods_then else 1.0


def _of_group_errors(batch: Batch, group: ScoredGroup, periods: int) -> Iterator[Finding]:
    errors, then = group.sums.errors, group.history.errors
    if not errors or not then.scores:
        return
    dilution = _dilution(errors.rows, periods, then.rows, then.periods) if batch.shares_model else 1.0
    yield from ErrorTests(
        group.model.fit,
        then,
        errors,
        _length(errors.rows * dilution, then.rows, then.periods, periods),
        fit_variance=float(group.sums.fit_error @ group.sums.fit_error) / errors.rows**2,
        slope=group.slope,
        groups=len(batch.groups),
        worst_of_groups=batch.history.worst_of_groups,
        worst_row=batch.history.tail.worst if batch.history.tail else 0,
        dilution=dilution,
    ).findings()


def _of_inputs(batch: Batch, group: ScoredGroup, groups: int) -> Iterator[Finding]:
    then, rows = group.history.counts, group.sums.feed.counts["scored"]
    if rows:
        length = _length(rows, then.rows, then.periods, len(group.sums.feed.periods.merged()[0]))
        tests = InputTests(group.model, group.history, group.sums.inputs, rows, length, groups, batch.has_outcomes)
        yield from tests.findings(batch.chosen_by or ())


def _of_whole(batch: Batch) -> Iterator[Finding]:
    yield from (_count_of_rows(batch), *batch.faults)
    rows, groups = batch.feed.counts["rows"], list(batch.groups.values())
    if batch.by and (rows or batch.strangers):
        everything = rows + sum(batch.strangers.values())
        yield from values.strangers(batch.history.counts, batch.by, batch.strangers, everything)
    if rows:
        yield from (*_of_volume(batch), *_of_values(batch), *_of_all_errors(batch))
    if rows and batch.shares_model:
        sums = reduce(operator.add, (group.sums for group in groups))
        yield from _of_inputs(batch, ScoredGroup(groups[0].model, sums, batch.slope), 1)


def _of_group(batch: Batch, group: ScoredGroup) -> Iterator[Finding]:
    feed, then = group.sums.feed, group.history.counts
    periods = len(feed.periods.merged()[0])
    yield from _of_group_errors(batch, group, periods)
    if not batch.shares_model and feed.counts["rows"]:
        length = _length(feed.counts["rows"], then.rows, then.periods, periods)
        yield values.lost_rows(then, feed, length, len(batch.groups))
        yield from _of_inputs(batch, group, len(batch.groups))


@dataclass
class Verdict:
    by: Sequence[str]
    findings: dict[Key | None, list[Finding]]
    """Under None, those about the whole batch."""
    measures: dict[Key, dict[str, float]]

    def with_verdict(self, wanted: str) -> list[tuple[Key | None, Finding]]:
        return [(key, each) for key, findings in self.findings.items() for each in findings if each.verdict == wanted]

    def checks(self) -> ResultTable:
        def table(findings: list[Finding]) -> ResultTable:
            rows = [(f.check, f.value, f.threshold, f.verdict, f.detail, f.p_value, f.part) for f in findings]
            return ResultTable(("check", "value", "threshold", "verdict", "detail", "p_value", "part"), list(rows))

        blank = (None,) * len(self.by)
        return stacked(self.by, ((key or blank, table(findings)) for key, findings in self.findings.items()))

    def measures_table(self) -> ResultTable:
        return stacked(self.by, ((key, ResultTable.of_row(row)) for key, row in self.measures.items()))


def _measures(batch: Batch, group: ScoredGroup, findings: Sequence[Finding]) -> dict[str, float]:
    """`findings` are the group's and those about the whole."""
    numbers = {f"shift:{name}" for name in group.history.inputs}
    shifts = [abs(finding.value or 0) for finding in findings if finding.check in numbers]
    newest, is_dated = group.sums.feed.newest, batch.timing is not None and batch.timing.clock.is_date
    return measures_of(group.model.fit, group.sums) | {
        "predictor_shift": max(shifts, default=math.nan),
        "failed": sum(finding.verdict == FAIL for finding in findings),
        "calibration_slope": group.slope,
        "age": calendar.days_since(newest) if is_dated and math.isfinite(newest) else math.nan,
    }


def judge(batch: Batch, rules: Sequence[Node], ignored: Collection[str]) -> Verdict:
    whole = list(_of_whole(batch))
    findings: dict[Key | None, list[Finding]] = {_OF_WHOLE: [each for each in whole if not is_ignored(each, ignored)]}
    measures = {}
    for key, group in batch.groups.items():
        if group.sums.feed.counts["rows"]:
            own = list(_of_group(batch, group)) if batch.by else []
            measures[key] = _measures(batch, group, whole + own)
            findings[key] = [by_rule(rule, measures[key]) for rule in rules]
            findings[key] += (each for each in own if not is_ignored(each, ignored))
    return Verdict(batch.by, findings, measures)
