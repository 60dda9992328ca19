"""The data with the fitted curve and its bands: a panel for each predictor, a line for each level of a factor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.picture import Band, Layer, Line, Panel, Picture, Points, first_of, grid_columns
from regcli.analysis.pictures.within import within_picture
from regcli.analysis.predict import Predictor, Request, intervals_of
from regcli.data.cells.dates import spell_date
from regcli.data.chunk import LOGICAL_LEVELS, Chunk, Column, Factor
from regcli.data.factors import Levels, as_factor
from regcli.design.lags import inputs_of
from regcli.errors import UsageError
from regcli.formula.syntax import Call
from regcli.model.baseline import describe_inputs, discrete_inputs
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows, RowFit
from regcli.model.model_set import Model
from regcli.model.new_rows import evaluate_new
from regcli.model.rows import ModelRows
from regcli.notes import figure, listed
from regcli.numeric.arrays import Floats, Integers

_MOST_LINES, _MOST_PANELS, _MOST_CATEGORIES = 8, 12, 40
_GRID = 200


@dataclass(frozen=True)
class _Categories:
    levels: list[str]
    commonest: int
    kind: str

    def column(self, codes: Integers) -> Column:
        if self.kind == "number":
            return np.array(self.levels, float)[codes]
        if self.kind == "logical":
            return Factor.logical(np.array(self.levels)[codes] == LOGICAL_LEVELS[1])
        return Factor(codes, self.levels)

    def codes(self, column: Column) -> Integers:
        return as_factor(column).recode({level: code for code, level in enumerate(self.levels)})


@dataclass(frozen=True)
class _Views:
    """The model with some predictors varying and the rest at a typical value."""

    model: Model
    on_rows: Callable[[ModelRows], RowFit]
    categories: Mapping[str, _Categories]
    axes: list[str]
    hue: str | None
    is_adjusted: bool
    weight: float | None
    """For the prediction band; None where the predictors give it."""

    def rows(self, count: int, varying: Mapping[str, Column]) -> Chunk:
        typical: dict[str, Column] = {
            name: np.full(count, span.mean) for name, span in self.model.baseline.ranges.items()
        }
        typical |= {name: c.column(np.full(count, c.commonest)) for name, c in self.categories.items()}
        return Chunk(typical | dict(varying), range(count))

    def _offset(self, series: Floats) -> Floats:
        """Where each series stands within a level's place on the axis."""
        return ((series + 0.5) / (len(self.categories[self.hue].levels) if self.hue else 1) - 0.5) * 0.7

    def coordinates(self, chunk: ModelRows) -> list[Floats]:
        """The hue, then x and y for each panel."""
        own = self.on_rows(chunk).residuals if self.is_adjusted else chunk.response
        hue = {self.hue: chunk.input(self.hue)} if self.hue else {}
        series = self.categories[self.hue].codes(hue[self.hue]) if self.hue else np.zeros(len(chunk))
        values: list[Floats] = [series.astype(np.float64)]
        for name in self.axes:
            column, y = chunk.input(name), own
            if self.is_adjusted:
                variables = evaluate_new(self.model.fit, self.rows(len(chunk), {**hue, name: column})).rows
                y = own + self.model.fit.predictor(variables)[0]
            if name in self.categories:
                # The golden ratio spreads rows evenly across their level's place.
                jitter = chunk.positions() % 10007 * 0.6180339887 % 1 - 0.5
                column = self.categories[name].codes(column) + self._offset(series + 0.7 * jitter)
            values += [np.asarray(column), y]
        return values

    def curves(self, name: str, x: Floats, series: int, label: str) -> list[Layer]:
        is_discrete = name in self.categories
        varying = {name: self.categories[name].column(x.astype(int)) if is_discrete else x}
        if self.hue:
            varying[self.hue] = self.categories[self.hue].column(np.full(len(x), series))
        x = x + is_discrete * self._offset(np.full(len(x), series))
        layers: list[Layer] = []
        rows = self.rows(len(x), varying)
        for interval in intervals_of(self.model.fit.estimator):
            bounds = Chunk(Predictor(self.model, Request(interval, weight=self.weight))(rows), range(len(x)))
            named, ends = "" if self.hue else f"95% {interval} interval", (bounds.numbers("lwr"), bounds.numbers("upr"))
            layers.append(Band(x, *ends, series, interval == "prediction", named, is_discrete))
        fit = bounds.numbers("fit")
        return [
            *layers,
            Points(x, fit, series, label=label, is_marked=True) if is_discrete else Line(x, fit, series, label=label),
        ]

    def panel(self, name: str, cloud: Points, hues: Points, response: str) -> Panel:
        levels = self.categories[self.hue].levels if self.hue else [""]
        is_split = self.hue is not None and cloud.counts is None and len(cloud.x) == len(hues.x)
        layers: list[Layer] = [] if is_split else [cloud]
        for series, level in enumerate(levels):
            own = np.abs(hues.y - series) < 0.5
            if is_split:
                layers.append(Points(cloud.x[own], cloud.y[own], series))
            if name in self.categories:
                x = np.arange(len(self.categories[name].levels), dtype=float)
            else:
                x = np.linspace(hues.x[own].min(), hues.x[own].max(), _GRID) if own.any() else np.zeros(0)
            layers += self.curves(name, x, series, f"{self.hue} = {level}" if self.hue else "Fit")
        names = self.categories[name].levels if name in self.categories else ()
        return Panel(
            "",
            name,
            response,
            layers,
            names,
            x_is_date=name in self.model.fit.evaluator.scopes.terms.dates,
            is_response=True,
        )


