"""The response over time, with the fit and any forecast: a panel for each unit."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from regcli.analysis.confint import wald_critical
from regcli.analysis.forecast import Forecast
from regcli.analysis.future import unit_labels
from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.picture import Band, Layer, Line, Panel, Picture, Points, first_of, grid_columns
from regcli.analysis.pictures.response import response_name
from regcli.analysis.predict import intervals_of, widest_interval
from regcli.data.factors import Levels
from regcli.engine.dataset import Dataset
from regcli.engine.groups import group_name
from regcli.model.fit import Fit, FitWithRows
from regcli.model.rows import ModelRows
from regcli.model.time.table import TIME
from regcli.numeric.arrays import Floats
from regcli.numeric.moments import Moments

_MOST_PANELS, _MOST_PATHS, _STRETCHES = 12, 6, 1500
_LEVEL = 0.95


def _units(panel: Sequence[str], rows: ModelRows) -> Levels:
    return Levels.of(unit_labels([rows.key(name) for name in panel], len(rows)))


def _of_unit(panel: Sequence[str], unit: str, rows: ModelRows) -> ModelRows:
    return rows.where(unit_labels([rows.key(name) for name in panel], len(rows)).recode({unit: 0}) == 0)


def _sums_over_time(fit: Fit, span: Moments, intervals: Sequence[str], rows: ModelRows) -> Floats:
    stretches = np.rint((rows.time - span.low) / (span.high - span.low or 1) * _STRETCHES).astype(np.intp)
    eta, variance = fit.predictor(rows, bool(intervals))
    etas = [eta]
    for interval in intervals:
        noise = fit.dispersion / rows.weights_or_ones if interval == "prediction" else 0
        margin = wald_critical(fit, _LEVEL) * np.sqrt(variance + noise)
        etas += [eta - margin, eta + margin]
    means = map(fit.family.link.mean, etas)
    return np.array([np.bincount(stretches, values, _STRETCHES + 1) for values in (None, rows.time, *means)])


def _fit_layers(fit: Fit, data: Dataset[ModelRows], intervals: Sequence[str]) -> tuple[list[Layer], bool]:
    """And whether they are means, over rows that are too close in time to draw apart."""
    span = data.fold(lambda rows: Moments.of(rows.time))
    sums = data.fold(partial(_sums_over_time, fit, span, intervals))
    counts = sums[0, sums[0] > 0]
    times, fits, *ends = sums[1:, sums[0] > 0] / counts
    bands = [
        Band(times, np.minimum(a, b), np.maximum(a, b), 0, kind == "prediction", f"{_LEVEL:.0%} {kind} band")
        for kind, a, b in zip(intervals, ends[::2], ends[1::2], strict=True)
    ]
    return [*bands, Line(times, fits, 0, label="Fit", is_thin=len(counts) > 100)], bool(counts.max() > 1)


def _forecast_layers(forecast: Forecast, panel: Sequence[str], unit: str, band: str | None) -> list[Layer]:
    units = unit_labels([forecast.rows.columns[name] for name in panel], len(forecast.rows))
    paths = np.flatnonzero(units.recode({unit: 0}) == 0).reshape(-1, forecast.ahead)
    layers: list[Layer] = []
    for number, path in enumerate(paths[:_MOST_PATHS]):
        times, found, series = forecast.rows.numbers(TIME)[path], forecast.predictions.take(path), number + 1
        label = "Forecast" if len(paths) == 1 else f"Forecast {series}"
        is_lone = forecast.ahead == 1
        if band:
            ends = found.numbers("lwr"), found.numbers("upr")
            layers.append(Band(times, *ends, series, False, "" if number else band, is_lone))
        fits = found.numbers("fit")
        layers.append(
            Points(times, fits, series, label=label, is_marked=True)
            if is_lone
            else Line(times, fits, series, label=label)
        )
    return layers


def series_picture(fitted: FitWithRows, forecast: Forecast | None, bands: Collection[str] | None = None) -> Picture:
    """Without `bands`, the fit has its confidence band and a forecast its interval, the widest that the model has."""
    fit, spec, data = fitted.fit, fitted.fit.spec, fitted.frame.weighted_data()
    assert spec.time
    possible = intervals_of(fit.estimator)
    intervals = [each for each in possible if each in (["confidence"] if bands is None else bands)]
    widest = widest_interval(fit.estimator, bands)
    band = f"95% {widest} interval" if widest else None
    units, panels, captions = data.fold(partial(_units, spec.panel)).ordered(), [], []
    for unit in units[:_MOST_PANELS]:
        own = data.derive(partial(_of_unit, spec.panel, unit)) if spec.panel else data
        (cloud,) = clouds(own, lambda rows: [rows.time, rows.response], [(0, 1)])
        of_fit, is_mean = _fit_layers(fit, own, intervals)
        layers = [cloud, *of_fit, *(_forecast_layers(forecast, spec.panel, unit, band) if forecast else [])]
        title = group_name(spec.panel, tuple(unit.split("\0"))) if spec.panel else ""
        is_date = fit.evaluator.scopes.subset.is_date(spec.time)
        panels.append(Panel(title, spec.time.text, response_name(fit), layers, x_is_date=is_date))
        if is_mean:
            captions = ["The fit is drawn as means over the rows at about each time."]
    return Picture(
        fit.formula.text, panels, min(grid_columns(len(panels)), 2), [*first_of(units, _MOST_PANELS), *captions]
    )
