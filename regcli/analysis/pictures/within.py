"""A model with absorbed effects: each predictor within the levels, and the coefficients of each i()."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from regcli.analysis.confint import wald_bounds
from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.picture import Band, Layer, Line, Panel, Picture, Points, first_of, grid_columns
from regcli.errors import UsageError
from regcli.formula.terms import indicator
from regcli.model.fit import Fit, FitWithRows, RowFit
from regcli.model.rows import ModelRows
from regcli.notes import listed
from regcli.numeric.arrays import Floats

_MOST_PANELS = 12


def _level_panels(fit: Fit, response: str) -> Iterator[tuple[range, Panel]]:
    """With the columns that each one shows. A reference stands at zero."""
    estimates = np.where(fit.is_meaningful, [fit.coefficients, *wald_bounds(fit, 0.95)], np.nan)
    for term, columns in zip(fit.formula.main.terms, fit.design.term_columns, strict=True):
        call, coding = indicator(fit.formula.variables[term[0]]), fit.design.codings[term[0]]
        if call and len(term) == 1:
            references = coding.references or coding.labels[: len(coding.labels) - len(columns)]
            values, places = np.zeros((3, len(coding.labels))), np.arange(len(coding.labels), dtype=float)
            values[:, [level not in references for level in coding.labels]] = estimates[:, columns]
            layers: list[Layer] = [
                Line(np.array([-0.5, len(places) - 0.5]), np.zeros(2), style="dotted"),
                Band(places, values[1], values[2], 0, False, "95% confidence interval", True),
                Points(places, values[0], 0, label="Estimate", is_marked=True),
            ]
            yield columns, Panel(term[0], call.factor.text, f"Difference in {response}", layers, coding.labels)


def _partial_residuals(
    on_rows: Callable[[ModelRows], RowFit], columns: Sequence[int], slopes: Floats, rows: ModelRows
) -> list[Floats]:
    fitted = on_rows(rows)
    regressors = fitted.matrix.to_array()[columns]
    return [each for x, slope in zip(regressors, slopes, strict=True) for each in (x, slope * x + fitted.residuals)]


def within_picture(fitted: FitWithRows, response: str) -> Picture:
    fit, link = fitted.fit, fitted.fit.family.link.name
    response = response if link == "identity" else f"{link} of {response}"
    by_level = list(_level_panels(fit, response))
    panels = [panel for _, panel in by_level]
    others = [int(each) for each in np.flatnonzero(fit.is_meaningful) if not any(each in own for own, _ in by_level)]
    columns = others[:_MOST_PANELS]
    if not (panels or columns):
        raise UsageError("the model has no term with an estimate to plot")
    captions = first_of([fit.design.names[column] for column in others], _MOST_PANELS)
    if columns:
        coordinates = partial(_partial_residuals, fitted.on_rows, columns, fit.coefficients[columns])
        points = clouds(fitted.frame.data, coordinates, [(2 * n, 2 * n + 1) for n in range(len(columns))])
        for column, cloud in zip(columns, points, strict=True):
            ends = np.array([cloud.x.min(), cloud.x.max()])
            line = Line(ends, ends * fit.coefficients[column], 0, label="Fit")
            panels.append(Panel("", f"{fit.design.names[column]}, within", f"{response}, within", [cloud, line]))
        effects = listed(effect.label for effect in fit.formula.absorbed)
        captions.append(f"'Within' is less the effects of {effects}; the response is also less the other terms.")
        if fit.formula.instruments:
            captions.append("An endogenous term is drawn as the instruments predict it.")
    return Picture(fit.formula.text, panels, grid_columns(len(panels)), captions)
