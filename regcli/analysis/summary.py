"""The tables of `fit`."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from itertools import cycle, repeat
from typing import Any

import numpy as np

from regcli.analysis.table import ResultTable
from regcli.data.chunk import Chunk
from regcli.data.factors import as_factor
from regcli.engine.dataset import Dataset
from regcli.engine.quantiles import QUARTILES, quantiles
from regcli.errors import UsageError
from regcli.model.estimators.estimator import Stack
from regcli.model.fit import Fit, FitWithRows, ResidualSummary, RowFit
from regcli.model.logarithm import logarithm
from regcli.model.rows import ModelRows
from regcli.model.spec import Spec
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import t_p_value
from regcli.numeric.moments import Moments

_RESIDUAL = "residual"
_COLUMNS = ("term", "estimate", "std_error", "statistic", "p_value")
_MOST_DF_TO_LIST, _MOST_ROWS_TO_LIST = 5, 5000


@dataclass
class Summary:
    """All that the text of `fit` shows."""

    fit: Fit
    coefficients: ResultTable
    is_exponentiated: bool
    residuals: ResidualSummary | None
    reading: Sequence[str]
    level: float | None = None
    """That of the intervals, if the coefficients have them."""


def check_exponentiable(spec: Spec) -> None:
    logged = logarithm(spec.formula.response)
    link = spec.family.link.name
    if link not in ("log", "logit", "cloglog") and not (link == "identity" and logged and logged.log_of_base == 1):
        raise UsageError(
            "--exponentiate needs coefficients on a log scale: a log, logit or cloglog link, or log(y) ~ ..."
        )


def _tested(estimates: Floats, errors: Floats, df: Floats | float, exponentiate: bool) -> list[list[float]]:
    """The columns of figures. An exponentiated error is by the delta method, and the test stays the same."""
    statistics = estimates / errors
    if exponentiate:
        estimates = np.exp(estimates)
        errors = errors * estimates
    return [column.ravel().tolist() for column in (estimates, errors, statistics, t_p_value(statistics, df))]


def coefficients(fit: Fit, exponentiate: bool = False) -> ResultTable:
    figures = _tested(fit.coefficients, fit.std_errors, fit.df_test, exponentiate)
    rows = zip(fit.design.names, zip(*figures, strict=True), fit.is_estimated.tolist(), strict=True)
    return ResultTable(_COLUMNS, [(name, *(row if is_estimated else [None] * 4)) for name, row, is_estimated in rows])


def stacked_coefficients(names: Sequence[str], stack: Stack, exponentiate: bool) -> list[Callable[[], ResultTable]]:
    figures = _tested(stack.coefficients, stack.std_errors, stack.df_test, exponentiate)
    rows: list[Sequence[Any]] = list(zip(cycle(names), *figures))
    return [partial(ResultTable, _COLUMNS, rows[at : at + len(names)]) for at in range(0, len(rows), len(names))]


def model(fit: Fit) -> ResultTable:
    return ResultTable.of_row({**fit.statistics.row(), "vcov": fit.vcov_label or "classical"})


def covariance(fit: Fit) -> ResultTable:
    root = np.where(np.isnan(fit.std_errors)[:, None], np.nan, fit.covariance_root)
    return ResultTable.of_square("term", fit.design.names, root @ root.T)


def instruments(fit: Fit) -> ResultTable:
    return ResultTable(("test", "term", "statistic", "df", "p_value"), [astuple(test) for test in fit.tests])


def absorbed(fit: Fit) -> ResultTable:
    """An effect with slopes is given where their variables are zero."""
    assert fit.effects
    rows: list[Sequence[Any]] = []
    for levels, values in zip(fit.effects.absorbed, fit.effects.values, strict=True):
        effect, estimates = levels.effect, values.reshape(len(levels), -1).T.copy()
        estimates[0] -= np.array(levels.centres) @ estimates[1:]
        keys = zip(levels.grouping.columns(), map(fit.evaluator.scopes.terms.is_date, effect.keys), strict=True)
        factors = (as_factor(column, is_date) for column, is_date in keys)
        labels = list(
            map("^".join, zip(*([each.levels[code] for code in each.codes] for each in factors), strict=True))
        )
        names = [effect.name, *(f"{effect.name}[{slope.text}]" for slope in effect.slopes)]
        for name, own in zip(names, estimates.tolist(), strict=True):
            rows += zip(repeat(name), labels, own)
    return ResultTable(("effect", "level", "estimate"), rows)


def _weighted_residuals(on_rows: Callable[[ModelRows], RowFit], is_perfect: bool, rows: ModelRows) -> Chunk:
    values = np.zeros(len(rows)) if is_perfect else on_rows(rows).residuals
    return Chunk({_RESIDUAL: values if rows.weights is None else values * np.sqrt(rows.weights)}, rows.rows)


def _residuals(fitted: FitWithRows) -> Dataset[Chunk]:
    return fitted.frame.data.derive(partial(_weighted_residuals, fitted.on_rows, not fitted.fit.statistics.loss))


def residual_table(residuals: ResidualSummary) -> ResultTable:
    return ResultTable(("min", "q1", "median", "q3", "max"), [residuals.quartiles])


def _weights_vary(fitted: FitWithRows) -> bool:
    if fitted.fit.spec.weights is None:
        return False
    weights = fitted.frame.data.fold(lambda rows: Moments.of(rows.weights_or_ones))
    return weights.low < weights.high


def residual_summary(fitted: FitWithRows) -> ResidualSummary:
    data, residuals, each = fitted.frame.data, _residuals(fitted), {}
    quartiles = quantiles(residuals, lambda chunk: chunk.numbers(_RESIDUAL), QUARTILES) + 0.0
    if fitted.fit.statistics.df_residual <= _MOST_DF_TO_LIST and data.rows <= _MOST_ROWS_TO_LIST:
        chunk = residuals.collect()
        names = (str(data.origin.row_number(position)) for position in chunk.positions().tolist())
        each = dict(zip(names, chunk.numbers(_RESIDUAL).tolist(), strict=True))
    return ResidualSummary(_weights_vary(fitted), quartiles.tolist(), each)
