"""R's four diagnostic panels."""

from functools import partial

import numpy as np

from regcli.analysis.diagnostics.diagnosis import Diagnosis
from regcli.analysis.diagnostics.influence import PEARSON, PREDICTOR
from regcli.analysis.pictures.clouds import MOST_POINTS, clouds, smoother
from regcli.analysis.pictures.picture import Labels, Layer, Line, Panel, Picture, Points
from regcli.engine.quantiles import order_statistics
from regcli.model.estimators.estimator import Ability
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.special import special

_LABELLED = 3
_WHOLE_TAIL = 40


def _coordinates(dispersion: float, rows: ModelRows) -> list[Floats]:
    hat, pearson, standardised = (rows.derived(name) for name in ("hat", PEARSON, "std_residual"))
    scaled = np.where(np.isnan(standardised), np.nan, pearson / np.sqrt(dispersion * (1 - hat)))
    return [rows.derived(PREDICTOR), pearson, np.sqrt(np.abs(standardised)), hat, scaled]


def _ranks(count: int) -> list[int]:
    """All of few rows; of many, both tails whole and the rest evenly spaced on the normal scale."""
    if count <= MOST_POINTS:
        return list(range(count))
    edge = special.ndtri(_WHOLE_TAIL / count)
    middle = (special.ndtr(np.linspace(edge, -edge, 150)) * count).astype(int).tolist()
    return sorted({*range(_WHOLE_TAIL), *middle, *range(count - _WHOLE_TAIL, count)})


def _quantile_panel(diagnosis: Diagnosis, worst: ModelRows, names: list[str]) -> Panel:
    is_folded = not diagnosis.fit.has(Ability.ADDITIVE_ERRORS)
    fold = np.abs if is_folded else np.positive
    count, sample = order_statistics(diagnosis.data, lambda chunk: fold(chunk.derived("std_residual")), _ranks)
    lead = 3 / 8 if count <= 10 else 1 / 2
    shares = (np.array(_ranks(count)) + 1 - lead) / (count + 1 - 2 * lead)
    theory = special.ndtri((1 + shares) / 2 if is_folded else shares)
    (x1, x3), (y1, y3) = (np.interp([0.25, 0.75], shares, values) for values in (theory, sample))
    ends = theory[[0, -1]]
    guide = Line(ends, y1 + (ends - x1) * (y3 - y1) / (x3 - x1), style="dashed", sets_limits=False)
    marked = fold(worst.derived("std_residual"))
    places = np.abs(sample - marked[:, None]).argmin(axis=1)
    layers: list[Layer] = [guide, Points(theory, sample), Labels(theory[places], marked, names)]
    if is_folded:
        return Panel("Half-normal Q-Q", "Theoretical quantiles", "|Standardised deviance residuals|", layers)
    return Panel("Normal Q-Q", "Theoretical quantiles", "Standardised residuals", layers)


def _cook_contours(rank: int, hat: Floats) -> list[Layer]:
    grid = np.linspace(hat.max() / 200, min(hat.max() * 1.1, 0.999), 200)
    return [
        Line(
            grid,
            sign * np.sqrt(distance * rank * (1 - grid) / grid),
            2,
            "dotted" if distance < 1 else "dashed",
            f"Cook's distance {distance:g}" if sign > 0 else "",
            False,
        )
        for distance in (0.5, 1.0)
        for sign in (-1, 1)
    ]


def residual_picture(diagnosis: Diagnosis) -> Picture:
    fit, origin = diagnosis.fit, diagnosis.data.origin
    coordinates = partial(_coordinates, fit.dispersion)
    pairs = [(0, 1), (0, 2), (3, 4)]
    residuals, spread, leverage = clouds(diagnosis.data, coordinates, pairs)

    def names(rows: ModelRows) -> list[str]:
        return [str(origin.file_and_line(position)[1]) for position in rows.positions().tolist()]

    def labels(measure: str, pair: tuple[int, int]) -> Labels:
        rows = diagnosis.extremes.worst(measure, _LABELLED)
        values = coordinates(rows)
        return Labels(values[pair[0]], values[pair[1]], names(rows))

    def zero(cloud: Points) -> Line:
        return Line(np.array([cloud.x.min(), cloud.x.max()]), np.zeros(2), style="dotted")

    # In a glm the rarer outcome would pass for outliers.
    is_additive = fit.has(Ability.ADDITIVE_ERRORS)
    curve = partial(smoother, is_robust=is_additive)
    fitted, kind = "Linear predictor", "Pearson residuals"
    if is_additive:
        fitted, kind = "Fitted values", "weighted residuals" if fit.spec.weights else "residuals"
    worst = diagnosis.extremes.worst("stud_residual", _LABELLED)
    contours = _cook_contours(diagnosis.fitted.solution.rank, leverage.x)
    panels = [
        Panel(
            "Residuals against fitted",
            fitted,
            kind[0].upper() + kind[1:],
            [zero(residuals), residuals, curve(residuals), labels("stud_residual", pairs[0])],
        ),
        _quantile_panel(diagnosis, worst, names(worst)),
        Panel(
            "Scale-location",
            fitted,
            "√|Standardised residuals|",
            [spread, curve(spread), labels("stud_residual", pairs[1])],
        ),
        Panel(
            "Residuals against leverage",
            "Leverage",
            f"Standardised {kind}",
            [zero(leverage), *contours, leverage, curve(leverage), labels("cooks_d", pairs[2])],
        ),
    ]
    return Picture(fit.formula.text, panels, 2, ["Numbers are lines of the data file."])
