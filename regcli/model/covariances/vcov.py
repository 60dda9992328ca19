"""What every kind of covariance offers, and what an estimator gives it to work with."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from regcli.data.factors import places_among_distinct
from regcli.engine.dataset import Dataset
from regcli.model.absorbed.levels import Absorbed, counted_as_fixest
from regcli.model.fit import FitWithRows, RowFit
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats, Integers
from regcli.numeric.leastsquares import Solution
from regcli.numeric.matrix import Covariance

if TYPE_CHECKING:
    from regcli.engine.numbering import Grouping
    from regcli.model.frame import Frame


@dataclass(frozen=True)
class Scores:
    """A row's score is its regressors times its working residual and weight."""

    data: Dataset[ModelRows]
    on_rows: Callable[[ModelRows], RowFit]
    bread: Covariance
    rank: int
    """Without any absorbed effects."""
    df_residual: int
    """With absorbed effects, as fixest counts them."""
    df_test: float
    """That of tests that take the rows as independent."""
    frame: Frame

    @classmethod
    def of(cls, fitted: FitWithRows) -> Scores:
        scores = cls.of_solution(fitted.frame, fitted.on_rows, fitted.solution, fitted.fit.statistics.df_residual)
        return replace(scores, df_test=math.inf) if math.isinf(fitted.fit.df_test) else scores

    @classmethod
    def of_solution(
        cls, frame: Frame, on_rows: Callable[[ModelRows], RowFit], solution: Solution, df_residual: int
    ) -> Scores:
        if frame.absorbed:
            counted = frame.observations - solution.rank - counted_as_fixest(frame.absorbed)
            df_residual = counted if counted > 0 else df_residual
        return cls(frame.weighted_data(), on_rows, solution.unscaled, solution.rank, df_residual, df_residual, frame)

    @property
    def observations(self) -> int:
        return self.frame.observations

    @property
    def panel(self) -> tuple[str, ...]:
        return self.frame.spec.panel

    @property
    def absorbed(self) -> Absorbed:
        return self.frame.absorbed

    def cluster_correction(self, nested: frozenset[str]) -> float:
        """Beside that for the number of clusters. `nested` names the effects whose levels each lie in one cluster."""
        if not self.frame.spec.estimator.corrects_clusters_for_coefficients:
            return 1.0
        uncounted = self.observations - self.rank - counted_as_fixest(self.absorbed, nested)
        return (self.observations - 1) / (max(uncounted, self.df_residual) if nested else self.df_residual)

    def totals(self, groups: Grouping, keys: Sequence[str]) -> Floats:
        """A row of summed scores for each group, in the coordinates where the bread is the identity."""
        on_rows, shift = self.on_rows, self.bread.shift

        def sums_in(rows: ModelRows) -> tuple[Integers, Floats]:
            fitted = on_rows(rows)
            present, places = places_among_distinct(groups.codes([rows.columns[key] for key in keys]))
            scores = fitted.matrix.shifted(shift).scale(fitted.residuals * fitted.weights)
            return present, scores.group_sums(places.astype(np.intp), len(present))

        totals = np.zeros((len(groups), len(shift)))
        for present, sums in self.data.map(sums_in):
            totals[present] += sums
        return totals @ self.bread.root

    def between_bread(self, meat_root: Floats) -> Covariance:
        """`meat_root` is a root of the meat, in the coordinates where the bread is the identity."""
        return Covariance(self.bread.shift, self.bread.root @ meat_root)


class Sandwich(NamedTuple):
    covariance: Covariance
    df_test: float
    label: str
    warnings: tuple[str, ...] = ()


class Vcov(ABC):
    spellings: ClassVar[str]
    """How to ask for it, as a message would put it."""
    is_robust: ClassVar[bool] = True
    """Whether it allows for errors of unequal variance."""
    allows_for_dependence: ClassVar[bool] = False
    needs_time: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def parse(cls, name: str, argument: str | None) -> Self | None:
        """From the words before and after the colon in --vcov. None if they do not ask for this kind."""

    @property
    @abstractmethod
    def text(self) -> str:
        """As --vcov takes it."""

    @property
    def needs_leverage(self) -> bool:
        return False

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it needs as keys."""
        return ()

    @property
    def cluster(self) -> str | None:
        """The key whose rows must stay together in a sample."""
        return None

    def sandwich(self, scores: Scores) -> Sandwich:
        """Every robust kind has one."""
        raise NotImplementedError
