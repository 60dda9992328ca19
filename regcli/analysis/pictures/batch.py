"""A batch against its predictions."""

import numpy as np

from regcli.analysis.check.kept import FIT, OBSERVED, TIME
from regcli.analysis.check.verdict import Batch
from regcli.analysis.pictures.clouds import clouds, smoother
from regcli.analysis.pictures.picture import Layer, Line, Panel, Picture, Points
from regcli.data.chunk import Chunk
from regcli.engine.dataset import Dataset
from regcli.numeric.arrays import Floats
from regcli.numeric.moments import Moments


def _variables(chunk: Chunk) -> list[Floats]:
    observed, fit = chunk.numbers(OBSERVED), chunk.numbers(FIT)
    return [fit, observed, chunk.numbers(TIME), observed - fit]


def _scored_times(chunk: Chunk) -> Moments:
    return Moments.of(chunk.numbers(TIME)[~np.isnan(chunk.numbers(OBSERVED))])


def batch_picture(batch: Batch, rows: Dataset[Chunk], response: str) -> Picture | None:
    if not batch.errors:
        return None
    span = rows.fold(_scored_times)
    against_fit, *over_time = clouds(rows, _variables, [(0, 1), (2, 3)] if span.low < span.high else [(0, 1)])
    ends = np.array([against_fit.x.min(), against_fit.x.max()])
    layers: list[Layer] = [against_fit, Line(ends, ends, 0, label="As predicted")]
    if batch.models.spec.family.is_binomial:
        average = smoother(against_fit, is_robust=False)
        layers.append(Line(average.x, average.y, 1, label="Mean outcome", sets_limits=False))
    elif wild := [row for row in batch.errors.worst if abs(row.sds) > batch.wild_limit]:
        fits, outcomes = np.array([(row.fit, row.observed) for row in wild]).T
        layers.append(Points(fits, outcomes, 1, label="Worst rows", is_marked=True))
    panels = [Panel("Outcomes against predictions", f"Predicted {response}", response, layers)]
    if batch.timing and over_time:
        layers = [over_time[0], Line(np.array([span.low, span.high]), np.zeros(2), 0)]
        time, is_date = batch.timing.time.text, batch.timing.clock.is_date
        panels.append(Panel("Errors over time", time, f"{response} less its prediction", layers, x_is_date=is_date))
    return Picture(batch.models.spec.formula.text, panels, 1)
