"""What each row does to a fit: its residuals, leverage and influence."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regcli.data.chunk import Chunk, Column
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows, RowFit
from regcli.model.new_rows import spread_over
from regcli.model.response import as_numbers
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.families import Family
from regcli.numeric.matrix import Covariance

MEASURES = ("fitted", "residual", "std_residual", "stud_residual", "hat", "cooks_d", "dffits")
PEARSON, PREDICTOR, WORKING_RESIDUAL, WORKING_WEIGHT = "pearson", "predictor", "working residual", "working weight"


@dataclass(frozen=True)
class Influence:
    """R's measures. For a glm the residuals are deviance residuals."""

    on_rows: Callable[[ModelRows], RowFit]
    family: Family
    unscaled: Covariance
    dispersion: float
    deviance: float
    df_residual: float
    has_additive_errors: bool

    @classmethod
    def of(cls, fitted: FitWithRows) -> Influence:
        fit = fitted.fit
        fit.estimator.require(Ability.LEVERAGE)
        unscaled, df_residual = fitted.solution.unscaled, fit.statistics.df_residual
        return cls(
            fitted.on_rows,
            fit.family,
            unscaled,
            fit.dispersion,
            fit.statistics.loss,
            df_residual,
            fit.has(Ability.ADDITIVE_ERRORS),
        )

    def __call__(self, chunk: ModelRows) -> dict[str, Floats]:
        family, rows = self.family, self.on_rows(chunk)
        y, prior = chunk.response, chunk.weights_or_ones
        hat = rows.weights * rows.matrix.variances(self.unscaled)
        hat[hat > 1 - 1e-12] = 1
        # A row of leverage 1 or weight 0 has no standardised residual.
        room = np.where((hat < 1) & (prior > 0) & (self.deviance > 0), 1 - hat, np.nan)
        residual = y - rows.mean
        pearson = signed = residual * np.sqrt(prior / family.variance(rows.mean))
        if not self.has_additive_errors:
            residual = signed = np.copysign(
                np.sqrt(np.maximum(prior * family.unit_deviance(y, rows.mean), 0)), residual
            )
        root_room = np.sqrt(room)
        scaled = signed / root_room
        sigma_without = np.sqrt(np.maximum(self.deviance - scaled**2, 0) / (self.df_residual - 1 or np.nan))
        studentised = (
            np.copysign(np.sqrt(signed**2 + hat * pearson**2 / room), signed)
            if not self.has_additive_errors
            else scaled
        )
        return {
            "fitted": rows.mean,
            "residual": residual,
            "std_residual": scaled / np.sqrt(self.dispersion),
            "stud_residual": studentised if family.fixed_dispersion else studentised / sigma_without,
            "hat": hat,
            "cooks_d": (pearson / room) ** 2 * hat / (self.dispersion * self.unscaled.root.shape[1]),
            "dffits": scaled * np.sqrt(hat) / (sigma_without * root_room),
            PEARSON: pearson,
            PREDICTOR: rows.predictor,
            WORKING_RESIDUAL: rows.residuals,
            WORKING_WEIGHT: rows.weights,
        }


def measures_of_input(fit: Fit, influence: Influence, chunk: Chunk) -> dict[str, Column]:
    """For rows as they were read. Those that the fit left out get no values."""
    evaluated, keep, _, _ = fit.evaluator.select(chunk)
    measures = influence(as_numbers(evaluated, fit.formula.response.text, fit.family, fit.design.outcomes))
    rows = slice(None) if keep is None else np.flatnonzero(keep)
    return {name: spread_over(measures[name], rows, len(chunk)) for name in MEASURES}
