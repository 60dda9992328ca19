"""HC0 to HC3, which allow each row its own variance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from regcli.errors import RowError
from regcli.model.covariances.vcov import Sandwich, Scores, Vcov
from regcli.model.fit import RowFit
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Covariance, symmetric_root

_LEVERAGE_POWERS = {"hc0": 0.0, "hc1": 0.0, "hc2": 0.5, "hc3": 1.0}


@dataclass(frozen=True)
class Heteroskedastic(Vcov):
    kind: str

    spellings = "hc0, hc1, hc2, hc3"

    @classmethod
    def parse(cls, name: str, argument: str | None) -> Self | None:
        return cls(name) if name in _LEVERAGE_POWERS and argument is None else None

    @property
    def text(self) -> str:
        return self.kind

    @property
    def needs_leverage(self) -> bool:
        return bool(_LEVERAGE_POWERS[self.kind])

    def _meat(self, on_rows: Callable[[ModelRows], RowFit], bread: Covariance, rows: ModelRows) -> Floats:
        fitted = on_rows(rows)
        scores = fitted.residuals * fitted.weights
        if power := _LEVERAGE_POWERS[self.kind]:
            room = 1 - fitted.weights * fitted.matrix.variances(bread)
            if room.min() < 1e-10:
                message = f"the row has leverage 1, for which {self.kind.upper()} is not defined"
                raise RowError(message, "Use --vcov hc1.", int(rows.positions()[np.argmin(room)]))
            scores /= room**power
        return fitted.matrix.shifted(bread.shift).scale(scores).gram()

    def sandwich(self, scores: Scores) -> Sandwich:
        meat, root = scores.data.fold(partial(self._meat, scores.on_rows, scores.bread)), scores.bread.root
        correction = scores.observations / scores.df_residual if self.kind == "hc1" else 1
        covariance = scores.between_bread(symmetric_root(root.T @ meat @ root) * math.sqrt(correction))
        return Sandwich(covariance, scores.df_test, f"heteroskedasticity-consistent ({self.kind.upper()})")
