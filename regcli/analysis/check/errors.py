"""Does the model still hold? Its errors on a batch, against those on windows of the history."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from regcli.analysis.check.chance import MeanGap
from regcli.analysis.check.findings import ALPHA, FAIL, NOTED, PASS, Finding, verdict
from regcli.analysis.check.sums import ErrorSums
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit
from regcli.model.history.records import BIAS, OUTSIDE, SIZE, TILT, ErrorHistory, Score, at_length
from regcli.model.history.scoring import COVERAGE_LEVEL, size_power, tilt
from regcli.notes import figure
from regcli.numeric.distributions import t_critical
from regcli.numeric.special import special

TESTS = ("bias", "error_size", "coverage", "calibration_slope")
# Less than these does not matter, however sure it is.
_BIAS_SDS, _BIAS_SHARE, _SIZE_RATIO, _COVERAGE_FALL, _SLOPE_GAP = 0.25, 0.1, 1.25, 0.1, 0.2
_BEYOND_WORST, _MOST_WIDENING = 1.1, 0.5
_FEWEST_FOR_SPREAD, _FEWEST_FOR_SLOPE = 3, 5


@dataclass(frozen=True)
class ErrorTests:
    """Of one group, or of all together."""

    fit: Fit
    """Any of the groups', since only its kind counts."""
    then: ErrorHistory
    now: ErrorSums
    length: float
    """Of the batch, in periods."""
    fit_variance: float
    """What the coefficients' error gives to the mean error."""
    slope: float
    groups: int = 1
    worst_of_groups: Mapping[str, list[float]] = field(default_factory=dict)
    worst_row: float = 0.0
    dilution: float = 1.0

    def findings(self) -> Iterator[Finding]:
        if not self.then.scores:
            return
        bias = self._bias()
        yield bias
        if self.now.rows >= _FEWEST_FOR_SPREAD:
            # Where days differ, one that is high by chance has large errors for that reason alone.
            level = min(abs(bias.value or 0), bias.threshold or 0) if self.then.scores[BIAS].inflation else 0.0
            yield self._size(level)
            if OUTSIDE in self.now.scores:
                yield self._coverage(level)
        has_slope_of_one = self.fit.has(Ability.LEAST_LOSS)
        if has_slope_of_one and self.now.rows >= _FEWEST_FOR_SLOPE and math.isfinite(tilt(self.now.tilt)[1]):
            yield self._calibration()

    def _chance(self, name: str, then: Score, gap: float, sides: int, fit_variance: float = 0) -> tuple[float, float]:
        """The widest gap that chance explains, and the p-value of this one."""
        usual = MeanGap.of(then, self.now.rows, self.then.periods, self.length, fit_variance, self.dilution)
        # A bias in all the rows is the commonest way for a model to fail, and has a share of chance to itself.
        tests = sides if name == BIAS and self.groups == 1 else sides * len(TESTS) * self.groups
        # Days differ in ways that no distribution foresees, so what the history has seen is never an alarm.
        worst = max(at_length(each, self.length, 0) for each in (then.worst, self.worst_of_groups.get(name, [])))
        limit = max(usual.limit(ALPHA / tests, gap if sides == 2 else 1), _BEYOND_WORST * worst * usual.sd)
        return limit, min(tests * usual.p_value(gap), 1) if sides == 2 or gap > 0 else 1.0

    def _independent_limit(self, then: Score) -> float:
        return MeanGap.of(replace(then, inflation=[]), self.now.rows).limit(ALPHA / (len(TESTS) * self.groups), 1)

    def _widening(self) -> float:
        """Of the errors' variance. Where errors last, the fit knows less than it seems to."""
        lasting = max(self.then.scores[BIAS].inflation, default=1)
        return 1 + min(2 * (lasting - 1) * self.now.totals.fit_variance / self.now.rows, _MOST_WIDENING)

    def _least_bias(self) -> float:
        least = min(_BIAS_SDS, self.then.scores[BIAS].sd / 2)
        if self.fit.family.is_plain:
            return least
        # A rare outcome may double, and yet move by a sliver of its standard deviation.
        return min(least, _BIAS_SHARE * self.now.totals.mean_in_sds / self.now.rows)

    def _bias(self) -> Finding:
        then, now, totals = self.then.scores[BIAS], Score.from_sums(self.now.scores[BIAS]), self.now.totals
        gap = now.mean - then.mean
        # A noisy day has a noisy mean.
        limit, p_value = self._chance(BIAS, replace(then, sd=max(then.sd, now.sd)), gap, 2, self.fit_variance)
        one_row = _BEYOND_WORST * min(self.worst_row, self.then.cap) / now.rows
        limit = max(limit, one_row, self._least_bias())
        observed, predicted = totals.own_observed / totals.weight, totals.own_predicted / totals.weight
        detail = self.fit.estimator.target.imbalance(_apart(observed, predicted), _apart(predicted, observed), now.mean)
        return Finding("bias", "model", gap, limit, verdict(abs(gap) > limit), detail, p_value)

    def _size(self, level: float) -> Finding:
        then, now, power = self.then.scores[SIZE], Score.from_sums(self.now.scores[SIZE]), size_power(self.fit.family)
        if self.fit.family.is_discrete:
            # Even chances have errors of one size, and a batch of other rows need not.
            then = replace(then, sd=max(then.sd, 1))
        limit, p_value = self._chance(SIZE, then, now.mean - then.mean, 1)
        usual = max(then.mean, 1e-3)
        ratio = (max(now.mean, 0) / usual) ** (1 / power)
        by_chance, within_day = ((1 + each / usual) ** (1 / power) for each in (limit, self._independent_limit(then)))
        most = max(by_chance, within_day * math.hypot(1, level), _SIZE_RATIO) * math.sqrt(self._widening())
        is_capped = self.now.totals.large > 0
        detail = f"The errors are {'at least ' if is_capped else ''}{ratio:.2f} times their usual size."
        return Finding("error_size", "model", ratio, most, verdict(ratio > most), detail, p_value)

    def _coverage(self, level: float) -> Finding:
        then, outside = self.then.scores[OUTSIDE], Score.from_sums(self.now.scores[OUTSIDE]).mean

        def expected(shift: float) -> Score:
            half_width, sd = t_critical(COVERAGE_LEVEL, math.inf), math.sqrt(self._widening())
            normal = special.ndtr((shift - half_width) / sd) + special.ndtr((-shift - half_width) / sd)
            share = min(max(then.mean, float(normal)), 0.999)
            sd = math.sqrt(share * (1 - share))
            return replace(then, mean=share, sd=sd, skewness=(1 - 2 * share) / sd)

        usual, on_this_day = expected(0), expected(level)
        limit, p_value = self._chance(OUTSIDE, usual, outside - usual.mean, 1)
        most = max(usual.mean + max(limit, _COVERAGE_FALL), on_this_day.mean + self._independent_limit(on_this_day))
        least = max(1 - most, 0)
        detail = f"{1 - outside:.0%} of the outcomes lie inside their {COVERAGE_LEVEL:.0%} prediction intervals."
        return Finding("coverage", "model", 1 - outside, least, verdict(1 - outside < least), detail, p_value)

    def _calibration(self) -> Finding:
        """The test is of capped errors, so a slope that a few wild rows have tipped is only noted."""
        gap, information = map(float, tilt(self.now.tilt))
        slope, then = self.slope if math.isfinite(self.slope) else 1 + gap, self.then.scores[TILT]
        spread = math.sqrt(information / self.now.rows)
        then = replace(then, sd=max(then.sd, Score.from_sums(self.now.scores[BIAS]).sd))
        noise = self.now.totals.fit_variance / self.now.rows
        limit, p_value = self._chance(TILT, then, gap * spread, 2, noise)
        # Predictions that differ by the coefficients' error alone have no slope to find.
        width = max(limit / spread + min(noise / spread**2, 1), _SLOPE_GAP, self._least_bias() / 2 / spread)
        found = PASS if abs(slope - 1) <= width else FAIL if abs(gap) > width else NOTED
        detail = f"For each unit by which the predictions differ, the outcomes differ by {figure(slope)}."
        return Finding("calibration_slope", "model", slope, 1 + math.copysign(width, slope - 1), found, detail, p_value)


def _apart(value: float, other: float) -> str:
    """With enough digits to show how it differs from the other."""
    if not (math.isfinite(value - other) and 0 < abs(value - other) < abs(value) / 20):
        return figure(value)
    return f"{value:,.{min(max(1 - math.floor(math.log10(abs(value - other))), 0), 12)}f}"
