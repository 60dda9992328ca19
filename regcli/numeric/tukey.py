"""The studentised range. scipy's takes a hundredth of a second for each value, and loses a small tail area."""

import math

import numpy as np

from regcli.numeric.arrays import Floats
from regcli.numeric.special import special

# Both integrands are smooth and die away, so evenly spaced points give all the digits.
_STEP = 0.15
_AROUND = np.arange(-9, 9, _STEP)
_LARGEST_RANGE = 80.0


def _range_tail(widths: Floats, count: int) -> Floats:
    """The chance that `count` normal values span more than each width: an integral over the largest of them."""
    widths = np.minimum(widths, _LARGEST_RANGE)[:, None]
    largest = widths / 2 + _AROUND
    below = special.ndtr(largest)
    some_far_below = -np.expm1((count - 1) * np.log1p(-special.ndtr(largest - widths) / below))
    density = count * np.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi) * below ** (count - 1)
    return np.asarray((density * some_far_below).sum(axis=1) * _STEP)


def tukey_p_value(statistic: float, count: int, df: float) -> float:
    """For the t statistic of one difference among `count` means."""
    width = abs(statistic) * math.sqrt(2)
    if not math.isfinite(width):
        return math.nan if math.isnan(width) else 0.0
    if math.isinf(df):
        return min(float(_range_tail(np.array([width]), count)[0]), 1.0)
    # The logarithm of the estimated standard deviation. A large statistic comes mostly from a low one.
    spread, likeliest = 1 / math.sqrt(2 * df), -math.log1p(statistic**2 / df) / 2
    step = min(spread / 2, 0.04)
    lowest = likeliest - 9 * spread - 30 / df
    logs = np.arange(lowest, min(9 * spread, likeliest + 9 * spread + 3), step)
    usual = np.arange(-9 * spread - 30 / df, 9 * spread, step)
    weights, total = (np.exp(df * (each - np.expm1(2 * each) / 2)) for each in (logs, usual))
    return min(float(weights @ _range_tail(width * np.exp(logs), count) / total.sum()), 1.0)


def tukey_critical(level: float, count: int, df: float) -> float:
    """The half-width, in standard errors, of intervals that all hold together."""
    if not df > 0:
        return math.nan
    low, high = 1e-9, 1e18
    while high > low * (1 + 1e-13):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if tukey_p_value(middle, count, df) > 1 - level else (low, middle)
    return high
