"""What every estimator offers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from regcli.errors import UsageError
from regcli.model.estimators.target import MEAN, Target

if TYPE_CHECKING:
    from regcli.design.design import Design
    from regcli.engine.dataset import Dataset
    from regcli.formula.syntax import Call, Node
    from regcli.model.fit import Fit, FitWithRows
    from regcli.model.frame import Frame
    from regcli.model.rows import ModelRows
    from regcli.notes import Notes
    from regcli.numeric.arrays import Floats, Integers, Mask
    from regcli.numeric.families import Family
    from regcli.numeric.leastsquares import Solution


class Ability(Enum):
    """Each value names what a model lacks without it."""

    LIKELIHOOD = "likelihood of its coefficients"
    PROFILE = "likelihood to profile"
    """Its Wald intervals are not exact, and `refit_holding` gives better ones."""
    LEVERAGE = "leverages"
    SCORES = "scores for robust standard errors"
    FITTED_ERRORS = "standard errors for its fitted values"
    LEAST_LOSS = "sum of squares or deviance that its fit makes least"
    """So its errors are unrelated to its fitted values, and its loss falls with each further term."""
    PREDICTION_INTERVAL = "prediction interval"
    ADDITIVE_ERRORS = "errors that add to its fit"
    """The response is the fit plus an error, which is taken to be normal with one sigma."""
    MEAN = "mean to feed forward"
    """Its predictions may stand in for the response."""
    BACK_TRANSFORM = "way to undo a logged response"
    STACKS = "way to fit many groups at once"
    SUMS_OF_SQUARES = "sums of squares"
    """Its loss is a sum of squares, which a solution splits exactly among the columns."""


@dataclass(frozen=True)
class Statistics(ABC):
    """The row of the `model` table, in the order of the fields."""

    nobs: int
    n_dropped: int
    df_residual: int
    log_lik: float
    aic: float
    bic: float

    LOSS: ClassVar[str]
    """The field that the fit minimises."""
    HEADLINES: ClassVar[dict[str, str]]
    """The fields that say most in a line, with their labels."""

    def row(self) -> dict[str, float]:
        return dict(vars(self))

    @property
    def rank(self) -> int:
        """With any absorbed effects."""
        return self.nobs - self.df_residual

    @property
    def loss(self) -> float:
        return float(getattr(self, self.LOSS))

    @property
    def misfit(self) -> float:
        """The loss on a scale that every model of this kind shares, so that two can be compared."""
        return self.loss

    def beside_misfit(self) -> dict[str, float]:
        """What a table of several models shows, where the loss does not explain the misfit."""
        return {}

    @property
    @abstractmethod
    def null_loss(self) -> float:
        """The loss without any term."""


def shared_statistics(frame: Frame, rank: int, log_lik: float, parameters: int) -> dict[str, Any]:
    count = frame.observations
    return {
        "nobs": count,
        "n_dropped": frame.account.missing,
        "df_residual": count - rank,
        "log_lik": log_lik,
        "aic": 2 * parameters - 2 * log_lik,
        "bic": math.log(count) * parameters - 2 * log_lik,
    }


class Refit(NamedTuple):
    solution: Solution
    loss: float
    converged: bool = True
    is_separated: Callable[[], bool] = lambda: False
    """It may take a pass to find out."""


class Stack(NamedTuple):
    """Many fits of one design, with classical errors. Each array has a row for each fit."""

    coefficients: Floats
    std_errors: Floats
    df_test: Floats
    is_plain: Mask
    """False where a fit needs more care, or has something to tell."""


class Estimator(ABC):
    """A frozen dataclass, whose fields are its settings and are saved with a model."""

    name: ClassVar[str]
    """Its tag in a saved model, and the key to its layouts in text."""
    statistics_type: ClassVar[type[Statistics]]

    @property
    @abstractmethod
    def family(self) -> Family:
        """How the mean and the variance of the response follow from the linear predictor."""

    @property
    @abstractmethod
    def abilities(self) -> frozenset[Ability]: ...

    @property
    @abstractmethod
    def description(self) -> str:
        """Such as 'linear model'."""

    @property
    def target(self) -> Target:
        return MEAN

    def as_fitted(self, statistics: Statistics) -> Estimator:
        """With any setting that the fit has estimated."""
        return self

    @abstractmethod
    def call(self, formula: Node, data: Node, subset: Node | None, weights: Node | None) -> Call:
        """The R call that fits the same model."""

    @abstractmethod
    def fit(self, frame: Frame, notes: Notes) -> FitWithRows:
        """With classical standard errors."""

    @abstractmethod
    def refit(self, fitted: FitWithRows, data: Dataset[ModelRows] | None, columns: Integers | None) -> Refit:
        """None stands for the fit's own rows, or for all columns."""

    def fit_stack(self, design: Design, rows: ModelRows, starts: Integers) -> Stack:
        """The rows from each start to the next, each fitted apart."""
        raise self.refusal(Ability.STACKS)

    def refit_holding(self, fitted: FitWithRows, column: int, value: float, start: Floats) -> Refit:
        """With one coefficient held at a value, beginning at the means that the coefficients `start` give."""
        raise self.refusal(Ability.PROFILE)

    def losses_and_log_liks(self, fitted: FitWithRows, points: Floats) -> Floats:
        """A pair for each row of coefficients, which is NaN where the model cannot have them."""
        raise self.refusal(Ability.LIKELIHOOD)

    def interval_df(self, fit: Fit) -> float:
        """The degrees of freedom of Wald intervals."""
        return fit.df_test

    @property
    def corrects_clusters_for_coefficients(self) -> bool:
        """Whether a clustered covariance is multiplied by (n - 1) / (n - k), beside the factor for the clusters."""
        return False

    def restated(self, fit: Fit) -> Statistics:
        """The statistics once the fit has been given a robust covariance."""
        return fit.statistics

    def refusal(self, ability: Ability, hint: str = "") -> UsageError:
        return UsageError(f"the {self.description} has no {ability.value}", hint)

    def require(self, ability: Ability, hint: str = "") -> None:
        """The one place that refuses what an estimator cannot serve."""
        if ability not in self.abilities:
            raise self.refusal(ability, hint)
