"""Standard errors that allow for errors being alike across all units, at the same time and at nearby times."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regcli.engine.numbering import groupings
from regcli.model.covariances.newey_west import NeweyWest, bartlett_meat
from regcli.model.covariances.vcov import Sandwich, Scores
from regcli.model.time.table import TIME
from regcli.numeric.matrix import symmetric_root

FEW_TIMES = 10


@dataclass(frozen=True)
class DriscollKraay(NeweyWest):
    word = "dk"
    spellings = "dk, dk:LAG"

    def sandwich(self, scores: Scores) -> Sandwich:
        (grouping,) = groupings(scores.data, [[TIME]])
        times, lag = len(grouping), self.lag_for(len(grouping))
        meat = bartlett_meat(scores.totals(grouping, [TIME]).T, np.arange(times, dtype=np.float64), times, lag)
        correction, df_test = self.for_panel(scores, times)
        doubt = f"there are only {times} times, so the standard errors are unreliable and often too small"
        covariance = scores.between_bread(symmetric_root(meat) * math.sqrt(correction))
        return Sandwich(covariance, df_test, f"Driscoll-Kraay (lag {lag})", (doubt,) if times < FEW_TIMES else ())
