"""The Shapiro-Wilk test, by Royston's approximations. scipy.stats has it, but takes longer to import than a fit."""

import math

import numpy as np

from regcli.numeric.arrays import Floats
from regcli.numeric.special import special

# Each polynomial has its highest power first.
_END_CORRECTIONS = (
    (-2.706056, 4.434685, -2.071190, -0.147981, 0.221157, 0.0),
    (-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0.0),
)
_MOST_WITH_ONE_CORRECTION, _MOST_IN_SMALL_SAMPLE = 5, 11
_SMALL_BOUND = (0.459, -2.273)
_SMALL_MEAN, _SMALL_LOG_SD = (-0.0006714, 0.025054, -0.39978, 0.544), (-0.0020322, 0.062767, -0.77857, 1.3822)
_LARGE_MEAN, _LARGE_LOG_SD = (0.0038915, -0.083751, -0.31082, -1.5861), (0.0030302, -0.082676, -0.4803)


def _weights(count: int) -> Floats:
    """Of the sorted values: normal scores, with the outermost corrected, scaled to length 1."""
    scores: Floats = special.ndtri((np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4))
    scores /= np.linalg.norm(scores)
    if count == 3:
        return scores
    corrections = _END_CORRECTIONS[:1] if count <= _MOST_WITH_ONE_CORRECTION else _END_CORRECTIONS
    lowest = scores[: len(corrections)] - [np.polyval(each, count**-0.5) for each in corrections]
    inner = scores[len(lowest) : -len(lowest)]
    inner *= math.sqrt(1 - 2 * lowest @ lowest) / np.linalg.norm(inner)
    return np.concatenate([lowest, inner, -lowest[::-1]])


def _p_value(statistic: float, count: int) -> float:
    if count == 3:
        return max(6 / math.pi * math.asin(math.sqrt(statistic)) - 2, 0.0)
    normal = np.log1p(-statistic)
    if count <= _MOST_IN_SMALL_SAMPLE:
        normal = -np.log(np.polyval(_SMALL_BOUND, count) - normal)
        mean, log_sd = np.polyval(_SMALL_MEAN, count), np.polyval(_SMALL_LOG_SD, count)
    else:
        mean, log_sd = np.polyval(_LARGE_MEAN, math.log(count)), np.polyval(_LARGE_LOG_SD, math.log(count))
    return float(special.ndtr((mean - normal) / np.exp(log_sd)))


def statistic_and_p_value(values: Floats) -> tuple[float, float]:
    """For 3 to 5,000 values. Those that are all the same show no departure from anything."""
    if not np.ptp(values) > 0:
        return 1.0, 1.0
    centred = np.sort(values - values.mean()) / np.ptp(values)
    statistic = min(float((_weights(len(values)) @ centred) ** 2 / (centred @ centred)), 1.0)
    return statistic, _p_value(statistic, len(values))
