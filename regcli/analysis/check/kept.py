"""What is kept of each row where its sums are not enough: for --rows, the plot, and a glm's calibration slope."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from regcli.analysis.check.sums import BatchSums, Summariser
from regcli.analysis.check.units import in_own_units
from regcli.data.chunk import Chunk, Column, Factor, picked
from regcli.engine.dataset import Dataset
from regcli.model.history.records import OUTSIDE
from regcli.model.history.scoring import ScoredRows
from regcli.model.new_rows import evaluate_new, spread_over
from regcli.numeric.arrays import Floats, Integers, Mask
from regcli.numeric.families import Family

OBSERVED, FIT, SDS, TIME, FLAG = "observed", "fit", "sds", "time", "flag"
"""The first two are in the response's own units."""
ERROR = "error"
_RESPONSE, _WEIGHT, _PREDICTOR, _CENTRED = "response", "weight", "predictor", "centred"
_NUMBERS = (OBSERVED, FIT, SDS, TIME, _RESPONSE, _WEIGHT, _PREDICTOR, _CENTRED)
_MOST_STEPS, _TOLERANCE = 30, 1e-6


def unscored(reason: str, chunk: Chunk) -> dict[str, Column]:
    blank: dict[str, Column] = dict.fromkeys(_NUMBERS, np.full(len(chunk), np.nan))
    return blank | {FLAG: Factor(np.zeros(len(chunk), np.int32), [reason])}


def _flags(scored: ScoredRows) -> Factor:
    """A later reason takes the place of an earlier one."""
    reasons = {}
    if scored.errors and OUTSIDE in scored.errors.scores:
        outside = spread_over(scored.errors.scores[OUTSIDE], scored.errors.places, len(scored.chunk))
        reasons["outside interval"] = outside == 1
    reasons |= {f"unseen level of {label}": levels.codes >= 0 for label, levels in scored.new.unseen.items()}
    reasons |= {f"missing {name}": rows for name, rows in scored.new.gaps.missing.items()}
    reasons |= {f"impossible {text}": rows for text, rows in scored.invalid.items()}
    codes = np.zeros(len(scored.chunk), np.int32)
    for code, rows in enumerate(reasons.values(), 1):
        codes[rows] = code
    return Factor(codes, ["", *reasons])


def _predictions(summariser: Summariser, chunk: Chunk) -> Floats:
    """Of all rows that have their inputs, whatever their outcome or weight."""
    model = summariser.model
    inputs = evaluate_new(model.fit, chunk)
    usable = inputs.usable()
    means = model.fit.family.link.mean(model.fit.predictor(inputs.rows.take(usable))[0])
    if summariser.own_column:
        means = in_own_units(model, summariser.own_column, means, chunk.take(usable))
    return spread_over(means, usable, len(chunk))


def keeping_rows(summariser: Summariser, chunk: Chunk) -> tuple[Chunk, BatchSums]:
    scored = summariser.scorer(chunk)
    inside, errors = scored.chunk, scored.errors
    columns, fits = unscored("", inside), np.full(len(inside), np.nan)
    columns[FLAG], columns[TIME] = _flags(scored), summariser.times(inside)
    if errors:
        observed, predicted = summariser.outcomes(scored, errors)
        fits[errors.places] = predicted
        values = {OBSERVED: observed, SDS: errors.standardised, _CENTRED: errors.centred}
        values |= {_RESPONSE: errors.rows.response, _WEIGHT: errors.rows.weights_or_ones, _PREDICTOR: errors.predictor}
        columns |= {name: spread_over(each, errors.places, len(inside)) for name, each in values.items()}
    if len(others := np.flatnonzero(np.isnan(fits))):
        fits[others] = _predictions(summariser, inside.take(others))
    columns[FIT] = fits
    if len(inside) < len(chunk):
        is_inside = summariser.scorer.inside(chunk)
        places = np.where(is_inside, np.cumsum(is_inside) - 1, -1)
        columns = _with_outsiders(columns, places) if len(inside) else unscored("outside subset", chunk)
    return Chunk(columns, chunk.rows), summariser.sums(scored)


def _with_outsiders(columns: Mapping[str, Column], places: Integers) -> dict[str, Column]:
    rows = Chunk({name: picked(column, places) for name, column in columns.items()}, range(len(places)))
    return rows.columns | {FLAG: _flagging(rows.factor(FLAG), places < 0, "outside subset")}


def _flagging(flags: Factor, rows: Mask, reason: str) -> Factor:
    return Factor(np.where(rows, len(flags.levels), flags.codes).astype(np.int32), [*flags.levels, reason])


def shown_columns(wild: float, chunk: Chunk) -> Chunk:
    """Those of --rows. An error is wild beyond so many standard deviations."""
    flags = _flagging(chunk.factor(FLAG), np.abs(chunk.numbers(SDS)) > wild, "wild error")
    fit = chunk.numbers(FIT)
    return Chunk({FIT: fit, ERROR: chunk.numbers(OBSERVED) - fit, FLAG: flags}, chunk.rows)


def _newton_sums(family: Family, change: Floats, chunk: Chunk) -> Floats:
    rows = chunk.where(~np.isnan(chunk.numbers(SDS)))
    design = np.array([np.ones(len(rows)), rows.numbers(_CENTRED)])
    eta = rows.numbers(_PREDICTOR) + change @ design
    mu = family.link.mean(eta)
    slope = family.link.slope(eta, mu)
    weighted = design * (rows.numbers(_WEIGHT) * slope / family.variance(mu))
    return np.column_stack([weighted * slope @ design.T, weighted @ (rows.numbers(_RESPONSE) - mu)])


def calibration_slope(family: Family, rows: Dataset[Chunk]) -> float:
    """The coefficient of the linear predictor in a model of the outcomes on it alone. NaN if it has no finite one."""
    change = np.zeros(2)
    for _ in range(_MOST_STEPS):
        sums = rows.fold(partial(_newton_sums, family, change))
        if not np.isfinite(sums).all() or not np.linalg.det(sums[:, :2]) > 0:
            break
        step = np.linalg.solve(sums[:, :2], sums[:, 2])
        # A full step may overshoot by far where the slope is wrong by much.
        change += step / max(abs(step[1]), 1)
        if abs(step[1]) < _TOLERANCE:
            return float(1 + change[1])
    return float("nan")
