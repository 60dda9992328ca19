"""Pictures of average effects and adjusted means."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from regcli.analysis.margins.answers import SLOPE, Answers
from regcli.analysis.margins.averages import Averaging
from regcli.analysis.margins.focals import is_date
from regcli.analysis.margins.parts import Values
from regcli.analysis.pictures.estimates import interval_panel, percent
from regcli.analysis.pictures.picture import Band, Layer, Line, Panel, Picture, Points, first_of, grid_columns
from regcli.numeric.arrays import Floats

_MOST_PANELS, _MOST_ROWS, _MOST_LINES, _MOST_PLACES = 12, 40, 8, 40
_FEWEST_ON_A_CURVE = 3
_Rows = dict[tuple[str, ...], Floats]
"""An estimate and its two bounds, by its labels."""


def _rows(answers: Answers) -> _Rows:
    return dict(zip(map(tuple, answers.labels), answers.with_bounds(), strict=True))


def _curve_axis(grid: Sequence[Values], headings: Sequence[str], averaging: Averaging) -> tuple[int, Values] | None:
    """The number that is set to the most values, with its place among the headings."""
    discrete = {focal.part for focal in averaging.focals if focal.levels}
    numbers = [values for values in grid if isinstance(values.column, np.ndarray) and values.part not in discrete]
    longest = max(numbers, key=lambda values: len(values.labels), default=None)
    if longest is None or len(longest.labels) < _FEWEST_ON_A_CURVE:
        return None
    return len(headings) - len(grid) - bool(averaging.over) + [each.part for each in grid].index(longest.part), longest


def _named(headings: Sequence[str], labels: Sequence[str]) -> str:
    return ", ".join(f"{heading} = {label}" for heading, label in zip(headings, labels, strict=True))


def _series(rows: _Rows, headings: Sequence[str], place: int) -> dict[str, dict[str, Floats]]:
    """The rows along the axis that is at `place` among their labels, for each combination of the others."""
    series: dict[str, dict[str, Floats]] = defaultdict(dict)
    others = [*headings[:place], *headings[place + 1 :]]
    for labels, row in rows.items():
        series[_named(others, [*labels[:place], *labels[place + 1 :]])][labels[place]] = row
    return series


def _curves(series: dict[str, dict[str, Floats]], axis: Values) -> list[Layer]:
    order, layers = np.argsort(np.asarray(axis.column)), list[Layer]()
    x = np.asarray(axis.column)[order]
    for number, (name, rows) in enumerate(list(series.items())[:_MOST_LINES]):
        y, low, high = np.array([rows[label] for label in axis.labels])[order].T
        layers += [Band(x, low, high, number), Line(x, y, number, label=name)]
    return layers


def _bars(series: dict[str, dict[str, Floats]], places: Sequence[str]) -> list[Layer]:
    layers, shown = list[Layer](), list(series.items())[:_MOST_LINES]
    for number, (name, rows) in enumerate(shown):
        x = np.arange(len(places), dtype=np.float64) + ((number + 0.5) / len(shown) - 0.5) * 0.5
        y, low, high = np.array([rows[label] for label in places]).T
        layers += [Band(x, low, high, number, is_discrete=True), Points(x, y, number, label=name, is_marked=True)]
    return layers


def _listing(title: str, axis: str, rows: dict[str, Floats], reference: float | None, captions: list[str]) -> Panel:
    captions += first_of(list(rows), _MOST_ROWS)
    return interval_panel(title, axis, {name: row.tolist() for name, row in list(rows.items())[:_MOST_ROWS]}, reference)


def _picture(averaging: Averaging, panels: list[Panel], captions: list[str], level: float) -> Picture:
    captions = [f"Intervals are at {percent(level)}.", *dict.fromkeys(captions)]
    return Picture(averaging.fitted.fit.formula.text, panels, grid_columns(len(panels)), captions)


def effects_picture(averaging: Averaging, effects: Answers, at: Sequence[Values], level: float) -> Picture:
    """A panel for each predictor, since each has its own units."""
    terms: dict[str, _Rows] = defaultdict(dict)
    for (term, *labels), row in _rows(effects).items():
        terms[term][tuple(labels)] = row
    headings, fit = effects.headings[1:], averaging.fitted.fit
    curve, panels, captions = _curve_axis(at, headings, averaging), [], first_of(list(terms), _MOST_PANELS)
    for term, rows in list(terms.items())[:_MOST_PANELS]:
        is_slope = next(iter(rows))[0] == SLOPE
        axis = f"Slope of {averaging.subject}" if is_slope else f"Difference in {averaging.subject}"
        if curve is None:
            names = (
                ", ".join(filter(None, ["" if is_slope else each[0], _named(headings[1:], each[1:])])) for each in rows
            )
            named = dict(zip((name or "Average" for name in names), rows.values(), strict=True))
            panels.append(_listing(term, axis, named, 0.0, captions))
            continue
        place, values = curve
        shown = {labels[is_slope:]: row for labels, row in rows.items()}
        series = _series(shown, [term, *headings[1:]][is_slope:], place - is_slope)
        captions += first_of(list(series), _MOST_LINES)
        if len(series) == 1 and not is_slope:
            term, series = f"{term}: {next(iter(rows))[0]}", {"": next(iter(series.values()))}
        ends = np.array([np.min(np.asarray(values.column)), np.max(np.asarray(values.column))])
        layers = [Line(ends, np.zeros(2), style="dotted"), *_curves(series, values)]
        panels.append(Panel(term, values.part.name, axis, layers, x_is_date=is_date(values.part, fit)))
    return _picture(averaging, panels, captions, level)


def means_picture(
    averaging: Averaging, means: Answers, pairs: Answers | None, grid: Sequence[Values], level: float
) -> Picture:
    rows, headings, axis = _rows(means), means.headings, f"Mean of {averaging.subject}"
    curve, captions = _curve_axis(grid, headings, averaging), list[str]()
    series = _series(rows, headings, curve[0] if curve else 0)
    places = list(next(iter(series.values())))
    if curve:
        part = curve[1].part
        panel = Panel("", part.name, axis, _curves(series, curve[1]), x_is_date=is_date(part, averaging.fitted.fit))
    elif len(series) > 1 and len(places) <= _MOST_PLACES:
        panel = Panel("", headings[0], axis, _bars(series, places), x_names=places)
    else:
        series = {}
        panel = _listing("", axis, {", ".join(labels): row for labels, row in rows.items()}, None, captions)
        panel.y_label = ", ".join(headings)
    panels = [panel]
    captions += first_of(list(series), _MOST_LINES)
    if pairs:
        named = {
            ", ".join(filter(None, [b[0], _named(pairs.headings[1:], b[1:])])): row for b, row in _rows(pairs).items()
        }
        panels.append(_listing("", f"Difference in {averaging.subject}", named, 0.0, captions))
    return _picture(averaging, panels, captions, level)
