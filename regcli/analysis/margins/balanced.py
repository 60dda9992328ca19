"""Linear predictors over a grid: equal weight for each level of the other factors, and numbers at their means."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regcli import limits
from regcli.analysis.delta import Estimates
from regcli.analysis.margins.averages import Averaging, Quantity, check_count
from regcli.analysis.margins.focals import Focal
from regcli.analysis.margins.parts import Inputs, Scenario, SetRows, Settable, Values
from regcli.data.chunk import Column, picked
from regcli.errors import UsageError
from regcli.model.baseline import describe_inputs, input_names
from regcli.model.fit import Fit, FitWithRows
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.links import LINKS


def _typical_row(fitted: FitWithRows, focals: Sequence[Focal], factors: Sequence[Values]) -> SetRows:
    """With each number at its mean, and each factor at its first level."""
    row = fitted.frame.weighted_data().first_row()
    changes: dict[Settable, Column] = {
        Settable(name): np.array([span.mean]) for name, span in describe_inputs(fitted.frame).ranges.items()
    }
    changes |= {focal.part: np.array([focal.moments.mean]) for focal in focals if focal.moments}
    changes |= {values.part: picked(values.column, np.zeros(1, np.intp)) for values in factors}
    return SetRows(fitted.fit, row, Inputs.of(row, input_names(fitted.frame))).setting(changes, [])


def _columns_by_factors(fit: Fit, factors: Sequence[Values]) -> dict[tuple[int, ...], list[int]]:
    """The columns that read each set of the factors. The offset counts as the column after the last."""
    main, design = fit.formula.main, fit.design
    nodes = [[main.variables[label] for label in term] for term in main.terms]
    columns: dict[tuple[int, ...], list[int]] = defaultdict(list, {(): [0] if design.intercept else []})
    for own, places in (*zip(nodes, design.term_columns, strict=True), (main.offsets, [design.width])):
        read = tuple(index for index, values in enumerate(factors) if any(map(values.part.is_in, own)))
        columns[read] += places
    return columns


def _mean_row(typical: SetRows, scenario: Scenario, factors: Sequence[Values]) -> Floats:
    """The shifted columns and the offset, averaged over every combination of these factors."""
    sizes = [len(values.labels) for values in factors]
    count = int(np.prod(sizes, dtype=float))
    if count > limits.GRID_ROWS:
        raise UsageError(f"--balanced needs a grid of {count:,} rows for one term; the limit is {limits.GRID_ROWS:,}")
    first = np.zeros(count, np.intp)
    repeated = SetRows(typical.fit, typical.rows.take(first), typical.inputs.take(first))
    places = np.indices(sizes).reshape(len(sizes), count)
    changes = {values.part: picked(values.column, own) for values, own in zip(factors, places, strict=True)}
    changes |= {each.values.part: picked(each.values.column, first + each.place) for each in scenario}
    return _sums(typical.fit, repeated.setting(changes, [each.text for each in scenario]).rows, np.ones(count)) / count


def _sums(fit: Fit, rows: ModelRows, weights: Floats) -> Floats:
    matrix = fit.design.matrix(rows).shifted(fit.covariance.shift)
    return matrix.beside(np.zeros(len(rows)) if rows.offset is None else rows.offset).sums(weights)


def balanced(fitted: FitWithRows, focals: Sequence[Focal], scenarios: Sequence[Scenario]) -> Estimates:
    """The grid of all the factors may be vast, so each term is averaged over the grid of its own."""
    check_count(len(scenarios))
    fit, data = fitted.fit, fitted.frame.weighted_data()
    chosen = [each.values.part for each in scenarios[0]]
    # A step in a column that is set follows from that column.
    free = [each for each in focals if not (each.part.step and any(part.is_in(each.part.step) for part in chosen))]
    factors = [values for focal in free if (values := focal.levels or focal.two_values)]
    typical = _typical_row(fitted, free, factors)
    factors = [values for values in factors if values.part not in chosen]
    rows = np.zeros((len(scenarios), fit.design.width + 1))
    for read, columns in _columns_by_factors(fit, factors).items():
        for row, scenario in zip(rows, scenarios, strict=True):
            row[columns] = _mean_row(typical, scenario, [factors[index] for index in read])[columns]
    # Each is the rows' own mean prediction, which has the absorbed effects and their errors in it, moved to the grid.
    own = Averaging(fitted, LINKS["identity"]).estimates([Quantity(())])
    weight = data.fold(lambda chunk: float(chunk.weights_or_ones.sum()))
    moves = rows - data.fold(lambda chunk: _sums(fit, chunk, chunk.weights_or_ones)) / weight
    coefficients = np.append(fit.linear.about(fit.covariance.shift).coefficients, 1.0)
    gradients = np.repeat(own.gradients, len(rows), axis=0)
    gradients[:, : fit.design.width] += moves[:, :-1]
    return replace(own, values=own.values + moves @ coefficients, gradients=gradients)
