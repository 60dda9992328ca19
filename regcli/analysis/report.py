"""All that a report says about one model."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from regcli.analysis import confint, summary
from regcli.analysis.center import column_moments
from regcli.analysis.diagnostics.checks import check_table
from regcli.analysis.diagnostics.diagnosis import Diagnosis
from regcli.analysis.diagnostics.verdicts import PROBLEM
from regcli.analysis.explain import explain
from regcli.analysis.forecast import Forecast
from regcli.analysis.pictures.estimates import interval_picture
from regcli.analysis.pictures.fitted import fitted_picture
from regcli.analysis.pictures.picture import Picture
from regcli.analysis.pictures.residuals import residual_picture
from regcli.analysis.pictures.series import series_picture
from regcli.analysis.table import ResultTable
from regcli.data.source import Source
from regcli.design.design import NUMERIC
from regcli.errors import DataError, UsageError
from regcli.model.baseline import readable_baseline
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows
from regcli.notes import Notes


@dataclass
class ModelReport:
    fit: Fit
    rows_read: int
    left_out: list[str]
    reading: list[str]
    coefficients: ResultTable
    forecast: ResultTable | None
    checks: ResultTable = field(default_factory=lambda: ResultTable((), []))
    pictures: dict[str, Picture] = field(default_factory=dict)

    def tables(self) -> dict[str, ResultTable]:
        tables = {"coefficients": self.coefficients, "model": summary.model(self.fit), "checks": self.checks}
        if self.fit.tests:
            tables["instruments"] = summary.instruments(self.fit)
        return tables | {"predictions": self.forecast} if self.forecast else tables

    def assumptions_with(self, verdict: str) -> list[str]:
        return list(dict.fromkeys(row["assumption"] for row in self.checks.records() if row["verdict"] == verdict))

    @property
    def problems(self) -> list[str]:
        flaws = {"separation": bool(self.fit.separated), "convergence": not self.fit.converged}
        return [*(name for name, is_found in flaws.items() if is_found), *self.assumptions_with(PROBLEM)]


def _coefficients(fit: Fit) -> ResultTable:
    """An estimate that is running off gets no interval."""
    bounds = confint.intervals(fit, np.where(fit.is_meaningful, confint.wald_bounds(fit, 0.95), np.nan))
    return summary.coefficients(fit).beside(bounds.only("conf_low", "conf_high"))


def model_report(
    fitted: FitWithRows, forecast: Forecast | None, by: Sequence[str], with_pictures: bool, notes: Notes
) -> ModelReport:
    fit, frame = fitted.fit, fitted.frame
    left_out = frame.account.reasons(frame.data.rows - frame.observations)
    reading = explain(fit, readable_baseline(fitted), fitted)
    report = ModelReport(
        fit, frame.account.read, left_out, reading, _coefficients(fit), forecast.table if forecast else None
    )
    if with_pictures and fit.spec.time:
        report.pictures["series"] = series_picture(fitted, forecast)
    diagnosis = None
    try:
        diagnosis = Diagnosis(fitted, with_pictures)
        report.checks = check_table(diagnosis, by)
    except (DataError, UsageError) as error:
        if fit.has(Ability.LEVERAGE):
            # This kind of model can be checked, so the fit itself is at fault and has nothing to draw.
            notes.note(error.message)
            return report
        notes.note(f"the assumptions are not checked: {error.message}")
    if with_pictures:
        numbers = [label for label in fit.formula.main.labels if fit.design.codings.get(label) == NUMERIC]
        moments = column_moments(frame.weighted_data(), numbers)
        units = {name: each.sd for name, each in moments.items() if (each.low, each.high) != (0, 1)}
        if fit.is_meaningful.any():
            report.pictures["intervals"] = interval_picture(fit, units)
        if diagnosis:
            report.pictures["residuals"] = residual_picture(diagnosis)
        with contextlib.suppress(UsageError):
            report.pictures["fit"] = fitted_picture(fitted)
    return report


def checksums(source: Source) -> dict[str, str]:
    """The SHA-256 of each input, as sha256sum gives it."""
    sums = {}
    for _, content, _ in source.inputs:
        digest = hashlib.sha256()
        for block in content.blocks():
            digest.update(block)
        sums[content.label] = digest.hexdigest()
    return sums
