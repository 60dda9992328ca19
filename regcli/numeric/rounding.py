"""Rounding to decimals as R does it."""

from typing import Any

import numpy as np


def round_decimals(x: Any, decimals: Any) -> Any:
    """The nearer neighbour as stored decides, so 0.15, which is held as a little less, gives 0.1."""
    scale = 10.0 ** np.floor(np.add(decimals, 0.5))
    scaled = x * scale
    below = np.floor(scaled)
    down, up = below / scale, np.ceil(scaled) / scale
    nearest = np.where((x - down < up - x) | ((x - down == up - x) & (below % 2 == 0)), down, up)
    return np.where(np.abs(scaled) < 1e15, nearest, x)
