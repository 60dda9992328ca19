"""What every kind of covariance offers, and what an estimator gives it to work with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from regcli.engine.dataset import Dataset
from regcli.model.fit import FitWithRows, RowFit
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.matrix import Covariance


@dataclass(frozen=True)
class Scores:
    """A row's score is its regressors times its working residual and weight."""

    data: Dataset[ModelRows]
    on_rows: Callable[[ModelRows], RowFit]
    bread: Covariance
    observations: int
    df_residual: int
    df_test: float
    """That of the classical tests."""
    cluster_correction: float
    panel: tuple[str, ...]

    @classmethod
    def of(cls, fitted: FitWithRows) -> Scores:
        fit, statistics = fitted.fit, fitted.fit.statistics
        return cls(
            fitted.frame.weighted_data(),
            fitted.on_rows,
            fitted.solution.unscaled,
            statistics.nobs,
            statistics.df_residual,
            fit.df_test,
            fit.estimator.cluster_correction(statistics),
            fit.spec.panel,
        )

    def between_bread(self, meat_root: Floats) -> Covariance:
        """`meat_root` is a root of the meat, in the coordinates where the bread is the identity."""
        return Covariance(self.bread.shift, self.bread.root @ meat_root)


class Sandwich(NamedTuple):
    covariance: Covariance
    df_test: float
    label: str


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
