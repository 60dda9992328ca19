"""A model with absorbed effects: each predictor within the levels, and the coefficients of each i()."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from regcli.analysis.confint import wald_bounds
from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.estimates import fitting_in, meaningful_rows
from regcli.analysis.pictures.events import event_studies
from regcli.analysis.pictures.picture import Band, Layer, Line, Panel, Picture, Points, grid_columns
from regcli.analysis.pictures.response import response_name
from regcli.errors import UsageError
from regcli.model.fit import Fit, FitWithRows, RowFit
from regcli.model.rows import ModelRows
from regcli.notes import listed
from regcli.numeric.arrays import Floats

_MOST_PANELS, _GRID = 12, 200


def _partial_residuals(
    on_rows: Callable[[ModelRows], RowFit], columns: Sequence[int], slopes: Floats, rows: ModelRows
) -> list[Floats]:
    fitted = on_rows(rows)
    regressors = fitted.matrix.to_array()[columns]
    return [each for x, slope in zip(regressors, slopes, strict=True) for each in (x, slope * x + fitted.residuals)]


def _slope_layers(fit: Fit, column: int, cloud: Points, has_band: bool) -> list[Layer]:
    x = np.linspace(cloud.x.min(), cloud.x.max(), _GRID)
    ends = np.outer(wald_bounds(fit, 0.95)[:, column], x)
    band = [Band(x, ends.min(axis=0), ends.max(axis=0), label="95% confidence band")] if has_band else []
    return [cloud, *band, Line(x[[0, -1]], x[[0, -1]] * fit.coefficients[column], 0, label="Fit")]


def within_picture(fitted: FitWithRows, has_bands: bool) -> Picture:
    fit, link = fitted.fit, fitted.fit.family.link.name
    response = response_name(fit) if link == "identity" else f"{link} of {response_name(fit)}"
    rows, band = meaningful_rows(fit, wald_bounds(fit, 0.95)), "95% confidence interval" if has_bands else None
    studies = list(event_studies(fit.design, rows, f"Difference in {response}", band))
    panels = [study.panel for study in studies]
    others = [name for name in rows if not any(name in study.coefficients for study in studies)]
    names, captions = fitting_in(fit.design, others, _MOST_PANELS)
    if not (panels or names):
        raise UsageError("the model has no term with an estimate to plot")
    captions += dict.fromkeys(caption for study in studies for caption in study.captions)
    if columns := [fit.design.names.index(name) for name in names]:
        coordinates = partial(_partial_residuals, fitted.on_rows, columns, fit.coefficients[columns])
        points = clouds(fitted.frame.data, coordinates, [(2 * n, 2 * n + 1) for n in range(len(columns))])
        for name, column, cloud in zip(names, columns, points, strict=True):
            layers = _slope_layers(fit, column, cloud, has_bands)
            panels.append(Panel("", f"{name}, within", f"{response}, within", layers))
        effects = listed(effect.label for effect in fit.formula.absorbed)
        captions.append(f"'Within' is less the effects of {effects}; the response is also less the other terms.")
        if fit.formula.instruments:
            captions.append("An endogenous term is drawn as the instruments predict it.")
    return Picture(fit.formula.text, panels, grid_columns(len(panels)), captions)
