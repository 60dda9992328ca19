"""The checks of single rows: outliers, leverage and influence."""

from __future__ import annotations

import math
import shlex
from functools import partial

from regcli.analysis.diagnostics.diagnosis import Diagnosis
from regcli.analysis.diagnostics.residual_tests import Test
from regcli.analysis.diagnostics.verdicts import CAUTION, NO_ADVICE, OK, PROBLEM, Advice, Check, Subject, verdict_of
from regcli.errors import DataError
from regcli.formula.syntax import LINE, spell_name
from regcli.model.fit import FitWithRows
from regcli.model.rows import ModelRows
from regcli.numeric.distributions import ratio, t_p_value

_SHARE_OF_SQUARES, _HIGH_LEVERAGE, _TIMES_MEAN_LEVERAGE, _LARGE_DISTANCE = 0.01, 0.5, 3, 0.5


def _condition_without(diagnosis: Diagnosis, position: int) -> str | None:
    """None if no condition is sure to leave out just this row."""
    table = diagnosis.fitted.frame.table
    line = table.data.origin.file_and_line(position)[1]
    if not diagnosis.has_several_files:
        return f"{LINE} != {line}"
    # Every file has a line of that number, so the row's own numbers must tell it from the others.
    row = table.data.collect(lambda chunk: chunk.where(chunk.positions() == position))
    numbers = [name for name, reading in table.readings.items() if reading.kind == "number" and name != LINE]
    values = {name: value for name in numbers if math.isfinite(value := float(row.numbers(name)[0]))}
    differences = [f"{spell_name(name)} != {value!r}".removesuffix(".0") for name, value in list(values.items())[:3]]
    return " | ".join([f"{LINE} != {line}", *differences]) if values else None


def _needs_row(fitted: FitWithRows, position: int) -> bool:
    """One row may be all that stands between the others and separation."""
    if not fitted.fit.family.reaches_bounds or fitted.fit.separated:
        return False
    try:
        refit = fitted.refit(fitted.frame.data.derive(lambda rows: rows.where(rows.positions() != position)))
    except DataError:
        return True
    return not refit.converged or refit.is_separated()


def _advice(diagnosis: Diagnosis, row: ModelRows, verdict: str) -> Advice:
    if verdict not in (PROBLEM, CAUTION):
        return NO_ADVICE
    position = int(row.rows[0])
    text = f"Check {diagnosis.place(position)} for a mistake"
    # Without a row that has a coefficient to itself, the others are fitted just as they were.
    condition = _condition_without(diagnosis, position) if row.derived("hat")[0] < 1 else None
    if condition is None:
        return Advice(f"{text}.")
    if _needs_row(diagnosis.fitted, position):
        return Advice(f"{text}; without it the model has no finite estimates.")
    option = f"--subset {shlex.quote(condition)}"
    return Advice(f"{text}; {option} shows whether the conclusions hold without it.", option)


def _worst(diagnosis: Diagnosis, measure: str) -> tuple[ModelRows, float, str]:
    row = diagnosis.extremes.worst(measure)
    return row, float(row.derived(measure)[0]), diagnosis.place(int(row.rows[0]))


def outlier(diagnosis: Diagnosis) -> Check:
    subject, influence = Subject("outlier", "outliers"), diagnosis.influence
    row, value, place = _worst(diagnosis, "stud_residual")
    if math.isnan(value):
        return subject.not_computed("There are too few rows.")
    df = influence.df_residual - 1
    p_value = min(
        float(t_p_value(value, math.inf if influence.has_known_dispersion else df)) * diagnosis.observations, 1.0
    )
    share = 1 - ratio(df, value * value + df)
    verdict = verdict_of(p_value, share > _SHARE_OF_SQUARES)
    test = Test(value, None if influence.has_known_dispersion else df, p_value, share)
    finding = f"The largest residual, at {place}, is {abs(value):.1f} standard deviations."
    advice = _advice(diagnosis, row, verdict)
    if verdict == PROBLEM and influence.has_additive_errors and not diagnosis.fit.spec.vcov.is_robust:
        median = "If it is real, --quantile 0.5 fits the median, on which its size has no bearing."
        advice = advice._replace(text=f"{advice.text} {median}")
    return subject.tested(test, verdict, finding, advice)


def influence(diagnosis: Diagnosis) -> Check:
    subject = Subject("cooks_distance", "influence")
    row, value, place = _worst(diagnosis, "cooks_d")
    if math.isnan(value) or diagnosis.influence.df_residual < 2:
        return subject.not_computed("There are too few rows.")
    move = math.sqrt(value * diagnosis.fitted.solution.rank)
    if value <= _LARGE_DISTANCE:
        finding = f"No single row moves a coefficient by more than {move:.2g} standard errors."
        return subject.measured(value, move, OK, finding)
    # Among few rows one often moves the fit this far, so the distance is weighed against chance.
    p_value = min(diagnosis.fitted.frame.data.fold(partial(diagnosis.influence.chance_of_distance, value)), 1.0)
    verdict = verdict_of(p_value, matters=True)
    finding = f"Leaving out {place} would move the coefficients by up to {move:.2g} standard errors."
    return subject.tested(Test(value, None, p_value, move), verdict, finding, _advice(diagnosis, row, verdict))


def leverage(diagnosis: Diagnosis, influential: Check) -> Check:
    """An isolated row breaks no assumption, so it is a problem only where it also pulls the fit."""
    row, value, place = _worst(diagnosis, "hat")
    times = value * diagnosis.observations / diagnosis.fitted.solution.rank
    verdict = OK
    if value > _HIGH_LEVERAGE and times > _TIMES_MEAN_LEVERAGE:
        pulls = influential.verdict == PROBLEM and diagnosis.extremes.worst("cooks_d").rows[0] == row.rows[0]
        verdict = PROBLEM if pulls else CAUTION
    finding = f"The most unusual predictors are at {place}, with {times:.1f} times the average leverage."
    return Subject("leverage", "leverage").measured(value, times, verdict, finding, _advice(diagnosis, row, verdict))
