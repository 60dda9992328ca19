"""The page of `report`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from regcli.analysis.diagnostics.verdicts import ALLOWED_FOR, CAUTION, NEGLIGIBLE, OK, PROBLEM
from regcli.analysis.pictures.estimates import group_interval_picture
from regcli.analysis.report import ModelReport
from regcli.analysis.table import ResultTable
from regcli.engine.groups import Key, group_name
from regcli.model.fit import Fit
from regcli.notes import Notes, counted, figure, listed
from regcli.render.document import Block, Document, Heading, Item, Items, Paragraph
from regcli.render.page_parts import image_blocks
from regcli.render.tables import display
from regcli.render.text.layouts import instrument_test_title

GROUPS_WITH_PICTURES, _GROUPS_IN_DETAIL = 8, 100
_FORECAST_ROWS = 60
_DESCRIPTIONS = {
    "intervals": "The coefficients with their 95% intervals",
    "series": "The series with the fit and any forecast",
    "fit": "The data with the fitted model",
    "residuals": "Four plots of the residuals",
}
_READINGS = {
    "weak_instruments": "A first-stage F below about 10 means that the instruments are weak.",
    "wu_hausman": "A small p for Wu-Hausman means that least squares would be biased.",
    "sargan": "A small p for Sargan means that the instruments disagree, so some may be invalid.",
}


def _figures(fit: Fit) -> dict[str, float]:
    row = fit.statistics.row()
    return {"Rows": fit.statistics.nobs} | {label: row[key] for key, label in fit.statistics.HEADLINES.items()}


def _health(report: ModelReport) -> Item:
    if report.problems:
        return Item(f"There is a problem with {listed(report.problems)}; see below.", "Read with care.", "bad")
    if doubts := report.assumptions_with(CAUTION):
        return Item(f"The checks below call for caution about {listed(doubts)}.", "No clear problem.")
    if not report.assumptions_with(OK):
        return Item("The model's assumptions could not be checked.")
    return Item("None of the checks below found a problem.", "The model suits the data.", "good")


def _check_items(report: ModelReport) -> Iterator[Item]:
    tones = {PROBLEM: "bad", OK: "good", NEGLIGIBLE: "good", ALLOWED_FOR: "good"}
    for check in sorted(report.checks.records(), key=lambda c: (c["verdict"] != PROBLEM, c["verdict"] != CAUTION)):
        text = " ".join(dict.fromkeys([check["finding"], check["advice"]])).strip()
        yield Item(text, f"{check['assumption'].capitalize()}: {check['verdict']}.", tones.get(check["verdict"], ""))


def _instrument_blocks(fit: Fit, level: int, digits: int | None) -> Iterator[Block]:
    if tests := [test for test in fit.tests if test.statistic is not None]:
        rows = [(instrument_test_title(test.test, test.term), test.statistic, test.df, test.p_value) for test in tests]
        table = display(ResultTable(["test", "statistic", "df", "p_value"], list(rows)), digits, are_alike=False)
        readings = dict.fromkeys(_READINGS[test.test] for test in tests)
        yield Heading("Tests of the instruments", level)
        yield from (replace(table, header=["Test", "Statistic", "df", "p"]), Paragraph(" ".join(readings)))


def _model_blocks(report: ModelReport, level: int, with_images: bool, digits: int | None) -> Iterator[Block]:
    def images(name: str) -> list[Block]:
        return image_blocks(report.pictures.get(name), _DESCRIPTIONS[name]) if with_images else []

    fit = report.fit
    yield from (Heading("Findings", level), Items([*map(Item, report.reading), _health(report)]))
    table = display(
        report.coefficients.only("term", "estimate", "std_error", "conf_low", "conf_high", "p_value"),
        digits,
        are_alike=False,
    )
    figures = "; ".join(
        f"{label} {value:,.0f}" if abs(value) >= 1000 else f"{label} {figure(value)}"
        for label, value in _figures(fit).items()
        if math.isfinite(value)
    )
    kind = fit.estimator.description.capitalize()
    caption = (
        f"{kind}. {figures}. Standard errors are {fit.vcov_label or 'classical'}; intervals are 95% Wald intervals."
    )
    yield Heading("Coefficients", level)
    yield from (replace(table, header=["Term", "Estimate", "Std. error", "From", "To", "p"]), Paragraph(caption))
    yield from images("intervals")
    yield from _instrument_blocks(fit, level, digits)
    if drawn := images("series"):
        yield from (Heading("Over time", level), *drawn)
    if forecast := report.forecast:
        yield from (Heading("Forecast", level), display(replace(forecast, rows=forecast.rows[:_FORECAST_ROWS]), digits))
        if len(forecast.rows) > _FORECAST_ROWS:
            yield Paragraph(
                f"These are the first {_FORECAST_ROWS} of {len(forecast.rows):,} rows; regcli predict gives all."
            )
    if drawn := images("fit"):
        yield from (Heading("The fit", level), *drawn)
    if report.checks.rows:
        tests = display(report.checks.only("check", "statistic", "df", "p_value"), digits, are_alike=False)
        yield from (Heading("Checks", level), Items(list(_check_items(report))))
        yield from (replace(tests, header=["Test", "Statistic", "df", "p"]), *images("residuals"))
    used = f"Of {counted(report.rows_read, 'row')} read, {fit.statistics.nobs:,.0f} were used"
    yield from (Heading("Rows left out", level), Paragraph(f"{used}. Left out: {listed(report.left_out) or 'none'}."))


def _overview(
    by: Sequence[str], reports: Mapping[Key, ModelReport], with_images: bool, digits: int | None
) -> Iterator[Block]:
    troubled = [group_name(by, key) for key, report in reports.items() if report.problems]
    summary = (
        f"The checks found a problem in {listed(troubled)}." if troubled else "The checks found no problem in any."
    )
    yield from (
        Heading("Overview"),
        Paragraph(f"The model was fitted apart in {counted(len(reports), 'group')}. {summary}"),
    )
    labels = list(_figures(next(iter(reports.values())).fit))
    rows = [
        (*key, *_figures(report.fit).values(), listed(report.problems) or "none") for key, report in reports.items()
    ]
    yield display(ResultTable([*by, *labels, "Problems"], list(rows)), digits or 3)
    if with_images:
        fits = {", ".join(key): report.fit for key, report in reports.items()}
        yield from image_blocks(group_interval_picture(fits), "Each coefficient across the groups")
    if len(reports) > GROUPS_WITH_PICTURES:
        yield Paragraph(f"The first {GROUPS_WITH_PICTURES} groups have plots, and up to {_GROUPS_IN_DETAIL} a section.")


def report_page(
    by: Sequence[str],
    reports: Mapping[Key, ModelReport],
    data: str,
    notes: Notes,
    with_images: bool,
    digits: int | None,
) -> Document:
    first = next(iter(reports.values()))
    formula = first.fit.formula
    document = Document(
        f"Regression of {formula.response.text}" + (f" by {listed(by)}" if by else ""), f"{formula.text}, on {data}"
    )
    if warnings := [Item(f"{note.text}.", "Warning:", "bad") for note in notes.items if note.is_warning]:
        document.blocks.append(Items(warnings[:10]))
    if by:
        document.blocks += _overview(by, reports, with_images, digits)
    for key, report in list(reports.items())[:_GROUPS_IN_DETAIL]:
        if by:
            document.blocks.append(Heading(group_name(by, key)))
        document.blocks += _model_blocks(report, 3 if by else 2, with_images, digits)
    return document
