"""Linear models."""

import math

import numpy as np

from regcli.model.fit import Fit, Fitted, Residuals
from regcli.model.frame import Evaluator, Frame
from regcli.model.irls import Iterate
from regcli.model.regression import linear_problem
from regcli.notes import Notes
from regcli.numeric.distributions import f_p_value, ratio
from regcli.numeric.families import GAUSSIAN
from regcli.numeric.matrix import Covariance


def gaussian_log_likelihood(frame: Frame, rss: float, variance: float) -> float:
    if not variance:
        return -math.inf if rss else math.inf
    return (frame.log_weights - frame.observations * math.log(2 * math.pi * variance) - rss / variance) / 2


def shared_statistics(frame: Frame, rank: int, log_lik: float, parameters: int) -> dict[str, float]:
    count = frame.observations
    return {
        "nobs": count,
        "n_dropped": frame.account.missing,
        "df_residual": count - rank,
        "log_lik": log_lik,
        "aic": 2 * parameters - 2 * log_lik,
        "bic": math.log(count) * parameters - 2 * log_lik,
    }


def fit_lm(frame: Frame, evaluator: Evaluator, notes: Notes) -> Fitted:
    design, count = frame.design, frame.observations
    problem = linear_problem(design, frame.data)
    solution = problem.solve()
    intercept, rank = int(design.formula.main.intercept), solution.rank
    df, df_residual = rank - intercept, count - rank
    rss, ess = solution.rss if df_residual else 0.0, float(solution.explained[intercept:].sum())
    variance = rss / df_residual if df_residual else math.nan
    if not df_residual:
        notes.warn("there are as many coefficients as rows, so the fit is exact and has no standard errors")
    elif not rss:
        notes.warn("the fit is essentially perfect, so its standard errors and tests mean nothing")
    statistic = ratio(ess / df, variance) if df else math.nan
    statistics = shared_statistics(frame, rank, gaussian_log_likelihood(frame, rss, rss / count), rank + 1) | {
        "sigma": math.sqrt(variance),
        "r_squared": ratio(ess, ess + rss) if df else 0.0,
        "adj_r_squared": 1 - ratio(variance * (count - intercept), ess + rss) if df else 0.0,
        "statistic": statistic,
        "df": df or math.nan,
        "p_value": f_p_value(statistic, df, df_residual),
        "rss": rss,
        "ess": ess,
        "tss": ess + rss,
    }
    covariance = Covariance(solution.unscaled.shift, solution.unscaled.root * np.sqrt(variance))
    fit = Fit(design, None, solution.coefficients, solution.linear, covariance, variance, df_residual, "", statistics)
    return Fitted(fit, frame, evaluator, solution, Residuals(Iterate(design, GAUSSIAN, solution.linear), None), problem)
