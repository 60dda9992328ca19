"""A fitted model. `Fit` holds nothing as long as the data, and is what is saved."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regcli.notes import listed
from regcli.numeric.arrays import Floats, Integers, Mask
from regcli.numeric.leastsquares import LeastSquares, Solution
from regcli.numeric.matrix import Covariance, Linear, Matrix

if TYPE_CHECKING:
    from regcli.design.design import Design
    from regcli.engine.dataset import Dataset
    from regcli.formula.parts import Formula
    from regcli.model.absorbed.estimates import Effects
    from regcli.model.estimators.estimator import Ability, Estimator, Refit, Statistics
    from regcli.model.evaluator import Evaluator
    from regcli.model.frame import Frame
    from regcli.model.rows import ModelRows
    from regcli.model.spec import Spec
    from regcli.numeric.families import Family


@dataclass(frozen=True)
class InstrumentTest:
    test: str
    term: str | None
    statistic: float | None
    df: int
    p_value: float | None

    @classmethod
    def of(cls, test: str, term: str | None, statistic: float, df: int, p_value: float) -> InstrumentTest:
        if math.isnan(statistic):
            return cls(test, term, None, df, None)
        # A perfect first stage has an infinite statistic, which a saved model could not hold.
        return cls(test, term, min(float(statistic), sys.float_info.max), df, float(p_value))


@dataclass
class Fit:
    evaluator: Evaluator
    design: Design
    coefficients: Floats
    """NaN where aliased."""
    linear: Linear
    covariance: Covariance
    dispersion: float
    """For lm, sigma squared."""
    df_test: float
    """The degrees of freedom of tests and intervals; infinite where they use the normal distribution."""
    statistics: Statistics
    vcov_label: str = ""
    """How to name the standard errors to a reader, unless they are the classical ones."""
    separated: tuple[str, ...] = ()
    """The terms whose estimates run off towards infinity."""
    converged: bool = True
    effects: Effects | None = None
    tests: tuple[InstrumentTest, ...] = ()

    @property
    def spec(self) -> Spec:
        return self.evaluator.spec

    @property
    def formula(self) -> Formula:
        return self.design.formula

    @cached_property
    def estimator(self) -> Estimator:
        return self.spec.estimator.as_fitted(self.statistics)

    @property
    def family(self) -> Family:
        return self.estimator.family

    def has(self, ability: Ability) -> bool:
        return ability in self.estimator.abilities

    @cached_property
    def is_estimated(self) -> Mask:
        return ~np.isnan(self.coefficients)

    @cached_property
    def slopes(self) -> Integers:
        """The estimated columns, other than the intercept."""
        return np.flatnonzero(self.is_estimated)[self.design.intercept :]

    @cached_property
    def is_meaningful(self) -> Mask:
        """The estimates that are neither aliased nor running off. The intercept may be running off with any term."""
        meaningful = self.is_estimated & self.converged
        if self.separated:
            meaningful[: self.design.intercept] = False
            for label, columns in zip(self.formula.main.labels, self.design.term_columns, strict=True):
                meaningful[columns] &= label not in self.separated
        return meaningful

    @cached_property
    def covariance_root(self) -> Floats:
        return self.covariance.unshifted_root()

    @cached_property
    def std_errors(self) -> Floats:
        root = self.covariance_root
        is_known = self.is_estimated & (not math.isnan(self.dispersion))
        return np.where(is_known, np.sqrt(np.einsum("ij,ij->i", root, root)), np.nan)

    def wald_of_zeros(self, columns: Integers) -> float:
        """The F statistic for these coefficients all being zero."""
        return wald_statistic(self.coefficients[columns], self.covariance_root[columns])

    def predictor(self, rows: ModelRows, with_variance: bool = False) -> tuple[Floats, Floats]:
        """The linear predictor of rows that have no gaps, and its variance or zeros."""
        matrix = self.design.matrix(rows)
        eta = self.with_effects(with_offset(matrix.times(self.linear), rows), rows)
        assert not (with_variance and self.effects)
        return eta, matrix.variances(self.covariance) if with_variance else np.zeros(len(eta))

    def with_effects(self, values: Floats, rows: ModelRows) -> Floats:
        return values + self.effects.total(rows) if self.effects else values


@dataclass(frozen=True)
class ResidualSummary:
    are_weighted: bool
    quartiles: list[float]
    each: dict[str, float]
    """By R's row name, if there are so few that R prints them in place of the quartiles."""


def separation_warning(fit: Fit) -> str:
    outcome = "the outcome" if fit.family.is_binomial else "a count of zero" if fit.family.is_discrete else "a zero"
    return (
        f"separation by {listed(fit.separated)}: some rows have {outcome} predicted perfectly, so the estimates "
        "run off towards infinity and their standard errors and tests mean nothing"
    )


def wald_statistic(gaps: Floats, root: Floats) -> float:
    """On the scale of F, for gaps whose covariance is root @ root.T. NaN if that is singular."""
    scales = np.linalg.norm(root, axis=1)
    if not len(gaps) or not (scales > 0).all():
        return math.nan
    whitened, _, rank, _ = np.linalg.lstsq(root / scales[:, None], gaps / scales, rcond=1e-13)
    return float(whitened @ whitened) / len(gaps) if rank == len(gaps) else math.nan


def with_offset(values: Floats, rows: ModelRows) -> Floats:
    return values if rows.offset is None else values + rows.offset


class RowFit(NamedTuple):
    """A model on some of its own rows."""

    matrix: Matrix
    predictor: Floats
    mean: Floats
    residuals: Floats
    """Working residuals, which for lm are the ordinary ones."""
    weights: Floats
    """The working weights of the last solve, which for lm are the given ones."""


@dataclass
class FitWithRows:
    """The two functions hold no data, so they can travel to a cluster."""

    fit: Fit
    frame: Frame
    regressors: Callable[[ModelRows], Matrix]
    """The columns that were solved for."""
    on_rows: Callable[[ModelRows], RowFit]
    problem: LeastSquares
    solution: Solution
    """The last problem that was solved, and its solution."""

    def refit(self, data: Dataset[ModelRows] | None = None, columns: Integers | None = None) -> Refit:
        """The same kind of model on other rows or weights, or on some of the columns."""
        return self.fit.estimator.refit(self, data, columns)
