"""Tests of whether new rows are like those of a fit, when the fit's own rows were only a sample too."""

import math

import numpy as np

from regcli.model.baseline import Score
from regcli.numeric.special import special


def mean_shift_p_value(then: Score, now: Score, extra_variance: float = 0.0) -> float:
    """Two-sided, for the mean of a capped score. It allows for the score's skewness, which matters with few rows."""
    gap = now.mean - then.mean
    variance = then.sd**2 * (1 / now.rows + 1 / then.rows) + extra_variance
    if variance < 1e-18:
        return float(abs(gap) < 1e-6)
    z = gap / math.sqrt(variance)
    skewness = then.skewness * then.sd**3 * (1 / now.rows**2 - 1 / then.rows**2) / variance**1.5
    if skewness * z > 1e-6:
        # On the long side, the cube root that makes a gamma variable normal.
        z = 6 / skewness * (np.cbrt(1 + skewness * z / 2) - 1) + skewness / 6
    # The fit's spread is itself uncertain, and the more so the longer its tail: here, that of a gamma distribution.
    df = (then.rows - 1) / (1 + 0.75 * then.skewness**2)
    return float(2 * special.stdtr(max(df, 1), -abs(z)))


def share_rise_p_value(hits_then: float, rows_then: float, hits_now: float, rows_now: float) -> float:
    """The chance of so many hits or more, at a rate that is known only from the fit's rows."""
    if not hits_now:
        return 1.0
    a, b = hits_then + 1, max(rows_then - hits_then, 0) + 0.5
    # The beta-binomial's tail is a beta probability averaged over the rate, here on a grid of its log odds.
    grid = math.log(a / b) + np.linspace(-15, 15, 1501) * math.sqrt(1 / a + 1 / b)
    rates = special.expit(grid)
    density = a * special.log_expit(grid) + b * special.log_expit(-grid)
    weights = np.exp(density - density.max())
    return float(special.betainc(hits_now, rows_now - hits_now + 1, rates) @ weights / weights.sum())
