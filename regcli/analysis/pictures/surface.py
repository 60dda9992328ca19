"""The likelihood over two parameters, and a guessed line beside the best one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regcli.analysis.likelihood import SIGMA, Likelihood
from regcli.analysis.pictures.fitted import fitted_picture
from regcli.analysis.pictures.picture import Band, Contours, Layer, Line, Panel, Picture, Points
from regcli.errors import DataError, UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import FitWithRows
from regcli.notes import listed
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Linear

_STEPS = 41
_QUADRATIC_ABOVE = 20_000
_NAMES = {"mle": "Maximum", "given": "Guess"}
_DROPS = (0.5, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)


def _log_likelihoods(fitted: FitWithRows, columns: list[int], values: Floats, sigmas: Floats | None) -> Floats:
    """With `columns` at each row of `values`, and the other parameters at their best for it."""
    fit, root = fitted.fit, fitted.solution.unscaled.unshifted_root()
    steps = np.linalg.lstsq(root[columns], (values - fit.coefficients[columns]).T, rcond=None)[0]
    rise = (steps**2).sum(axis=0)
    count = fitted.frame.observations
    if not fit.has(Ability.SUMS_OF_SQUARES):
        if count > _QUADRATIC_ABOVE:
            return fit.statistics.log_lik - rise / (2 * fit.dispersion)
        return fit.estimator.losses_and_log_liks(fitted, np.nan_to_num(fit.coefficients + (root @ steps).T))[:, 1]
    best = fit.statistics.loss
    variances = (best + rise) / count if sigmas is None else sigmas**2
    return fit.statistics.log_lik - (count * np.log(variances * count / best) + (best + rise) / variances - count) / 2


def _surface(result: Likelihood, chosen: Sequence[str]) -> Panel:
    fit = result.fitted.fit
    table = {row[0]: np.array(row[1:], float) for row in result.parameters().rows if np.isfinite(row[1])}
    chosen = chosen or list(table)[:2]
    if len(set(chosen)) != 2 or len(chosen) != 2 or not set(chosen) <= table.keys():
        raise UsageError(
            f"the surface needs two of the parameters {listed(table, 20)}", "Name them with --parameters A,B."
        )
    axes = []
    for name in chosen:
        values = table[name]
        error = (
            values[0] / np.sqrt(2 * result.fitted.frame.observations)
            if name == SIGMA
            else fit.std_errors[fit.design.names.index(name)]
        )
        if not error > 0:
            raise DataError("the fit is exact, so its likelihood has no surface to draw")
        low, high = (
            min(values[0] - 3 * error, values.min() - error / 2),
            max(values[0] + 3 * error, values.max() + error / 2),
        )
        axes.append(np.linspace(max(low, values.min() / 3) if name == SIGMA else low, high, _STEPS))
    grid = dict(zip(chosen, (mesh.ravel() for mesh in np.meshgrid(*axes)), strict=True))
    sigmas = grid.pop(SIGMA, None) if fit.has(Ability.ADDITIVE_ERRORS) else None
    columns = [fit.design.names.index(name) for name in grid]
    heights = _log_likelihoods(result.fitted, columns, np.array(list(grid.values())).T, sigmas).reshape(_STEPS, _STEPS)
    layers: list[Layer] = [
        Contours(axes[0], axes[1], heights, [fit.statistics.log_lik - drop for drop in _DROPS[::-1]])
    ]
    for series, name in enumerate(result.points):
        x, y = (table[parameter][series : series + 1] for parameter in chosen)
        layers.append(Points(x, y, series, label=_NAMES[name], is_marked=True))
    return Panel("Log-likelihood", chosen[0], chosen[1], layers)


def _lines(result: Likelihood) -> Panel:
    fitted, layers = result.fitted, []
    for series, (name, point) in enumerate(result.points.items()):
        linear = Linear(0 * fitted.fit.linear.shift, np.nan_to_num(point.coefficients))
        panel = fitted_picture(replace(fitted, fit=replace(fitted.fit, linear=linear))).panels[0]
        for layer in panel.layers:
            if isinstance(layer, Line | Points) and layer.label:
                layers.append(replace(layer, series=series, label=_NAMES[name]))
            elif not series and not isinstance(layer, Band):
                layers.append(layer)  # type: ignore[arg-type]
    return replace(panel, title="The data", layers=list(layers))


def likelihood_picture(result: Likelihood, chosen: Sequence[str]) -> Picture:
    formula = result.fitted.fit.formula
    panels = [_surface(result, chosen)]
    if len(result.fitted.fit.spec.inputs) == 1 and formula.main.terms:
        panels.append(_lines(result))
    has_others = len(result.parameters().rows) > 2
    captions = ["At each point, the other parameters are at their best for it."] if has_others else []
    return Picture(formula.text, panels, len(panels), captions)
