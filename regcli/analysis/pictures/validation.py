"""Outcomes against held-out predictions; for a 0/1 response, calibration and the ROC curve."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from regcli.analysis.pictures.clouds import clouds
from regcli.analysis.pictures.picture import Layer, Line, Panel, Picture, Points, first_of, grid_columns
from regcli.analysis.pictures.response import response_name
from regcli.analysis.validation.predictions import FIT, column_name
from regcli.analysis.validation.scores import Validation
from regcli.model.rows import ModelRows
from regcli.notes import counted
from regcli.numeric.arrays import Floats

_MOST_MODELS = 9
_DIAGONAL_POINTS = 200


def _diagonal(values: Floats, series: int | None = None) -> Line:
    """Of many points, so that it stays true where one axis is logarithmic."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    points = np.geomspace(low, high, _DIAGONAL_POINTS) if low > 0 else np.linspace(low, high, _DIAGONAL_POINTS)
    return Line(points, points, series, "dashed", sets_limits=False)


def _outcome_and_fits(models: int, rows: ModelRows) -> list[Floats]:
    return [rows.response, *(rows.derived(column_name(model, FIT)) for model in range(models))]


def _against_outcomes(validation: Validation, labels: Sequence[str]) -> list[Panel]:
    pairs = [(1 + model, 0) for model in range(len(labels))]
    found = clouds(validation.held.data, partial(_outcome_and_fits, len(labels)), pairs)
    return [
        Panel(label, "Held-out prediction", validation.subject, [cloud, _diagonal(cloud.x, 1)], is_response=True)
        for label, cloud in zip(labels, found, strict=True)
    ]


def _calibration_and_roc(validation: Validation, labels: Sequence[str]) -> list[Panel]:
    rankings = validation.rankings[: len(labels)]
    calibration: list[Layer] = [_diagonal(np.concatenate([each.calibration[0] for each in rankings]))]
    curves: list[Layer] = [_diagonal(np.array([0.0, 1.0]))]
    for series, (label, each) in enumerate(zip(labels, rankings, strict=True)):
        (predicted, observed), (false, true) = each.calibration, each.curve
        calibration += [Line(predicted, observed, series, label=label), Points(predicted, observed, series)]
        if np.isfinite(each.auc):
            curves.append(Line(false, true, series, label=label))
    outcome = response_name(validation.held.candidates[0].whole.fit)
    return [
        Panel("Calibration", "Mean held-out prediction", f"Observed {outcome}", calibration),
        Panel("ROC curve", "False positive rate", "True positive rate", curves),
    ]


def validation_picture(validation: Validation) -> Picture:
    held, labels = validation.held, [candidate.label for candidate in validation.held.candidates]
    captions = [f"{counted(held.data.rows, 'row')}; {held.description}.", *first_of(labels, _MOST_MODELS)]
    if validation.rankings:
        panels = _calibration_and_roc(validation, labels[:_MOST_MODELS])
        captions.append(
            "Each point is about a tenth of the rows. Dashed: perfect calibration, and a ranking by chance."
        )
    else:
        panels = _against_outcomes(validation, labels[:_MOST_MODELS])
        captions.append("Dashed: perfect prediction.")
    return Picture(f"Held-out predictions of {validation.subject}", panels, grid_columns(len(panels)), captions)
