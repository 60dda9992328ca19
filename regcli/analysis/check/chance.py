"""How far a batch may differ from the history by chance, when the history was only a sample too."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regcli.model.history.periods import window_df
from regcli.model.history.records import Score, at_length
from regcli.numeric.special import special

# With a history of very few windows, Student's quantile would let anything pass.
_FEWEST_DF = 6


@dataclass(frozen=True)
class MeanGap:
    """The distribution of a batch's mean score less the history's, if nothing has changed."""

    sd: float
    skewness: float
    df: float

    @classmethod
    def of(
        cls, then: Score, rows: float, periods: int = 0, length: float = 1, fit_variance: float = 0, dilution: float = 1
    ) -> MeanGap:
        """For a batch of so many rows over `length` periods, where the history had `periods`.

        `fit_variance` is what the fit's own error adds, which moves all rows together. `dilution` says how many times
        the history's periods held more of independent groups than these rows do.
        """
        # The history's spread is itself uncertain, and the more so the longer its tail.
        df = (then.rows - 1) / (1 + 0.75 * then.skewness**2)
        lasting, shared = max(then.inflation, default=1.0), 0.0
        if then.inflation:
            length = min(length, 2 ** (len(then.inflation) - 1))
            inflation = at_length(then.inflation, length, 1.0)
            shared = min((inflation - 1) * dilution * periods / (then.rows * length), 1)
            # Neighbouring windows that are alike say less about how windows vary.
            of_windows = max(window_df(periods, length) * inflation / lasting, 1)
            df = min(df, of_windows * ((1 / rows + shared) / max(shared, 1e-12)) ** 2)
        variance = then.sd**2 * (1 / rows + shared) + lasting * max(fit_variance, then.sd**2 / then.rows)
        third = then.skewness * then.sd**3 * (1 / rows**2 - 1 / then.rows**2)
        return cls(math.sqrt(variance), third / variance**1.5 if variance > 1e-18 else 0.0, max(df, _FEWEST_DF))

    def p_value(self, gap: float) -> float:
        """Of a gap so wide on its own side."""
        if self.sd < 1e-9:
            return float(abs(gap) < 1e-6)
        z, skewness = abs(gap) / self.sd, self.skewness * math.copysign(1, gap)
        if skewness > 1e-6:
            # On the long side, the cube root that makes a gamma variable normal.
            z = 6 / skewness * (math.cbrt(1 + skewness * z / 2) - 1) + skewness / 6
        return float(special.stdtr(self.df, -z))

    def limit(self, alpha: float, side: float) -> float:
        """The width of the gap on this side that has the p-value alpha."""
        z, skewness = -float(special.stdtrit(self.df, alpha)), self.skewness * math.copysign(1, side)
        if skewness > 1e-6:
            z = max(2 / skewness * ((1 + skewness * (z - skewness / 6) / 6) ** 3 - 1), z)
        return z * self.sd


def share_rise_p_value(hits_then: float, rows_then: float, hits_now: float, rows_now: float) -> float:
    """The chance of so many hits or more, at a rate that is known only from the history's rows."""
    if not hits_now:
        return 1.0
    a, b = hits_then + 1, max(rows_then - hits_then, 0) + 0.5
    # The beta-binomial's tail is a beta probability averaged over the rate, here on a grid of its log odds.
    grid = math.log(a / b) + np.linspace(-15, 15, 1501) * math.sqrt(1 / a + 1 / b)
    rates = special.expit(grid)
    density = a * special.log_expit(grid) + b * special.log_expit(-grid)
    weights = np.exp(density - density.max())
    return float(special.betainc(hits_now, rows_now - hits_now + 1, rates) @ weights / weights.sum())
