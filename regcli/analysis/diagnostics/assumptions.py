"""The checks of the model as a whole: its shape, its errors and the overlap of its terms."""

from __future__ import annotations

import math
import shlex
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from regcli.analysis.diagnostics import order
from regcli.analysis.diagnostics.diagnosis import Diagnosis
from regcli.analysis.diagnostics.durbin_watson import durbin_watson
from regcli.analysis.diagnostics.residual_tests import Test
from regcli.analysis.diagnostics.trials import Trials
from regcli.analysis.diagnostics.verdicts import (
    ALLOWED_FOR,
    CAUTION,
    NEGLIGIBLE,
    NO_ADVICE,
    NOT_JUDGED,
    OK,
    PROBLEM,
    Advice,
    Check,
    Subject,
    verdict_of,
)
from regcli.analysis.term_inputs import inputs_by_term
from regcli.formula.syntax import LINE, Name, spell_name
from regcli.model.counts import counts_of, dispersion
from regcli.model.estimators.estimator import Ability
from regcli.model.rows import ModelRows
from regcli.model.time.order import in_sequence
from regcli.notes import listed
from regcli.numeric.families import NEGATIVE_BINOMIAL

_CURVE_SHARE, _VARIANCE_SPREAD, _OVERDISPERSION, _CORRELATION = 0.01, 0.2, 1.2, 0.1
_SKEWNESS, _KURTOSIS, _INFLATION = 0.5, 1.0, 10
_ROWS_A_COEFFICIENT_FOR_NORMAL_ESTIMATES = 30
_FORMULAS_CONFIRMED = 3
_USUAL_TWEEDIE = "tweedie:1.5"
# Negative correlation is rare, and mostly makes standard errors too large, so it needs stronger evidence.
_DOUBT_OF_NEGATIVE = 10
_SEE_THE_PLOTS = Advice("--plot shows the residuals, and more rows would settle it.")


def _linearity_verdict(diagnosis: Diagnosis) -> str:
    bend = diagnosis.curvature()
    tests = filter(None, [diagnosis.reset(), bend[1] if bend else None])
    return PROBLEM if any(verdict_of(test.p_value, test.effect > _CURVE_SHARE) == PROBLEM for test in tests) else OK


def _variance_verdict(diagnosis: Diagnosis) -> str:
    test = diagnosis.breusch_pagan()
    return verdict_of(test.p_value, test.effect > _VARIANCE_SPREAD) if test else OK


def _normality_verdict(diagnosis: Diagnosis) -> str:
    skewness, kurtosis = diagnosis.sums.shape()
    return verdict_of(diagnosis.normality().p_value, abs(skewness) > _SKEWNESS or abs(kurtosis) > _KURTOSIS)


class _Overlap(NamedTuple):
    per_column: float
    gvif: float
    df: int
    term: str


def _worst_overlap(diagnosis: Diagnosis) -> _Overlap | None:
    terms = [_Overlap(gvif ** (1 / df), gvif, df, term) for term, gvif, df in diagnosis.vif.rows if df]
    return max(terms) if len(terms) > 1 else None


def _overlap_verdict(diagnosis: Diagnosis) -> str:
    worst = _worst_overlap(diagnosis)
    return PROBLEM if worst and worst.per_column > _INFLATION else OK


