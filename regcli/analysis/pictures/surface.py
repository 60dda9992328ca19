"""The likelihood over two parameters, and a guessed line beside the best one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regcli.analysis.likelihood import SIGMA, Likelihood
from regcli.analysis.pictures.fitted import fitted_picture
from regcli.analysis.pictures.picture import Contours, Layer, Line, Panel, Picture, Points
from regcli.errors import DataError, UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import FitWithRows
from regcli.notes import listed
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Linear

_STEPS = 41
_QUADRATIC_ABOVE = 20_000
_NAMES = {"mle": "Maximum", "given": "Guess"}
_MOST_CONTOURS = 9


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


def _levels(heights: Floats) -> list[float]:
    """Round distances below the top, as far down as the surface goes."""
    top, depth = float(np.nanmax(heights)), np.ptp(heights[np.isfinite(heights)])
    drops = [0.5, 2, *(digit * 10.0**power for power in range(int(np.log10(depth + 1)) + 1) for digit in (5, 10, 20))]
    return [top - drop for drop in drops if drop < max(depth, 1)][::-1][:_MOST_CONTOURS]


def _surface(result: Likelihood, chosen: Sequence[str], sigma: float | None) -> Panel:
    fit = result.fitted.fit
    table = {row[0]: np.array(row[1:], float) for row in result.parameters().rows if np.isfinite(row[1])}
    chosen = chosen or list(table)[:2]
    if len(set(chosen)) != 2 or len(chosen) != 2 or not set(chosen) <= table.keys():
        raise UsageError(
            f"the surface needs two of the parameters {listed(table, 20)}", "Name them with --parameters A,B."
        )
    is_held = sigma is not None and SIGMA not in chosen
    axes, widening = [], max(table[SIGMA][1] / table[SIGMA][0], 1) if is_held else 1
    for name in chosen:
        values = table[name]
        error = (
            values[0] / np.sqrt(2 * result.fitted.frame.observations)
            if name == SIGMA
            else fit.std_errors[fit.design.names.index(name)] * widening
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
    if is_held:
        sigmas = np.full(_STEPS**2, sigma)
    columns = [fit.design.names.index(name) for name in grid]
    heights = _log_likelihoods(result.fitted, columns, np.array(list(grid.values())).T, sigmas).reshape(_STEPS, _STEPS)
    layers: list[Layer] = [Contours(axes[0], axes[1], heights, _levels(heights))]
    for series, name in enumerate(result.points):
        x, y = (table[parameter][series : series + 1] for parameter in chosen)
        layers.append(Points(x, y, series, label=_NAMES[name], is_marked=True))
    return Panel("Log-likelihood", chosen[0], chosen[1], layers)


def _lines(result: Likelihood) -> Panel:
    fitted, layers = result.fitted, []
    for series, (name, point) in enumerate(result.points.items()):
        linear = Linear(0 * fitted.fit.linear.shift, np.nan_to_num(point.coefficients))
        panel = fitted_picture(replace(fitted, fit=replace(fitted.fit, linear=linear)), bands=()).panels[0]
        for layer in panel.layers:
            if isinstance(layer, Line | Points) and layer.label:
                layers.append(replace(layer, series=series, label=_NAMES[name]))
            elif not series:
                layers.append(layer)  # type: ignore[arg-type]
    return replace(panel, title="The data", layers=list(layers))


def _captions(result: Likelihood, axes: Sequence[str], sigma: float | None) -> Iterator[str]:
    others = [row[0] for row in result.parameters().rows if row[0] not in axes and np.isfinite(row[1])]
    if sigma is not None and SIGMA in others:
        others.remove(SIGMA)
        yield f"Sigma is held at {sigma:g}, so the top is lower than the maximum in the table."
    if others:
        yield f"At each point, {listed(others)} {'is at its' if len(others) == 1 else 'are at their'} best for it."
    if "given" in result.points and set(others) - {SIGMA}:
        yield "The table has the guess for those too, and so may be lower than the surface."


def likelihood_picture(result: Likelihood, chosen: Sequence[str], sigma: float | None) -> Picture:
    """`sigma` is the guess at it, if there is one."""
    formula, surface = result.fitted.fit.formula, _surface(result, chosen, sigma)
    panels = [surface]
    if len(result.fitted.fit.spec.inputs) == 1 and formula.main.terms:
        panels.append(_lines(result))
    return Picture(
        formula.text, panels, len(panels), list(_captions(result, [surface.x_label, surface.y_label], sigma))
    )
