"""A fitted model. `Fit` holds nothing as long as the data, and is what is saved."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regcli.data.chunk import Chunk
from regcli.design.design import Design
from regcli.model.frame import Evaluator, Frame
from regcli.model.irls import Iterate
from regcli.numeric.arrays import Floats, Mask
from regcli.numeric.families import Family
from regcli.numeric.leastsquares import LeastSquares, Solution
from regcli.numeric.matrix import Covariance, Linear, Matrix


@dataclass
class Fit:
    design: Design
    family: Family | None
    """None is lm."""
    coefficients: Floats
    """NaN where aliased."""
    linear: Linear
    covariance: Covariance
    dispersion: float
    """For lm, sigma squared."""
    df_test: float
    """The degrees of freedom of tests and intervals; infinite where they use the normal distribution."""
    vcov_label: str
    """Empty for classical standard errors."""
    statistics: dict[str, float]
    """The row of the `model` table."""

    @property
    def deviance(self) -> float:
        """For lm, the residual sum of squares."""
        return self.statistics["deviance" if self.family else "rss"]

    @cached_property
    def is_estimated(self) -> Mask:
        return ~np.isnan(self.coefficients)

    @cached_property
    def covariance_root(self) -> Floats:
        return self.covariance.unshifted_root()

    @cached_property
    def std_errors(self) -> Floats:
        root = self.covariance_root
        is_known = self.is_estimated & (not math.isnan(self.dispersion))
        return np.where(is_known, np.sqrt(np.einsum("ij,ij->i", root, root)), np.nan)

    def wald(self, restrictions: Floats, values: Floats) -> float:
        """The F statistic for restrictions @ coefficients = values, or NaN if their covariance is singular."""
        root = restrictions @ self.covariance_root
        scales = np.linalg.norm(root, axis=1)
        if not len(values) or not (scales > 0).all():
            return math.nan
        gaps = restrictions @ np.nan_to_num(self.coefficients) - values
        whitened, _, rank, _ = np.linalg.lstsq(root / scales[:, None], gaps / scales, rcond=1e-13)
        return float(whitened @ whitened) / len(values) if rank == len(values) else math.nan


class RowFit(NamedTuple):
    """A model on some of its own rows."""

    matrix: Matrix
    predictor: Floats
    mean: Floats
    residuals: Floats
    """Working residuals, which for lm are the ordinary ones."""
    weights: Floats
    """The working weights of the last solve, which for lm are the given ones."""


@dataclass(frozen=True)
class Residuals:
    """Works out a `RowFit` for any chunk of the frame. It holds no data, so it can travel to a cluster."""

    final: Iterate
    previous: Iterate | None
    """None for lm, whose weights do not change."""

    def __call__(self, chunk: Chunk) -> RowFit:
        mean = self.final.family.link.mean
        matrix = self.final.design.matrix(chunk)
        eta = self.final.predictor(chunk, matrix)
        mu = mean(eta)
        residuals, weights = self.final.working(chunk, eta, mu)
        if self.previous:
            earlier = self.previous.predictor(chunk, matrix)
            weights = self.previous.working(chunk, earlier, mean(earlier))[1]
        return RowFit(matrix, eta, mu, residuals, weights)


@dataclass
class Fitted:
    """A fit together with its rows."""

    fit: Fit
    frame: Frame
    evaluator: Evaluator
    solution: Solution
    residuals: Residuals
    problem: LeastSquares | None
    """For lm, the problem that was solved, from which smaller models follow without another pass."""
