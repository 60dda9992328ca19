"""Checks of a model's assumptions. An alarm needs both a small p-value and an effect that matters."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from regcli.analysis import residual_tests as tests
from regcli.analysis.influence import MEASURES, PEARSON, PREDICTOR, WORKING_RESIDUAL, WORKING_WEIGHT, Influence
from regcli.analysis.residual_tests import FEW_ROWS, ResidualSums, Test
from regcli.analysis.table import ResultTable
from regcli.data.chunk import concatenate
from regcli.engine.dataset import add_each
from regcli.errors import DataError
from regcli.formula.syntax import Name
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import FitWithRows
from regcli.model.rows import ModelRows
from regcli.numeric.distributions import chi_squared_p_value, t_p_value
from regcli.numeric.moments import Moments

OK, NEGLIGIBLE, PROBLEM, NOT_COMPUTED = "ok", "negligible", "problem", "not computed"
ALPHA = 0.01
_LISTED_ROWS = 5
_RANKED = ("cooks_d", "stud_residual", "hat")


class Check(NamedTuple):
    check: str
    statistic: float | None
    df: float | None
    p_value: float | None
    verdict: str
    advice: str
    assumption: str
    effect: float | None
    finding: str


@dataclass
class _Extremes:
    """The rows that are worst by each ranked measure."""

    rows: ModelRows

    @classmethod
    def of(cls, chunk: ModelRows) -> _Extremes:
        if len(chunk) <= _LISTED_ROWS:
            return cls(chunk)
        sizes = (np.fmax(np.abs(chunk.derived(name)), 0) for name in _RANKED)
        return cls(chunk.take(np.unique([np.argpartition(-size, _LISTED_ROWS)[:_LISTED_ROWS] for size in sizes])))

    def __add__(self, other: _Extremes) -> _Extremes:
        return self.of(concatenate([self.rows, other.rows]))

    def worst(self, name: str, count: int = 1) -> ModelRows:
        sizes = np.nan_to_num(np.abs(self.rows.derived(name)), nan=-1)
        return self.rows.take(np.argsort(-sizes, kind="stable")[:count])


def _measure(influence: Influence, kept: tuple[str, ...], chunk: ModelRows) -> tuple[ModelRows, list[Any]]:
    chunk = chunk.with_weight()
    measures = influence(chunk)
    y = chunk.response
    summaries = [
        ResidualSums.of(measures[PEARSON]),
        Moments.of(measures[PREDICTOR]),
        _Extremes.of(ModelRows({}, chunk.rows).having(derived=measures)),
        np.count_nonzero((y != 0) & (y != 1)),
        np.count_nonzero(y <= 0),
    ]
    return chunk.having(derived={name: measures[name] for name in kept}), summaries


def _verdict(p_value: float | None, matters: bool) -> str:
    return OK if p_value is not None and not p_value < ALPHA else PROBLEM if matters else NEGLIGIBLE


class Diagnosis:
    def __init__(self, fitted: FitWithRows, for_plots: bool = False) -> None:
        self.fitted, self.fit = fitted, fitted.fit
        self.formula = fitted.fit.formula
        influence = Influence.of(fitted)
        if influence.df_residual < 1 or not influence.deviance > 0 or not fitted.solution.rank:
            raise DataError("there is nothing to check: the fit is exact, or has no coefficients")
        kept = (PEARSON, PREDICTOR, WORKING_RESIDUAL, WORKING_WEIGHT, *("std_residual", "hat") * for_plots)
        self.data, summaries = fitted.frame.data.transform(partial(_measure, influence, kept), add_each)
        self.sums: ResidualSums = summaries[0]
        self.predictor: Moments = summaries[1]
        self.extremes: _Extremes = summaries[2]
        self.is_binary, self.is_positive = not summaries[3], not summaries[4]
        self.few = self.data.collect() if self.data.rows <= FEW_ROWS else None

    def place(self, position: int) -> str:
        """'line 12', with the file's name if there are several."""
        place = self.data.origin.locate(position)
        return place if len(self.data.origin.source.files) > 1 else place.rpartition(", ")[2]

    def influential(self) -> ResultTable:
        rows = self.extremes.worst("cooks_d", _LISTED_ROWS)
        files, lines = zip(*map(self.data.origin.file_and_line, rows.positions().tolist()), strict=True)
        return ResultTable.of({"line": lines, **{name: rows.derived(name) for name in MEASURES}, "file": files})

    @cached_property
    def vif(self) -> ResultTable:
        return ResultTable(("term", "gvif", "df"), list(tests.variance_inflation(self.fitted)))

    @cached_property
    def checks(self) -> ResultTable:
        return ResultTable(Check._fields, list(self._checks()))

    def _checks(self) -> Iterator[Check]:
        yield self._linearity()
        yield self._constant_variance() if self.fit.has(Ability.ADDITIVE_ERRORS) else self._dispersion()
        yield self._independence()
        if self.fit.has(Ability.ADDITIVE_ERRORS):
            yield self._normality()
        yield from (self._outlier(), self._leverage(), self._influence(), self._collinearity())

    @staticmethod
    def _check(name: str, assumption: str, test: Test, verdict: str, finding: str, remedy: str) -> Check:
        advice = remedy if verdict == PROBLEM else ""
        if verdict == OK and test.p_value is not None:
            finding += " Chance could explain that."
        elif verdict == NEGLIGIBLE:
            finding += " That is real, but too small to matter."
        return Check(name, test.statistic, test.df, test.p_value, verdict, advice, assumption, test.effect, finding)

    @staticmethod
    def _not_computed(name: str, assumption: str, reason: str) -> Check:
        return Check(name, None, None, None, NOT_COMPUTED, reason, assumption, None, reason)

    def _refit_with(self, replacement: str, right: str = "") -> str:
        return shlex.quote(f"{replacement} ~ {self.formula.main.node.text}{right}")

    def _or_log(self) -> str:
        response = self.formula.response
        if not self.fit.has(Ability.ADDITIVE_ERRORS) or not isinstance(response, Name) or not self.is_positive:
            return ""
        return f" Taking logs may help: {self._refit_with(f'log({response.text})')}."

    def _linearity(self) -> Check:
        test = tests.reset(self.fitted, self.data, self.predictor)
        if test is None:
            return self._not_computed(
                "reset", "linearity", "The fitted values take too few distinct values to show a curve."
            )
        codings = self.fit.design.codings
        straight = [
            label
            for label, node in self.formula.variables.items()
            if isinstance(node, Name) and not codings[label].is_factor
        ]
        if straight:
            curved = self._refit_with(self.formula.response.text, f" + I({straight[0]}^2)")
            remedy = f"Let a predictor curve, as in {curved}; regcli plot shows which."
        else:
            remedy = "Add an interaction (a * b) or a more flexible curve (ns(x, 4))."
        finding = f"A curve in the fitted values would explain {test.effect:.1%} of the remaining variation."
        return self._check(
            "reset", "linearity", test, _verdict(test.p_value, test.effect > 0.01), finding, remedy + self._or_log()
        )

    def _constant_variance(self) -> Check:
        test = tests.breusch_pagan(self.fitted, self.data, self.sums)
        if test is None:
            return self._not_computed(
                "breusch_pagan", "constant variance", "There is no predictor for the variance to follow."
            )
        finding = f"The variance of the errors changes with the predictors by about {test.effect:.0%} of its mean."
        remedy = (
            "The coefficients' standard errors already allow for this."
            if self.fit.spec.vcov.is_robust
            else "Add --vcov hc3 for standard errors that allow for this."
        )
        verdict = _verdict(test.p_value, test.effect > 0.2)
        return self._check("breusch_pagan", "constant variance", test, verdict, finding, remedy + self._or_log())

    def _dispersion(self) -> Check:
        family, df = self.fit.family, self.fit.statistics.df_residual
        if not family.fixed_dispersion:
            return self._not_computed("dispersion", "dispersion", "This family estimates its own dispersion.")
        if family.is_binomial and self.is_binary:
            return self._not_computed("dispersion", "dispersion", "A response of 0 and 1 cannot show overdispersion.")
        pearson = float(self.sums.powers[2])
        test = Test(pearson, df, chi_squared_p_value(pearson, df), pearson / df)
        finding = f"The variance is {test.effect:.2f} times what the {family.name} family assumes."
        remedy = f"Use --family quasi{family.name}, or add --vcov hc3."
        return self._check("dispersion", "dispersion", test, _verdict(test.p_value, test.effect > 1.2), finding, remedy)

    def _independence(self) -> Check:
        if self.fit.statistics.df_residual < 2:
            return self._not_computed("durbin_watson", "independence", "There are too few rows.")
        test = tests.durbin_watson(self.fitted, self.sums, self.few)
        assert test.p_value is not None
        verdict = _verdict(min(test.p_value, 1 - test.p_value), abs(test.effect) > 0.1)
        finding = f"The residuals of neighbouring rows have a correlation of {round(test.effect, 2) + 0:.2f}."
        remedy = "If the rows follow time or come in groups, add that to the formula or use --vcov cluster:COLUMN."
        return self._check("durbin_watson", "independence", test, verdict, finding, remedy)

    def _normality(self) -> Check:
        name = "jarque_bera" if self.few is None else "shapiro_wilk"
        if self.data.rows < 3:
            return self._not_computed(name, "normality", "There are too few rows.")
        test = tests.jarque_bera(self.sums) if self.few is None else tests.shapiro_wilk(self.few, self.sums)
        skewness, kurtosis = (round(value, 2) + 0 for value in self.sums.shape())
        finding = f"The residuals have skewness {skewness:.2f} and excess kurtosis {kurtosis:.2f} (normal: 0 and 0)."
        if self.data.rows >= 30 * self.fitted.solution.rank:
            remedy = "With this many rows the coefficients' tests hold, but prediction intervals do not."
        else:
            remedy = "regcli resample gives intervals that do not assume normal errors."
        verdict = _verdict(test.p_value, abs(skewness) > 0.5 or abs(kurtosis) > 1)
        return self._check(name, "normality", test, verdict, finding, remedy + self._or_log() * (skewness > 0))

    def _worst(self, measure: str) -> tuple[float, str]:
        row = self.extremes.worst(measure)
        return float(row.derived(measure)[0]), self.place(int(row.rows[0]))

    @staticmethod
    def _inspect(place: str) -> str:
        return f"Check {place} for a mistake, and see whether the conclusions hold without it (--subset)."

    def _outlier(self) -> Check:
        value, place = self._worst("stud_residual")
        if math.isnan(value):
            return self._not_computed("outlier", "outliers", "There are too few rows.")
        df = self.fit.statistics.df_residual - 1
        is_normal = self.fit.family.fixed_dispersion
        p_value = min(float(t_p_value(value, math.inf if is_normal else df)) * self.data.rows, 1.0)
        test = Test(value, None if is_normal else df, p_value, 1 - df / (value * value + df))
        finding = f"The largest residual, at {place}, is {abs(value):.1f} standard deviations."
        return self._check(
            "outlier", "outliers", test, _verdict(p_value / 5, test.effect > 0.01), finding, self._inspect(place)
        )

    def _leverage(self) -> Check:
        value, place = self._worst("hat")
        times = value * self.data.rows / self.fitted.solution.rank
        finding = f"The most unusual predictors are at {place}, with {times:.1f} times the average leverage."
        verdict = PROBLEM if value > 0.5 and times > 3 else OK
        return self._check(
            "leverage", "leverage", Test(value, None, None, times), verdict, finding, self._inspect(place)
        )

    def _influence(self) -> Check:
        value, place = self._worst("cooks_d")
        if math.isnan(value):
            return self._not_computed("cooks_distance", "influence", "There are too few rows.")
        move = math.sqrt(value * self.fitted.solution.rank)
        finding = f"No single row moves a coefficient by more than {move:.2g} standard errors."
        verdict = PROBLEM if value > 0.5 else OK
        if verdict == PROBLEM:
            finding = f"Leaving out {place} would move the coefficients by up to {move:.2g} standard errors."
        return self._check(
            "cooks_distance", "influence", Test(value, None, None, move), verdict, finding, self._inspect(place)
        )

    def _collinearity(self) -> Check:
        terms = [(gvif ** (1 / df), gvif, df, term) for term, gvif, df in self.vif.rows if df]
        if len(terms) < 2:
            return self._not_computed("vif", "collinearity", "There are not two terms to be collinear.")
        per_column, gvif, df, term = max(terms)
        finding = (
            f"Overlap with other terms makes the standard error of {term} {math.sqrt(per_column):.1f} times as large."
        )
        remedy = "Predictions are not harmed. To read single coefficients, leave out one of the overlapping terms"
        remedy += ", or add --center COLUMN if the overlap comes from powers or interactions."
        test = Test(gvif, df, None, math.sqrt(per_column))
        return self._check("vif", "collinearity", test, PROBLEM if per_column > 10 else OK, finding, remedy)
