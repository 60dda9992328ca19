"""An event study: the coefficients of an i(), level by level."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regcli.analysis.pictures.picture import Band, Layer, Line, Panel, Points, Scale
from regcli.data.cells.dates import YEAR_FIRST, days
from regcli.design.design import Design
from regcli.formula.terms import indicator
from regcli.notes import listed


class Study(NamedTuple):
    panel: Panel
    coefficients: list[str]
    captions: list[str]


def _in_order(levels: Sequence[str]) -> list[str]:
    """Numbers and dates in their own order, though a baseline has been put first."""
    try:
        return sorted(levels, key=float)
    except ValueError:
        return sorted(levels) if all(days(level, YEAR_FIRST) is not None for level in levels) else list(levels)


def _layers(values: Sequence[Sequence[float]], references: Sequence[int], null: float, band: str | None) -> list[Layer]:
    estimates, lows, highs = np.array(values, float).T
    places = np.arange(len(values), dtype=float)
    layers: list[Layer] = [Line(np.array([-0.5, len(places) - 0.5]), np.full(2, null), style="dotted")]
    if band:
        lows[references] = highs[references] = np.nan
        layers.append(Band(places, lows, highs, 0, False, band, True))
    return [*layers, Points(places, estimates, 0, label="Estimate", is_marked=True)]


def event_studies(
    design: Design, rows: Mapping[str, Sequence[float]], axis: str, band: str | None, are_ratios: bool = False
) -> Iterator[Study]:
    """One for each i() that has a coefficient among `rows`, which are estimates with their bounds.

    `band` is the label of the intervals, or None to leave them out.
    """
    null = float(are_ratios)
    for term, columns in zip(design.formula.main.terms, design.term_columns, strict=True):
        call, coding = indicator(design.formula.variables[term[0]]), design.codings[term[0]]
        if not call or len(term) > 1:
            continue
        references = coding.references or coding.labels[: len(coding.labels) - len(columns)]
        estimated = (level for level in coding.labels if level not in references)
        names = {level: design.names[column] for level, column in zip(estimated, columns, strict=True)}
        values = {level: rows[name] for level, name in names.items() if name in rows}
        if not values:
            continue
        levels = [level for level in _in_order(coding.labels) if level in values or level in references]
        at = [place for place, level in enumerate(levels) if level in references]
        layers = _layers([values.get(level, [null] * 3) for level in levels], at, null, band)
        panel = Panel(term[0], call.factor.text, axis, layers, levels, is_response=True, y_scale=Scale(are_ratios))
        captions = [f"The reference is {call.factor.text} = {listed(levels[place] for place in at)}."] if at else []
        yield Study(panel, [names[level] for level in values], captions)
