"""Have the inputs moved further than they ever did in a window of the history?"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from regcli.analysis.check.chance import MeanGap, share_rise_p_value
from regcli.analysis.check.findings import Finding, verdict
from regcli.analysis.check.sums import InputSums
from regcli.model.history.records import GroupHistory, Score, at_length
from regcli.model.model_set import Model
from regcli.notes import figure
from regcli.numeric.distributions import ratio

_SHIFT_SDS, _SHIFT_SHARE, _BEYOND_WIDEST = 0.5, 0.2, 1.25


@dataclass(frozen=True)
class InputTests:
    model: Model
    then: GroupHistory
    now: InputSums
    rows: int
    length: float
    groups: int
    has_outcomes: bool
    """With outcomes the errors say whether a move matters, so it is only noted."""

    def findings(self, excused: Collection[str]) -> Iterator[Finding]:
        """New rows are expected to have later dates, and the columns `excused` to be what they are."""
        baseline, excused = self.model.baseline, {*excused, *self.model.fit.evaluator.advancing_inputs}
        for name in self.then.inputs:
            if name not in excused and self.now.numbers[name][0]:
                yield self._of_numbers(name)
        for name, levels in baseline.level_counts.items():
            if name not in excused and levels:
                yield self._of_levels(name)

    def _finding(self, name: str, shift: float, least: float, p_value: float, detail: str) -> Finding:
        most = max(least, _BEYOND_WIDEST * at_length(self.then.widest.get(name, []), self.length, 0))
        tests = self.groups * (len(self.then.inputs) + len(self.model.baseline.level_counts))
        p_value = min(p_value * tests, 1)
        found = verdict(abs(shift) > most, 1 if self.has_outcomes else p_value)
        return Finding(f"shift:{name}", "feed", shift, most, found, detail, p_value)

    def _of_numbers(self, name: str) -> Finding:
        span, then, sums = self.model.baseline.ranges[name], self.then.inputs[name], self.now.numbers[name]
        now, mean = Score.from_sums(sums[:-1]), float(sums[-1] / sums[0])
        p_value = 2 * MeanGap.of(then, now.rows).p_value(now.mean - then.mean)
        shift = ratio(mean - span.mean, span.sd) if span.sd or abs(now.mean) > 1e-3 else 0.0
        detail = f"The mean of {name} is {figure(mean)} against {figure(span.mean)} at the fit."
        return self._finding(name, shift, _SHIFT_SDS, p_value, detail)

    def _of_levels(self, name: str) -> Finding:
        then, now = self.model.baseline.level_counts[name], self.now.levels[name].counts
        rows, rows_then = self.rows, self.model.fit.statistics.nobs
        gaps = {level: now[level] / rows - count / rows_then for level, count in then.items()}
        level = max(gaps, key=lambda level: abs(gaps[level]))
        before, after = (then[level], now[level]) if gaps[level] > 0 else (rows_then - then[level], rows - now[level])
        p_value = 2 * len(then) * share_rise_p_value(before, rows_then, after, rows)
        shares = f"{now[level] / rows:.0%} of the rows against {then[level] / rows_then:.0%} at the fit"
        return self._finding(name, gaps[level], _SHIFT_SHARE, p_value, f"{name} is {level} in {shares}.")
