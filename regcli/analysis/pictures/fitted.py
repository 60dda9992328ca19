"""The data with the fitted curve and its bands: a panel for each predictor, a line for each level of a factor."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regcli.analysis.pictures.clouds import clouds, is_binned
from regcli.analysis.pictures.inputs import MOST_LEVELS, Categories, Quantity, plotted_inputs
from regcli.analysis.pictures.picture import (
    Band,
    Layer,
    Line,
    Panel,
    Picture,
    Points,
    Scale,
    first_of,
    grid_columns,
)
from regcli.analysis.pictures.response import ShownResponse
from regcli.analysis.pictures.within import within_picture
from regcli.analysis.predict import Predictor, Request, intervals_of
from regcli.analysis.term_inputs import inputs_by_term
from regcli.data.chunk import Chunk, Column
from regcli.engine.dataset import Dataset, largest
from regcli.errors import UsageError
from regcli.model.baseline import describe_inputs
from regcli.model.estimators.target import MEAN
from regcli.model.fit import FitWithRows, RowFit
from regcli.model.model_set import Model
from regcli.model.new_rows import evaluate_new, spread_over
from regcli.model.rows import ModelRows
from regcli.notes import figure, listed
from regcli.numeric.arrays import Floats, Integers

_MOST_LINES, _MOST_PANELS = 8, 12


class _View(NamedTuple):
    """What one panel varies: its x axis, and the factor that has a line for each level."""

    axis: Categories | Quantity
    hue: Categories | None
    first_series: int

    @property
    def lines(self) -> int:
        return len(self.hue.levels) if self.hue else 1

    def series(self, rows: ModelRows) -> Integers:
        return self.hue.codes(rows) if self.hue else np.zeros(len(rows), np.intp)

    def shift(self, series: Floats | float) -> Floats | float:
        """Where each series stands within a level's place on the axis."""
        return ((series + 0.5) / self.lines - 0.5) * 0.7


@dataclass(frozen=True)
class _Views:
    """The model with some predictors varying and the rest at a typical value."""

    model: Model
    on_rows: Callable[[ModelRows], RowFit]
    inputs: Mapping[str, Categories | Quantity]
    views: Sequence[_View]
    response: ShownResponse
    is_adjusted: bool
    intervals: Sequence[str]
    weight: float | None
    """For the prediction band; None where the predictors give it."""

    def rows(self, count: int, varying: Mapping[str, Column]) -> Chunk:
        return Chunk({name: each.held(count) for name, each in self.inputs.items()} | dict(varying), range(count))

    def _adjusted(self, view: _View, rows: ModelRows, residuals: Floats) -> Floats:
        varying = {each.name: rows.input(each.name) for each in (view.axis, view.hue) if each}
        new = evaluate_new(self.model.fit, self.rows(len(rows), varying))
        usable = new.usable()
        fits = spread_over(self.model.fit.predictor(new.rows.take(usable))[0], usable, len(rows))
        return self.response.values(fits + residuals, new.rows.offset)

    def coordinates(self, rows: ModelRows) -> list[Floats]:
        """For each panel x, y and the series."""
        own = self.on_rows(rows).residuals if self.is_adjusted else self.response.values(rows.response, rows.offset)
        values: list[Floats] = []
        for view in self.views:
            series = view.series(rows).astype(np.float64)
            if isinstance(view.axis, Categories):
                # The golden ratio spreads rows evenly across their level's place.
                jitter = rows.positions() % 10007 * 0.6180339887 % 1 - 0.5
                x: Floats = view.axis.codes(rows).astype(np.float64) + view.shift(series + 0.7 * jitter)
            else:
                x = rows.input_numbers(view.axis.name)
            values += [x, self._adjusted(view, rows, own) if self.is_adjusted else own, series]
        return values

    def reaches(self, rows: ModelRows) -> Floats:
        """For each panel and line, the greatest of -x and of x."""
        found = np.full((len(self.views), _MOST_LINES, 2), -np.inf)
        for own, view in zip(found, self.views, strict=True):
            if isinstance(view.axis, Quantity):
                x, series = rows.input_numbers(view.axis.name), view.series(rows)
                for line in range(view.lines):
                    values = x[(series == line) & np.isfinite(x)]
                    own[line] = -values.min(initial=np.inf), values.max(initial=-np.inf)
        return found

    def curves(self, view: _View, line: int, x: Floats) -> list[Layer]:
        axis, hue, series = view.axis, view.hue, view.first_series + line
        is_discrete = isinstance(axis, Categories)
        varying = {axis.name: axis.values if isinstance(axis, Categories) else x}
        if hue:
            varying[hue.name] = hue.values[np.full(len(x), line)]
        rows = self.rows(len(x), varying)
        offset = evaluate_new(self.model.fit, rows).rows.offset
        x = x + view.shift(line) if is_discrete else x

        def predicted(request: Request, *names: str) -> list[Floats]:
            found = Chunk(Predictor(self.model, request)(rows), range(len(x)))
            return [self.response.values(found.numbers(name), offset) for name in names]

        is_jagged = isinstance(axis, Quantity) and axis.seen is not None and len(x) > MOST_LEVELS
        layers: list[Layer] = []
        for interval in self.intervals:
            low, high = predicted(Request(interval, weight=self.weight), "lwr", "upr")
            named = "" if hue else f"95% {interval} interval"
            layers.append(Band(x, low, high, series, interval == "prediction", named, is_discrete))
        (fit,), label = predicted(Request(), "fit"), f"{hue.label} = {hue.levels[line]}" if hue else "Fit"
        layers.append(
            Points(x, fit, series, label=label, is_marked=True)
            if is_discrete
            else Line(x, fit, series, label=label, is_thin=is_jagged)
        )
        return layers


