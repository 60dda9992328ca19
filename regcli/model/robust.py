"""Sandwich covariances: HC0 to HC3, and clustered."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from regcli.data.chunk import Chunk, Factor
from regcli.data.factors import distinct_values
from regcli.errors import DataError, RowError
from regcli.model.fit import Fit, Fitted, Residuals
from regcli.model.frame import CLUSTERS
from regcli.model.spec import CLUSTER
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import f_p_value
from regcli.numeric.matrix import Covariance

_LEVERAGE_POWERS = {"hc2": 0.5, "hc3": 1.0}


def _score_products(residuals: Residuals, unscaled: Covariance, kind: str, chunk: Chunk) -> Floats:
    rows = residuals(chunk)
    scores = rows.residuals * rows.weights
    if kind in _LEVERAGE_POWERS:
        room = 1 - rows.weights * rows.matrix.variances(unscaled)
        if room.min() < 1e-10:
            message = f"the row has leverage 1, for which {kind.upper()} is not defined"
            raise RowError(message, "Use --vcov hc1.", int(chunk.positions()[room.argmin()]))
        scores /= room ** _LEVERAGE_POWERS[kind]
    return rows.matrix.shifted(unscaled.shift).scale(scores).gram()


def _cluster_scores(residuals: Residuals, shift: Floats, chunk: Chunk) -> tuple[list[float] | list[str], Floats]:
    rows, column = residuals(chunk), chunk.columns[CLUSTERS]
    distinct, codes = distinct_values(column.codes if isinstance(column, Factor) else column)
    labels = [column.levels[code] for code in distinct] if isinstance(column, Factor) else distinct
    scores = rows.matrix.shifted(shift).scale(rows.residuals * rows.weights)
    return labels, scores.group_sums(codes.astype(np.intp), len(labels))


def _cluster_totals(fitted: Fitted) -> Floats:
    """A row of summed scores for each cluster."""
    index: dict[float | str, int] = {}
    totals = np.zeros((0, fitted.fit.design.width))
    for labels, scores in fitted.frame.data.map(partial(_cluster_scores, fitted.residuals, fitted.fit.linear.shift)):
        places = np.array([index.setdefault(label, len(index)) for label in labels])
        if len(index) > len(totals):
            totals = np.pad(totals, ((0, len(index) * 5 // 4 - len(totals)), (0, 0)))
        totals[places] += scores
    return totals[: len(index)]


def with_robust_covariance(fitted: Fitted) -> Fit:
    fit, spec, unscaled = fitted.fit, fitted.frame.spec, fitted.solution.unscaled
    count, df_residual, df_test = fitted.frame.observations, fit.statistics["df_residual"], fit.df_test
    if not df_residual:
        raise DataError("robust standard errors need more rows than coefficients")
    if spec.vcov == CLUSTER:
        totals = _cluster_totals(fitted)
        clusters = len(totals)
        if clusters < 2:
            raise DataError(f"{spec.cluster} has one value in the rows used; clustering needs at least two")
        middle_root = np.transpose(np.linalg.qr(totals @ unscaled.root, mode="r"))
        correction = clusters / (clusters - 1) * (1 if fit.family else (count - 1) / df_residual)
        label = f"clustered by {spec.cluster} ({clusters:,} clusters)"
        df_test = df_test if math.isinf(df_test) else clusters - 1
    else:
        products = fitted.frame.data.fold(partial(_score_products, fitted.residuals, unscaled, spec.vcov))
        values, vectors = np.linalg.eigh(unscaled.root.T @ products @ unscaled.root)
        middle_root = vectors * np.sqrt(np.where(values > 1e-14 * values.max(initial=0), values, 0))
        correction = count / df_residual if spec.vcov == "hc1" else 1
        label = f"heteroskedasticity-consistent ({spec.vcov.upper()})"
    covariance = Covariance(unscaled.shift, unscaled.root @ middle_root * math.sqrt(correction))
    robust = replace(fit, covariance=covariance, df_test=df_test, vcov_label=label, statistics=dict(fit.statistics))
    slopes = np.flatnonzero(fit.is_estimated)[fit.design.formula.main.intercept :]
    if fit.family is None and len(slopes):
        statistic = robust.wald(np.eye(fit.design.width)[slopes], np.zeros(len(slopes)))
        robust.statistics |= {"statistic": statistic, "p_value": f_p_value(statistic, len(slopes), df_test)}
    return robust
