"""All that an average's error comes from: the coefficients, and with absorbed effects those as well."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regcli import limits
from regcli.analysis.delta import Estimates, Parameters
from regcli.design.design import Design, rows_per_part
from regcli.engine.dataset import add_each
from regcli.errors import UsageError
from regcli.model.covariances.vcov import Scores
from regcli.model.fit import FitWithRows, RowFit
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Covariance, symmetric_root

_ROUNDING = 1e-6
_OnRows = Callable[[ModelRows], RowFit]


def _products(design: Design, on_rows: _OnRows, shift: Floats, rows: ModelRows) -> list[Floats]:
    """Those of the columns that were solved for, and the squares of the columns as they stand."""
    fitted = on_rows(rows)
    solved, own = (each.shifted(shift).scale(np.sqrt(fitted.weights)) for each in (fitted.matrix, design.matrix(rows)))
    return [solved.gram(), own.gram().diagonal()]


def parameters_of(fitted: FitWithRows) -> Parameters:
    """The coefficients of the shifted columns."""
    fit = fitted.fit
    if fit.is_estimated.all():
        return Parameters(fit.covariance.root, fit.df_test)
    summarise = partial(_products, fit.design, fitted.on_rows, fit.covariance.shift)
    products, squares = fitted.frame.weighted_data().fold(summarise, add_each)
    aliased, norms = ~fit.is_estimated, np.sqrt(squares)
    ties = np.eye(fit.design.width)[:, aliased] - fitted.solution.unscaled.full @ products[:, aliased]
    slack = _ROUNDING * np.outer(np.where(aliased, 0, 1 / norms), norms[aliased])
    return Parameters(fit.covariance.root, fit.df_test, ties, slack)


def _beside_each_other(first: Floats, second: Floats) -> Floats:
    """A block-diagonal matrix."""
    above, below = np.zeros((len(first), second.shape[1])), np.zeros((len(second), first.shape[1]))
    return np.block([[first, above], [below, second]])


def _pull_sums(design: Design, on_rows: _OnRows, pulls: Callable[[ModelRows], Floats], rows: ModelRows) -> list[Floats]:
    own, matrix = pulls(rows), design.matrix(rows)
    weighted = own * on_rows(rows).weights
    return [np.array([matrix.sums(each) for each in weighted]), weighted @ own.T]


def _with_pulls(on_rows: _OnRows, pulls: Callable[[ModelRows], Floats], rows: ModelRows) -> RowFit:
    fitted = on_rows(rows)
    return fitted._replace(matrix=fitted.matrix.beside(*pulls(rows)))


def with_absorbed(estimates: Estimates, fitted: FitWithRows, loads: Callable[[ModelRows], Floats]) -> Estimates:
    """With the errors that the same model with dummies would give, though no covariance of the effects is formed.

    `loads` are the derivatives of the estimates in each row's linear predictor. Fitted by the effects, they say how
    hard each row's error pulls on an estimate through them. The sum of those pulls is one more parameter for each.
    """
    from regcli.model.absorbed.sums import Weighted
    from regcli.model.absorbed.within import Absorption

    fit, frame, on_rows, count = fitted.fit, fitted.frame, fitted.on_rows, len(estimates.values)
    levels = sum(map(len, frame.absorbed))
    if count * max(levels, count) > limits.AVERAGES_TIMES_ABSORBED:
        message = f"{count:,} averages are too many for a model with {levels:,} absorbed levels"
        raise UsageError(message, "Name fewer predictors with --of, or fewer values with --at.")
    data = frame.data.in_parts_of(rows_per_part(count))

    def columns(rows: ModelRows) -> Weighted:
        weights = on_rows(rows).weights
        return Weighted(loads(rows) / weights, weights)

    pulls = Absorption(data, frame.absorbed, columns).within.explained
    through_effects, squares = data.fold(partial(_pull_sums, fit.design, on_rows, pulls), add_each)
    # The estimates may differ vastly in size.
    sizes = np.where(squares.diagonal() > 0, np.sqrt(squares.diagonal()), 1.0)
    root = _beside_each_other(
        fit.covariance.root, math.sqrt(fit.dispersion) * symmetric_root(squares / sizes / sizes[:, None])
    )
    if fit.spec.vcov.is_robust:
        scores = Scores.of(fitted)
        bread = Covariance(np.zeros(len(root)), _beside_each_other(scores.bread.root, np.diag(1 / sizes)))
        scores = replace(scores, data=data, on_rows=partial(_with_pulls, on_rows, pulls), bread=bread)
        root = fit.spec.vcov.sandwich(scores).covariance.root * np.append(np.ones(fit.design.width), sizes)[:, None]
    gradients = np.hstack([estimates.gradients - through_effects, np.diag(sizes)])
    ties, slack = (
        None if each is None else np.pad(each, ((0, count), (0, 0)))
        for each in (estimates.parameters.ties, estimates.parameters.slack)
    )
    return Estimates(estimates.values, gradients, Parameters(root, fit.df_test, ties, slack))
