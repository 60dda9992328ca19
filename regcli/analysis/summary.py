"""The tables of `fit`."""

from functools import partial

import numpy as np

from regcli.analysis.table import ResultTable
from regcli.data.chunk import Chunk
from regcli.engine.quantiles import QUARTILES, quantiles
from regcli.errors import UsageError
from regcli.model.baseline import logarithm
from regcli.model.fit import Fit, Fitted
from regcli.model.irls import Iterate
from regcli.model.response import RESPONSE, WEIGHTS
from regcli.model.spec import Spec
from regcli.numeric.distributions import t_p_value
from regcli.numeric.moments import Moments

_RESIDUAL = "(residual)"


def check_exponentiable(spec: Spec) -> None:
    logged = logarithm(spec.formula.response)
    link = spec.family.link.name if spec.family else "identity"
    if link not in ("log", "logit", "cloglog") and not (link == "identity" and logged and logged.log_of_base == 1):
        raise UsageError(
            "--exponentiate needs coefficients on a log scale: a log, logit or cloglog link, or log(y) ~ ..."
        )


def coefficients(fit: Fit, exponentiate: bool = False) -> ResultTable:
    """Exponentiated standard errors are by the delta method; the tests stay those of the coefficients."""
    estimates, errors = fit.coefficients, fit.std_errors
    statistics = estimates / errors
    if exponentiate:
        estimates = np.exp(estimates)
        errors = errors * estimates
    values = np.array([estimates, errors, statistics, t_p_value(statistics, fit.df_test)]).T.tolist()
    rows = zip(fit.design.names, values, fit.is_estimated.tolist(), strict=True)
    return ResultTable(
        ("term", "estimate", "std_error", "statistic", "p_value"),
        [(name, *(row if is_estimated else [None] * 4)) for name, row, is_estimated in rows],
    )


def model(fit: Fit) -> ResultTable:
    return ResultTable.of_row({**fit.statistics, "vcov": fit.vcov_label or "classical"})


def covariance(fit: Fit) -> ResultTable:
    root = np.where(np.isnan(fit.std_errors)[:, None], np.nan, fit.covariance_root)
    return ResultTable.of_square("term", fit.design.names, root @ root.T)


def _weighted_residuals(final: Iterate, is_perfect: bool, chunk: Chunk) -> Chunk:
    values = (chunk.numbers(RESPONSE) - final.predictor(chunk, final.design.matrix(chunk))) * (not is_perfect)
    weights = chunk.optional(WEIGHTS)
    return Chunk({_RESIDUAL: values if weights is None else values * np.sqrt(weights)}, chunk.rows)


def residual_quartiles(fitted: Fitted) -> ResultTable:
    data = fitted.frame.data.derive(
        partial(_weighted_residuals, fitted.residuals.final, not fitted.fit.statistics["rss"])
    )
    values = quantiles(data, lambda chunk: chunk.numbers(_RESIDUAL), QUARTILES) + 0.0
    return ResultTable(("min", "q1", "median", "q3", "max"), [values.tolist()])


def each_residual(fitted: Fitted) -> dict[str, float]:
    """By R's row name. For a fit with few rows."""
    data = fitted.frame.data
    chunk = data.collect(partial(_weighted_residuals, fitted.residuals.final, not fitted.fit.statistics["rss"]))
    names = (str(data.origin.row_number(position)) for position in chunk.positions().tolist())
    return dict(zip(names, chunk.numbers(_RESIDUAL).tolist(), strict=True))


def weights_vary(fitted: Fitted) -> bool:
    weights = fitted.frame.data.fold(lambda chunk: Moments.of(chunk.numbers(WEIGHTS)))
    return weights.low < weights.high
