"""All that a report says about one model."""

from __future__ import annotations

import contextlib
import hashlib
from dataclasses import dataclass, field

from regcli.analysis import confint, summary
from regcli.analysis.center import column_moments
from regcli.analysis.diagnostics import PROBLEM, Diagnosis
from regcli.analysis.explain import explain
from regcli.analysis.pictures.estimates import interval_picture
from regcli.analysis.pictures.fitted import fitted_picture
from regcli.analysis.pictures.picture import Picture
from regcli.analysis.pictures.residuals import residual_picture
from regcli.analysis.table import ResultTable
from regcli.data.source import Source
from regcli.design.design import NUMERIC
from regcli.errors import DataError, UsageError
from regcli.model.fit import Fit, FitWithRows
from regcli.notes import Notes


@dataclass
class ModelReport:
    fit: Fit
    rows_read: int
    left_out: list[str]
    reading: list[str]
    coefficients: ResultTable
    checks: ResultTable = field(default_factory=lambda: ResultTable((), []))
    pictures: dict[str, Picture] = field(default_factory=dict)

    @property
    def problems(self) -> list[str]:
        return [check["assumption"] for check in self.checks.records() if check["verdict"] == PROBLEM]


def model_report(fitted: FitWithRows, with_pictures: bool, notes: Notes) -> ModelReport:
    fit, frame = fitted.fit, fitted.frame
    tests, bounds = summary.coefficients(fit), confint.intervals(fit, confint.wald_bounds(fit, 0.95))
    table = ResultTable(
        [*tests.columns, *bounds.columns[2:]], [(*a, *b[2:]) for a, b in zip(tests.rows, bounds.rows, strict=True)]
    )
    report = ModelReport(
        fit, frame.account.read, frame.account.reasons(frame.data.rows - frame.observations), explain(fit), table
    )
    try:
        diagnosis = Diagnosis(fitted, with_pictures)
        report.checks = diagnosis.checks
    except DataError as error:
        notes.note(error.message)
        return report
    if with_pictures:
        numbers = [
            term[0] for term in fit.formula.main.terms if len(term) == 1 and fit.design.codings[term[0]] == NUMERIC
        ]
        units = {name: m.sd for name, m in column_moments(frame.data, numbers).items() if (m.low, m.high) != (0, 1)}
        report.pictures["intervals"] = interval_picture(fit, units)
        report.pictures["residuals"] = residual_picture(diagnosis)
        with contextlib.suppress(UsageError):
            report.pictures["fit"] = fitted_picture(fitted)
    return report


def checksums(source: Source) -> dict[str, str]:
    """The SHA-256 of each input, as sha256sum gives it."""
    sums = {}
    for content in source.contents:
        digest = hashlib.sha256()
        for block in content.blocks():
            digest.update(block)
        sums[content.label] = digest.hexdigest()
    return sums
