"""What each row does to a fit: its residuals, leverage and influence."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regcli.data.chunk import Chunk, Column
from regcli.model.counts import Counts
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows, RowFit
from regcli.model.new_rows import spread_over
from regcli.model.response import as_numbers
from regcli.model.rows import ModelRows
from regcli.numeric.arrays import Floats
from regcli.numeric.distributions import t_p_value
from regcli.numeric.families import Family
from regcli.numeric.matrix import Covariance

MEASURES = ("fitted", "residual", "std_residual", "stud_residual", "hat", "cooks_d", "dffits")
PEARSON, PREDICTOR, WORKING_RESIDUAL, WORKING_WEIGHT = "pearson", "predictor", "working residual", "working weight"


def require_leverages(fit: Fit) -> None:
    other = " With few levels, factor(g) in place of | g has them." if fit.effects else ""
    fit.estimator.require(Ability.LEVERAGE, f"The diagnostics rest on them. regcli plot draws the fit.{other}")


def working_weights(rows: ModelRows) -> Floats:
    """Of rows that a `Diagnosis` has kept."""
    return rows.derived(WORKING_WEIGHT) if rows.has_derived(WORKING_WEIGHT) else np.ones(len(rows))


@dataclass(frozen=True)
class Influence:
    """R's measures. Unless the errors are additive, the residuals are deviance residuals."""

    on_rows: Callable[[ModelRows], RowFit]
    family: Family
    unscaled: Covariance
    dispersion: float
    has_known_dispersion: bool
    deviance: float
    df_residual: float
    has_additive_errors: bool
    counts: Counts | None

    @classmethod
    def of(cls, fitted: FitWithRows, counts: Counts | None = None) -> Influence:
        """Given `counts`, the measures are those of one observation, where a row stands for several."""
        fit = fitted.fit
        require_leverages(fit)
        dispersion, is_known = fit.dispersion, fit.family.fixed_dispersion
        df_residual = float(fit.statistics.df_residual)
        if counts and counts.weights_are_frequencies:
            df_residual, is_known = counts.observations - fitted.solution.rank, is_known or counts.is_binary
            dispersion = 1.0 if is_known else counts.pearson / df_residual
        return cls(
            on_rows=fitted.on_rows,
            family=fit.family,
            unscaled=fitted.solution.unscaled,
            dispersion=dispersion,
            has_known_dispersion=is_known,
            deviance=fit.statistics.loss,
            df_residual=df_residual,
            has_additive_errors=fit.has(Ability.ADDITIVE_ERRORS),
            counts=counts,
        )

    def __call__(self, rows: ModelRows) -> dict[str, Floats]:
        fitted, y, prior = self.on_rows(rows), rows.response, rows.weights_or_ones
        hat = fitted.weights * fitted.matrix.variances(self.unscaled)
        if self.counts:
            copies = self.counts.copies(rows)
            hat, prior = hat / copies, prior / copies
        hat[hat > 1 - 1e-12] = 1
        # A row of leverage 1 or weight 0 has no standardised residual.
        room = np.where((hat < 1) & (prior > 0) & (self.deviance > 0), 1 - hat, np.nan)
        root_room = np.sqrt(room)
        if self.has_additive_errors:
            residual = fitted.residuals
            pearson = residual if rows.weights is None else residual * np.sqrt(prior)
            scaled = studentised = pearson / root_room
        else:
            residual = y - fitted.mean
            pearson = residual * np.sqrt(prior / self.family.variance(fitted.mean))
            squares = np.maximum(prior * self.family.unit_deviance(y, fitted.mean), 0)
            residual = np.copysign(np.sqrt(squares), residual)
            scaled = residual / root_room
            studentised = np.copysign(np.sqrt(squares + hat * pearson**2 / room), residual)
        sigma_without = np.sqrt(np.maximum(self.deviance - scaled**2, 0) / (self.df_residual - 1 or np.nan))
        return {
            "fitted": fitted.mean,
            "residual": residual,
            "std_residual": scaled / np.sqrt(self.dispersion),
            "stud_residual": studentised if self.has_known_dispersion else studentised / sigma_without,
            "hat": hat,
            "cooks_d": (pearson / room) ** 2 * hat / (self.dispersion * self.unscaled.root.shape[1]),
            "dffits": scaled * np.sqrt(hat) / (sigma_without * root_room),
            PEARSON: pearson,
            PREDICTOR: fitted.predictor,
            WORKING_RESIDUAL: fitted.residuals,
            WORKING_WEIGHT: fitted.weights,
        }

    def chance_of_distance(self, distance: float, rows: ModelRows) -> float:
        """The sum over the rows of the chance that each has so large a Cook's distance, given its leverage."""
        rows = rows.with_weight()
        measures, copies = self(rows), self.counts.copies(rows) if self.counts else 1.0
        hat, mean, prior = measures["hat"], measures["fitted"], rows.weights_or_ones / copies
        pearson = np.sqrt(distance * self.dispersion * self.unscaled.root.shape[1] / hat) * (1 - hat)
        chances = np.zeros(len(rows))
        for sign in (-1, 1):
            # The response that would give that distance, whose deviance residual is near enough normal.
            y = mean + sign * pearson * np.sqrt(self.family.variance(mean) / prior)
            is_possible = (hat < 1) & ~self.family.rejects(y - sign * 1e-9)
            squares = prior * self.family.unit_deviance(np.clip(y, *self.family.bounds), mean) / (1 - hat)
            df = math.inf if self.has_known_dispersion else self.df_residual - 1
            if not self.has_known_dispersion:
                squares /= np.maximum(self.deviance - squares, 0) / df
            chances += np.where(is_possible, t_p_value(np.sqrt(squares), df) / 2, 0)
        return float(np.nansum(chances * copies))


def measures_of_input(fit: Fit, influence: Influence, chunk: Chunk) -> dict[str, Column]:
    """For rows as they were read. Those that the fit left out get no values."""
    rows, sifted, _ = fit.evaluator.select(chunk)
    measures = influence(as_numbers(rows, fit.formula.response.text, fit.family, fit.design.outcomes))
    kept = slice(None) if len(rows) == len(chunk) else np.flatnonzero(sifted.keep)
    return {name: spread_over(measures[name], kept, len(chunk)) for name in MEASURES}
