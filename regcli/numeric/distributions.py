"""Tail areas and quantiles, from scipy.special: scipy.stats takes half a second to import.

Infinite degrees of freedom turn t into the normal distribution, and F into chi-squared over its own.
"""

import math
from typing import Any

import numpy as np

from regcli.numeric.special import special


def t_p_value(statistic: Any, df: Any) -> Any:
    """Two-sided. If `df` is an array, all of it is finite."""
    is_normal = not isinstance(df, np.ndarray) and math.isinf(df)
    return 2 * (special.ndtr(-np.abs(statistic)) if is_normal else special.stdtr(df, -np.abs(statistic)))


def t_critical(level: float, df: float) -> float:
    """The half-width, in standard errors, of a central interval."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if math.isinf(df) else special.stdtrit(df, tail))


def chi_squared_p_value(statistic: float, df: float) -> float:
    return float(special.chdtrc(df, max(statistic, 0.0))) if df > 0 else math.nan


def f_p_value(statistic: float, df: float, df_residual: float) -> float:
    if math.isinf(df_residual):
        return chi_squared_p_value(statistic * df, df)
    return float(special.fdtrc(df, df_residual, statistic))


def normal_log_likelihood(count: int, log_weights: float, rss: float, variance: float) -> float:
    if not variance:
        return -math.inf if rss else math.inf
    return (log_weights - count * math.log(2 * math.pi * variance) - rss / variance) / 2


def ratio(numerator: float, denominator: float) -> float:
    """Division that gives infinity or NaN, as R's does, where Python's would raise."""
    return float(np.float64(numerator) / denominator)
