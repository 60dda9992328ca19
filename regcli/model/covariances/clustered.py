"""Standard errors that allow for any dependence among the rows of a cluster."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from regcli.data.factors import KeyValue, distinct_keys
from regcli.errors import DataError
from regcli.model.covariances.vcov import Sandwich, Scores, Vcov
from regcli.model.fit import RowFit
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats


@dataclass(frozen=True)
class Clustered(Vcov):
    column: str

    spellings = "cluster:COLUMN"
    allows_for_dependence = True

    @classmethod
    def parse(cls, name: str, argument: str | None) -> Self | None:
        column = (argument or "").strip("`")
        return cls(column) if name == "cluster" and column else None

    @property
    def text(self) -> str:
        return f"cluster:{self.column}"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def cluster(self) -> str:
        return self.column

    def _sums(
        self, on_rows: Callable[[ModelRows], RowFit], shift: Floats, rows: ModelRows
    ) -> tuple[list[KeyValue], Floats]:
        fitted = on_rows(rows)
        clusters, codes = distinct_keys(rows.key(self.column))
        scores = fitted.matrix.shifted(shift).scale(fitted.residuals * fitted.weights)
        return clusters, scores.group_sums(codes.astype(np.intp), len(clusters))

    def _totals(self, scores: Scores) -> Floats:
        """A row of summed scores for each cluster."""
        index: dict[KeyValue, int] = {}
        totals = np.zeros((0, len(scores.bread.shift)))
        for clusters, sums in scores.data.map(partial(self._sums, scores.on_rows, scores.bread.shift)):
            places = np.array([index.setdefault(cluster, len(index)) for cluster in clusters], np.intp)
            if len(index) > len(totals):
                totals = np.pad(totals, ((0, len(index) * 5 // 4 - len(totals)), (0, 0)))
            totals[places] += sums
        return totals[: len(index)]

    def sandwich(self, scores: Scores) -> Sandwich:
        totals = self._totals(scores)
        count = len(totals)
        if count < 2:
            raise DataError(f"{self.column} has one value in the rows used; clustering needs at least two")
        meat_root = np.transpose(np.linalg.qr(totals @ scores.bread.root, mode="r"))
        correction = count / (count - 1) * scores.cluster_correction
        df_test = math.inf if math.isinf(scores.df_test) else count - 1
        covariance = scores.between_bread(meat_root * math.sqrt(correction))
        return Sandwich(covariance, df_test, f"clustered by {self.column} ({count:,} clusters)")
