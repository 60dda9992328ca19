"""Pictures of the coefficients: their intervals, and their spread over resamples."""

from collections.abc import Sequence

import numpy as np

from regcli.analysis.confint import wald_bounds
from regcli.analysis.pictures.picture import Histogram, Layer, Line, Panel, Picture, Points, first_of, grid_columns
from regcli.analysis.resample import Resampled
from regcli.model.fit import Fit

_MOST_PANELS, _MOST_ROWS = 12, 30


def interval_panel(title: str, axis: str, rows: dict[str, Sequence[float]], reference: float | None) -> Panel:
    """Each row is an estimate and its two bounds. The first is drawn at the top, and the reference is dotted."""
    values, places = np.array(list(rows.values()), float).reshape(-1, 3), np.arange(len(rows), dtype=float)[::-1]
    layers: list[Layer] = []
    if reference is not None:
        layers.append(Line(np.full(2, float(reference)), np.array([-0.5, len(rows) - 0.5]), style="dotted"))
    layers += [Line(row[1:], np.full(2, place), 0) for row, place in zip(values, places, strict=True)]
    return Panel(title, axis, "", [*layers, Points(values[:, 0], places, 0, is_marked=True)], y_names=list(rows)[::-1])


def _slopes(fit: Fit) -> dict[str, Sequence[float]]:
    rows = np.where(fit.is_meaningful, [fit.coefficients, *wald_bounds(fit, 0.95)], np.nan).T.tolist()
    first = int(fit.design.intercept and fit.design.width > 1)
    return {name: row for name, row in list(zip(fit.design.names, rows, strict=True))[first:] if np.isfinite(row).all()}


def interval_picture(fit: Fit, units: dict[str, float]) -> Picture:
    """`units` holds the standard deviation of numeric predictors, which puts their coefficients on one scale."""
    slopes = _slopes(fit)
    rows = {
        f"{name} (per sd)" if name in units else name: [value * units.get(name, 1) for value in row]
        for name, row in list(slopes.items())[:_MOST_ROWS]
    }
    response = fit.formula.response.text
    link = fit.family.link.name
    axis = f"Difference in {response if link == 'identity' else f'{link} of {response}'}, with 95% interval"
    captions = []
    if units.keys() & slopes:
        captions.append("'Per sd' is the difference over one standard deviation of the predictor.")
    return Picture("", [interval_panel("", axis, dict(rows), 0)], 1, captions + first_of(list(slopes), _MOST_ROWS))


def group_interval_picture(fits: dict[str, Fit]) -> Picture:
    slopes = {group: _slopes(fit) for group, fit in list(fits.items())[:_MOST_ROWS]}
    terms = list(dict.fromkeys(term for rows in slopes.values() for term in rows))
    panels = [
        interval_panel(
            term,
            "Estimate, with 95% interval",
            {group: rows[term] for group, rows in slopes.items() if term in rows},
            0,
        )
        for term in terms[:_MOST_PANELS]
    ]
    return Picture(
        "", panels, min(len(panels), 2) or 1, first_of(list(fits), _MOST_ROWS) + first_of(terms, _MOST_PANELS)
    )


def resample_picture(resampled: Resampled) -> Picture:
    fit, panels = resampled.fitted.fit, []
    rows = [
        (row, draws)
        for row, draws in zip(resampled.table().records(), resampled.draws.T, strict=True)
        if np.isfinite(draws).all()
    ]
    for row, draws in rows[:_MOST_PANELS]:
        heights, edges = np.histogram(draws, bins=int(np.clip(np.sqrt(len(draws)), 5, 40)), density=True)
        x, error = np.linspace(edges[0], edges[-1], 200), row["std_error"]
        normal = np.exp(-(((x - row["estimate"]) / error) ** 2) / 2) / (error * np.sqrt(2 * np.pi))
        layers: list[Layer] = [
            Histogram(edges, heights, "Samples"),
            Line(x, normal, 1, label="Normal curve from the standard error"),
        ]
        for end, label in (("conf_low", f"{resampled.plan.level:.0%} percentile interval"), ("conf_high", "")):
            layers.append(Line(np.full(2, row[end]), np.array([0, heights.max()]), style="dashed", label=label))
        panels.append(Panel("", row["term"], "Density", layers))
    caption = f"{resampled.description}."
    return Picture(
        fit.formula.text,
        panels,
        grid_columns(len(panels)),
        [caption, *first_of(fit.design.names, _MOST_PANELS)],
    )
