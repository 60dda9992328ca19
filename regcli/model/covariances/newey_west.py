"""Standard errors that allow for errors being alike at nearby times."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from regcli import limits
from regcli.data.chunk import Chunk
from regcli.engine.ordering import with_earlier_rows
from regcli.errors import DataError, UsageError
from regcli.model.covariances.vcov import Sandwich, Scores, Vcov
from regcli.model.fit import RowFit
from regcli.model.rows import ModelRows
from regcli.model.time.order import PLACE, in_sequence
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Covariance, symmetric_root

_CELLS_PER_PART = 1 << 19


def _whitened_scores(on_rows: Callable[[ModelRows], RowFit], bread: Covariance, rows: ModelRows) -> Floats:
    fitted = on_rows(rows)
    return bread.root.T @ fitted.matrix.to_array(bread.shift) * (fitted.residuals * fitted.weights)


def _meat(
    on_rows: Callable[[ModelRows], RowFit], bread: Covariance, lag: int, earlier: list[ModelRows], rows: ModelRows
) -> tuple[Chunk, Floats]:
    scores = np.hstack([_whitened_scores(on_rows, bread, part) for part in (*earlier, rows)])
    places = np.concatenate([part.numbers(PLACE) for part in (*earlier, rows)])
    return Chunk({}, range(0)), bartlett_meat(scores, places, len(rows), lag)


def bartlett_meat(scores: Floats, places: Floats, count: int, lag: int) -> Floats:
    """Each of the last scores times Bartlett's weighted sum of those before it, which running totals give."""
    own = np.arange(len(places) - count, len(places))
    starts = places.searchsorted(places[own] - lag)
    # Gaps beyond the lag are closed up, which keeps the totals small and changes no weight.
    near = np.cumsum(np.minimum(np.diff(places, prepend=places[0]), lag + 1))

    def sums_before(values: Floats) -> Floats:
        totals = np.pad(np.cumsum(values, axis=1), ((0, 0), (1, 0)))
        return totals[:, own[0] : -1] - totals.take(starts, axis=1)

    weighted = (sums_before(scores) * (lag + 1 - near[own]) + sums_before(scores * near)) / (lag + 1)
    mine = scores[:, own[0] :]
    crossed = mine @ weighted.T
    return mine @ mine.T + crossed + crossed.T


@dataclass(frozen=True)
class NeweyWest(Vcov):
    lag: int | None
    """None leaves it to the number of times."""

    word: ClassVar[str] = "nw"
    spellings = "nw, nw:LAG"
    allows_for_dependence = True
    needs_time = True

    @classmethod
    def parse(cls, name: str, argument: str | None) -> Self | None:
        if name != cls.word:
            return None
        if argument is not None and not (argument.isascii() and argument.isdigit() and float(argument) <= limits.LAG):
            raise UsageError(f"the lag of --vcov {name} must be a whole number from 0 to {limits.LAG:,}")
        return cls(None if argument is None else int(argument))

    @property
    def text(self) -> str:
        return self.word if self.lag is None else f"{self.word}:{self.lag}"

    def lag_for(self, times: int) -> int:
        if times < 2:
            raise DataError(f"--vcov {self.word} needs rows at two or more times")
        return math.floor(4 * (times / 100) ** (2 / 9)) if self.lag is None else self.lag

    @staticmethod
    def for_panel(scores: Scores, times: int) -> tuple[float, float]:
        """The correction, and the degrees of freedom of tests."""
        correction = (scores.observations - 1) / scores.df_residual * times / (times - 1)
        return correction, math.inf if math.isinf(scores.df_test) else times - 1

    def sandwich(self, scores: Scores) -> Sandwich:
        ordered = in_sequence(scores.data, ModelRows.key_columns(scores.panel))
        ordered.refuse_twins("--vcov nw", bool(scores.panel))
        lag = self.lag_for(ordered.times)
        data = ordered.data.in_parts_of(max(_CELLS_PER_PART // len(scores.bread.shift), lag, 1))
        _, meat = with_earlier_rows(data, PLACE, lag, partial(_meat, scores.on_rows, scores.bread, lag))
        correction, df_test = scores.observations / scores.df_residual, scores.df_test
        if scores.panel:
            correction, df_test = self.for_panel(scores, ordered.times)
        covariance = scores.between_bread(symmetric_root(meat) * math.sqrt(correction))
        return Sandwich(covariance, df_test, f"Newey-West (lag {lag})")