def _points(data: Dataset[ModelRows], views: _Views, scales: Mapping[int, Scale]) -> list[list[Layer]]:
    """For each panel. Few rows have the colour of their line."""
    places = range(0, 3 * len(views.views), 3)
    found = clouds(data, views.coordinates, [(n, n + 1) for n in places], scales)
    if is_binned(data):
        return [[cloud] for cloud in found]
    rows = np.concatenate([np.array(part) for part in data.map(views.coordinates)], axis=1)
    layers: list[list[Layer]] = []
    for view, cloud, n in zip(views.views, found, places, strict=True):
        x, y, series = rows[n : n + 3, np.isfinite(rows[n : n + 2]).all(axis=0)]
        split = (Points(x[series == line], y[series == line], view.first_series + line) for line in range(view.lines))
        layers.append([*split] if view.hue else [cloud])
    return layers


def _panels(data: Dataset[ModelRows], views: _Views, has_log_x: bool) -> Iterator[Panel]:
    y_scale = Scale(is_log=views.response.log_of_base is not None)
    x_scales = [Scale(is_log=isinstance(view.axis, Quantity) and view.axis.is_logged) for view in views.views]
    scales = {3 * n + side: scale for n, own in enumerate(x_scales) for side, scale in enumerate((own, y_scale))}
    reaches = data.fold(views.reaches, largest)
    for view, layers, reach, x_scale in zip(views.views, _points(data, views, scales), reaches, x_scales, strict=True):
        axis = view.axis
        panel = Panel("", axis.label, views.response.label, layers, is_response=True, x_scale=x_scale, y_scale=y_scale)
        for line in range(view.lines):
            if isinstance(axis, Categories):
                panel.x_names, x = axis.levels, np.arange(len(axis.levels), dtype=np.float64)
            else:
                panel.x_is_date = axis.is_date
                x = axis.grid(-reach[line, 0], reach[line, 1], has_log_x or x_scale.is_log)
            layers += views.curves(view, line, x)
        yield panel


def _chosen_views(drawable: Sequence[Categories | Quantity], terms: Sequence[set[str]]) -> list[_View]:
    """A factor of few levels colours every panel, but gives way to one that interacts with the panel's predictor."""

    def interact(first: Categories | Quantity, second: Categories | Quantity) -> bool:
        return first is not second and any({first.name, second.name} <= term for term in terms)

    few = [each for each in drawable if isinstance(each, Categories) and len(each.levels) <= _MOST_LINES]
    if not few or len(drawable) == 1:
        return [_View(axis, None, 0) for axis in drawable]
    few.sort(key=lambda hue: (not any(interact(hue, other) for other in drawable), len(hue.levels)))
    views, first_series, used = [], {few[0].name: 0}, len(few[0].levels)
    for axis in (each for each in drawable if each is not few[0]):
        has_colours = (hue for hue in few if hue.name in first_series or used + len(hue.levels) <= _MOST_LINES)
        hue = next((hue for hue in has_colours if interact(hue, axis)), few[0])
        if hue.name not in first_series:
            first_series[hue.name], used = used, used + len(hue.levels)
        views.append(_View(axis, hue, first_series[hue.name]))
    return views