class Assumptions:
    def __init__(self, diagnosis: Diagnosis, by: Sequence[str]) -> None:
        self.diagnosis, self.fit, self.by = diagnosis, diagnosis.fit, by
        self.trials = Trials(diagnosis.fitted)

    def _cures(self, formula: str, judge: Callable[[Diagnosis], str], center: Sequence[str] = ()) -> bool:
        trial = self.trials.diagnose(formula, center)
        return trial is not None and judge(trial) != PROBLEM

    def _logged(self, judge: Callable[[Diagnosis], str]) -> str | None:
        """The formula for the log of the response, quoted for the shell, if that is free of the problem."""
        response = self.fit.formula.response
        can_be_logged = isinstance(response, Name) and self.diagnosis.response.low > 0
        if not can_be_logged or not self.fit.has(Ability.ADDITIVE_ERRORS):
            return None
        formula = self.trials.with_response(f"log({response.text})")
        return shlex.quote(formula) if self._cures(formula, judge) else None

    @cached_property
    def _curve_advice(self) -> Advice:
        better = self.trials.better_formulas()
        cure = next((text for text in better[:_FORMULAS_CONFIRMED] if self._cures(text, _linearity_verdict)), None)
        logged = self._logged(_linearity_verdict)
        if cure:
            otherwise = f" So does taking logs: {logged}." if logged else ""
            return Advice(f"The formula {shlex.quote(cure)} removes the curve.{otherwise}", shlex.quote(cure))
        if logged:
            return Advice(f"Taking logs removes the curve: {logged}.", logged)
        if better:
            return Advice(
                f"The formula {shlex.quote(better[0])} fits better, though some curve remains.", shlex.quote(better[0])
            )
        return Advice("No simple change to the formula was found that helps; regcli plot shows the shape.")

    def linearity(self) -> Check:
        subject, test = Subject("reset", "linearity"), self.diagnosis.reset()
        if test is None:
            return subject.not_computed("The fitted values take too few distinct values to show a curve.")
        return self._curve(subject, test, "the fitted values")

    def curvature(self) -> Check:
        subject, bend = Subject("curvature", "linearity"), self.diagnosis.curvature()
        if bend is None:
            return subject.not_computed("No predictor is a straight line that could bend, or there are too many.")
        return self._curve(subject, bend[1], bend[0])

    def _curve(self, subject: Subject, test: Test, where: str) -> Check:
        verdict = verdict_of(test.p_value, test.effect > _CURVE_SHARE)
        advice = self._curve_advice if verdict == PROBLEM else _SEE_THE_PLOTS if verdict == CAUTION else NO_ADVICE
        finding = f"A curve in {where} would explain {test.effect:.1%} of the remaining variation."
        return subject.tested(test, verdict, finding, advice)

    def constant_variance(self) -> Check:
        subject, test = Subject("breusch_pagan", "constant variance"), self.diagnosis.breusch_pagan()
        if test is None:
            return subject.not_computed("There is no predictor for the variance to follow.")
        finding = f"The variance of the errors changes with the predictors by about {test.effect:.0%} of its mean."
        verdict = verdict_of(test.p_value, test.effect > _VARIANCE_SPREAD)
        if verdict not in (PROBLEM, CAUTION):
            return subject.tested(test, verdict, finding)
        if self.fit.spec.vcov.is_robust:
            return subject.tested(test, ALLOWED_FOR, finding, Advice("Prediction intervals do not."))
        logged = self._logged(_variance_verdict) if verdict == PROBLEM else None
        otherwise = f" Or take logs, which evens it out: {logged}." if logged else ""
        return subject.tested(test, verdict, finding, self._robust_errors(otherwise))

    def _robust_errors(self, otherwise: str) -> Advice:
        has_lone_row = self.diagnosis.extremes.worst("hat").derived("hat")[0] > 1 - 1e-9
        option = "--vcov hc1" if has_lone_row else "--vcov hc3"
        return Advice(f"Add {option} for standard errors that allow for this.{otherwise}", option)

    def dispersion(self) -> Check:
        subject, family, counts = Subject("dispersion", "dispersion"), self.fit.family, self.diagnosis.counts
        if counts is None or not family.fixed_dispersion:
            return subject.not_computed("This family estimates its own dispersion.")
        found = dispersion(self.diagnosis.fitted, counts)
        if found is None:
            return subject.not_computed("A response of 0 and 1 cannot show overdispersion.")
        test = Test(found.pearson, found.df, found.p_value, found.ratio)
        finding = f"The variance is {test.effect:.2f} times what the {family.name} family assumes."
        verdict = verdict_of(test.p_value, test.effect > _OVERDISPERSION)
        if verdict not in (PROBLEM, CAUTION):
            return subject.tested(test, verdict, finding)
        if self.fit.spec.vcov.is_robust:
            return subject.tested(test, ALLOWED_FOR, finding)
        return subject.tested(test, verdict, finding, self._dispersion_advice())

    def _dispersion_advice(self) -> Advice:
        family = self.fit.family
        widening = f"{family.looser} keeps the estimates and widens their standard errors."
        if family.name == "poisson" and (trial := self.trials.fit(self.fit.formula.text, family=NEGATIVE_BINOMIAL)):
            counts = counts_of(trial)
            left = dispersion(trial, counts) if counts else None
            if left and verdict_of(left.p_value, left.ratio > _OVERDISPERSION) in (OK, NEGLIGIBLE):
                option = f"--family {NEGATIVE_BINOMIAL}"
                return Advice(f"{option} accounts for it. {widening}", option)
        return Advice(widening, family.looser)

    def _dependence_advice(self) -> Advice:
        source, spec = self.diagnosis.fitted.frame.table.source, self.fit.spec
        if spec.time:
            return Advice("Use --vcov nw for standard errors that allow for this.", "--vcov nw")
        if column := order.cluster_column(source, spec.formula.response.names, self.by):
            option = f"--vcov {shlex.quote(f'cluster:{column}')}"
            return Advice(f"The rows come in runs of {column}; use {option} to allow for that.", option)
        if self.diagnosis.has_several_files:
            return Advice("If the rows follow time, name it with --time, and use --vcov nw to allow for that.")
        option = f"--time {shlex.quote(spell_name(order.time_column(source) or LINE))} --vcov nw"
        return Advice(f"If the rows follow time, use {option} to allow for that.", option)

    def _why_order_may_be_idle(self) -> str | None:
        if self.fit.spec.time:
            return None
        if self.diagnosis.counts and self.diagnosis.counts.is_binary:
            return "rows of 0 and 1 are often sorted or paired by outcome"
        return order.why_order_may_be_idle(self.diagnosis.fitted)

    def independence(self) -> Check:
        subject, diagnosis, spec = Subject("durbin_watson", "independence"), self.diagnosis, self.fit.spec
        data = diagnosis.data
        if spec.time:
            ordered = in_sequence(data, ModelRows.key_columns(spec.panel))
            if ordered.twin is not None:
                return subject.not_computed("Several rows have the same time; --panel says whose each is.")
            data = ordered.data
        test = None
        if self.fit.statistics.df_residual > 1:
            test = durbin_watson(diagnosis.fitted, data, float(diagnosis.sums.powers[2]), bool(spec.panel))
        if test is None:
            return subject.not_computed("There are too few rows.")
        # A term for each unit makes its residuals add up to zero, and so correlate negatively.
        p_value = test.p_value if spec.panel else min(test.p_value, (1 - test.p_value) * _DOUBT_OF_NEGATIVE)
        verdict = verdict_of(p_value, abs(test.effect) > _CORRELATION)
        neighbours = "successive times" if spec.time else "neighbouring rows"
        finding = f"The residuals of {neighbours} have a correlation of {round(test.effect, 2) + 0:.2f}."
        if verdict not in (PROBLEM, CAUTION):
            return subject.tested(test, verdict, finding)
        if reason := self._why_order_may_be_idle():
            return subject.tested(
                test, NOT_JUDGED, f"{finding} That may mean nothing, since {reason}; --time would tell."
            )
        if spec.vcov.allows_for_dependence:
            return subject.tested(test, ALLOWED_FOR, finding)
        return subject.tested(
            test, verdict, finding, self._dependence_advice() if verdict == PROBLEM else _SEE_THE_PLOTS
        )

    def normality(self) -> Check:
        diagnosis = self.diagnosis
        subject = Subject("jarque_bera" if diagnosis.few is None else "shapiro_wilk", "normality")
        if diagnosis.data.rows < 3:
            return subject.not_computed("There are too few rows.")
        test, verdict = diagnosis.normality(), _normality_verdict(diagnosis)
        skewness, kurtosis = (round(value, 2) + 0 for value in diagnosis.sums.shape())
        finding = f"The residuals have skewness {skewness:.2f} and excess kurtosis {kurtosis:.2f} (normal: 0 and 0)."
        if verdict != PROBLEM:
            return subject.tested(test, verdict, finding, _SEE_THE_PLOTS if verdict == CAUTION else NO_ADVICE)
        if diagnosis.data.rows >= _ROWS_A_COEFFICIENT_FOR_NORMAL_ESTIMATES * diagnosis.fitted.solution.rank:
            text = "With this many rows the coefficients' tests hold, but prediction intervals do not."
        else:
            text = "regcli resample gives intervals that do not assume normal errors."
        logged = self._logged(_normality_verdict) if skewness > 0 else None
        advice = Advice(f"Taking logs mends it: {logged}.", logged) if logged else Advice(text)
        if skewness > 0 and not logged and diagnosis.response.low == 0:
            advice = self._advice_for_zeros(text)
        return subject.tested(test, verdict, finding, advice)

    def _advice_for_zeros(self, text: str) -> Advice:
        """For a skewed response that cannot be logged."""
        if not self.trials.fit(self.fit.formula.text, family=_USUAL_TWEEDIE):
            return Advice(text)
        families = f"--family {_USUAL_TWEEDIE} suits amounts with exact zeros, and --family {NEGATIVE_BINOMIAL} counts."
        return Advice(f"{text} {families}", f"--family {_USUAL_TWEEDIE}")

    def _shared_columns(self, label: str) -> list[str]:
        """The columns that a term has in common with others, as powers and interactions do."""
        columns = inputs_by_term(self.fit.formula)
        related = [names for names in columns.values() if names & columns[label]]
        return (
            [name for name in self.fit.formula.predictor_columns if any(name in names for names in related)]
            if len(related) > 1
            else []
        )

    def _centring_advice(self, shared: Sequence[str]) -> Advice:
        readings = self.diagnosis.fitted.frame.table.readings
        numbers = [name for name in shared if name in readings and readings[name].kind in ("number", "date")]
        columns, formula = [name for name in numbers if name not in self.fit.spec.center], self.fit.formula.text
        if (
            not columns
            or not self.trials.is_same_when_centred(columns)
            or not self._cures(formula, _overlap_verdict, columns)
        ):
            return Advice("That comes with powers and interactions, and does not harm predictions or joint tests.")
        option = f"--center {shlex.quote(','.join(f'`{name}`' if ',' in name else name for name in columns))}"
        return Advice(f"That comes with powers and interactions of {listed(columns)}; {option} removes it.", option)

    def collinearity(self) -> Check:
        subject, worst = Subject("vif", "collinearity"), _worst_overlap(self.diagnosis)
        if worst is None:
            return subject.not_computed("There are not two terms to be collinear.")
        factor, verdict, advice = math.sqrt(worst.per_column), _overlap_verdict(self.diagnosis), NO_ADVICE
        finding = f"Overlap with other terms makes the standard error of {worst.term} {factor:.1f} times as large."
        if verdict == PROBLEM and (shared := self._shared_columns(worst.term)):
            verdict, advice = CAUTION, self._centring_advice(shared)
        elif verdict == PROBLEM:
            formula, text = self.trials.rewritten({}, without=worst.term), "Predictions are not harmed."
            remedy = shlex.quote(formula) if self.trials.fit(formula) else ""
            advice = Advice(
                f"{text} To read single coefficients, leave out an overlapping term{remedy and ': '}{remedy}.", remedy
            )
        return subject.measured(worst.gvif, factor, verdict, finding, advice)._replace(df=worst.df)
