"""Pictures of the coefficients: their intervals, and their spread over resamples."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regcli.analysis.confint import wald_bounds
from regcli.analysis.pictures.events import event_studies
from regcli.analysis.pictures.histograms import histogram
from regcli.analysis.pictures.picture import Layer, Line, Panel, Picture, Points, Scale, first_of, grid_columns
from regcli.analysis.resample import Resampled
from regcli.design.design import INTERCEPT, Design
from regcli.model.fit import Fit
from regcli.notes import listed
from regcli.numeric.arrays import Floats

_MOST_PANELS, _MOST_ROWS, _MOST_ROWS_ASKED_FOR = 12, 30, 100
_RATIOS = {"logit": "Odds ratio", "cloglog": "Hazard ratio"}


def interval_panel(title: str, axis: str, rows: dict[str, Sequence[float]], reference: float | None) -> Panel:
    """Each row is an estimate and its two bounds. The first is drawn at the top, and the reference is dotted."""
    values, places = np.array(list(rows.values()), float).reshape(-1, 3), np.arange(len(rows), dtype=float)[::-1]
    layers: list[Layer] = []
    if reference is not None:
        layers.append(Line(np.full(2, float(reference)), np.array([-0.5, len(rows) - 0.5]), style="dotted"))
    layers += [Line(row[1:], np.full(2, place), 0) for row, place in zip(values, places, strict=True)]
    return Panel(title, axis, "", [*layers, Points(values[:, 0], places, 0, is_marked=True)], y_names=list(rows)[::-1])


def meaningful_rows(fit: Fit, bounds: Floats) -> dict[str, Sequence[float]]:
    """Each estimate with its bounds, unless it is aliased or running off."""
    rows = zip(fit.design.names, np.array([fit.coefficients, *bounds]).T.tolist(), fit.is_meaningful, strict=True)
    return {name: row for name, row, is_meaningful in rows if is_meaningful}


def _slopes(fit: Fit) -> dict[str, Sequence[float]]:
    rows = meaningful_rows(fit, wald_bounds(fit, 0.95))
    return {name: row for name, row in rows.items() if name != INTERCEPT or fit.design.width == 1}


def fitting_in(design: Design, names: Collection[str], most: int) -> tuple[list[str], list[str]]:
    """At most so many of the coefficients, and a caption if that is not all.

    The smallest terms go in first, so that one of many dummies does not push out the others.
    """
    terms = {INTERCEPT: [INTERCEPT] if design.intercept else []}
    for label, columns in zip(design.formula.main.labels, design.term_columns, strict=True):
        terms[label] = [design.names[column] for column in columns]
    terms = {label: [name for name in own if name in names] for label, own in terms.items()}
    chosen: set[str] = set()
    left_out = []
    for label, own in sorted(terms.items(), key=lambda term: len(term[1])):
        if len(chosen) + len(own) <= most:
            chosen.update(own)
        else:
            left_out.append(label)
    if left_out and chosen <= {INTERCEPT}:
        every = [name for own in terms.values() for name in own]
        return every[:most], first_of(every, most)
    captions = [f"There is no room for the coefficients of {listed(left_out)}."] if left_out else []
    return [name for name in design.names if name in chosen], captions


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def coefficient_picture(fit: Fit, bounds: Floats, shown: Collection[str], level: float, are_ratios: bool) -> Picture:
    """An event study for each i(), and a panel for the other coefficients among those `shown`."""
    rows = {name: row for name, row in meaningful_rows(fit, bounds).items() if name in shown}
    lacking = [name for name in fit.design.names if name in shown and name not in rows]
    captions = [f"There is no estimate to draw for {listed(lacking)}."] if lacking else []
    quantity = "Estimate"
    if are_ratios:
        quantity = _RATIOS.get(fit.family.link.name, "Ratio")
        rows = {name: np.exp(row).tolist() for name, row in rows.items()}
    panels, band = [], f"{percent(level)} confidence interval"
    for study in event_studies(fit.design, dict(rows), quantity, band, are_ratios):
        panels.append(study.panel)
        captions += study.captions
        rows = {name: row for name, row in rows.items() if name not in study.coefficients}
    if rows:
        names, more = fitting_in(fit.design, rows, _MOST_ROWS_ASKED_FOR)
        panel = interval_panel("", f"{quantity}, with {band}", {name: rows[name] for name in names}, float(are_ratios))
        panels.append(replace(panel, x_scale=Scale(is_log=are_ratios)))
        captions += more
    if len(panels) == 1:
        panels[0].title = ""
    return Picture(fit.formula.text, panels, min(len(panels), 2), list(dict.fromkeys(captions)))


def interval_picture(fit: Fit, units: Mapping[str, float]) -> Picture:
    """`units` holds the standard deviation of numeric predictors, which puts their coefficients on one scale."""
    slopes = _slopes(fit)
    names, captions = fitting_in(fit.design, slopes, _MOST_ROWS)
    rows: dict[str, Sequence[float]] = {
        f"{name} (per sd)" if name in units else name: [value * units.get(name, 1) for value in slopes[name]]
        for name in names
    }
    response = fit.formula.response.text
    link = fit.family.link.name
    axis = f"Difference in {response if link == 'identity' else f'{link} of {response}'}, with 95% interval"
    if units.keys() & names:
        captions.insert(0, "'Per sd' is the difference over one standard deviation of the predictor.")
    return Picture("", [interval_panel("", axis, rows, 0)] if rows else [], 1, captions)


def group_interval_picture(fits: Mapping[str, Fit]) -> Picture:
    slopes = {group: _slopes(fit) for group, fit in list(fits.items())[:_MOST_ROWS]}
    fullest = max(slopes, key=lambda group: len(slopes[group]))
    terms, captions = fitting_in(fits[fullest].design, slopes[fullest], _MOST_PANELS)
    panels = [
        interval_panel(
            term,
            "Estimate, with 95% interval",
            {group: rows[term] for group, rows in slopes.items() if term in rows},
            0,
        )
        for term in terms
    ]
    return Picture("", panels, min(len(panels), 2) or 1, first_of(list(fits), _MOST_ROWS) + captions)


def _draws_panel(row: Mapping[str, Any], draws: Floats, level: float) -> Panel:
    # The curve is scaled to these bars, so they are not counted again for other limits.
    bars = replace(histogram(lambda summarise: [summarise(draws)], label="Samples"), recount=None)
    x, error = np.linspace(bars.edges[0], bars.edges[-1], 200), row["std_error"]
    density = np.exp(-(((x - row["estimate"]) / error) ** 2) / 2) / (error * np.sqrt(2 * np.pi))
    expected = density * len(draws) * (bars.edges[1] - bars.edges[0])
    layers: list[Layer] = [bars, Line(x, expected, 1, label="Normal curve from the standard error")]
    for end, label in (("conf_low", f"{percent(level)} percentile interval"), ("conf_high", "")):
        layers.append(Line(np.full(2, row[end]), np.array([0.5, bars.heights.max()]), style="dashed", label=label))
    return Panel("", row["term"], "Samples", layers)


def resample_picture(resampled: Resampled) -> Picture:
    fit = resampled.fitted.fit
    found = zip(resampled.table().records(), resampled.draws.T, strict=True)
    rows = {row["term"]: (row, draws) for row, draws in found if np.isfinite(draws).all()}
    names, captions = fitting_in(fit.design, rows, _MOST_PANELS)
    panels = [_draws_panel(*rows[name], resampled.plan.level) for name in names]
    return Picture(fit.formula.text, panels, grid_columns(len(panels)), [f"{resampled.description}.", *captions])