def _categories(fitted: FitWithRows) -> dict[str, _Categories]:
    """Text columns, and columns of numbers that the model makes a factor of."""
    frame, design = fitted.frame, fitted.fit.design
    discrete = discrete_inputs(design.formula)
    categories = {}
    for name in frame.spec.inputs:
        kind = frame.table.readings[name].kind if name in frame.table.readings else "constant"
        if kind in ("text", "logical") or (kind == "number" and name in discrete):
            levels = frame.data.fold(lambda chunk, name=name: Levels.of(as_factor(chunk.input(name))))  # type: ignore[misc]
            ordered = levels.ordered()
            categories[name] = _Categories(ordered, ordered.index(levels.counts.most_common(1)[0][0]), kind)
    return categories


def _band_weight(fitted: FitWithRows, held: Mapping[str, object]) -> float | None:
    """None where the weight follows from columns that the plot sets, and otherwise the mean weight."""
    weights, table = fitted.fit.spec.weights, fitted.frame.table
    if weights is None or all(name in held or name not in table.readings for name in weights.names):
        return None
    return fitted.frame.data.fold(lambda rows: float(rows.weights_or_ones.sum())) / fitted.frame.observations


def response_name(fit: Fit) -> str:
    response = fit.formula.response
    if isinstance(response, Call) and response.function == "cbind":
        return f"Share of {response.children()[0].text}"
    return f"P({response.text} = {fit.design.outcomes[1]})" if fit.design.outcomes else response.text


def _captions(views: _Views, held: Sequence[str]) -> Iterator[str]:
    has_prediction_band = views.model.fit.has(Ability.PREDICTION_INTERVAL)
    if held:
        adjusted = ", and the points are adjusted to match" if views.is_adjusted else ""
        yield f"Other predictors are held at {listed(_held_at(views, name) for name in held)}{adjusted}."
    if views.hue:
        light = " (dark) and prediction intervals (light)" if has_prediction_band else ""
        yield f"Bands are 95% confidence intervals{light}."
    if has_prediction_band and views.weight is not None:
        yield f"Prediction intervals are for a row of the mean weight, {figure(views.weight)}."


def fitted_picture(fitted: FitWithRows) -> Picture:
    fitted = replace(fitted, frame=replace(fitted.frame, data=fitted.frame.weighted_data()))
    fit, formula = fitted.fit, fitted.fit.formula
    if formula.absorbed:
        return within_picture(fitted, response_name(fit))
    model, categories = Model(fit, describe_inputs(fitted.frame)), _categories(fitted)
    in_terms = {each.name for node in formula.variables.values() for each in inputs_of(node)}
    every = [name for name in fit.spec.inputs if name in categories or name in model.baseline.ranges]
    sizes = {name: len(categories[name].levels) if name in categories else 0 for name in every}
    drawable = [name for name in every if name in in_terms and sizes[name] <= _MOST_CATEGORIES]
    if not drawable:
        raise UsageError(f"the model has no predictor to plot against: numbers, or at most {_MOST_CATEGORIES} levels")
    few = [name for name in drawable if 0 < sizes[name] <= _MOST_LINES]
    hue = min(few, key=sizes.__getitem__) if few and len(drawable) > 1 else None
    all_axes = [name for name in drawable if name != hue]
    axes = all_axes[:_MOST_PANELS]
    held = [name for name in every if name != hue and [name] != axes]
    is_adjusted = bool(held) and fit.has(Ability.ADDITIVE_ERRORS)
    views = _Views(model, fitted.on_rows, categories, axes, hue, is_adjusted, _band_weight(fitted, sizes))
    pairs = [pair for index in range(len(axes)) for pair in ((2 * index + 1, 2 * index + 2), (2 * index + 1, 0))]
    points = clouds(fitted.frame.data, views.coordinates, pairs)
    panels = [views.panel(name, points[2 * n], points[2 * n + 1], response_name(fit)) for n, name in enumerate(axes)]
    captions = [*first_of(all_axes, _MOST_PANELS), *_captions(views, held)]
    return Picture(formula.text, panels, grid_columns(len(panels)), captions)


def _held_at(views: _Views, name: str) -> str:
    if name in views.categories:
        return f"{name} = {views.categories[name].levels[views.categories[name].commonest]}"
    mean = views.model.baseline.ranges[name].mean
    return (
        f"{name} = {spell_date(round(mean)) if name in views.model.fit.evaluator.scopes.terms.dates else figure(mean)}"
    )
