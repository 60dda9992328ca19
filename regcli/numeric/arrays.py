"""Names for array types, and a way to thin an array."""

from typing import Any

import numpy as np

Floats = np.ndarray[Any, np.dtype[np.float64]]
Integers = np.ndarray[Any, np.dtype[np.integer[Any]]]
Mask = np.ndarray[Any, np.dtype[np.bool_]]

EPSILON = float(np.finfo(np.float64).eps)


def evenly_spread(count: int, share: float) -> Integers:
    """About this share of the numbers below `count`, one from each stretch, in step with no period in the rows."""
    if share >= 1:
        return np.arange(count)
    stretches = np.arange(int(count * share))
    golden_ratio = 0.6180339887
    return np.unique(((stretches + stretches * golden_ratio % 1) / share).astype(np.intp))