def _band_weight(fitted: FitWithRows, held: Collection[str]) -> float | None:
    """None where the weight follows from columns that the plot sets, and otherwise the mean weight."""
    weights, table = fitted.fit.spec.weights, fitted.frame.table
    if weights is None or all(name in held or name not in table.readings for name in weights.names):
        return None
    return fitted.frame.data.fold(lambda rows: float(rows.weights_or_ones.sum())) / fitted.frame.observations


def _lacks_fit(panel: Panel) -> bool:
    fits = (layer for layer in panel.layers if isinstance(layer, Line | Points) and layer.label)
    return any(np.isnan(layer.y).any() for layer in fits)


def _captions(views: _Views, held: Sequence[Categories | Quantity], panels: Sequence[Panel]) -> Iterator[str]:
    if held:
        adjusted = ", and the points are adjusted to match" if views.is_adjusted else ""
        yield f"Other predictors are held at {listed(each.held_at for each in held)}{adjusted}."
    if views.model.fit.estimator.target is not MEAN:
        yield f"The fit is {views.model.fit.estimator.target.of(views.response.label)}."
    elif views.response.log_of_base is not None:
        yield f"The fit is of {views.model.fit.formula.response.text}, and so is drawn as a geometric mean."
    if views.views[0].hue and len(views.intervals) == 2:
        yield "Bands are 95% confidence intervals (inner) and prediction intervals (outer)."
    elif views.views[0].hue and views.intervals:
        yield f"Bands are 95% {views.intervals[0]} intervals."
    if "prediction" in views.intervals and views.weight is not None:
        yield f"Prediction intervals are for a row of the mean weight, {figure(views.weight)}."
    if lacking := [panel.x_label for panel in panels if _lacks_fit(panel)]:
        yield f"The model has no fit for some values of {listed(lacking)}, with the other predictors as they are here."


def fitted_picture(fitted: FitWithRows, bands: Collection[str] | None = None, has_log_x: bool = False) -> Picture:
    """`bands` are the intervals to draw, or None for all. `has_log_x` spaces the curves' points for such an axis."""
    fitted = replace(fitted, frame=replace(fitted.frame, data=fitted.frame.weighted_data()))
    fit, formula = fitted.fit, fitted.fit.formula
    if formula.absorbed:
        return within_picture(fitted, bands is None or "confidence" in bands)
    model, response = Model(fit, describe_inputs(fitted.frame)), ShownResponse.of(fit)
    inputs, terms = plotted_inputs(fitted, model.baseline), list(inputs_by_term(formula).values())
    in_terms = [each for each in inputs.values() if any(each.name in term for term in terms)]
    drawable = [each for each in in_terms if isinstance(each, Quantity) or len(each.levels) <= MOST_LEVELS]
    if not drawable:
        raise UsageError(f"the model has no predictor to plot against: numbers, or at most {MOST_LEVELS} levels")
    chosen = _chosen_views(drawable, terms)
    shown = chosen[:_MOST_PANELS]
    # A rate does not depend on the exposure.
    held = [
        each
        for each in (in_terms if response.is_rate else inputs.values())
        if any(each is not view.axis and each is not view.hue for view in shown)
    ]
    intervals = [each for each in intervals_of(fit.estimator) if bands is None or each in bands]
    is_adjusted = bool(held) and fit.family.is_plain
    views = _Views(model, fitted.on_rows, inputs, shown, response, is_adjusted, intervals, _band_weight(fitted, inputs))
    panels = list(_panels(fitted.frame.data, views, has_log_x))
    captions = [*first_of([view.axis.name for view in chosen], _MOST_PANELS), *_captions(views, held, panels)]
    return Picture(formula.text, panels, grid_columns(len(panels)), captions)
