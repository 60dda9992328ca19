"""The delta method: functions of the coefficients, with standard errors from their gradients."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regcli.numeric.arrays import Floats, Integers, Mask
from regcli.numeric.distributions import t_critical, t_p_value


@dataclass(frozen=True)
class Parameters:
    """What the gradients are taken in."""

    root: Floats
    """Their covariance is root @ root.T."""
    df: float
    ties: Floats | None = None
    """A column for each change in them that no row of the fit would notice."""
    slack: Floats | None = None
    """The rounding error that each entry of `ties` may have."""


@dataclass(frozen=True)
class Estimates:
    values: Floats
    gradients: Floats
    """A row for each value."""
    parameters: Parameters

    def take(self, places: Integers) -> Estimates:
        return replace(self, values=self.values[places], gradients=self.gradients[places])

    def minus(self, other: Estimates) -> Estimates:
        return replace(self, values=self.values - other.values, gradients=self.gradients - other.gradients)

    def mapped(self, values: Floats, derivatives: Floats) -> Estimates:
        """A function of each, from its values and derivatives."""
        return replace(self, values=values, gradients=self.gradients * derivatives[:, None])

    @cached_property
    def is_determined(self) -> Mask:
        """False for one that would be another number if other columns had been the aliased ones."""
        ties, slack = self.parameters.ties, self.parameters.slack
        if ties is None or slack is None:
            return np.ones(len(self.values), bool)
        return np.asarray((np.abs(self.gradients @ ties) <= np.abs(self.gradients) @ slack).all(axis=1))

    @cached_property
    def root(self) -> Floats:
        return self.gradients @ self.parameters.root

    @cached_property
    def errors(self) -> Floats:
        return np.linalg.norm(self.root, axis=1)

    def columns(self, level: float, null_values: Floats | float = 0.0) -> dict[str, Floats]:
        """Those of a table, with NaN for what is not determined."""
        values, errors = (np.where(self.is_determined, each, math.nan) for each in (self.values, self.errors))
        statistics, margins = (values - null_values) / errors, t_critical(level, self.parameters.df) * errors
        return {
            "estimate": values,
            "std_error": errors,
            "statistic": statistics,
            "p_value": t_p_value(statistics, self.parameters.df),
            "conf_low": values - margins,
            "conf_high": values + margins,
        }
